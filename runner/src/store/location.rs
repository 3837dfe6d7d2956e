//! Where a case's project is, and when its files were modified.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use faultlens_core::case::Sources;
use faultlens_core::format::{GeneratedFile, name};

/// Holds the project's path relative to the case directory. As a dot file it is never exported.
pub(super) const LOCATION_FILE: &str = ".project";

/// The file that says where `project` is. It is empty if the two share only the root directory,
/// since the relative path would then spell out the absolute one.
pub(super) fn create_location_output<'a>(
    directory: &Path,
    project: &Path,
) -> Result<GeneratedFile<'a>> {
    fs::create_dir_all(directory)?;
    let directory = directory.canonicalize()?;
    let mut ancestors = directory.ancestors().enumerate();
    let location: PathBuf = ancestors
        .find_map(|(depth, ancestor)| {
            ancestor.parent()?;
            let descent = project.strip_prefix(ancestor).ok()?;
            let ascent = std::iter::repeat_n(OsStr::new(".."), depth);
            Some(ascent.chain(descent).collect())
        })
        .unwrap_or_default();
    Ok(GeneratedFile::new(LOCATION_FILE, move |out| {
        out.write_all(location.as_os_str().as_bytes())
    }))
}

/// Whether one of `sources` was edited after the last run, and `table` after every such edit. The
/// table then describes the new failure.
pub(super) fn is_written_after_edit(
    directory: &Path,
    table: &str,
    project: &Path,
    sources: &Sources,
) -> bool {
    fn get_modified_time(path: PathBuf) -> Option<SystemTime> {
        path.metadata().ok()?.modified().ok()
    }
    let source_paths = sources.keys().map(|path| project.join(path));
    let times = [
        get_modified_time(directory.join(name::MANIFEST)),
        source_paths.filter_map(get_modified_time).max(),
        get_modified_time(directory.join(table)),
    ];
    matches!(times, [Some(run), Some(edit), Some(written)] if run < edit && edit < written)
}
