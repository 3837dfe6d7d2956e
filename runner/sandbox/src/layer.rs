//! A copy-on-write directory, whose writes can be undone or saved elsewhere.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::GlobSet;
use rustix::mount::MountFlags;

use super::SandboxConfig;
use super::syscalls::mount_file_system;
use crate::overlay::{self, Restorer};
use crate::path_handle::PathHandle;
use crate::tree;

/// If a restore must visit more entries than this, starting a new sandbox is faster.
const MAX_RESTORED_ENTRIES: usize = 2000;

pub struct Layer {
    /// The directory's path in the sandbox.
    pub mount_point: PathBuf,
    /// The unchanged contents, topmost first.
    lower: Vec<PathHandle>,
    /// The overlay's upper directory, with its size and mode while it was empty.
    upper: Option<(PathHandle, (u64, u32))>,
}

impl Layer {
    /// Without namespaces, tests run in the copy itself, and a second copy restores it.
    pub fn from_backup(config: &SandboxConfig) -> Result<Self> {
        let backup = config.temporary_directory.join("backup");
        tree::remove(&backup)?;
        tree::copy(&config.host_directory, &backup, &mut |_| Ok(true))?;
        Ok(Self {
            mount_point: config.host_directory.clone(),
            lower: vec![PathHandle::open(&backup)?],
            upper: None,
        })
    }

    /// Mounts an overlay of `lower`, topmost first, whose writes go to `store`.
    pub fn mount(lower: Vec<PathHandle>, mount_point: &Path, store: &PathHandle) -> Result<Self> {
        let directory = tempfile::tempdir_in(store.directory_path())?.keep();
        let (upper, work) = (directory.join("upper"), directory.join("work"));
        fs::create_dir(&upper)?;
        fs::create_dir(&work)?;
        let original = lower.last().context("an overlay needs a lower directory")?;
        fs::set_permissions(
            &upper,
            fs::metadata(original.directory_path())?.permissions(),
        )?;
        let lower_paths: Vec<_> = lower
            .iter()
            .map(|handle| handle.directory_path().display().to_string())
            .collect();
        let options = format!(
            "lowerdir={},upperdir={},workdir={},userxattr",
            lower_paths.join(":"),
            upper.display(),
            work.display()
        );
        mount_file_system("overlay", mount_point, MountFlags::empty(), &options)?;
        let upper = PathHandle::open(&upper)?;
        let empty_state = upper.get_size_and_mode()?;
        Ok(Self {
            mount_point: mount_point.to_owned(),
            lower,
            upper: Some((upper, empty_state)),
        })
    }

    fn is_unchanged(&self) -> Result<bool> {
        let Some((upper, empty_state)) = &self.upper else {
            return Ok(false);
        };
        Ok(upper.get_size_and_mode()? == *empty_state)
    }

    /// Undoes all writes.
    pub fn restore(&self) -> Result<()> {
        if self.is_unchanged()? {
            return Ok(());
        }
        let upper = self.upper.as_ref().map(|(upper, _)| upper.directory_path());
        let remaining_entries = upper.as_ref().map_or(usize::MAX, |_| MAX_RESTORED_ENTRIES);
        let lower: Vec<_> = self.lower.iter().map(PathHandle::directory_path).collect();
        Ok(Restorer { remaining_entries }.restore(&self.mount_point, &lower, upper.as_deref())?)
    }

    /// Adds the writes to `directory`, which mirrors the root of the file system.
    pub fn save_writes(&self, directory: &Path) -> Result<()> {
        let (Some((upper, _)), Some(original), false) =
            (&self.upper, self.lower.last(), self.is_unchanged()?)
        else {
            return Ok(());
        };
        let destination = directory.join(self.mount_point.strip_prefix("/")?);
        overlay::merge_layers(
            &upper.directory_path(),
            &destination,
            &original.directory_path(),
        )
        .with_context(|| {
            let mount_point = self.mount_point.display();
            format!("cannot save the build's writes under {mount_point}")
        })
    }

    /// Copies the written files whose relative paths match `globs` into `destination`.
    pub fn copy_written_files(&self, globs: &GlobSet, destination: &Path) -> Result<()> {
        let upper = self.upper.as_ref().map(|(upper, _)| upper.directory_path());
        let root = upper.unwrap_or_else(|| self.mount_point.clone());
        for entry in walkdir::WalkDir::new(&root).into_iter().flatten() {
            let path = entry.path().strip_prefix(&root)?;
            if !entry.file_type().is_file() || !globs.is_match(path) {
                continue;
            }
            let original = self
                .lower
                .last()
                .map(|lower| lower.directory_path().join(path));
            let original = original.and_then(|path| fs::symlink_metadata(path).ok());
            if original.as_ref().map(overlay::get_file_stamp)
                != Some(overlay::get_file_stamp(&fs::metadata(entry.path())?))
            {
                let copy = destination.join(path);
                fs::create_dir_all(copy.parent().unwrap_or(destination))?;
                fs::copy(entry.path(), copy)?;
            }
        }
        Ok(())
    }
}
