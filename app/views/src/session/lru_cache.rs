use std::sync::Arc;

/// A small least-recently-used cache. The most recently used entry is first.
pub(super) struct LruCache<T: ?Sized, const CAPACITY: usize>(Vec<(String, Arc<T>)>);

impl<T: ?Sized, const CAPACITY: usize> Default for LruCache<T, CAPACITY> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: ?Sized, const CAPACITY: usize> LruCache<T, CAPACITY> {
    pub fn get(&mut self, key: &str) -> Option<Arc<T>> {
        let index = self.0.iter().position(|entry| entry.0 == key)?;
        self.0[..=index].rotate_right(1);
        Some(self.0[0].1.clone())
    }

    /// Inserts `value` under a `key` that is not in the cache, and returns it.
    pub fn insert(&mut self, key: String, value: Arc<T>) -> Arc<T> {
        self.0.insert(0, (key, value.clone()));
        self.0.truncate(CAPACITY);
        value
    }
}
