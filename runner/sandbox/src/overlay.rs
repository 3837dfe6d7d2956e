//! Operations on the directories of an overlay file system.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{ErrorKind, Result};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, getxattr_query, mknodat};

use crate::tree::{copy, remove};

pub struct Restorer {
    /// The number of entries that may still be visited before the restore fails.
    pub remaining_entries: usize,
}

impl Restorer {
    /// Makes the directory `target` equal to the union of `lower`, topmost first. It works in
    /// place, so that running servers see the result. If `target` is an overlay, only its `upper`
    /// is searched.
    pub fn restore(
        &mut self,
        target: &Path,
        lower: &[PathBuf],
        upper: Option<&Path>,
    ) -> Result<()> {
        if let Some(original) = lower.last() {
            let mode = fs::metadata(original)?.permissions();
            if fs::metadata(upper.unwrap_or(target))?.permissions() != mode {
                fs::set_permissions(target, mode)?;
            }
        }
        let mut names = list_entry_names(upper.unwrap_or(target))?;
        if upper.is_none_or(is_opaque) {
            for directory in lower {
                names.append(&mut list_entry_names(directory)?);
            }
        }
        for name in names {
            self.remaining_entries = self
                .remaining_entries
                .checked_sub(1)
                .ok_or(ErrorKind::QuotaExceeded)?;
            let target = target.join(&name);
            let mut originals = lower.iter().filter_map(|directory| {
                let path = directory.join(&name);
                Some((fs::symlink_metadata(&path).ok()?, path))
            });
            let topmost = originals
                .next()
                .filter(|(metadata, _)| !is_whiteout(metadata));
            let Some((original, original_path)) = topmost else {
                remove(&target)?;
                continue;
            };
            let current = fs::symlink_metadata(&target).ok();
            if original.is_dir() {
                let mut upper = upper.map(|directory| directory.join(&name));
                if !current.is_some_and(|metadata| metadata.is_dir()) {
                    remove(&target)?;
                    fs::create_dir(&target)?;
                    upper = None;
                }
                let merged =
                    originals.map_while(|(metadata, path)| metadata.is_dir().then_some(path));
                let lower: Vec<_> = [original_path].into_iter().chain(merged).collect();
                self.restore(&target, &lower, upper.as_deref())?;
            } else if current.as_ref().map(get_file_stamp) != Some(get_file_stamp(&original)) {
                remove(&target)?;
                copy(&original_path, &target, &mut |_| Ok(true))?;
            }
        }
        Ok(())
    }
}

/// Adds the layer `source` to the layer `destination`. Both lie over the directory `original`.
pub fn merge_layers(source: &Path, destination: &Path, original: &Path) -> Result<()> {
    let is_replaced = is_opaque(source);
    if is_replaced || !fs::symlink_metadata(destination).is_ok_and(|metadata| metadata.is_dir()) {
        let was_deleted = is_replaced || destination.symlink_metadata().is_ok();
        remove(destination)?;
        fs::create_dir_all(destination)?;
        let hidden_names = was_deleted
            .then(|| list_entry_names(original).ok())
            .flatten();
        for name in hidden_names.unwrap_or_default() {
            create_whiteout(&destination.join(name));
        }
    }
    for name in list_entry_names(source)? {
        let (source, destination) = (source.join(&name), destination.join(&name));
        let metadata = fs::symlink_metadata(&source)?;
        if metadata.is_dir() {
            merge_layers(&source, &destination, &original.join(&name))?;
            fs::set_permissions(&destination, metadata.permissions())?;
            continue;
        }
        remove(&destination)?;
        if is_whiteout(&metadata) {
            create_whiteout(&destination);
        } else {
            copy(&source, &destination, &mut |_| Ok(true))?;
        }
    }
    Ok(())
}

/// Mode, size and modification time. A copy has its original's modification time, which is older
/// than any write by a test.
pub fn get_file_stamp(metadata: &Metadata) -> (u32, u64, i64, i64) {
    (
        metadata.mode(),
        metadata.len(),
        metadata.mtime(),
        metadata.mtime_nsec(),
    )
}

fn list_entry_names(directory: &Path) -> Result<BTreeSet<OsString>> {
    fs::read_dir(directory)?
        .map(|entry| Ok(entry?.file_name()))
        .collect()
}

/// A whiteout hides the entry of the same name in lower layers.
fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device() && metadata.rdev() == 0
}

/// On a file system that has no whiteouts, the deleted file reappears.
fn create_whiteout(path: &Path) {
    mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0).ok();
}

/// An opaque directory was deleted and created again, and hides all entries of lower layers.
fn is_opaque(upper: &Path) -> bool {
    getxattr_query(upper, c"user.overlay.opaque").is_ok_and(|length| length > 0)
}
