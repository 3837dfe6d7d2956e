//! The page's table of the open files. It outlives any worker, so a new worker is initialised from
//! it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use faultlens_core::Result;
use faultlens_views::paths::DEFERRED_PREFIX;
use faultlens_views::report::PackSpan;
use gloo::timers::future::TimeoutFuture;
use web_sys::Blob;

use super::boot::{self, convert_js_error};
use crate::message::{FileChange, ToWorker};

/// Blobs to slice or post within one frame. Each one costs a call to another process.
pub const BLOB_BATCH_SIZE: usize = 64;

/// Files by relative path. The paths of a directory's files start with that directory's name.
pub type NamedBlobs = Vec<(String, Blob)>;

#[derive(Clone)]
pub enum FileEntry {
    /// The latest write of the file, with its blob.
    Loaded(FileChange),
    /// A report's file whose pack is not loaded yet.
    Packed(PackSpan),
}

thread_local!(static FILES: RefCell<BTreeMap<String, FileEntry>> = RefCell::default());

/// Replaces all entries but the deferred files, which the next drop may complete.
pub fn replace_all(mut entries: BTreeMap<String, FileEntry>) {
    let old_entries = FILES.take().into_iter();
    entries.extend(old_entries.filter(|(path, _)| path.starts_with(DEFERRED_PREFIX)));
    FILES.set(entries);
}

pub fn has_deferred() -> bool {
    FILES.with_borrow(|files| files.keys().any(|path| path.starts_with(DEFERRED_PREFIX)))
}

pub fn remove_deferred() {
    FILES.with_borrow_mut(|files| files.retain(|path, _| !path.starts_with(DEFERRED_PREFIX)));
}

/// Removes the file at `path`, and returns its blob if it was loaded.
pub fn remove(path: &str) -> Option<Blob> {
    match FILES.with_borrow_mut(|files| files.remove(path))? {
        FileEntry::Loaded(change) => change.blob(),
        FileEntry::Packed(_) => None,
    }
}

pub fn apply_changes(changes: &[FileChange]) {
    FILES.with_borrow_mut(|files| {
        for change in changes {
            match change.blob() {
                Some(_) => files.insert(change.path.clone(), FileEntry::Loaded(change.clone())),
                None => files.remove(&change.path),
            };
        }
    });
}

fn filter_map_entries<T>(map_entry: impl Fn(&String, &FileEntry) -> Option<T>) -> Vec<T> {
    FILES.with_borrow(|files| {
        files
            .iter()
            .filter_map(|(path, entry)| map_entry(path, entry))
            .collect()
    })
}

pub fn list_loaded() -> Vec<FileChange> {
    filter_map_entries(|_, entry| match entry {
        FileEntry::Loaded(change) => Some(change.clone()),
        FileEntry::Packed(_) => None,
    })
}

pub fn list_packed() -> Vec<(String, PackSpan)> {
    filter_map_entries(|path, entry| match entry {
        FileEntry::Loaded(_) => None,
        FileEntry::Packed(span) => Some((path.clone(), span.clone())),
    })
}

/// The messages that initialise a new worker.
pub fn build_initial_messages() -> [ToWorker; 2] {
    let lazy_paths = list_packed().into_iter().map(|(path, _)| path).collect();
    [
        ToWorker::Files(list_loaded()),
        ToWorker::LazyFiles(lazy_paths),
    ]
}

/// The unloaded packs that contain `paths`, or all unloaded packs if it is `None`.
pub fn list_unloaded_packs(paths: Option<&Vec<String>>) -> BTreeSet<String> {
    let is_requested = |path: &String| paths.is_none_or(|paths| paths.contains(path));
    list_packed()
        .into_iter()
        .filter(|(path, _)| is_requested(path))
        .map(|(_, span)| span.pack)
        .collect()
}

/// Loads the files of the pack `id` into the table, and returns them.
pub async fn load_pack(id: &str) -> Result<Vec<FileChange>> {
    let pack: Blob = boot::fetch_pack(id).await.map_err(convert_js_error)?.into();
    let mut slices = BTreeMap::new();
    for (path, span) in list_packed()
        .into_iter()
        .filter(|(_, span)| span.pack == id)
    {
        let blob = pack.slice_with_f64_and_f64(span.start as f64, span.end as f64);
        slices.insert(path, blob.map_err(convert_js_error)?);
        if slices.len() % BLOB_BATCH_SIZE == 0 {
            TimeoutFuture::new(0).await;
        }
    }
    // Meanwhile a file may have been edited, or another workspace opened.
    let change =
        |(path, _): (String, PackSpan)| Some(FileChange::new(&path, Some(slices.remove(&path)?)));
    let changes: Vec<_> = list_packed().into_iter().filter_map(change).collect();
    apply_changes(&changes);
    Ok(changes)
}
