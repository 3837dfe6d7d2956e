//! Whether a version of the program may be the reference version of a kill matrix.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use faultlens_adapter::Reporter;
use faultlens_core::case::{Outcome, Suite};

use crate::project_under_test::ProjectUnderTest;
use crate::test_definitions::{DefinitionSyntax, get_function_name, list_test_functions};

/// Fails if a test has newly failed, since the matrix would record the fault as correct behaviour,
/// or if no test passes.
pub fn check_outcomes(
    reporter: &dyn Reporter,
    tests: &Suite,
    previous_tests: Option<&Suite>,
) -> Result<()> {
    if let Some(previous_tests) = previous_tests {
        let is_new = |name: &&str| previous_tests.get_outcome_by_name(name) != Some(Outcome::Fail);
        let newly_failing: Vec<&str> = tests
            .names_with_outcome(Outcome::Fail)
            .filter(is_new)
            .collect();
        reporter.report_list("Newly failing", newly_failing.iter().copied());
        ensure!(
            newly_failing.is_empty(),
            "tests have newly failed, so the kill matrix is kept as it is. Run `faultlens locate` to \
             find the fault, `faultlens mutate --faulty` for a change matrix, or give --out a new directory."
        );
    }
    reporter.report_list(
        "Already failing, so they kill no mutant",
        tests.names_with_outcome(Outcome::Fail),
    );
    ensure!(
        tests.names_with_outcome(Outcome::Pass).next().is_some(),
        "no test passes, so none can kill a mutant. Each test runs alone, from a fresh copy of the \
         built project, with no network; check that yours pass that way."
    );
    Ok(())
}

/// Fails if passing tests of `previous_tests` are no longer collected. Deleting or renaming a test
/// removes its definition too, so a missing test is an error only if its definition still exists,
/// or if `tests` has fewer than half as many tests as `previous_tests`.
pub fn check_no_test_missing(
    project: &ProjectUnderTest,
    tests: &Suite,
    previous_tests: &Suite,
) -> Result<()> {
    let running: HashSet<_> = (tests.iter().map(|(name, _)| get_function_name(name))).collect();
    let is_missing =
        |name: &&str| tests.get(name).is_none() && !running.contains(get_function_name(name));
    let mut missing: Vec<_> = previous_tests
        .names_with_outcome(Outcome::Pass)
        .filter(is_missing)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let are_most_missing = 2 * tests.len() < previous_tests.len();
    let syntax = DefinitionSyntax::new(&project.workspace.conventions);
    let defined = list_test_functions(&syntax, &project.snapshot);
    missing.retain(|name| {
        are_most_missing
            || defined.contains(get_function_name(name))
            || project.workspace.copy.contains(name)
    });
    project.workspace.reporter.report_list(
        "In the kill matrix, but no longer found",
        missing.iter().copied(),
    );
    ensure!(
        missing.is_empty(),
        "tests have vanished, so the kill matrix is kept as it is. Check that the test command \
         still collects them. If they were removed on purpose, run `faultlens mutate --fresh`."
    );
    Ok(())
}
