//! Runs one mutant by editing the source and rebuilding.

use anyhow::{Context, Result, bail, ensure};
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::workspace::WorkspaceOptions;
use faultlens_core::case::{CellStatus, Mutant, NameMatch, Sources, TestId};

use crate::host::{Host, Target};
use crate::project_under_test::ProjectUnderTest;
use crate::rebuild_per_mutant;
use crate::source_version::SourceVersion;
use crate::uninstrumented_results::UninstrumentedResults;
use crate::uninstrumented_run::run_all_tests;

/// One test's result on a replayed mutant.
pub struct ReplayedTest {
    pub name: String,
    /// `None` if the test has the same outcome as on the unchanged program.
    pub mark: Option<CellStatus>,
    /// The exit code, signal or exception type.
    pub exit_reason: String,
}

/// Runs the test `test_name`, or all tests, on `mutant`. `sources` are the version that was mutated.
pub fn replay(
    host: &Host,
    target: &Target,
    mutant: Mutant,
    sources: &Sources,
    test_name: Option<&str>,
) -> Result<Vec<ReplayedTest>> {
    ensure!(
        mutant.column.is_some() && !mutant.original.is_empty(),
        "the case lacks the column or original text of {}, so it cannot be replayed",
        mutant.name
    );
    let mut project = ProjectUnderTest::open(
        host,
        target,
        SourceVersion::WorkingTree,
        WorkspaceOptions::default(),
    )?;
    ensure!(
        is_source_file(&project, mutant.file),
        "{} is not a source file of {}",
        mutant.file,
        target.project_directory.display()
    );
    let current_text = project.workspace.copy.read(mutant.file)?;
    let text = sources
        .get(mutant.file)
        .map_or(current_text, |text| text.to_vec());
    let source = SourceFile::new(mutant.file, text);
    restore_sources(&mut project, sources)?;
    let original = run_all_tests(&mut project)?;
    let tests = select_tests(&original, test_name)?;
    let runs = rebuild_per_mutant::run_mutant(&mut project, &original, &source, mutant, &tests)?
        .context("the mutant does not build")?;
    let results = tests.into_iter().zip(runs).map(|(test, run)| ReplayedTest {
        name: original.suite.name(test).to_owned(),
        mark: run.status.to_cell_status(original.suite.outcome(test)),
        exit_reason: run.exit_reason,
    });
    Ok(results.collect())
}

fn is_source_file(project: &ProjectUnderTest, path: &str) -> bool {
    path.contains('.')
        && project.language.is_source_file(path)
        && project.workspace.copy.files.iter().any(|file| file == path)
}

/// Writes those of a case's `sources` that differ from the copy's. They are untrusted, so later
/// builds are sandboxed.
fn restore_sources(project: &mut ProjectUnderTest, sources: &Sources) -> Result<()> {
    let workspace = &project.workspace;
    let is_changed = |path: &str, text: &[u8]| {
        is_source_file(project, path)
            && workspace
                .copy
                .read(path)
                .is_ok_and(|current| current != text)
    };
    let changed: Vec<_> = sources
        .iter()
        .filter(|(path, text)| is_changed(path, text))
        .collect();
    if !changed.is_empty() {
        workspace.reporter.report_list(
            "Changed since the matrix was recorded, so taken from the case",
            changed.iter().map(|(path, _)| path.as_str()),
        );
        project.adapter.build_uninstrumented(workspace)?;
        workspace.executor.enable_build_sandbox();
    }
    (changed.into_iter())
        .try_for_each(|(path, text)| project.adapter.edit_source(workspace, path, text))
}

fn select_tests(results: &UninstrumentedResults, name: Option<&str>) -> Result<Vec<TestId>> {
    let suite = &results.suite;
    let Some(name) = name else {
        return Ok(suite.ids().filter(|&test| results.was_run(test)).collect());
    };
    let NameMatch::Unique(test) = suite.find(name) else {
        let hint = (suite.find_nearest_name(name))
            .map(|nearest| format!("; the nearest name is `{nearest}`"));
        bail!(
            "`{name}` does not match exactly one test{}",
            hint.unwrap_or_default()
        );
    };
    Ok(vec![test])
}
