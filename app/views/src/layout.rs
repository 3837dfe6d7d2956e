//! Finds the files that belong to a case or a study. Other files are neither stored nor included in
//! a report.

use std::collections::BTreeSet;

use faultlens_core::format::{CasePart, Source, name};
use faultlens_core::study::{FaultName, Study};
use faultlens_core::{Case, Files, Result};

/// The files that a study has besides its cases.
const STUDY_FILES: &[&str] = &[name::RANKS];

fn split_parent(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(crate) fn join(directory: &str, path: &str) -> String {
    if directory.is_empty() {
        path.into()
    } else {
        format!("{directory}/{path}")
    }
}

fn strip_directory<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    if directory.is_empty() {
        Some(path)
    } else {
        path.strip_prefix(directory)?.strip_prefix('/')
    }
}

/// `path` in lower case and without `.gz`, as the format spells it.
pub(crate) fn normalize_name(path: &str) -> String {
    let name = path.to_ascii_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

/// The prefix `earlier/<label>` of a `path` that is relative to a case's directory.
fn get_earlier_version(path: &str) -> Option<&str> {
    let (label, _) = strip_directory(name::EARLIER, path)?.split_once('/')?;
    Some(&path[..name::EARLIER.len() + 1 + label.len()])
}

/// Whether `path`, relative to a case's directory, is a table or source file of the case or of an
/// earlier version.
pub(crate) fn is_case_file(path: &str) -> bool {
    let path = get_earlier_version(path)
        .and_then(|directory| strip_directory(directory, path))
        .unwrap_or(path);
    let first_component = normalize_name(path.split('/').next().unwrap_or(path));
    first_component == name::MANIFEST
        || CasePart::ALL
            .iter()
            .any(|part| part.file_names().contains(&&*first_component))
}

pub(crate) fn parse_fault_name(directory: &str) -> FaultName {
    let (parent, fault) = split_parent(directory);
    FaultName {
        project: split_parent(parent).1.into(),
        fault: fault.into(),
    }
}

/// Each case's directory in natural order (2 before 10), without shared matrices.
pub(crate) fn list_cases(files: &Files) -> Vec<String> {
    let mut directories = files.find_case_directories();
    directories.retain(|directory| parse_fault_name(directory).project != name::MATRICES);
    directories.sort_by_cached_key(|directory| parse_fault_name(directory));
    directories.into_iter().map(String::from).collect()
}

/// Reads the case in `directory`, with its project's shared matrix if it uses one.
pub(crate) fn read_case(files: &Files, directory: &str) -> Result<Case> {
    match Study::read(&files.without(&[name::RANKS]))?.find_fault(&parse_fault_name(directory)) {
        Some(fault) => fault.load_case(),
        None => Case::read(&files.get_subtree(directory)),
    }
}

/// Reads the case or shared matrix in `directory` and its earlier versions, each with its
/// directory.
pub fn read_versions(
    files: &Files,
    directory: &str,
    has_source: bool,
) -> Result<Vec<(String, Case)>> {
    let case_files = files.get_subtree(directory);
    let mut case = Case::read_parts(&case_files, &CasePart::ALL)?;
    if !has_source && case.get_shared_matrix_name().is_some() {
        case.reference_sources = read_case(files, directory)?.reference_sources;
    }
    let mut cases = vec![(directory.into(), case)];
    for version in BTreeSet::from_iter(case_files.paths().filter_map(get_earlier_version)) {
        let case = Case::read_parts(&case_files.get_subtree(version), &[CasePart::Reference])?;
        cases.push((join(directory, version), case));
    }
    let redact = |(directory, case): (_, Case)| match has_source {
        true => (directory, case),
        false => (directory, case.without_source()),
    };
    Ok(cases.into_iter().map(redact).collect())
}

/// The directory of the only case, or the one in which the cases are at `<project>/<fault>`.
pub fn find_root(files: &Files) -> Result<String> {
    let study_files = files
        .paths()
        .map(split_parent)
        .filter(|(_, file)| STUDY_FILES.contains(&&*normalize_name(file)));
    let study = study_files
        .map(|(directory, _)| directory)
        .min_by_key(|directory| directory.len());
    let cases = files.find_case_directories();
    let mut root_directory = match (study, &cases[..]) {
        (None, [only_case]) => return Ok((*only_case).into()),
        // The error lists the files that a case needs, and those that were given.
        (None, []) => return files.find_case().map(|_| String::new()),
        (Some(study), _) => study,
        (None, _) => cases
            .iter()
            .map(|case| split_parent(split_parent(case).0).0)
            .min_by_key(|directory| directory.len())
            .unwrap_or(""),
    };
    while !cases
        .iter()
        .all(|case| *case == root_directory || strip_directory(root_directory, case).is_some())
    {
        root_directory = split_parent(root_directory).0;
    }
    Ok(root_directory.into())
}

/// The paths that belong to the case or study at the root of `files`.
pub(crate) fn list_data_files(files: &Files) -> Vec<&str> {
    let cases = files.find_case_directories();
    let is_data_file = |path: &&str| {
        let mut directories =
            std::iter::once("").chain(path.match_indices('/').map(|(end, _)| &path[..end]));
        let case = directories.find(|directory| cases.binary_search(directory).is_ok());
        STUDY_FILES.contains(&&*normalize_name(path))
            || case
                .and_then(|case| strip_directory(case, path))
                .is_some_and(is_case_file)
    };
    files.paths().filter(is_data_file).collect()
}

/// Collects `uploads` into one tree, and unpacks zips. If the loose files contain a case, zips in
/// subdirectories are assumed to be fixtures, and skipped.
pub(crate) fn collect_files(uploads: Vec<(&str, impl Source + 'static)>) -> Result<Files> {
    let (zips, loose_files): (Vec<_>, Vec<_>) = uploads
        .into_iter()
        .partition(|file| normalize_name(file.0).ends_with(".zip"));
    let mut files = Files::default();
    loose_files
        .into_iter()
        .try_for_each(|(path, source)| files.add(path, source))?;
    let has_case = !files.find_case_directories().is_empty();
    for (path, source) in zips
        .into_iter()
        .filter(|file| !(has_case && file.0.contains('/')))
    {
        files.add(path, source)?;
    }
    Ok(files)
}
