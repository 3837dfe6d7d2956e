//! Everything that a language needs to build and test one project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use faultlens_sandbox::ScratchDirectory;

use crate::config::Config;
use crate::conventions::ConventionSet;
use crate::executor::{Executor, ExecutorPaths};
use crate::project_copy::ProjectCopy;
use crate::reporter::Reporter;

/// What a command needs recorded besides its tests' results.
#[derive(Clone, Copy, Default)]
pub struct WorkspaceOptions {
    /// Record the files that builds and tests open, for the journal.
    pub traces_opened_files: bool,
    /// Instrument source files that are not ranked too, to tell whether a failing test runs them.
    pub probes_unranked_files: bool,
}

/// Source files that are neither ranked nor test code, and that no setting excludes.
#[derive(Default)]
pub struct UnrankedFiles {
    /// These are instrumented, so that it is known whether a failing test runs them.
    pub probed: BTreeSet<String>,
    /// These exceeded the size limit for probed files.
    pub unprobed: Vec<String>,
}

pub struct Workspace {
    pub config: Config,
    pub conventions: ConventionSet,
    pub options: WorkspaceOptions,
    pub reporter: Arc<dyn Reporter>,
    /// The user's directory. Never write to it.
    pub project_directory: PathBuf,
    /// The copy's directory as builds and tests see it: in a sandbox, the project's own path.
    pub sandbox_directory: PathBuf,
    /// Holds a language's own files, such as its runtime. Its path is the same in every sandbox.
    pub support_directory: PathBuf,
    /// The path at which tests see their worker's exchange directory.
    pub exchange_directory: PathBuf,
    pub copy: ProjectCopy,
    pub executor: Executor,
    /// Set when the language selects its source files.
    pub unranked_files: OnceLock<UnrankedFiles>,
    _scratch: ScratchDirectory,
}

impl Workspace {
    /// Copies `project`, except version control, cases and `excluded_paths`.
    pub fn create(
        project: &Path,
        config: Config,
        conventions: ConventionSet,
        excluded_paths: &[PathBuf],
        options: WorkspaceOptions,
        reporter: Arc<dyn Reporter>,
    ) -> Result<Self> {
        let scratch = ScratchDirectory::create(project)?;
        let copy = ProjectCopy::create(project, scratch.path().join("tree"), excluded_paths)?;
        let paths = ExecutorPaths {
            project_directory: project.to_owned(),
            scratch_directory: scratch.path().to_owned(),
            host_directory: copy.host_directory.clone(),
            sandbox_directory: match config.no_sandbox {
                true => copy.host_directory.clone(),
                false => project.to_owned(),
            },
            support_directory: scratch.path().join("aids"),
            exchange_directory: scratch.path().join("exchange"),
        };
        Ok(Self {
            project_directory: project.to_owned(),
            sandbox_directory: paths.sandbox_directory.clone(),
            support_directory: paths.support_directory.clone(),
            exchange_directory: paths.exchange_directory.clone(),
            executor: Executor::new(
                paths,
                &config,
                conventions.clone(),
                options.traces_opened_files,
                reporter.clone(),
            )?,
            config,
            conventions,
            options,
            reporter,
            copy,
            unranked_files: OnceLock::new(),
            _scratch: scratch,
        })
    }
}
