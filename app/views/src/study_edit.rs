//! Adds cases to a study, and removes them.

use faultlens_core::format::{GeneratedFile, MatrixForm, create_zip, name};
use faultlens_core::study::FaultName;
use faultlens_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::layout::join;
use crate::paths::get_inputs_directory;
use crate::{Download, RankingParams, Request, Session};

/// Zips a case as `<project>/<fault>/`, with its own copy of a shared matrix.
#[derive(Serialize, Deserialize)]
pub struct ZipCase {
    /// The case, and the failing tests that become its tests.csv.
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub name: FaultName,
}

impl Request for ZipCase {
    const NAME: &str = "wrap-case";
    type Response = Download;

    fn handle(self, session: &mut Session) -> Result<Download> {
        let directory = get_case_directory(&self.name)?;
        let analysis = session.load_analysis(self.params.case.as_deref())?;
        let observed = session.build_query(&self.params)?.observed;
        let case = analysis.case().clone().with_observed(&observed)?;
        let mut outputs = case.outputs(MatrixForm::List);
        let source_directory = session.find_case_directory(self.params.case.as_deref())?;
        let earlier_versions = &session
            .files()
            .get_subtree(&join(&source_directory, name::EARLIER));
        for path in earlier_versions.paths() {
            let bytes = earlier_versions.read_bytes(path)?;
            let path = join(name::EARLIER, path.trim_end_matches(".gz"));
            outputs.push(GeneratedFile::new(path, move |out| out.write_all(&bytes)));
        }
        let outputs: Vec<_> = outputs
            .into_iter()
            .map(|output| output.into_directory(&directory))
            .collect();
        let bytes = create_zip(&outputs).map_err(|error| Error::file(&directory, error))?;
        drop(outputs);
        session.create_download("case.zip", &bytes)
    }
}

/// The directory of the case `name` in a study.
pub fn get_case_directory(name: &FaultName) -> Result<String> {
    Ok(join(
        validate_name(&name.project)?,
        validate_name(&name.fault)?,
    ))
}

/// Fails if any of a study's `paths` lies in `case_directory`.
pub fn check_case_is_absent<'a>(
    case_directory: &str,
    mut paths: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let prefix = join(case_directory, "");
    if paths.any(|path| path.starts_with(&prefix)) {
        return Err(Error::Request(format!(
            "The study already has {case_directory}. Choose another name."
        )));
    }
    Ok(())
}

fn validate_name(text: &str) -> Result<&str> {
    let text = text.trim();
    let is_reserved = text.starts_with('.') || [name::MATRICES, "__MACOSX"].contains(&text);
    if text.is_empty() || is_reserved || text.contains(['/', '\\']) {
        return Err(Error::Request(format!(
            "“{text}” cannot name a project or a fault. It becomes a directory name, so it must not be empty or reserved, contain a slash, or start with a dot."
        )));
    }
    Ok(text)
}

/// Adds the output of [`ZipCase`], uploaded to `directory`, to the open study. With no files open,
/// it starts a study.
#[derive(Serialize, Deserialize)]
pub struct AddCaseToStudy {
    #[serde(rename = "folder")]
    pub directory: String,
}

impl Request for AddCaseToStudy {
    const NAME: &str = "enrol-case";
    /// The case's directory.
    type Response = String;

    fn handle(self, session: &mut Session) -> Result<String> {
        session.with_temporary_files(&self.directory, |session, uploaded_files| {
            let case = uploaded_files
                .find_case_directories()
                .first()
                .map(|case| case.to_string());
            let case = case.ok_or_else(|| Error::Request("The case has no tables.".into()))?;
            if session.list_cases().iter().any(String::is_empty) {
                return Err(Error::Request(
                    "The open files are a single case, not a study.".into(),
                ));
            }
            check_case_is_absent(&case, session.files().paths())?;
            uploaded_files
                .paths()
                .try_for_each(|path| session.copy(uploaded_files, path, path))?;
            Ok(case)
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct RemoveCase {
    pub case: String,
}

impl Request for RemoveCase {
    const NAME: &str = "remove-case";
    type Response = ();

    fn handle(self, session: &mut Session) -> Result<()> {
        let directory = session.find_case_directory(Some(&self.case))?;
        let files = session.files().get_subtree(&directory);
        files
            .paths()
            .try_for_each(|path| session.remove(&join(&directory, path)))?;
        session.remove_internal_files(&get_inputs_directory(&directory))
    }
}
