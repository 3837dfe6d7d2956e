//! Checkpoints of long computations, stored as files so that they survive the worker's termination.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faultlens_core::checkpoint::CheckpointStore;
use faultlens_core::format::Source;
use faultlens_core::{Error, Progress, Result};

use super::result_store::ResultName;
use super::{Host, Session};
use crate::{from_json, to_json};

/// The minimum milliseconds between two checkpoint files of one computation.
const FLUSH_INTERVAL_MS: f64 = 250.0;

/// JSON by key.
type CheckpointMap = BTreeMap<String, String>;

struct Checkpoints {
    host: Arc<dyn Host>,
    /// Ends with a slash.
    directory: String,
    loaded: CheckpointMap,
    state: Mutex<State>,
}

struct State {
    unflushed: CheckpointMap,
    last_flush_ms: f64,
    written: Vec<(String, Arc<dyn Source>)>,
}

impl Checkpoints {
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes the unflushed steps as one file, if `interval_ms` has passed since the last one.
    fn flush(&self, interval_ms: f64) -> Result<()> {
        let mut state = self.lock_state();
        let Some(first_key) = state.unflushed.keys().next() else {
            return Ok(());
        };
        let now = self.host.now_ms();
        if now - state.last_flush_ms < interval_ms {
            return Ok(());
        }
        let path = format!(
            "{}{}",
            self.directory,
            ResultName::from(first_key.as_str()).0
        );
        let json = to_json(&std::mem::take(&mut state.unflushed));
        let source = self.host.store(&path, &mut json.as_bytes());
        let source = source.map_err(|error| Error::file(&path, error))?;
        state.written.push((path, source));
        state.last_flush_ms = now;
        Ok(())
    }
}

impl Progress for Checkpoints {
    fn report(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        self.flush(FLUSH_INTERVAL_MS)?;
        self.host.report(stage, done, total)
    }

    fn get_checkpoint_store(&self) -> Option<&dyn CheckpointStore> {
        Some(self)
    }
}

impl CheckpointStore for Checkpoints {
    fn load(&self, key: &str) -> Option<String> {
        self.loaded.get(key).cloned()
    }

    fn save(&self, key: &str, json: String) -> Result<()> {
        self.lock_state().unflushed.insert(key.into(), json);
        self.flush(FLUSH_INTERVAL_MS)
    }
}

impl Session {
    /// Starts the computation `key`, or resumes it from its checkpoints. Pass
    /// [`Resumable::progress`] to `core`, and then call [`Self::finish_resumable`].
    pub(crate) fn start_resumable(&mut self, key: &str) -> Result<Resumable> {
        let results = self.get_results_directory();
        // Outside the results' own directory, so that reports omit checkpoints.
        let directory = format!(
            "{}.{}/",
            results.trim_end_matches('/'),
            ResultName::from(key).0
        );
        let mut loaded = CheckpointMap::new();
        for (path, _) in self.file_store.list_internal_files(&directory) {
            let json = self
                .file_store
                .read_internal_text(&path)?
                .unwrap_or_default();
            loaded.extend(from_json::<CheckpointMap>(&json).unwrap_or_default());
        }
        Ok(Resumable(Checkpoints {
            host: self.host.clone(),
            directory,
            loaded,
            state: Mutex::new(State {
                unflushed: CheckpointMap::new(),
                last_flush_ms: self.now_ms(),
                written: Vec::new(),
            }),
        }))
    }

    /// Removes the checkpoints, unless `result` says that the computation was cancelled.
    pub(crate) fn finish_resumable<T>(
        &mut self,
        computation: Resumable,
        result: Result<T>,
    ) -> Result<T> {
        let is_cancelled = matches!(result, Err(Error::Cancelled));
        if is_cancelled {
            computation.0.flush(0.0)?;
        }
        for (path, source) in computation.0.lock_state().written.drain(..) {
            self.set_file(&path, Some(source));
        }
        // A computation that missed a lazy file runs again once the file is loaded.
        if !is_cancelled && !self.file_store.lazy_files().has_missing() {
            self.remove_internal_files(&computation.0.directory)?;
        }
        result
    }

    /// Like [`Self::get_or_compute_persisted`], for a computation that saves checkpoints through
    /// the [`Progress`] it is given.
    pub(crate) fn get_or_resume<T: serde::Serialize + serde::de::DeserializeOwned>(
        &mut self,
        key: &str,
        compute: impl FnOnce(&mut Self, &dyn Progress) -> Result<T>,
    ) -> Result<T> {
        self.get_or_compute_persisted(key, |session| {
            let computation = session.start_resumable(key)?;
            let result = compute(session, computation.progress());
            session.finish_resumable(computation, result)
        })
    }
}

/// A computation in progress, with its checkpoints.
pub(crate) struct Resumable(Checkpoints);

impl Resumable {
    pub fn progress(&self) -> &dyn Progress {
        &self.0
    }
}
