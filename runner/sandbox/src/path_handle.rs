//! A handle to a path, which stays valid after later mounts.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};

/// An `O_PATH` descriptor, which keeps a path accessible when something is mounted over it.
pub struct PathHandle(File);

impl PathHandle {
    pub fn open(path: &Path) -> Result<Self> {
        let descriptor = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
            .with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self(descriptor.into()))
    }

    /// The path through which the directory is accessible.
    pub fn directory_path(&self) -> PathBuf {
        self.file_path().join(".")
    }

    pub fn file_path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// On tmpfs, a directory's size follows the number of its entries.
    pub fn get_size_and_mode(&self) -> Result<(u64, u32)> {
        let metadata = self.0.metadata()?;
        Ok((metadata.len(), metadata.permissions().mode()))
    }
}
