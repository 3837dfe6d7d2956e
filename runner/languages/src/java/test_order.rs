//! Detects tests that pass only because of the static state that earlier tests left in the JVM.
//!
//! The engine expects each test's result when it runs alone. If that differs from Maven's, it
//! searches for the test's prerequisites.

use std::time::{Duration, Instant};

use anyhow::Result;
use faultlens_adapter::run::{RunResult, TestStatus};

use super::discovery::{self, JavaTest};
use super::jvm::{JvmClient, LauncherRequest};
use super::module::Module;
use super::runner::find_deciding_test;

/// Loading a test's classes again can cost more than the test, so each batch gets only this long.
const TIME_BUDGET: Duration = Duration::from_secs(2);

/// `tests` have run in this order in `jvms`. For each that passed there, fails alone, and passes again
/// after the earlier ones, replaces its result by that of the run alone.
pub fn isolate_dependent_tests(
    jvms: &mut JvmClient,
    modules: &[Module],
    tests: &mut [JavaTest],
    timeout: Duration,
) -> Result<()> {
    let start = Instant::now();
    for index in 1..tests.len() {
        let test = &tests[index];
        // Without Maven's outcome to compare with, the failure would be taken for a symptom.
        let has_test_command = modules[test.module_index].surefire.is_some();
        let fits_budget = start.elapsed() + test.discovery_result.duration <= TIME_BUDGET;
        if test.discovery_result.status != TestStatus::Pass || !has_test_command || !fits_budget {
            continue;
        }
        let isolated_result = run_with_new_classes(jvms, &[], test, timeout)?;
        // A test may also fail because of the class loader itself.
        if matches!(isolated_result.status, TestStatus::Fail | TestStatus::Crash)
            && run_with_new_classes(jvms, &tests[..index], test, timeout)?.status
                == TestStatus::Pass
        {
            tests[index].discovery_result = isolated_result;
        }
    }
    Ok(())
}

/// Runs `test` after those of `earlier_tests` that are in its module and have run to completion.
fn run_with_new_classes(
    jvms: &mut JvmClient,
    earlier_tests: &[JavaTest],
    test: &JavaTest,
    timeout: Duration,
) -> Result<RunResult> {
    let preceding_tests: Vec<_> = earlier_tests
        .iter()
        .filter(|earlier| earlier.module_index == test.module_index)
        .filter(|earlier| {
            !matches!(
                earlier.discovery_result.status,
                TestStatus::NotRun | TestStatus::LimitExceeded
            )
        })
        .map(JavaTest::get_selector)
        .collect();
    let response = jvms.run_request(&LauncherRequest {
        command: "run",
        module: test.module_index,
        test: test.get_selector(),
        preceding_tests: &preceding_tests,
        reload_classes: true,
        timeout,
    })?;
    Ok(discovery::to_run_result(
        &response,
        find_deciding_test(&response, test),
    ))
}
