//! A report's files that the page loads only when a request needs them.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use faultlens_core::format::Source;

/// Tracks the unloaded files that the current request has tried to read.
#[derive(Default)]
pub(super) struct LazyFiles {
    missing_paths: Arc<Mutex<BTreeSet<String>>>,
}

impl LazyFiles {
    /// A placeholder that fails to open, and then marks `path` as missing.
    pub fn create_source(&self, path: &str) -> Arc<dyn Source> {
        Arc::new(LazySource {
            path: path.into(),
            missing_paths: self.missing_paths.clone(),
        })
    }

    pub fn has_missing(&self) -> bool {
        self.missing_paths
            .lock()
            .is_ok_and(|paths| !paths.is_empty())
    }

    pub fn take_missing(&self) -> Vec<String> {
        let paths = self
            .missing_paths
            .lock()
            .map(|mut paths| std::mem::take(&mut *paths));
        Vec::from_iter(paths.unwrap_or_default())
    }
}

struct LazySource {
    path: String,
    missing_paths: Arc<Mutex<BTreeSet<String>>>,
}

impl Source for LazySource {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        if let Ok(mut paths) = self.missing_paths.lock() {
            paths.insert(self.path.clone());
        }
        Err(io::Error::other("not loaded yet"))
    }
}
