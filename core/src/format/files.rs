//! A tree of named byte streams. Zips and gzip are opened here, and nowhere else.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use crate::error::InputErrorKind::{Duplicate, LimitExceeded, MissingData};
use crate::{Error, Result, limits};

/// Bytes that a front end can stream, as often as asked.
pub trait Source: Send + Sync {
    fn open(&self) -> io::Result<Box<dyn Read + '_>>;
}

impl Source for Vec<u8> {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.as_slice()))
    }
}

#[derive(Clone)]
enum FileEntry {
    Loose(Arc<dyn Source>),
    Zipped(ZipArchive<Cursor<Arc<[u8]>>>, usize),
    /// An entry stored under a new path, with its original path for messages.
    Linked(Box<FileEntry>, String),
}

/// Files by `/`-separated relative path. A file is read only on demand.
#[derive(Clone, Default)]
pub struct Files {
    /// This tree's path within the user's input, for messages.
    prefix: String,
    entries: BTreeMap<String, FileEntry>,
}

impl Files {
    /// Adds a file, replacing one with the same path. A zip's entries are added to its directory.
    pub fn add(&mut self, path: &str, source: impl Source + 'static) -> Result<()> {
        let entry = FileEntry::Loose(Arc::new(source));
        if !path.to_ascii_lowercase().ends_with(".zip") {
            self.insert(path, entry);
            return Ok(());
        }
        let bytes = entry.read(path, create_bounded_reader(path))?;
        let archive = ZipArchive::new(Cursor::new(Arc::from(bytes)))
            .map_err(|error| Error::file(path, error))?;
        let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory);
        let is_too_large = archive
            .decompressed_size()
            .is_some_and(|size| size > limits::MAX_FILE_BYTES.into());
        if is_too_large || self.entries.len() + archive.len() > limits::MAX_FILES {
            let error = LimitExceeded.with_message(format!(
                "the zip exceeds the limit of {} GiB unpacked, or of {} files",
                limits::MAX_FILE_BYTES >> 30,
                limits::MAX_FILES
            ));
            return Err(Error::in_file(path, error));
        }
        for index in 0..archive.len() {
            let name = archive
                .name_for_index(index)
                .transpose()
                .map_err(|error| Error::file(path, error))?;
            if let Some(name) = name.filter(|name| !name.ends_with(['/', '\\'])) {
                self.insert(
                    &format!("{directory}/{name}"),
                    FileEntry::Zipped(archive.clone(), index),
                );
            }
        }
        Ok(())
    }

    pub fn add_bytes(&mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.add(path, bytes.into())
    }

    /// Replaces the file at `path`, or removes it if `source` is `None`. A zip is not unpacked.
    pub fn set(&mut self, path: &str, source: Option<Arc<dyn Source>>) {
        match source {
            Some(source) => self.insert(path, FileEntry::Loose(source)),
            None => drop(self.entries.remove(path)),
        }
    }

    /// Replaces a file's bytes. Messages name it as before.
    pub(crate) fn replace_content(&mut self, path: &str, source: Arc<dyn Source>) {
        let entry = FileEntry::Linked(
            Box::new(FileEntry::Loose(source)),
            self.get_display_path(path),
        );
        self.insert(path, entry);
    }

    /// Adds the file `source_path` of `other` as `path`. Messages keep its original path.
    pub fn link(&mut self, path: &str, other: &Self, source_path: &str) {
        if let Some(entry) = other.entries.get(source_path) {
            self.insert(
                path,
                FileEntry::Linked(Box::new(entry.clone()), other.get_display_path(source_path)),
            );
        }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    /// Ignores paths with `..` and macOS metadata, so writing the tree cannot escape its directory.
    fn insert(&mut self, path: &str, entry: FileEntry) {
        let parts: Vec<_> = path
            .split(['/', '\\'])
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        if !parts
            .iter()
            .any(|part| matches!(*part, ".." | "__MACOSX") || part.starts_with("._"))
        {
            self.entries.insert(parts.join("/"), entry);
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The files under `directory`, with paths relative to it.
    pub fn get_subtree(&self, directory: &str) -> Self {
        if directory.is_empty() {
            return self.clone();
        }
        let directory = format!("{directory}/");
        let subtree_entries =
            (self.entries.range(directory.clone()..)).map_while(|(path, entry)| {
                Some((path.strip_prefix(&directory)?.to_owned(), entry.clone()))
            });
        Self {
            entries: subtree_entries.collect(),
            prefix: self.prefix.clone() + &directory,
        }
    }

    /// Prefixes every path with `directory`.
    pub fn into_directory(self, directory: &str) -> Self {
        let entries = self
            .entries
            .into_iter()
            .map(|(path, entry)| (format!("{directory}/{path}"), entry));
        Self {
            prefix: String::new(),
            entries: entries.collect(),
        }
    }

    /// A copy without the top-level files that match `names`, as in [`Self::find`].
    pub fn without(&self, names: &[&str]) -> Self {
        let mut files = self.clone();
        files
            .entries
            .retain(|path, _| !names.iter().any(|name| matches_file_name(path, name)));
        files
    }

    /// The path to show in messages: the file's path in the user's input.
    pub fn get_display_path(&self, path: &str) -> String {
        match self.entries.get(path) {
            Some(FileEntry::Linked(_, display_path)) => display_path.clone(),
            _ => format!("{}{path}", self.prefix),
        }
    }

    /// The path of the top-level file of this name, in any letter case, gzipped or not.
    pub fn find(&self, name: &str) -> Result<Option<&str>> {
        let mut matches = self.paths().filter(|path| matches_file_name(path, name));
        match (matches.next(), matches.next()) {
            (Some(first), Some(other)) => Err(Error::in_file(
                &self.get_display_path(first),
                Duplicate.with_message(format!(
                    "{other} has the same table name; remove one of them"
                )),
            )),
            (path, _) => Ok(path),
        }
    }

    /// Streams a file's unpacked bytes.
    pub fn read<T>(&self, path: &str, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        self.get_entry(path)?
            .read(&self.get_display_path(path), read)
    }

    /// Streams a file as it is stored, still gzipped if it was.
    pub fn read_stored<T>(
        &self,
        path: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        self.get_entry(path)?
            .read_stored(&self.get_display_path(path), read)
    }

    fn get_entry(&self, path: &str) -> Result<&FileEntry> {
        let create_missing_error = || {
            Error::in_file(
                &self.get_display_path(path),
                MissingData.with_message("no such file"),
            )
        };
        self.entries.get(path).ok_or_else(create_missing_error)
    }

    pub fn read_bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.read(path, create_bounded_reader(&self.get_display_path(path)))
    }
}

/// Splits `path` into its directory and its file name.
pub fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` equals `name`, ignoring ASCII case and a `.gz` suffix.
pub(crate) fn matches_file_name(path: &str, name: &str) -> bool {
    let stem = path
        .len()
        .checked_sub(3)
        .and_then(|end| path.split_at_checked(end));
    let stem = stem
        .filter(|(_, suffix)| suffix.eq_ignore_ascii_case(".gz"))
        .map_or(path, |(stem, _)| stem);
    stem.eq_ignore_ascii_case(name)
}

impl FileEntry {
    fn read_stored<T>(
        &self,
        display_path: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let to_file_error = |error: io::Error| Error::file(display_path, error);
        let mut archive;
        let mut stream = match self {
            Self::Loose(source) => source.open().map_err(to_file_error)?,
            Self::Linked(entry, _) => return entry.read_stored(display_path, read),
            Self::Zipped(shared, index) => {
                archive = shared.clone();
                Box::new(
                    archive
                        .by_index(*index)
                        .map_err(|error| to_file_error(error.into()))?,
                )
            }
        };
        read(&mut stream)
    }

    fn read<T>(
        &self,
        display_path: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        self.read_stored(display_path, |stream| {
            let mut stream = BufReader::with_capacity(1 << 16, stream);
            let first_bytes = stream
                .fill_buf()
                .map_err(|error| Error::file(display_path, error))?;
            if first_bytes.starts_with(&[0x1f, 0x8b]) {
                read(&mut MultiGzDecoder::new(stream))
            } else {
                read(&mut stream)
            }
        })
    }
}

/// Returns a function that reads a stream to its end, up to [`limits::MAX_IN_MEMORY_FILE_BYTES`].
pub(super) fn create_bounded_reader(
    display_path: &str,
) -> impl FnOnce(&mut dyn Read) -> Result<Vec<u8>> {
    move |stream| {
        let mut bytes = Vec::new();
        let size = (stream
            .take(limits::MAX_IN_MEMORY_FILE_BYTES)
            .read_to_end(&mut bytes))
        .map_err(|error| Error::file(display_path, error))?;
        if size as u64 == limits::MAX_IN_MEMORY_FILE_BYTES {
            return Err(Error::in_file(
                display_path,
                LimitExceeded
                    .with_message(format!("the file exceeds the limit of {} MiB", size >> 20)),
            ));
        }
        Ok(bytes)
    }
}
