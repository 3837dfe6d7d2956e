//! The tests' results on the build without instrumentation.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use faultlens_adapter::run::RunResult;
use faultlens_core::case::{Outcome, Suite, TestId};

use crate::adapted_build::Prerequisites;

#[derive(Default)]
pub struct UninstrumentedResults {
    /// The outcomes of the project's own test command. A test that is left out is skipped.
    pub suite: Suite,
    /// For each test of `suite`.
    pub runs: Vec<RunResult>,
    /// Tests whose outcome differed between equal runs.
    pub flaky_tests: BTreeSet<TestId>,
    pub prerequisites: Prerequisites,
}

impl UninstrumentedResults {
    /// Fails unless Faultlens can run at least one of the tests that fail in `symptoms`.
    pub fn check_failure_is_measured(&self, symptoms: &Suite) -> Result<()> {
        let failing: Vec<_> = symptoms.names_with_outcome(Outcome::Fail).collect();
        let is_measured = |name: &&str| self.suite.get(name).is_some_and(|test| self.was_run(test));
        ensure!(
            failing.is_empty() || failing.iter().any(is_measured),
            "the project's tests fail, but Faultlens cannot measure the failure of {}{}, for the \
             reason given above. There is no evidence to rank from.",
            failing[0].replace(char::is_control, " "),
            match failing.len() {
                1 => String::new(),
                count => format!(" and {} more", count - 1),
            }
        );
        Ok(())
    }

    pub fn has_failure(&self) -> bool {
        self.suite
            .names_with_outcome(Outcome::Fail)
            .next()
            .is_some()
    }

    pub fn was_run(&self, test: TestId) -> bool {
        self.runs[test.index()].status.to_outcome() != Outcome::Skip
    }
}
