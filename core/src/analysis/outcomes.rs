//! The outcomes of the failing run, and their alignment by name with each table's tests.

use std::sync::Arc;

use super::Observed;
use super::failing_tests::resolve_failing_tests;
use crate::case::{NameMatch, Outcome, Suite, TestId};
use crate::error::{format_name_list, quote_input};
use crate::format::name;
use crate::format::test_log::describe_unmatched_lines;
use crate::{Case, Error, Result};

/// The outcomes of one run.
#[derive(Clone, Debug)]
pub struct ObservedOutcomes {
    run: Arc<Suite>,
    /// The outcome of a test that `run` lacks.
    default_outcome: Outcome,
    /// Failing tests that also failed on the reference version. They count as skipped.
    old_failures: Vec<TestId>,
    /// Lines of a test runner's output, given as failing tests, that identify no test.
    unmatched_lines: Vec<String>,
}

/// Outcomes for the tests of one table. A test that did not run is `Skip`.
#[derive(Clone, Debug, PartialEq)]
pub struct AlignedOutcomes {
    pub outcomes: Vec<Outcome>,
    pub failing: Vec<TestId>,
    pub passing_count: u32,
    /// Warnings about failing tests that are ignored.
    pub notes: Vec<String>,
}

impl ObservedOutcomes {
    pub fn new(case: &Case, observed: &Observed) -> Result<Self> {
        let mut unmatched_lines = Vec::new();
        let (run, default_outcome) = match observed {
            Observed::InCase => {
                let remedy = "name the failing tests, or run `faultlens locate`";
                (
                    case.outcomes
                        .clone()
                        .ok_or_else(|| Error::missing_file(name::TESTS, remedy))?,
                    Outcome::Skip,
                )
            }
            Observed::Run(run) => (run.clone(), Outcome::Skip),
            Observed::Failing(values) => {
                let failing = resolve_failing_tests(case, values)?;
                unmatched_lines = failing.unmatched_lines;
                let run = failing.names.iter().map(|name| (name, Outcome::Fail));
                (Arc::new(run.collect()), Outcome::Pass)
            }
        };
        let failing: Vec<_> = run
            .ids()
            .filter(|&test| run.outcome(test) == Outcome::Fail)
            .collect();
        if failing.is_empty() {
            return Err(Error::Unavailable(
                "no test fails, so there is no fault to locate".into(),
            ));
        }
        let failed_before = |&test: &TestId| {
            let reference = case.kills.as_ref().map(|kills| &kills.tests);
            reference.is_some_and(|tests| matches!(tests.find(run.name(test)), NameMatch::Unique(test) if tests.outcome(test) == Outcome::Fail))
        };
        let mut old_failures: Vec<_> = failing.iter().copied().filter(failed_before).collect();
        // With no new failure, the old ones are what the user is asking about.
        if old_failures.len() == failing.len() {
            old_failures.clear();
        }
        Ok(Self {
            run,
            default_outcome,
            old_failures,
            unmatched_lines,
        })
    }

    fn get_outcome(&self, test: TestId) -> Outcome {
        if self.old_failures.binary_search(&test).is_ok() {
            Outcome::Skip
        } else {
            self.run.outcome(test)
        }
    }

    /// The names of the failing tests, without `old_failures`.
    pub fn iter_failing_names(&self) -> impl Iterator<Item = &str> {
        self.run
            .ids()
            .filter(|&test| self.get_outcome(test) == Outcome::Fail)
            .map(|test| self.run.name(test))
    }

    /// Whether the same tests fail in both, however `other` spells them.
    pub fn is_same_failure(&self, other: &Self) -> bool {
        let fails = |name| matches!(self.run.find(name), NameMatch::Unique(test) if self.get_outcome(test) == Outcome::Fail);
        self.iter_failing_names().count() == other.iter_failing_names().count()
            && other.iter_failing_names().all(fails)
    }

    /// The outcomes of a table's tests. `file` names the table in notes.
    pub fn align_to(&self, tests: &Suite, file: &str) -> Result<AlignedOutcomes> {
        let mut outcomes = vec![None; tests.len()];
        let mut inexact_tests = Vec::new();
        for test in self.run.ids() {
            match tests.get(self.run.name(test)) {
                Some(table_test) => outcomes[table_test.index()] = Some(self.get_outcome(test)),
                None => inexact_tests.push(test),
            }
        }
        // Failing tests are matched first, in case several names match the same test.
        inexact_tests.sort_by_key(|&test| self.get_outcome(test) != Outcome::Fail);
        let mut missing_tests = Vec::new();
        let mut unmatched_count = outcomes.iter().filter(|outcome| outcome.is_none()).count();
        for test in inexact_tests {
            let (name, outcome) = (self.run.name(test), self.get_outcome(test));
            match if unmatched_count == 0 {
                NameMatch::NotFound
            } else {
                tests.find(name)
            } {
                NameMatch::Unique(table_test) if outcomes[table_test.index()].is_none() => {
                    outcomes[table_test.index()] = Some(outcome);
                    unmatched_count -= 1;
                }
                _ if outcome != Outcome::Fail => {}
                NameMatch::Ambiguous(matching_tests)
                    if matching_tests
                        .iter()
                        .any(|table_test| outcomes[table_test.index()].is_none()) =>
                {
                    let names: Vec<_> = matching_tests
                        .iter()
                        .map(|&table_test| tests.name(table_test))
                        .collect();
                    return Err(Error::Request(format!(
                        "{} could be {} in {file}; give its full name",
                        quote_input(name),
                        format_name_list(&names)
                    )));
                }
                _ => missing_tests.push(name),
            }
        }
        let mut aligned = AlignedOutcomes::new(
            outcomes
                .into_iter()
                .map(|outcome| outcome.unwrap_or(self.default_outcome))
                .collect(),
        );
        if !self.old_failures.is_empty() {
            let names: Vec<_> = self
                .old_failures
                .iter()
                .map(|&test| self.run.name(test))
                .collect();
            aligned.notes.push(format!(
                "failed on the reference version too, so left out: {}",
                format_name_list(&names)
            ));
        }
        if !self.unmatched_lines.is_empty() {
            aligned
                .notes
                .push(describe_unmatched_lines(&self.unmatched_lines));
        }
        if let Some(first) = missing_tests.first() {
            let hint = tests
                .find_nearest_name(first)
                .map_or(String::new(), |nearest| {
                    format!(" (the nearest name is {})", quote_input(nearest))
                });
            aligned.notes.push(format!(
                "failing but not in {file}: {}{hint}",
                format_name_list(&missing_tests)
            ));
        }
        Ok(aligned)
    }
}

impl AlignedOutcomes {
    pub fn new(outcomes: Vec<Outcome>) -> Self {
        let filter_tests = |expected| {
            outcomes
                .iter()
                .enumerate()
                .filter(move |&(_, &outcome)| outcome == expected)
        };
        let failing = filter_tests(Outcome::Fail)
            .map(|(test, _)| TestId::new(test))
            .collect();
        Self {
            failing,
            passing_count: filter_tests(Outcome::Pass).count() as u32,
            outcomes,
            notes: Vec::new(),
        }
    }

    pub fn from_suite(tests: &Suite) -> Self {
        Self::new(tests.iter().map(|(_, outcome)| outcome).collect())
    }

    /// Fails with [`Error::NoRanking`] if no test fails. `purpose` completes the message.
    pub fn require_failing_test(self, purpose: &str) -> Result<Self> {
        if self.failing.is_empty() {
            return Err(Error::NoRanking(format!(
                "no failing test is left for {purpose}; {}",
                self.notes.join("; ")
            )));
        }
        Ok(self)
    }
}
