//! Cases on disk.

pub mod file;
mod location;
mod ownership;
pub mod project;
mod reading;
mod replacing;
mod writing;

use std::path::Path;

use anyhow::{Context, Result};
use faultlens_core::Case;
use faultlens_core::case::{Manifest, Sources, Suite};
use faultlens_core::format::{CasePart, MatrixForm};
use faultlens_engine::CaseStore;

pub use reading::{
    import_files, list_earlier_versions, list_files, list_study_files, read_case,
    read_case_from_files, read_earlier_versions, read_study,
};
pub use replacing::replace_files;
pub use writing::{check_replaceable, write_part};

pub struct DiskCaseStore;

impl CaseStore for DiskCaseStore {
    fn check_replaceable(&self, directory: &Path, part: CasePart) -> Result<()> {
        check_replaceable(directory, part)
    }

    fn read_parts(&self, directory: &Path, parts: &[CasePart]) -> Result<Case> {
        writing::read_output(directory, parts)
    }

    fn check_project(
        &self,
        directory: &Path,
        sources: &Sources,
        outcomes: &Suite,
        records_fix: bool,
    ) -> Result<()> {
        project::check_project(directory, sources, outcomes, records_fix)
    }

    fn write_reference(&self, directory: &Path, case: &Case) -> Result<()> {
        write_part(directory, case, CasePart::Reference)
    }

    fn write_failure(
        &self,
        directory: &Path,
        project: &Path,
        case: &Case,
        part: CasePart,
    ) -> Result<Manifest> {
        writing::write_failure(directory, project, case, part)
    }

    fn create_case(&self, directory: &Path, case: &Case) -> Result<()> {
        replace_files(directory, &case.outputs(MatrixForm::List), &[])
            .with_context(|| format!("cannot write {}", directory.display()))
    }
}
