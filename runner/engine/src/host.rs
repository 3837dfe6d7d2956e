//! What the engine needs from the program that calls it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use faultlens_adapter::config::Config;
use faultlens_adapter::conventions::ConventionSet;
use faultlens_adapter::{Language, Reporter};
use faultlens_core::Case;
use faultlens_core::case::{Manifest, Sources, Suite};
use faultlens_core::format::CasePart;

use crate::detection::detect_language;

pub struct Host {
    /// In the order that breaks ties in detection.
    pub languages: &'static [&'static dyn Language],
    pub reporter: Arc<dyn Reporter>,
    pub store: Box<dyn CaseStore>,
}

/// The project that a command runs on, and where its results go.
#[derive(Clone)]
pub struct Target {
    /// A canonical path.
    pub project_directory: PathBuf,
    pub config: Config,
    pub case_directory: PathBuf,
    /// `case_directory`, or the case or study that contains it. It is left out of the scratch copy.
    pub output_directory: PathBuf,
}

/// Reads and writes case directories.
pub trait CaseStore {
    /// Fails if writing `part` would replace a file of the user's.
    fn check_replaceable(&self, directory: &Path, part: CasePart) -> Result<()>;

    /// Reads the manifest and `parts`. A directory that does not exist is an empty case.
    fn read_parts(&self, directory: &Path, parts: &[CasePart]) -> Result<Case>;

    /// Fails if the case belongs to another project than the one with `sources` and `outcomes`.
    /// With `records_fix`, it also marks the case's failure as fixed if `outcomes` show that.
    fn check_project(
        &self,
        directory: &Path,
        sources: &Sources,
        outcomes: &Suite,
        records_fix: bool,
    ) -> Result<()>;

    /// Replaces the reference version by that of `case`.
    fn write_reference(&self, directory: &Path, case: &Case) -> Result<()>;

    /// Writes `part` of the failure in `case`, which was measured on `project`. Returns the
    /// manifest as written.
    fn write_failure(
        &self,
        directory: &Path,
        project: &Path,
        case: &Case,
        part: CasePart,
    ) -> Result<Manifest>;

    /// Writes all of `case` to a new directory.
    fn create_case(&self, directory: &Path, case: &Case) -> Result<()>;
}

impl Host {
    /// Returns the language that the target's settings name, else the detected one.
    pub(crate) fn select_language(&self, target: &Target) -> Result<&'static dyn Language> {
        let names: Vec<_> = self
            .languages
            .iter()
            .map(|language| language.name())
            .collect();
        let names = names.join(", ");
        match &target.config.language {
            Some(name) => (self.languages.iter().copied())
                .find(|language| language.name().eq_ignore_ascii_case(name))
                .with_context(|| format!("`{name}` is not one of the languages: {names}")),
            None => detect_language(self.languages, &target.project_directory).with_context(|| {
                format!(
                    "{} holds no project in a known language ({names}). Name the project's directory, or \
                     use --language.",
                    target.project_directory.display()
                )
            }),
        }
    }

    pub(crate) fn merge_conventions(&self) -> ConventionSet {
        ConventionSet::new(self.languages.iter().map(|language| language.conventions()))
    }
}
