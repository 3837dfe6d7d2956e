//! The session's files: a case's or study's data files, and the app's internal files.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use faultlens_core::format::Source;
use faultlens_core::{Error, Files, Result};

use super::host::Host;
use super::lazy_files::LazyFiles;
use crate::paths::is_internal;

/// Writes through to the [`Host`]. It invalidates no result: the session does that.
pub(crate) struct FileStore {
    host: Arc<dyn Host>,
    data_files: Files,
    internal_files: BTreeMap<String, SharedSource>,
    lazy_files: LazyFiles,
}

impl FileStore {
    pub(super) fn new(host: Arc<dyn Host>, data_files: Files) -> Self {
        Self {
            host,
            data_files,
            internal_files: BTreeMap::new(),
            lazy_files: LazyFiles::default(),
        }
    }

    pub(super) fn data_files(&self) -> &Files {
        &self.data_files
    }

    pub(super) fn lazy_files(&self) -> &LazyFiles {
        &self.lazy_files
    }

    /// Each data file's path and revision.
    pub(super) fn list_revisions(&self) -> Vec<(&str, Option<String>)> {
        let paths = self.data_files.paths();
        paths
            .map(|path| (path, self.host.get_revision(path)))
            .collect()
    }

    pub(super) fn has_internal_file(&self, path: &str) -> bool {
        self.internal_files.contains_key(path)
    }

    /// The internal files whose paths start with `prefix`, by full path.
    pub fn list_internal_files(&self, prefix: &str) -> Vec<(String, SharedSource)> {
        self.internal_files
            .range(prefix.to_owned()..)
            .take_while(|(path, _)| path.starts_with(prefix))
            .map(|(path, source)| (path.clone(), source.clone()))
            .collect()
    }

    /// The internal files whose paths start with `prefix`, by path relative to it.
    pub fn get_internal_files(&self, prefix: &str) -> Files {
        let mut files = Files::default();
        for (path, SharedSource(source)) in self.list_internal_files(prefix) {
            files.set(&path[prefix.len()..], Some(source));
        }
        files
    }

    /// The internal file at `path`, renamed to `name` so that `core` recognises it.
    pub fn get_internal_file_as(&self, path: &str, name: &str) -> Result<Option<Files>> {
        let Some(source) = self.internal_files.get(path) else {
            return Ok(None);
        };
        let mut files = Files::default();
        files.add(name, source.clone())?;
        Ok(Some(files))
    }

    /// `None` if there is no internal file at `path`, or it is not UTF-8.
    pub(super) fn read_internal_text(&self, path: &str) -> Result<Option<String>> {
        let bytes = self
            .get_internal_file_as(path, path)?
            .map(|files| files.read_bytes(path));
        Ok(bytes
            .transpose()?
            .and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// Registers or unregisters a file, without informing the host.
    pub(super) fn set(&mut self, path: &str, source: Option<Arc<dyn Source>>) {
        match source {
            _ if !is_internal(path) => self.data_files.set(path, source),
            Some(source) => drop(
                self.internal_files
                    .insert(path.into(), SharedSource(source)),
            ),
            None => drop(self.internal_files.remove(path)),
        }
    }

    /// Fails if the current request has missed a lazy file. It will be repeated, so it must not
    /// write.
    pub(super) fn check_writable(&self) -> Result<()> {
        match self.lazy_files.has_missing() {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    pub(super) fn write(&mut self, path: &str, bytes: &mut dyn Read) -> Result<()> {
        self.check_writable()?;
        let source = self.host.store(path, bytes);
        self.set(
            path,
            Some(source.map_err(|error| Error::file(path, error))?),
        );
        Ok(())
    }

    pub(super) fn remove(&mut self, path: &str) -> Result<()> {
        self.check_writable()?;
        self.host.remove(path);
        self.set(path, None);
        Ok(())
    }

    /// Makes the internal file at `source_path`, if there is one, available at `path` too.
    pub(super) fn link_internal_file(&mut self, source_path: &str, path: &str) {
        if let Some(SharedSource(source)) = self.internal_files.get(source_path).cloned() {
            self.host.link(source_path, path);
            self.set(path, Some(source));
        }
    }

    pub(super) fn remove_internal_files(&mut self, prefix: &str) -> Result<()> {
        self.replace_internal_files(prefix, &Files::default())
    }

    /// Makes `files` the only internal files under `prefix`.
    pub(super) fn replace_internal_files(&mut self, prefix: &str, files: &Files) -> Result<()> {
        for (path, _) in self.list_internal_files(prefix) {
            if !files.contains(&path[prefix.len()..]) {
                self.remove(&path)?;
            }
        }
        files.paths().try_for_each(|path| {
            files.read_stored(path, |bytes| self.write(&format!("{prefix}{path}"), bytes))
        })
    }
}

/// A cloneable [`Source`].
#[derive(Clone)]
pub(crate) struct SharedSource(Arc<dyn Source>);

impl Source for SharedSource {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        self.0.open()
    }
}
