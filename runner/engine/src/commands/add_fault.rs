//! Reverts a fix, and adds the resulting fault to a study.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faultlens_adapter::git;
use faultlens_adapter::workspace::WorkspaceOptions;
use faultlens_core::case::Outcome;
use faultlens_core::format::{CasePart, name};
use faultlens_core::{Case, Location};
use faultlens_sandbox::tree;

use super::locate::{FlexOptions, measure_failure};
use super::mutate::{MutateOptions, mutate};
use crate::host::{Host, Target};
use crate::project_under_test::ProjectUnderTest;
use crate::source_version::SourceVersion;
use crate::uninstrumented_run::run_all_tests;

const NO_NEW_FAILURE: &str = "no test newly fails without the fix, so the tests do not detect this \
    fault. If the fix added tests to a source file, give a patch without them.";

pub struct AddFaultOptions {
    /// The commit that fixed the fault, or the path of a file with that patch.
    pub fix: String,
    /// Defaults to the name of the project's directory.
    pub project_name: Option<String>,
    /// Defaults to the name of the commit or the patch.
    pub fault_name: Option<String>,
    pub flex: FlexOptions,
}

pub struct AddedFault {
    pub case_directory: PathBuf,
    /// The faulty statements.
    pub locations: Vec<Location>,
}

/// Adds a fault to the study in the target's `output_directory`. It first records the fixed
/// version's kill matrix, unless the study has it.
pub fn add_fault(host: &Host, target: &Target, options: &AddFaultOptions) -> Result<AddedFault> {
    let (patch, default_fault_name) = read_fix(&target.project_directory, &options.fix)?;
    let default_project_name = target
        .project_directory
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let project_name = validate_name(
        options
            .project_name
            .as_deref()
            .unwrap_or(&default_project_name),
    )?;
    let fault_name = validate_name(options.fault_name.as_deref().unwrap_or(&default_fault_name))?;
    let faults_directory = target.output_directory.join(project_name);
    let case_directory = faults_directory.join(fault_name);
    ensure!(
        !case_directory.exists(),
        "{} exists; remove it, or give another --name",
        case_directory.display()
    );

    let version = SourceVersion::RevertedFix(&patch);
    let mut project = ProjectUnderTest::open(host, target, version, WorkspaceOptions::default())?;
    let results = run_all_tests(&mut project)?;
    ensure!(results.has_failure(), NO_NEW_FAILURE);

    let matrix_name = compute_matrix_name(&project);
    let matrix_target = Target {
        case_directory: faults_directory.join(name::MATRICES).join(&matrix_name),
        ..target.clone()
    };
    let matrix_directory = &matrix_target.case_directory;
    if !matrix_directory.join(name::KILL_MATRIX).exists() {
        (host.reporter).report_message("This version has no kill matrix in the study yet");
        let summary = mutate(host, &matrix_target, &MutateOptions::default())?;
        host.reporter.report_message(&summary.to_string());
    }
    let reference = host
        .store
        .read_parts(matrix_directory, &[CasePart::Reference])?;
    let kills = reference
        .kills
        .as_ref()
        .context("the shared matrix is missing")?;
    let passes_with_fix = |name| kills.tests.get_outcome_by_name(name) == Some(Outcome::Pass);
    ensure!(
        results
            .suite
            .names_with_outcome(Outcome::Fail)
            .any(passes_with_fix),
        NO_NEW_FAILURE
    );

    let mut case = Case {
        kills: None,
        kill_signatures: Default::default(),
        reference_sources: Default::default(),
        ..measure_failure(&mut project, &results, reference, options.flex, |_| Ok(()))?
    };
    let manifest = case.manifest.get_or_insert_default();
    (manifest.matrix, manifest.reference) = (Some(matrix_name), None);
    host.store.create_case(&case_directory, &case)?;
    Ok(AddedFault {
        case_directory,
        locations: case.faults,
    })
}

/// Faults of the same fixed version and sample share a matrix. Each one's manifest stores this
/// name, and no reader recomputes it.
fn compute_matrix_name(project: &ProjectUnderTest) -> String {
    let config = &project.workspace.config;
    let sampling = serde_json::json!([config.sample, config.sampling, config.seed]);
    format!(
        "{:.12}",
        tree::compute_digest([project.snapshot.compute_digest(), sampling.to_string()])
    )
}

/// Returns the patch of `fix`, which is a file or a commit, and a default name for its fault.
fn read_fix(project: &Path, fix: &str) -> Result<(Vec<u8>, String)> {
    let file = Path::new(fix);
    if file.is_file() {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        return Ok((
            fs::read(file).with_context(|| format!("cannot read {fix}"))?,
            stem.into(),
        ));
    }
    let commit =
        git::resolve_commit(project, fix).with_context(|| format!("there is no file {fix}"))?;
    let range = [&*format!("{commit}^"), &commit];
    let options = ["diff-tree", "--patch", "--relative", "--no-renames"];
    Ok((
        git::run_git(project, &[&options[..], &range].concat())?,
        format!("{commit:.10}"),
    ))
}

/// Returns `name` if it can be the directory of a project or a fault in a study.
fn validate_name(name: &str) -> Result<&str> {
    ensure!(
        !name.is_empty() && !name.contains('/') && !name.starts_with(['.', '@']),
        "`{name}` cannot name a project or a fault: it must not be empty, contain /, or start with . or @"
    );
    Ok(name)
}
