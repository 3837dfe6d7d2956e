//! Opens files as a workspace, and describes the open workspace.

use faultlens_core::Result;
use faultlens_core::format::name;
use faultlens_core::study::Study;
use serde::{Deserialize, Serialize};

use crate::layout::{self, join, normalize_name};
use crate::paths::{EMBEDDED_RESULTS_PREFIX, GENERATED_PREFIX, INPUTS_PREFIX};
use crate::{Request, Session};

/// A default title for dropped files: the name of their directory, their zip, or the only file.
pub fn suggest_title(paths: &[&str]) -> String {
    let first = paths.first().copied().unwrap_or_default();
    let container_name = first
        .split_once('/')
        .map(|(directory, _)| directory)
        .or(first.strip_suffix(".zip"));
    let supplied_title = (normalize_name(first) == name::RANKS).then_some("Supplied ranks");
    let only_path = (paths.len() == 1).then_some(first);
    let title = container_name.or(supplied_title).or(only_path);
    title.unwrap_or("Untitled case").into()
}

/// Opens the files uploaded to `directory` as the workspace.
#[derive(Serialize, Deserialize)]
pub struct OpenFiles {
    #[serde(rename = "folder")]
    pub directory: String,
}

impl Request for OpenFiles {
    const NAME: &str = "open";
    type Response = OpenedFiles;

    fn handle(self, session: &mut Session) -> Result<OpenedFiles> {
        session.with_temporary_files(&self.directory, |session, uploaded_files| {
            let root = layout::find_root(uploaded_files)?;
            let files = uploaded_files.get_subtree(&root);
            let paths = layout::list_data_files(&files);
            for (index, path) in paths.iter().enumerate() {
                session.progress().report("Opening", index, paths.len())?;
                session.link_or_copy(&self.directory, uploaded_files, &join(&root, path), path)?;
            }
            // The internal files that an import wrote for later additions.
            for path in uploaded_files.paths().filter(|path| {
                path.starts_with(INPUTS_PREFIX) || path.starts_with(GENERATED_PREFIX)
            }) {
                session.link_or_copy(&self.directory, uploaded_files, path, path)?;
            }
            let is_study = Study::is_study(&files);
            let is_native = uploaded_files
                .paths()
                .filter(|path| !is_ignorable(path))
                .count()
                <= paths.iter().filter(|path| !is_ignorable(path)).count();
            Ok(OpenedFiles {
                is_study,
                is_native,
            })
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct OpenedFiles {
    pub is_study: bool,
    /// Whether every file belongs to the case format. If not, the files need an import.
    #[serde(rename = "is_whole")]
    pub is_native: bool,
}

/// Parses a single case, or a study's top-level files. Files that fail may still be importable.
#[derive(Serialize, Deserialize)]
pub struct ValidateFiles;

impl Request for ValidateFiles {
    const NAME: &str = "read";
    type Response = ();

    fn handle(self, session: &mut Session) -> Result<()> {
        match Study::is_study(session.files()) {
            true => Study::read(session.files()).map(drop),
            false => session.load_analysis(None).map(drop),
        }
    }
}

/// Whether `path` is Markdown or hidden, and so is not data.
fn is_ignorable(path: &str) -> bool {
    path.ends_with(".md") || path.split('/').any(|part| part.starts_with('.'))
}

#[derive(Default, Serialize, Deserialize)]
pub struct GetOverview {
    /// The workspace id. The response repeats it, so that the page can detect a stale response.
    pub workspace: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceOverview {
    pub workspace: String,
    pub cases: Vec<String>,
    pub is_study: bool,
    #[serde(rename = "has_carried_results")]
    pub has_embedded_results: bool,
}

impl Request for GetOverview {
    const NAME: &str = "survey";
    type Response = WorkspaceOverview;

    fn handle(self, session: &mut Session) -> Result<WorkspaceOverview> {
        let has_files = session.files().paths().next().is_some();
        let cases = session.list_cases().to_vec();
        let has_embedded_results = !session
            .file_store()
            .list_internal_files(EMBEDDED_RESULTS_PREFIX)
            .is_empty();
        Ok(WorkspaceOverview {
            workspace: self.workspace,
            is_study: Study::is_study(session.files()) || has_files && cases != [""],
            cases,
            has_embedded_results,
        })
    }
}

/// Removes every stored result, so that each is recomputed.
#[derive(Serialize, Deserialize)]
pub struct ClearResults;

impl Request for ClearResults {
    const NAME: &str = "forget";
    type Response = ();

    fn handle(self, session: &mut Session) -> Result<()> {
        session.clear_results()
    }
}
