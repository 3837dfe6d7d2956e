//! Comparing a case with the project that it was measured on.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use faultlens_core::case::{Outcome, Sources, Staleness, Suite};
use faultlens_core::format::{CasePart, MatrixForm, name};
use faultlens_core::{Case, Files};

use super::location::LOCATION_FILE;
use super::reading::{SOURCE_DIRECTORIES, list_files};
use super::writing::{self, read_output};

/// Reads case.toml, src/ and reference-src/, and none of the tables.
fn read_manifest_and_sources(files: &Files) -> Result<Case> {
    let names = CasePart::ALL
        .iter()
        .flat_map(|part| part.file_names())
        .copied();
    let tables: Vec<_> = names
        .filter(|name| !SOURCE_DIRECTORIES.contains(name))
        .collect();
    Ok(Case::read_parts(&files.without(&tables), &CasePart::ALL)?)
}

/// Refuses a case `directory` that is not of the project that has `sources` and `outcomes`. With
/// `records_fix`, it then does [`record_fix`].
pub(super) fn check_project(
    directory: &Path,
    sources: &Sources,
    outcomes: &Suite,
    records_fix: bool,
) -> Result<()> {
    if !directory.exists() {
        return Ok(());
    }
    let stored = read_manifest_and_sources(&list_files(&[directory])?)?;
    if !stored.shares_code_with(sources) {
        let case = read_output(
            directory,
            &[CasePart::Reference, CasePart::Failing, CasePart::Changes],
        )?;
        ensure!(
            case.belongs_to_project(sources, outcomes),
            "{} is the case of another project: most of its source lines are not in this one. Give --out a new directory, or remove that one.",
            directory.display()
        );
    }
    if records_fix {
        record_fix(directory, stored, sources, outcomes)?;
    }
    Ok(())
}

/// Marks the failure in `directory` as fixed if the run of `sources` that gave `outcomes` passed one
/// of its failing tests, or has none of them. `stored` holds the directory's manifest and sources.
fn record_fix(directory: &Path, stored: Case, sources: &Sources, outcomes: &Suite) -> Result<()> {
    let Some(mut manifest) = stored.manifest else {
        return Ok(());
    };
    let Some(version) = manifest.failing.as_mut().filter(|version| !version.unfixed) else {
        return Ok(());
    };
    let failed_tests = match &version.failed_tests[..] {
        [] => (read_output(directory, &[CasePart::Failing])?
            .get_recorded_run()
            .iter())
        .flat_map(|run| run.names_with_outcome(Outcome::Fail).map(String::from))
        .collect(),
        listed_tests => listed_tests.to_vec(),
    };
    let mut known_outcomes = (failed_tests.iter())
        .filter_map(|name| outcomes.get_outcome_by_name(name))
        .peekable();
    // Tests can also be missing because their module no longer loads; the run then has a failure.
    let is_fixed = match known_outcomes.peek() {
        Some(_) => known_outcomes.any(|outcome| outcome == Outcome::Pass),
        None => outcomes.names_with_outcome(Outcome::Fail).next().is_none(),
    };
    let is_unedited = (stored.sources.iter()).all(|(path, text)| sources.get(path) == Some(text));
    let staleness = match is_unedited {
        true => Staleness::Passed,
        false => Staleness::PassedAfterEdit,
    };
    if is_fixed && version.stale.replace(staleness) != Some(staleness) {
        writing::write_manifest(directory, &manifest)?;
    }
    Ok(())
}

/// Updates the staleness of the failure in `case`, which was read from `paths`, by comparing its
/// src/ with the project's files. Nothing changes if the project is not found.
pub fn update_staleness(case: &mut Case, paths: &[PathBuf]) {
    let Some(current_sources) = find_current_sources(case, paths) else {
        return;
    };
    let manifest = case.manifest.as_mut();
    let Some(version) = manifest.and_then(|manifest| manifest.failing.as_mut()) else {
        return;
    };
    let is_edited = (current_sources.iter()).any(|(path, text)| case.sources[path] != *text);
    version.stale = match version.stale {
        // The fix was reverted, as by `git stash pop`.
        Some(Staleness::PassedAfterEdit | Staleness::Edited) if current_sources == case.sources => {
            None
        }
        None if is_edited => Some(Staleness::Edited),
        staleness => staleness,
    };
}

/// [`update_staleness`] for the case.toml at the top of `files`.
pub fn update_staleness_in_files(files: &mut Files, paths: &[PathBuf]) -> Result<()> {
    let mut case = read_manifest_and_sources(files)?;
    let stored_manifest = case.manifest.clone();
    update_staleness(&mut case, paths);
    if case.manifest != stored_manifest {
        *files = files.without(&[name::MANIFEST]);
        for output in case.outputs(MatrixForm::List) {
            if output.path == name::MANIFEST {
                files.add_bytes(name::MANIFEST, output.to_bytes()?)?;
            }
        }
    }
    Ok(())
}

/// The project's current text of each file of src/ that it still has.
fn find_current_sources(case: &Case, paths: &[PathBuf]) -> Option<Sources> {
    // A study's fault is never the state of a checkout.
    case.failing_version().filter(|version| !version.unfixed)?;
    let read_project = |project: &Path| -> Sources {
        let read_source = |path: &String| {
            let file = Some(project.join(path)).filter(|file| file.is_file())?;
            Some((path.clone(), fs::read(file).ok()?.into()))
        };
        case.sources.keys().filter_map(read_source).collect()
    };
    let directory = paths.first()?;
    let recorded_location = fs::read(directory.join(LOCATION_FILE)).ok();
    let recorded_sources = recorded_location
        .filter(|location| !location.is_empty())
        .map(|location| read_project(&directory.join(OsStr::from_bytes(&location))));
    // After a move or an export, the project is recognised by its code.
    let find_by_code = || {
        let candidates = [directory.join(".."), PathBuf::from(".")];
        let mut all_sources = candidates.iter().map(|project| read_project(project));
        all_sources.find(|sources| case.shares_code_with(sources))
    };
    let recorded_sources = recorded_sources.filter(|sources| !sources.is_empty());
    recorded_sources.or_else(find_by_code)
}
