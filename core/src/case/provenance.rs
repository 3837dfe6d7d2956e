//! Which source version and failure a case's tables belong to.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Case, Manifest, Outcome, ProgramVersion, Suite};

/// Identifies a failure: one source version, and the tests that fail on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailureIdentity {
    /// The digest of the instrumented sources.
    pub hash: Option<String>,
    /// Sorted. Empty if the manifest does not list them.
    pub failed_tests: Vec<String>,
}

impl FailureIdentity {
    pub fn matches(&self, other: &Self) -> bool {
        let is_unlisted = self.failed_tests.is_empty() || other.failed_tests.is_empty();
        self.hash == other.hash && (is_unlisted || self.failed_tests == other.failed_tests)
    }
}

/// The failure that faults.csv or scores.csv describes. It applies while the rows have `digest`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AnnotationRecord {
    pub digest: String,
    #[serde(flatten)]
    pub failure: FailureIdentity,
}

keywords!(
    /// Why the recorded failure is no longer known to be current.
    Staleness {
        /// A later run passed its tests on the same instrumented sources.
        Passed = "passed",
        /// A later run passed its tests on other sources.
        PassedAfterEdit = "passed-after-edit",
        /// The project's sources differ from src/.
        Edited = "edited",
    }
);

impl ProgramVersion {
    /// Records which of `outcomes` fail.
    pub fn with_failed_tests(self, outcomes: &Suite) -> Self {
        let mut failed_tests: Vec<_> = outcomes
            .names_with_outcome(Outcome::Fail)
            .map(String::from)
            .collect();
        failed_tests.sort_unstable();
        Self {
            failed_tests,
            ..self
        }
    }

    pub fn to_failure(&self) -> FailureIdentity {
        FailureIdentity {
            hash: self.hash.clone(),
            failed_tests: self.failed_tests.clone(),
        }
    }
}

impl Manifest {
    /// The failure that the runner measured last.
    pub fn get_latest_failure(&self) -> Option<FailureIdentity> {
        let located_failure = self.failing.as_ref().map(ProgramVersion::to_failure);
        located_failure.or_else(|| self.changes.clone())
    }
}

impl Case {
    /// The outcomes of the run that the failing version's tables come from, even if tests.csv has
    /// been replaced since. `None` unless the runner measured a failing version.
    pub fn get_recorded_run(&self) -> Option<Arc<Suite>> {
        fn list_failed(tests: Option<&Suite>) -> BTreeSet<&str> {
            let failed = tests
                .into_iter()
                .flat_map(|run| run.names_with_outcome(Outcome::Fail));
            failed.collect()
        }
        let listed_tests = &self.failing_version()?.failed_tests;
        let failed_in_outcomes = list_failed(self.outcomes.as_deref());
        // If the manifest lists no failed tests, fall back to signatures.csv, then
        // variants-tests.csv.
        let candidates = [
            listed_tests.iter().map(String::as_str).collect(),
            self.signatures.keys().map(String::as_str).collect(),
            list_failed(self.variants.as_ref().map(|variants| &variants.tests)),
        ];
        let failed = candidates.into_iter().find(|names| !names.is_empty());
        let Some(failed) = failed.filter(|failed| *failed != failed_in_outcomes) else {
            return self.outcomes.clone();
        };
        let covered_tests = self.coverage.as_ref().map(|coverage| &coverage.tests);
        let tests = covered_tests.or(self.changes.as_ref().map(|changes| &changes.tests));
        let names = tests.into_iter().flat_map(Suite::iter).map(|test| test.0);
        let passed = names.filter(|name| !failed.contains(name));
        let run = (failed.iter().map(|&name| (name, Outcome::Fail)))
            .chain(passed.map(|name| (name, Outcome::Pass)));
        Some(Arc::new(run.collect()))
    }
}
