//! Adds files to a case, and converts other tools' files into a new case or study.
//!
//! Internal files record what [`CaseInputs`] needs for the next addition. Reports omit them.

use faultlens_core::format::{CasePart, name, split_path};
use faultlens_core::import::{self, CaseInputs, Conversion};
use faultlens_core::study::Study;
use faultlens_core::{Case, Error, Files, Result};
use serde::{Deserialize, Serialize};

use crate::layout::{self, is_case_file, join, normalize_name};
use crate::paths::{DEFERRED_PREFIX, GENERATED_PREFIX, IMPORTED_DIRECTORY, get_inputs_directory};
use crate::request::handle_json;
use crate::{Request, Session};

/// The requests that only the importer's worker handles.
pub const IMPORTER_REQUESTS: [&str; 2] = [ImportFiles::NAME, MergeFiles::NAME];

/// Handles one of [`IMPORTER_REQUESTS`].
pub fn handle_importer_request(session: &mut Session, name: &str, json: &str) -> Result<String> {
    match name {
        MergeFiles::NAME => handle_json::<MergeFiles>(session, json),
        _ => handle_json::<ImportFiles>(session, json),
    }
}

/// Whether `paths` look like JUnit reports, or a directory of them.
pub fn are_junit_reports(paths: &[&str]) -> bool {
    let is_xml = |path: &&str| normalize_name(path).ends_with(".xml");
    let is_other_input = |path: &&str| {
        let extensions = [".csv", ".zip", ".xlsx", ".info", ".json", ".patch", ".diff"];
        !path.contains('/')
            || extensions
                .iter()
                .any(|extension| normalize_name(path).ends_with(extension))
    };
    paths.iter().any(is_xml)
        && paths
            .iter()
            .all(|path| is_xml(path) || !is_other_input(path))
}

/// Converts the files uploaded to `directory` into a new case or study.
#[derive(Serialize, Deserialize)]
pub struct ImportFiles {
    #[serde(rename = "folder")]
    pub directory: String,
}

#[derive(Serialize, Deserialize)]
pub struct ImportedFiles {
    /// Relative to [`IMPORTED_DIRECTORY`].
    pub paths: Vec<String>,
    pub notes: Vec<String>,
}

impl Request for ImportFiles {
    const NAME: &str = "import";
    type Response = ImportedFiles;

    fn handle(self, session: &mut Session) -> Result<ImportedFiles> {
        session.with_temporary_files(&self.directory, |session, uploaded_files| {
            let inputs = CaseInputs::from_files(uploaded_files);
            if Study::is_study(uploaded_files) || inputs.as_ref().is_ok_and(CaseInputs::is_study) {
                let imported = import::convert(uploaded_files, &|_, _| Vec::new())?;
                let files = imported
                    .files
                    .get_subtree(&layout::find_root(&imported.files)?);
                let contents = layout::list_data_files(&files);
                let paths = copy_imported(session, &files, contents, "")?;
                let notes = imported.notes;
                return Ok(ImportedFiles { paths, notes });
            }
            let case = convert_inputs(session, &CaseInputs::default(), &inputs?, false)?;
            let mut paths = copy_imported(session, &case.files, case.files.paths().collect(), "")?;
            let (foreign, directory) = (&case.foreign_inputs, get_inputs_directory(""));
            paths.extend(copy_imported(
                session,
                foreign,
                foreign.paths().collect(),
                &directory,
            )?);
            for path in case.generated_paths {
                paths.push(format!("{GENERATED_PREFIX}{path}"));
                session.write(
                    &format!("{IMPORTED_DIRECTORY}/{GENERATED_PREFIX}{path}"),
                    &[],
                )?;
            }
            let notes = case.notes;
            Ok(ImportedFiles { paths, notes })
        })
    }
}

/// Copies `paths` of `files` to `prefix` in [`IMPORTED_DIRECTORY`], and returns the new paths
/// relative to that directory.
fn copy_imported(
    session: &mut Session,
    files: &Files,
    paths: Vec<&str>,
    prefix: &str,
) -> Result<Vec<String>> {
    for (index, path) in paths.iter().enumerate() {
        session.progress().report("Importing", index, paths.len())?;
        session.copy(files, path, &format!("{IMPORTED_DIRECTORY}/{prefix}{path}"))?;
    }
    Ok(paths.iter().map(|path| format!("{prefix}{path}")).collect())
}

/// Converts `case` together with `added` and the deferred files, and defers any files that it
/// cannot use.
fn convert_inputs(
    session: &mut Session,
    case: &CaseInputs,
    added: &CaseInputs,
    must_be_valid: bool,
) -> Result<Conversion> {
    let mut deferred =
        CaseInputs::from_files(&session.file_store().get_internal_files(DEFERRED_PREFIX))?;
    let result = case.convert_with(added, &mut deferred, must_be_valid);
    let deferred = deferred.to_files();
    session.replace_internal_files(DEFERRED_PREFIX, &deferred)?;
    result.map_err(|error| match deferred.paths().next() {
        Some(_) if error != Error::Cancelled => Error::Request(format!(
            "{error}\nThese files will be tried again with the next ones that you add."
        )),
        _ => error,
    })
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AddedFiles {
    /// The display names of the files that were used.
    pub labels: Vec<String>,
    pub notes: Vec<String>,
    /// Whether the files contain test outcomes, which override any selected failing tests.
    pub has_new_outcomes: bool,
}

/// Adds uploaded files to a case, with the same result as importing all of its files at once.
#[derive(Serialize, Deserialize)]
pub struct MergeFiles(pub FileAddition);

#[derive(Serialize, Deserialize)]
pub struct FileAddition {
    pub case: Option<String>,
    #[serde(rename = "folder")]
    pub directory: String,
    /// Whether the user asked for an addition. If not, the files may be another case.
    pub is_explicit: bool,
}

impl FileAddition {
    /// Calls `add_files` with the uploaded files and the case's directory. Returns `None` without
    /// calling it if the files are a study and the addition is not explicit.
    fn apply(
        &self,
        session: &mut Session,
        add_files: impl FnOnce(&mut Session, &Files, String) -> Result<Option<AddedFiles>>,
    ) -> Result<Option<AddedFiles>> {
        session.with_temporary_files(&self.directory, |session, uploaded_files| {
            if !self.is_explicit && Study::is_study(uploaded_files) {
                return Ok(None);
            }
            let directory = session.find_case_directory(self.case.as_deref())?;
            add_files(session, uploaded_files, directory)
        })
    }
}

impl Request for MergeFiles {
    const NAME: &str = "merge";
    /// `None` if the files are another case or a study, and nothing was changed.
    type Response = Option<AddedFiles>;

    fn handle(self, session: &mut Session) -> Result<Option<AddedFiles>> {
        let is_explicit = self.0.is_explicit;
        self.0.apply(session, |session, uploaded_files, directory| {
            let (stored, added) = (
                read_inputs(session, &directory)?,
                CaseInputs::from_files(uploaded_files)?,
            );
            let is_directory = uploaded_files.paths().any(|path| path.contains('/'));
            if !is_explicit
                && (added.is_study() || added.is_separate_from(&stored, is_directory)?)
            {
                return Ok(None);
            }
            let conversion = match convert_inputs(session, &stored, &added, true) {
                // Two valid cases that cannot be merged belong to different programs.
                Err(_)
                    if !is_explicit
                        && is_valid_case(&added)
                        && session.load_analysis(Some(&directory)).is_ok() =>
                {
                    return Ok(None);
                }
                result => result?,
            };
            let has_first_outcomes = session
                .files()
                .get_subtree(&directory)
                .find(name::TESTS)?
                .is_none()
                && conversion.files.find(name::TESTS)?.is_some();
            store_conversion(session, &directory, &conversion)?;
            Ok(Some(AddedFiles {
                labels: conversion.added_labels,
                notes: conversion.notes,
                has_new_outcomes: conversion.has_new_outcomes || has_first_outcomes,
            }))
        })
    }
}

fn is_valid_case(inputs: &CaseInputs) -> bool {
    let try_convert =
        || CaseInputs::default().convert_with(inputs, &mut CaseInputs::default(), true);
    inputs.has_primary_table() && try_convert().is_ok()
}

/// The inputs of the case in `directory`, with its project's shared matrix if it uses one.
fn read_inputs(session: &Session, directory: &str) -> Result<CaseInputs> {
    let mut native = session.files().get_subtree(directory);
    for path in session
        .file_store()
        .get_internal_files(&format!("{GENERATED_PREFIX}{}", join(directory, "")))
        .paths()
    {
        native.set(path, None);
    }
    let manifest_only = Case::read_parts(&native, &[]).unwrap_or_default();
    if let Some(matrix) = manifest_only.get_shared_matrix_name()
        && session
            .files()
            .get_subtree(directory)
            .find(name::KILL_MATRIX)?
            .is_none()
    {
        let path = format!("{}/{matrix}", name::MATRICES);
        let shared = session
            .files()
            .get_subtree(&join(split_path(directory).0, &path));
        let is_reference = |path: &&str| {
            CasePart::Reference
                .file_names()
                .contains(&&*normalize_name(path))
        };
        for path in shared.paths().filter(is_reference) {
            native.link(path, &shared, path);
        }
    }
    CaseInputs::from_case(
        &native,
        &session
            .file_store()
            .get_internal_files(&get_inputs_directory(directory)),
    )
}

fn store_conversion(session: &mut Session, directory: &str, conversion: &Conversion) -> Result<()> {
    let Conversion {
        files,
        copied_paths,
        generated_paths,
        ..
    } = conversion;
    for path in session.files().get_subtree(directory).paths() {
        if is_case_file(path) && !files.contains(path) {
            session.remove(&join(directory, path))?;
        }
    }
    for path in copied_paths.iter().chain(generated_paths) {
        session.copy(files, path, &join(directory, path))?;
    }
    for path in generated_paths {
        session.write(&format!("{GENERATED_PREFIX}{}", join(directory, path)), &[])?;
    }
    session.replace_internal_files(&get_inputs_directory(directory), &conversion.foreign_inputs)
}

/// Adds files in the case format without conversion, replacing any of the same name. A report has
/// no importers, so it uses this instead of [`MergeFiles`].
#[derive(Serialize, Deserialize)]
pub struct AddNativeFiles(pub FileAddition);

impl Request for AddNativeFiles {
    const NAME: &str = "add";
    /// `None` if the files are another case or a study, and nothing was changed.
    type Response = Option<AddedFiles>;

    fn handle(self, session: &mut Session) -> Result<Option<AddedFiles>> {
        let is_explicit = self.0.is_explicit;
        self.0.apply(session, |session, uploaded_files, directory| {
            let case_files = session.files().get_subtree(&directory);
            let has_table = |files: &Files, table| !matches!(files.find(table), Ok(None));
            let is_replaced =
                |table| has_table(uploaded_files, table) && has_table(&case_files, table);
            let is_separate = !uploaded_files.paths().all(is_case_file)
                || [name::KILL_MATRIX, name::COVERAGE]
                    .into_iter()
                    .any(is_replaced);
            if is_separate && !is_explicit {
                return Ok(None);
            }
            let files = uploaded_files.find_case()?;
            let labels: Vec<_> = files
                .paths()
                .filter(|path| is_case_file(path))
                .map(String::from)
                .collect();
            for path in &labels {
                session.remove_case_file(&directory, path)?;
                session.copy(&files, path, &join(&directory, path))?;
            }
            Ok(Some(AddedFiles {
                labels,
                notes: Vec::new(),
                has_new_outcomes: has_table(&files, name::TESTS),
            }))
        })
    }
}

/// Whether a case's tests.csv was supplied by the user rather than converted. A dropped JUnit
/// report then overrides that file without changing it, as selected tests do.
#[derive(Serialize, Deserialize)]
pub struct HasNativeOutcomes {
    pub case: Option<String>,
}

impl Request for HasNativeOutcomes {
    const NAME: &str = "has-native-outcomes";
    type Response = bool;

    fn handle(self, session: &mut Session) -> Result<bool> {
        let directory = session.find_case_directory(self.case.as_deref())?;
        let files = session.files().get_subtree(&directory);
        let marker = |path| format!("{GENERATED_PREFIX}{}", join(&directory, path));
        Ok((files.find(name::TESTS)?).is_some_and(|path| {
            session
                .file_store()
                .list_internal_files(&marker(path))
                .is_empty()
        }))
    }
}
