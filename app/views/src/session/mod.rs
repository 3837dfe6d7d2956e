//! The worker's state: the open files, and the results computed from them.
//!
//! [`Session`] combines a file store, in-memory caches and a store of persisted results, and
//! invalidates the last two when a data file changes.

mod cases;
mod checkpoints;
mod file_store;
mod held_out;
mod host;
mod lazy_files;
mod lru_cache;
mod rankings;
mod result_store;
mod stored_ranking;

use std::any::Any;
use std::sync::Arc;

use faultlens_core::format::Source;
use faultlens_core::study::Study;
use faultlens_core::{Analysis, Files, Progress, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::layout::{self, join, normalize_name};
use crate::paths::{GENERATED_PREFIX, SCRATCH_DIRECTORY, is_internal};
use crate::to_json;
use cases::CaseCache;
use file_store::FileStore;
pub use host::{Host, InMemoryHost};
use lru_cache::LruCache;
use rankings::RankingCache;
use result_store::ResultStore;

/// The progress stage of reading a large file. The page never preempts it, because every later
/// request would have to read the file again.
pub const READING_STAGE: &str = "Reading";

const MAX_CACHED_VALUES: usize = 16;

/// A file for the page to save, created by `Session::create_download`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Download {
    pub name: String,
    pub path: String,
}

pub struct Session {
    host: Arc<dyn Host>,
    file_store: FileStore,
    cases: CaseCache,
    rankings: RankingCache,
    /// The values of [`Self::get_or_compute_cached`].
    values: LruCache<dyn Any + Send + Sync, MAX_CACHED_VALUES>,
    results: ResultStore,
}

impl Session {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self::with_files(host, Files::default())
    }

    /// `files` must have a case or a study at their root.
    pub fn with_files(host: Arc<dyn Host>, files: Files) -> Self {
        Self {
            file_store: FileStore::new(host.clone(), files),
            host,
            cases: CaseCache::default(),
            rankings: RankingCache::default(),
            values: LruCache::default(),
            results: ResultStore::default(),
        }
    }

    /// An in-memory session on these paths and contents.
    pub fn from_contents<B: AsRef<[u8]>>(files: &[(impl AsRef<str>, B)]) -> Self {
        let mut session = Self::new(Arc::new(InMemoryHost(faultlens_core::Silent)));
        for (path, bytes) in files {
            session.set_file(path.as_ref(), Some(Arc::new(bytes.as_ref().to_vec())));
        }
        session
    }

    /// The data files of the open case or study.
    pub fn files(&self) -> &Files {
        self.file_store.data_files()
    }

    pub(crate) fn file_store(&self) -> &FileStore {
        &self.file_store
    }

    pub(crate) fn progress(&self) -> Arc<dyn Progress> {
        self.host.clone()
    }

    /// Sends an unfinished `response`, which must have the current request's response type.
    pub(crate) fn send_partial(&self, response: &impl Serialize) {
        self.host.send_partial(to_json(response));
    }

    pub(crate) fn now_ms(&self) -> f64 {
        self.host.now_ms()
    }

    fn clear_caches(&mut self) {
        self.cases = CaseCache::default();
        self.rankings = RankingCache::default();
        self.values = LruCache::default();
        self.results = ResultStore::default();
    }
}

/// Cases and cached values.
impl Session {
    pub(crate) fn load_study(&mut self) -> Result<Arc<Study>> {
        self.cases.load_study(self.file_store.data_files())
    }

    /// Each case's directory, in natural order. A case that is not in a study has the directory
    /// `""`.
    pub fn list_cases(&mut self) -> Arc<[String]> {
        self.cases.list_directories(self.file_store.data_files())
    }

    /// The directory of `case`, or of the first case if it is `None`.
    pub(crate) fn find_case_directory(&mut self, case: Option<&str>) -> Result<String> {
        self.cases
            .find_directory(self.file_store.data_files(), case)
    }

    pub fn load_analysis(&mut self, case: Option<&str>) -> Result<Arc<Analysis>> {
        self.cases.load_analysis(self.file_store.data_files(), case)
    }

    /// Caches a value in memory until the next edit. `key` must encode every input but the files.
    pub(crate) fn get_or_compute_cached<T: Send + Sync + 'static>(
        &mut self,
        key: &str,
        compute: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.values.get(key).and_then(|value| value.downcast().ok()) {
            return Ok(value);
        }
        let value = Arc::new(compute(self)?);
        self.values.insert(key.into(), value.clone());
        Ok(value)
    }
}

/// Persisted results.
impl Session {
    /// Computes a result once for the current files. `key` must encode every other input.
    ///
    /// The result must contain no source text. Each result is one file, so prefer a few large ones.
    pub fn get_or_compute_persisted<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &str,
        compute: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if let Some(value) = self.load_result(key)? {
            return Ok(value);
        }
        let value = compute(self)?;
        self.persist_result(key, &value)?;
        Ok(value)
    }

    pub(crate) fn persist_result(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        self.results.save(&mut self.file_store, &key.into(), value)
    }

    pub fn has_result(&self, key: &str) -> bool {
        self.results.contains(&self.file_store, &key.into())
    }

    pub(crate) fn load_result<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.results.load(&self.file_store, &key.into())
    }

    pub(crate) fn get_results_directory(&self) -> &str {
        self.results.get_directory(&self.file_store)
    }

    /// Removes all cached and persisted results.
    pub(crate) fn clear_results(&mut self) -> Result<()> {
        self.clear_caches();
        ResultStore::remove_all(&mut self.file_store)
    }
}

/// File changes.
impl Session {
    /// Writes a file. The page stores it and, if it is a data file, repeats every view's request.
    pub fn write(&mut self, path: &str, mut bytes: &[u8]) -> Result<()> {
        self.prepare_change(path)?;
        self.file_store.write(path, &mut bytes)
    }

    pub(crate) fn remove(&mut self, path: &str) -> Result<()> {
        self.prepare_change(path)?;
        self.file_store.remove(path)
    }

    /// Removes the file `name` from `case_directory` in any spelling, such as `Faults.csv.gz`.
    pub(crate) fn remove_case_file(&mut self, case_directory: &str, name: &str) -> Result<()> {
        let files = self.files().get_subtree(case_directory);
        files
            .paths()
            .filter(|path| normalize_name(path) == normalize_name(name))
            .try_for_each(|path| self.remove(&join(case_directory, path)))
    }

    /// Copies `source_path` of `files` to `path`, without decompressing it.
    pub(crate) fn copy(&mut self, files: &Files, source_path: &str, path: &str) -> Result<()> {
        files.read_stored(source_path, |bytes| {
            self.prepare_change(path)?;
            self.file_store.write(path, bytes)
        })
    }

    /// Like [`Self::copy`] for `files` that were uploaded to `directory`. A file that is not inside
    /// a zip is linked instead.
    pub(crate) fn link_or_copy(
        &mut self,
        directory: &str,
        files: &Files,
        source_path: &str,
        path: &str,
    ) -> Result<()> {
        let uploaded_path = format!("{directory}/{source_path}");
        if !self.file_store.has_internal_file(&uploaded_path) {
            return self.copy(files, source_path, path);
        }
        self.prepare_change(path)?;
        self.file_store.link_internal_file(&uploaded_path, path);
        Ok(())
    }

    /// Invalidates everything that depends on the file at `path`.
    fn prepare_change(&mut self, path: &str) -> Result<()> {
        self.file_store.check_writable()?;
        if is_internal(path) {
            return Ok(());
        }
        let marker_path = format!("{GENERATED_PREFIX}{path}");
        if self.file_store.has_internal_file(&marker_path) {
            self.file_store.remove(&marker_path)?;
        }
        self.clear_results()
    }

    /// Calls `action` with the files that the page uploaded to `directory`, then removes them.
    pub fn with_temporary_files<T>(
        &mut self,
        directory: &str,
        action: impl FnOnce(&mut Self, &Files) -> Result<T>,
    ) -> Result<T> {
        let prefix = format!("{directory}/");
        let uploads = self.file_store.list_internal_files(&prefix);
        let relative_uploads = uploads
            .iter()
            .map(|(path, source)| (&path[prefix.len()..], source.clone()));
        let result = layout::collect_files(relative_uploads.collect())
            .and_then(|files| action(self, &files));
        uploads
            .iter()
            .try_for_each(|(path, _)| self.file_store.remove(path))?;
        result
    }

    /// Writes a temporary file for the page to save as `name`.
    pub(crate) fn create_download(&mut self, name: &str, bytes: &[u8]) -> Result<Download> {
        let path = format!("{SCRATCH_DIRECTORY}/download");
        self.write(&path, bytes)?;
        Ok(Download {
            name: name.into(),
            path,
        })
    }

    pub(crate) fn remove_internal_files(&mut self, prefix: &str) -> Result<()> {
        self.file_store.remove_internal_files(prefix)
    }

    pub(crate) fn replace_internal_files(&mut self, prefix: &str, files: &Files) -> Result<()> {
        self.file_store.replace_internal_files(prefix, files)
    }

    /// Registers a file that the page already has. A `source` of `None` unregisters it.
    pub fn set_file(&mut self, path: &str, source: Option<Arc<dyn Source>>) {
        self.file_store.set(path, source);
        if !is_internal(path) {
            self.clear_caches();
        }
    }

    /// Registers a file that the page has not loaded yet. Reading it fails, and marks it as
    /// missing.
    pub fn register_lazy_file(&mut self, path: &str) {
        let source = self.file_store.lazy_files().create_source(path);
        self.set_file(path, Some(source));
    }

    /// The lazy files that the last request tried to read. If there are any, its response is
    /// invalid.
    pub fn take_missing_files(&mut self) -> Vec<String> {
        let paths = self.file_store.lazy_files().take_missing();
        if !paths.is_empty() {
            self.clear_caches();
        }
        paths
    }
}
