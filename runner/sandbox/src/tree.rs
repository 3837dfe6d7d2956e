//! Copying, removing, listing and hashing file trees.

use std::fs;
use std::io::{Error, ErrorKind, Result};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use anyhow::Context;
use globset::{GlobBuilder, GlobSet};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use xxhash_rust::xxh3::Xxh3Default;

/// Recursively copies the paths that `filter` accepts. It preserves modes, symlinks and
/// modification times, which `make` depends on, and skips sockets and devices.
pub fn copy(
    source: &Path,
    destination: &Path,
    filter: &mut dyn FnMut(&Path) -> Result<bool>,
) -> Result<()> {
    let add_path =
        |error: Error| Error::new(error.kind(), format!("{}: {error}", source.display()));
    let metadata = fs::symlink_metadata(source).map_err(add_path)?;
    if metadata.is_dir() {
        fs::create_dir(destination)?;
        for entry in fs::read_dir(source).map_err(add_path)? {
            let entry = entry?;
            if filter(&entry.path())? {
                copy(&entry.path(), &destination.join(entry.file_name()), filter)?;
            }
        }
        let permissions = fs::Permissions::from_mode(metadata.mode() | 0o700);
        fs::set_permissions(destination, permissions)?;
    } else if metadata.is_symlink() {
        symlink(fs::read_link(source)?, destination)?;
    } else if metadata.is_file() {
        fs::copy(source, destination).map_err(add_path)?;
    } else {
        return Ok(());
    }
    let time = Timespec {
        tv_sec: metadata.mtime(),
        tv_nsec: metadata.mtime_nsec() as _,
    };
    let timestamps = Timestamps {
        last_access: time,
        last_modification: time,
    };
    Ok(utimensat(
        CWD,
        destination,
        &timestamps,
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

/// Recursively removes `path` if it exists, including read-only directories.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(_) if path.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        other => other,
    }
}

/// The relative paths of the regular files under `directory`, sorted.
pub fn list_files(directory: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(directory).into_iter().flatten();
    let mut files: Vec<String> = entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(directory).ok()?.to_str()?.into()))
        .collect();
    files.sort();
    files
}

/// A 128-bit hash of the sequence `parts`, in hexadecimal.
pub fn compute_digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut digest = Xxh3Default::new();
    for part in parts {
        digest.update(&(part.as_ref().len() as u64).to_le_bytes());
        digest.update(part.as_ref());
    }
    format!("{:032x}", digest.digest128())
}

/// As in a shell, `*` matches within one directory and `**` across directories.
pub fn compile_globs(patterns: &[String]) -> anyhow::Result<GlobSet> {
    let compile_glob = |text: &String| {
        let result = GlobBuilder::new(text.trim_start_matches("./"))
            .literal_separator(true)
            .build();
        result.with_context(|| format!("`{text}` is not a valid glob"))
    };
    Ok(GlobSet::new(
        patterns
            .iter()
            .map(compile_glob)
            .collect::<anyhow::Result<Vec<_>>>()?,
    )?)
}
