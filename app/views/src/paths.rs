//! The paths of the app's internal files, which are stored beside a workspace's data files.

/// Temporary files that pass between the page and the worker. They are never stored.
pub const SCRATCH_DIRECTORY: &str = ".scratch";
/// Files that could not be imported yet. They are retried with the next addition.
pub const DEFERRED_PREFIX: &str = ".scratch/deferred/";
/// The output of an import request.
pub const IMPORTED_DIRECTORY: &str = ".scratch/imported";
/// One directory per case, with the other tools' files that the case was converted from.
pub(crate) const INPUTS_PREFIX: &str = ".inputs/";
/// An empty marker file for each data file that was converted from those inputs.
pub(crate) const GENERATED_PREFIX: &str = ".generated/";
/// Results computed in this browser, in one directory per state of the workspace.
pub const RESULTS_PREFIX: &str = ".results/";
/// Results embedded in a report. They are valid only for its files, so any edit removes them.
pub(crate) const EMBEDDED_RESULTS_PREFIX: &str = ".carried/";
/// Marks a result that may quote source code. A report without source omits it.
pub(crate) const QUOTES_SOURCE_SUFFIX: &str = ".quoting";

/// Whether `path` is an internal file. Writing one does not count as an edit of the workspace.
pub fn is_internal(path: &str) -> bool {
    path.starts_with('.')
}

pub fn is_scratch(path: &str) -> bool {
    path.starts_with(SCRATCH_DIRECTORY)
}

pub(crate) fn get_inputs_directory(case_directory: &str) -> String {
    format!(
        "{INPUTS_PREFIX}{}/",
        compute_digest(case_directory.as_bytes())
    )
}

/// The path of the test outcomes `id`, which were read from JUnit reports.
pub(crate) fn get_outcomes_path(id: &str) -> String {
    format!(".outcomes/{id}")
}

/// The 64-bit hash of `bytes` in hexadecimal, for use in file names and ids.
pub(crate) fn compute_digest(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}
