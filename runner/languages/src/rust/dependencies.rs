//! Reuses the dependencies that the user has already built. Cargo checks that they are up to date.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::tree;
use walkdir::WalkDir;

use super::packages::Packages;

const PROFILE: &str = "debug";
const LIBRARY_EXTENSIONS: [&str; 4] = ["rlib", "rmeta", "so", "d"];
/// Above this size most artifacts are stale, and building may be faster than copying.
const MAX_COPIED_BYTES: u64 = 3 << 30;

/// Copies the libraries, build script outputs and fingerprints from the user's target directory.
pub(crate) fn copy_built_dependencies(workspace: &Workspace, packages: &Packages) -> Result<()> {
    let depth = packages
        .project_directory
        .strip_prefix(&packages.cargo_workspace_root)
        .map_or(0, |path| path.iter().count());
    let cargo_workspace_root = workspace
        .project_directory
        .ancestors()
        .nth(depth)
        .unwrap_or(&workspace.project_directory);
    let target =
        std::env::var_os("CARGO_TARGET_DIR").map_or(PathBuf::from("target"), PathBuf::from);
    let (source_directory, destination_directory) = (
        cargo_workspace_root.join(target).join(PROFILE),
        workspace.copy.host_directory.join("target").join(PROFILE),
    );
    let is_needed = |path: &Path| {
        let relative_path = path.strip_prefix(&source_directory).unwrap_or(path);
        let is_library = || {
            relative_path.extension().is_none() && path.is_dir()
                || relative_path.extension().is_some_and(|extension| {
                    LIBRARY_EXTENSIONS
                        .iter()
                        .any(|library_extension| extension == *library_extension)
                })
        };
        path == source_directory
            || relative_path.starts_with(".fingerprint")
            || relative_path.starts_with("build")
            || relative_path.starts_with("deps") && is_library()
    };
    let entries = WalkDir::new(&source_directory)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| is_needed(entry.path()));
    let mut total_bytes = 0;
    for entry in entries {
        // Through a symbolic link, builds could write outside the copy.
        let Some(metadata) = entry
            .ok()
            .filter(|entry| !entry.path_is_symlink())
            .and_then(|entry| entry.metadata().ok())
        else {
            return Ok(());
        };
        total_bytes += metadata.len();
    }
    if total_bytes > MAX_COPIED_BYTES {
        return Ok(());
    }
    fs::create_dir_all(workspace.copy.host_directory.join("target"))?;
    if tree::copy(&source_directory, &destination_directory, &mut |path| {
        Ok(is_needed(path))
    })
    .is_err()
    {
        return Ok(tree::remove(&destination_directory)?);
    }
    // The project's own crates must be recompiled, so that the wrapper records their files.
    workspace
        .copy
        .files
        .iter()
        .filter(|file| file.ends_with(".rs"))
        .try_for_each(|file| workspace.copy.touch(file))
}
