//! A private temporary directory that is removed however its owner exits.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{subprocess, tree};

pub struct ScratchDirectory {
    path: PathBuf,
    cleanup_process: Child,
}

impl ScratchDirectory {
    /// Fails if the system's temporary directory is inside `project`.
    pub fn create(project: &Path) -> Result<Self> {
        let parent = std::env::temp_dir()
            .canonicalize()
            .context("the temporary directory does not exist")?;
        ensure!(
            !parent.starts_with(project),
            "the temporary directory {} lies inside the project; set TMPDIR to one outside it",
            parent.display()
        );
        let directory = tempfile::Builder::new()
            .prefix("faultlens-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(&parent)?;
        let cleanup_process = subprocess::create_command(subprocess::CLEANUP_ARGUMENT)
            .arg(directory.path())
            .stdin(Stdio::piped())
            .spawn()?;
        Ok(Self {
            path: directory.keep(),
            cleanup_process,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        // `wait` closes the process's standard input, which starts the removal.
        self.cleanup_process.wait().ok();
    }
}

/// Removes `scratch` when the engine closes standard input, which also happens if it is killed.
pub(crate) fn remove_on_exit(scratch: &Path) -> ExitCode {
    std::io::stdin().read_to_end(&mut Vec::new()).ok();
    // After a kill, a build may still be writing for a moment.
    for _ in 0..50 {
        if tree::remove(scratch).is_ok() {
            return ExitCode::SUCCESS;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    ExitCode::FAILURE
}
