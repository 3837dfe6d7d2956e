//! Atomically replaces several files of a directory.
//!
//! They are written under [`STAGING_DIRECTORY`], and renaming that to [`READY_DIRECTORY`] commits
//! them. After an interruption, the next writer finishes moving the committed files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use faultlens_core::format::GeneratedFile;
use faultlens_sandbox::tree;

const STAGING_DIRECTORY: &str = ".staging";
const READY_DIRECTORY: &str = ".ready";
const NEW_DIRECTORY: &str = "new";
/// Holds an empty file for each name that is still to be removed.
const OUTDATED_DIRECTORY: &str = "outdated";

/// Writes `outputs` into `directory`, and removes what it had under the `outdated` names, gzipped or not.
pub fn replace_files(directory: &Path, outputs: &[GeneratedFile], outdated: &[&str]) -> Result<()> {
    let is_new = !directory.exists();
    fs::create_dir_all(directory)?;
    let lock = File::open(directory)?;
    // Some network file systems have no locks, and one writer at a time needs none.
    lock.lock().ok();
    finish_replacement(directory)?;
    let staging = directory.join(STAGING_DIRECTORY);
    check_is_staged(&staging)?;
    tree::remove(&staging)?;
    if let Err(error) = stage_outputs(&staging, outputs, outdated) {
        tree::remove(&staging)?;
        if is_new {
            // It stays if another process has written to it since.
            fs::remove_dir(directory).ok();
        }
        return Err(error.into());
    }
    fs::rename(staging, directory.join(READY_DIRECTORY))?;
    finish_replacement(directory)
}

fn stage_outputs(staging: &Path, outputs: &[GeneratedFile], outdated: &[&str]) -> io::Result<()> {
    let (new, markers) = (
        staging.join(NEW_DIRECTORY),
        staging.join(OUTDATED_DIRECTORY),
    );
    [&new, &markers]
        .into_iter()
        .try_for_each(fs::create_dir_all)?;
    for output in outputs {
        let path = new.join(&output.path);
        fs::create_dir_all(path.parent().unwrap_or(&new))?;
        let mut file = BufWriter::new(File::create(path)?);
        output.write_to(&mut file)?;
        file.flush()?;
        // Some file systems report a full disk only here. Nested files are too many to sync.
        if !output.path.contains('/') {
            file.get_ref().sync_data()?;
        }
    }
    let mut names = outdated
        .iter()
        .flat_map(|name| [name.to_string(), format!("{name}.gz")]);
    names.try_for_each(|name| fs::write(markers.join(name), ""))
}

/// Refuses a `path` that exists and does not have the layout that [`stage_outputs`] creates.
fn check_is_staged(path: &Path) -> Result<()> {
    let is_staged_entry = |entry: fs::DirEntry| {
        entry.file_name() == NEW_DIRECTORY || entry.file_name() == OUTDATED_DIRECTORY
    };
    ensure!(
        !path.exists()
            || fs::read_dir(path).is_ok_and(|entries| entries.flatten().all(is_staged_entry)),
        "{} was not written by Faultlens, which needs that name; move it, or give another directory",
        path.display()
    );
    Ok(())
}

/// Completes a replacement that was interrupted, if there is one. It may itself be interrupted.
pub fn finish_replacement(directory: &Path) -> Result<()> {
    let ready = directory.join(READY_DIRECTORY);
    check_is_staged(&ready)?;
    // A symbolic link could point outside the directory.
    let is_directory = |path: &Path| {
        path.symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
    };
    let list_entries = |name| -> io::Result<Vec<fs::DirEntry>> {
        match is_directory(&ready) && is_directory(&ready.join(name)) {
            true => fs::read_dir(ready.join(name))?.collect(),
            false => Ok(Vec::new()),
        }
    };
    for marker in list_entries(OUTDATED_DIRECTORY)? {
        tree::remove(&directory.join(marker.file_name()))?;
        fs::remove_file(marker.path())?;
    }
    for entry in list_entries(NEW_DIRECTORY)? {
        fs::rename(entry.path(), directory.join(entry.file_name()))?;
    }
    Ok(tree::remove(&ready)?)
}

/// Refuses a directory that holds some old files and some new.
pub fn check_not_interrupted(directory: &Path) -> Result<()> {
    ensure!(
        !directory.join(READY_DIRECTORY).exists(),
        "the command that was writing {} was interrupted; run it again",
        directory.display()
    );
    Ok(())
}
