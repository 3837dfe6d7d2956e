use std::io::{self, Read};
use std::sync::Arc;

use faultlens_core::format::Source;
use faultlens_core::{Progress, Result};

/// Stores a session's files and receives its progress. It is the page, or the current process.
pub trait Host: Progress + Send {
    fn store(&self, path: &str, bytes: &mut dyn Read) -> io::Result<Arc<dyn Source>>;

    /// Makes the file at `source_path` available at `path` too.
    fn link(&self, _source_path: &str, _path: &str) {}

    fn remove(&self, _path: &str) {}

    /// An id that changes whenever the file at `path` is written, by any session on the same
    /// storage. A host that shares its storage with no other session needs none.
    fn get_revision(&self, _path: &str) -> Option<String> {
        None
    }

    fn send_partial(&self, _json: String) {}

    /// The time on any clock. It decides which results are slow enough to persist, and throttles
    /// partial responses and checkpoints.
    fn now_ms(&self) -> f64 {
        0.0
    }
}

/// Stores files in memory, and forwards progress to `P`.
pub struct InMemoryHost<P>(pub P);

impl<P: Progress> Progress for InMemoryHost<P> {
    fn report(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        self.0.report(stage, done, total)
    }
}

impl<P: Progress + Send> Host for InMemoryHost<P> {
    fn store(&self, _: &str, bytes: &mut dyn Read) -> io::Result<Arc<dyn Source>> {
        let mut buffer = Vec::new();
        bytes.read_to_end(&mut buffer)?;
        Ok(Arc::new(buffer))
    }
}
