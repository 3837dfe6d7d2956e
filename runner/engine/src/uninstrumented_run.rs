//! Runs a project's tests on the build without instrumentation.

use std::time::Duration;

use anyhow::{Result, ensure};
use faultlens_adapter::run::{RunLimits, RunOptions, RunResult, TestStatus};
use faultlens_adapter::test_command::TestCommandOptions;
use faultlens_adapter::{Build, TestRunner};
use faultlens_core::case::Outcome;
use faultlens_sandbox::tree;

use crate::adapted_build::AdaptedBuild;
use crate::pool::WorkerPool;
use crate::project_under_test::ProjectUnderTest;
use crate::reconcile;
use crate::uninstrumented_results::UninstrumentedResults;

/// The test command may take this long, plus this many times the sum of its tests' times.
const MIN_TEST_COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
const TEST_COMMAND_TIME_FACTOR: u32 = 5;

/// Runs each test alone, and takes the outcomes of the project's own test command as the authority.
pub fn run_all_tests(project: &mut ProjectUnderTest) -> Result<UninstrumentedResults> {
    let (build, runs) = run_each_test(project, |_| true)?;
    let tests = build.get_original_names().into_iter().zip(&runs);
    let excluded_tests: Vec<_> = tests
        .filter(|(_, run)| reconcile::is_excluded(&project.workspace.config, run))
        .map(|(name, _)| name)
        .collect();
    let total_time: Duration = runs.iter().map(|run| run.duration).sum();
    let options = TestCommandOptions {
        excluded_tests: &excluded_tests,
        timeout: MIN_TEST_COMMAND_TIMEOUT + total_time * TEST_COMMAND_TIME_FACTOR,
    };
    let mut report = project
        .adapter
        .run_test_command(&project.workspace, &options)?;
    for result in report.iter_mut().flat_map(|report| &mut report.results) {
        result.name = project.redactor.redact(&result.name);
    }
    let results = reconcile::reconcile_outcomes(&project.workspace, &build, runs, report)?;
    ensure!(
        !results.suite.is_empty(),
        "no tests were found. Name test scripts with --tests 'GLOB', or list tests in faultlens.toml."
    );
    project.prerequisites = results.prerequisites.clone();
    let [pass, fail, skip] = [Outcome::Pass, Outcome::Fail, Outcome::Skip]
        .map(|outcome| results.suite.names_with_outcome(outcome).count());
    project
        .workspace
        .reporter
        .report_message(&format!("Tests: {pass} pass, {fail} fail, {skip} skipped"));
    Ok(results)
}

/// Runs only the selected tests, each alone, and keeps those that pass.
pub fn run_passing_tests(
    project: &mut ProjectUnderTest,
    is_selected: impl Fn(&str) -> bool + Sync,
) -> Result<UninstrumentedResults> {
    let (build, runs) = run_each_test(project, is_selected)?;
    let tests = build.list_tests().into_iter().zip(runs);
    let (names, runs): (Vec<_>, _) = tests
        .filter(|(_, run)| run.status == TestStatus::Pass)
        .unzip();
    Ok(UninstrumentedResults {
        suite: names.iter().map(|name| (name, Outcome::Pass)).collect(),
        runs,
        ..UninstrumentedResults::default()
    })
}

fn run_each_test(
    project: &mut ProjectUnderTest,
    is_selected: impl Fn(&str) -> bool + Sync,
) -> Result<(AdaptedBuild, Vec<RunResult>)> {
    project.workspace.reporter.report_message(&format!(
        "Building the project ({})",
        project.language.name()
    ));
    let build = project.build_uninstrumented()?;
    let (names, original_names) = (build.list_tests(), build.get_original_names());
    let limits = RunLimits::from_timeout(project.workspace.config.timeout());
    let skipped = tree::compile_globs(&project.workspace.config.skip_tests)?;
    let tests: Vec<_> = (0..names.len()).collect();
    let run_test = |runner: &mut dyn TestRunner, &test: &usize| {
        let name = &names[test];
        if skipped.is_match(name) || skipped.is_match(&original_names[test]) || !is_selected(name) {
            return Ok(RunResult::not_run());
        }
        runner.run_test(&RunOptions::unchanged(test, limits))
    };
    let runs = WorkerPool::start(&project.workspace, &build)?.map_parallel(
        "Testing",
        &tests,
        |_| 1,
        run_test,
    )?;
    Ok((build, runs))
}
