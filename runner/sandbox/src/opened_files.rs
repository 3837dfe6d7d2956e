//! The files that builds and tests have opened, collected from all of a workspace's sandboxes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Access, SandboxPurpose};

#[derive(Clone, Copy, Debug, Default)]
pub struct FileUsage {
    pub is_read_by_builds: bool,
    pub is_read_by_tests: bool,
    /// A build overwrote the file before anything read it.
    pub is_build_output: bool,
}

impl FileUsage {
    pub fn is_input(self) -> bool {
        !self.is_build_output && (self.is_read_by_builds || self.is_read_by_tests)
    }
}

/// Keyed by absolute path.
pub type OpenedFiles = BTreeMap<PathBuf, FileUsage>;

/// Holds `None` once a sandbox has failed to trace.
#[derive(Clone)]
pub struct OpenedFileLog(Arc<Mutex<Option<OpenedFiles>>>);

impl Default for OpenedFileLog {
    fn default() -> Self {
        Self::new()
    }
}

impl OpenedFileLog {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Some(OpenedFiles::new()))))
    }

    pub fn record(&self, purpose: SandboxPurpose, opened: Option<Vec<(String, Access)>>) {
        let mut log = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (Some(files), Some(opened)) = (log.as_mut(), opened) else {
            *log = None;
            return;
        };
        for (path, access) in opened {
            let usage = files.entry(path.into()).or_default();
            match (purpose, access) {
                (SandboxPurpose::Build, Access::Read) => usage.is_read_by_builds = true,
                (SandboxPurpose::Build, Access::Overwrite) => {
                    usage.is_build_output |= !usage.is_input()
                }
                // Build tools update their own databases and locks.
                (SandboxPurpose::Build, Access::Update) | (_, Access::Overwrite) => {}
                (_, Access::Read | Access::Update) => usage.is_read_by_tests = true,
            }
        }
    }

    /// The files that exist on the machine, by canonical path. `root` is where programs saw `project`.
    /// It empties the log, which goes on recording.
    pub fn resolve(
        &self,
        root: &Path,
        project: &Path,
        find_bytecode_source: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Option<OpenedFiles> {
        let mut log = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut resolved = OpenedFiles::new();
        for (mut path, mut usage) in std::mem::take(log.as_mut()?) {
            if let Some(source) = find_bytecode_source(&path) {
                // Loading bytecode depends on the source as a build does, not on its exact text.
                usage = FileUsage {
                    is_read_by_builds: true,
                    ..FileUsage::default()
                };
                path = source;
            }
            let path = match path.strip_prefix(root) {
                Ok(relative) => project.join(relative),
                Err(_) => path,
            };
            let is_kernel_file = ["/proc", "/sys", "/dev"]
                .iter()
                .any(|directory| path.starts_with(directory));
            if !is_kernel_file && let Ok(path) = path.canonicalize() {
                let merged = resolved.entry(path).or_default();
                merged.is_read_by_builds |= usage.is_read_by_builds;
                merged.is_read_by_tests |= usage.is_read_by_tests;
                merged.is_build_output |= usage.is_build_output;
            }
        }
        Some(resolved)
    }
}
