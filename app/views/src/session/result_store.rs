//! Results that persist across reloads and are embedded in reports. Each one is a JSON file.
//!
//! Several tabs may store results for different states of one workspace, so each state has its own
//! directory.

use std::sync::OnceLock;

use faultlens_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file_store::FileStore;
use crate::paths::{EMBEDDED_RESULTS_PREFIX, QUOTES_SOURCE_SUFFIX, RESULTS_PREFIX, compute_digest};
use crate::{from_json, to_json};

/// A result's file name: a digest of its key and of the Faultlens version that computes it.
pub(super) struct ResultName(pub String);

impl From<&str> for ResultName {
    fn from(key: &str) -> Self {
        let versioned_key = format!("{} {key}", env!("CARGO_PKG_VERSION"));
        Self(compute_digest(versioned_key.as_bytes()))
    }
}

impl ResultName {
    /// The name of this result's part that may quote source code.
    pub fn to_source_part(&self) -> Self {
        Self(format!("{}{QUOTES_SOURCE_SUFFIX}", self.0))
    }
}

/// Valid for one state of the data files.
#[derive(Default)]
pub(super) struct ResultStore {
    directory: OnceLock<String>,
}

impl ResultStore {
    /// The directory of the results for the current data files, named by a digest of their paths
    /// and revisions. It ends with a slash.
    pub fn get_directory(&self, file_store: &FileStore) -> &str {
        self.directory.get_or_init(|| {
            let digest = compute_digest(to_json(&file_store.list_revisions()).as_bytes());
            format!("{RESULTS_PREFIX}{digest}/")
        })
    }

    /// The paths at which a result may be, in order of precedence.
    fn list_paths(&self, file_store: &FileStore, name: &ResultName) -> [String; 2] {
        [self.get_directory(file_store), EMBEDDED_RESULTS_PREFIX]
            .map(|directory| format!("{directory}{}", name.0))
    }

    pub fn contains(&self, file_store: &FileStore, name: &ResultName) -> bool {
        let paths = self.list_paths(file_store, name);
        paths.iter().any(|path| file_store.has_internal_file(path))
    }

    /// `None` if the result is absent, or cannot be decoded as a `T`.
    pub fn load<T: DeserializeOwned>(
        &self,
        file_store: &FileStore,
        name: &ResultName,
    ) -> Result<Option<T>> {
        let json = self.read_json(file_store, name)?;
        Ok(json.and_then(|json| from_json(&json).ok()))
    }

    fn read_json(&self, file_store: &FileStore, name: &ResultName) -> Result<Option<String>> {
        let [local_path, embedded_path] = self.list_paths(file_store, name);
        match file_store.read_internal_text(&local_path)? {
            None => file_store.read_internal_text(&embedded_path),
            json => Ok(json),
        }
    }

    pub fn save(
        &self,
        file_store: &mut FileStore,
        name: &ResultName,
        value: &impl Serialize,
    ) -> Result<()> {
        let [local_path, _] = self.list_paths(file_store, name);
        file_store.write(&local_path, &mut to_json(value).as_bytes())
    }

    /// Removes the results of every state of the workspace, and those embedded in a report.
    pub fn remove_all(file_store: &mut FileStore) -> Result<()> {
        file_store.remove_internal_files(RESULTS_PREFIX)?;
        file_store.remove_internal_files(EMBEDDED_RESULTS_PREFIX)
    }
}
