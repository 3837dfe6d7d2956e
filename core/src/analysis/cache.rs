//! A cache of intermediate results.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;

/// Enough entries for every level and technique of one case. Those of earlier settings are evicted.
const CAPACITY: usize = 24;

type SharedAny = Arc<dyn Any + Send + Sync>;

/// A least-recently-used cache whose keys and values may have any type, so that `Analysis` need not
/// know the techniques' types.
#[derive(Default)]
pub(crate) struct TypeErasedCache(Mutex<Vec<(SharedAny, SharedAny)>>);

impl TypeErasedCache {
    /// Returns the value of type `V` under `key`, and computes it if it is not cached.
    pub(crate) fn get_or_try_insert_with<K, V>(
        &self,
        key: K,
        compute: impl FnOnce() -> Result<V>,
    ) -> Result<Arc<V>>
    where
        K: PartialEq + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = {
            let mut entries = lock();
            let index = entries.iter().position(|(entry_key, value)| {
                value.is::<V>() && entry_key.downcast_ref() == Some(&key)
            });
            index.and_then(|index| entries.remove(index).1.downcast().ok())
        };
        // `compute` may use this cache too, so it runs without the lock.
        let value = match cached {
            Some(value) => value,
            None => Arc::new(compute()?),
        };
        let mut entries = lock();
        entries.insert(0, (Arc::new(key), value.clone()));
        entries.truncate(CAPACITY);
        Ok(value)
    }
}
