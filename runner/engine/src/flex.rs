//! Running FLEX's variants. Selecting among them is left to `core`.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use faultlens_adapter::TestRunner;
use faultlens_adapter::instrumentation_map::{InstrumentationMap, LineId, PredicateId};
use faultlens_adapter::run::{ProgramChange, RunResult, TestStatus, TraceLevel};
use faultlens_core::case::{
    FailingRuns, LocationTable, Observation, Oracle, Outcome, PassingRuns, Suite, TestId, Variant,
    Variants,
};
use faultlens_core::technique::flex::{MIN_SIGMA, meets_sigma};

use crate::baseline::Baseline;
use crate::batch::run_all;
use crate::pool::WorkerPool;
use crate::similarity::compute_call_similarity;

/// Limits the runs whose coverage is in memory at once.
const MAX_BATCH_SIZE: usize = 256;

pub struct VariantRunner<'a> {
    pub instrumentation_map: &'a InstrumentationMap,
    pub baseline: &'a Baseline,
    /// The baseline's tests, with the outcomes that count for this fault.
    pub suite: Suite,
    /// Stop no variant early, and compare whole traces.
    pub record_all: bool,
    /// Start no variant after this time.
    pub deadline: Option<Instant>,
}

struct Candidate {
    predicate: PredicateId,
    forced: bool,
    side: Outcome,
    /// The side's tests on which the variant differs from the original.
    tests: Vec<TestId>,
}

/// A variant's number of runs, and the net change in each line's coverage.
#[derive(Default)]
struct VariantTotals {
    run_count: u32,
    coverage: BTreeMap<LineId, i32>,
}

impl VariantRunner<'_> {
    pub fn run_variants(self, pool: &mut WorkerPool) -> Result<Variants> {
        let candidates = self.list_candidates();
        let results = self.run_candidates(pool, &candidates)?;
        if results.len() < candidates.len() {
            pool.reporter.report_note(&format!(
                "the budget allowed {} of FLEX's {} variants",
                results.len(),
                candidates.len()
            ));
        }

        let mut locations = LocationTable::default();
        let mut variants = Vec::new();
        for (index, (observation, totals)) in results {
            let candidate = &candidates[index];
            let mut coverage = BTreeMap::new();
            for (line, change) in totals
                .coverage
                .into_iter()
                .filter(|&(_, change)| change != 0)
            {
                let location = self.instrumentation_map.get_line_location(line);
                coverage.insert(
                    locations.intern(&location.file, &location.function, location.line),
                    change,
                );
            }
            let predicate = &self.instrumentation_map[candidate.predicate];
            let source = self.instrumentation_map.get_source(predicate.function);
            let (line, column) = source.get_position(predicate.span.start);
            variants.push(Variant {
                location: self
                    .instrumentation_map
                    .get_location(predicate.function, Some(line)),
                column,
                condition: String::from_utf8_lossy(&source.text[predicate.span.clone()])
                    .into_owned(),
                forced: candidate.forced,
                run_count: totals.run_count,
                observation,
                coverage: coverage.into_iter().collect(),
            });
        }
        Ok(Variants {
            tests: self.suite,
            oracle: Oracle::Calls,
            locations,
            variants,
        })
    }

    /// Returns the results of the candidates that started before the deadline, by index.
    fn run_candidates(
        &self,
        pool: &mut WorkerPool,
        candidates: &[Candidate],
    ) -> Result<BTreeMap<usize, (Observation, VariantTotals)>> {
        let get_cost = |&index: &usize| self.baseline.estimate_cost(&candidates[index].tests);
        let mut order = Vec::from_iter(0..candidates.len());
        if self.deadline.is_some() {
            // The failing side comes first, because it is cheap and only it can find a repair.
            order.sort_by_cached_key(|index| {
                (candidates[*index].side == Outcome::Pass, get_cost(index))
            });
        }
        let results = pool.map_parallel("Variants", &order, get_cost, |runner, &index| {
            if self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
            {
                return Ok(None);
            }
            let (candidate, mut totals) = (&candidates[index], VariantTotals::default());
            let observation = match candidate.side {
                Outcome::Pass => {
                    Observation::Passing(self.run_passing_tests(runner, candidate, &mut totals)?)
                }
                _ => {
                    Observation::Failing(self.run_failing_tests(runner, candidate, &mut totals)?)
                }
            };
            Ok(Some((index, (observation, totals))))
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// Returns up to two candidates for each predicate that has a single value in the failing tests.
    fn list_candidates(&self) -> Vec<Candidate> {
        let list_tests_with_value = |side, predicate, value| -> Vec<TestId> {
            let has_value = |test| {
                self.baseline
                    .get_run(test)
                    .trace
                    .predicate_values
                    .binary_search(&(predicate, value))
                    .is_ok()
            };
            self.suite
                .ids()
                .filter(|&test| self.suite.outcome(test) == side && has_value(test))
                .collect()
        };
        let mut candidates = Vec::new();
        for predicate in (0..self.instrumentation_map.predicates.len() as u32).map(PredicateId) {
            let (value, failing) = match [false, true]
                .map(|value| list_tests_with_value(Outcome::Fail, predicate, value))
            {
                [when_false, when_true] if when_false.is_empty() == when_true.is_empty() => {
                    continue;
                }
                [none, when_true] if none.is_empty() => (true, when_true),
                [when_false, _] => (false, when_false),
            };
            // A test that never takes the other value runs just as it did, and needs no rerun.
            let passing = list_tests_with_value(Outcome::Pass, predicate, !value);
            if !passing.is_empty() {
                candidates.push(Candidate {
                    predicate,
                    forced: value,
                    side: Outcome::Pass,
                    tests: passing,
                });
            }
            candidates.push(Candidate {
                predicate,
                forced: !value,
                side: Outcome::Fail,
                tests: failing,
            });
        }
        candidates.retain(|candidate| {
            self.instrumentation_map[candidate.predicate].only_forcible_value
                != Some(!candidate.forced)
        });
        candidates
    }

    fn run_passing_tests(
        &self,
        runner: &mut dyn TestRunner,
        candidate: &Candidate,
        totals: &mut VariantTotals,
    ) -> Result<PassingRuns> {
        let passing_count = self.suite.names_with_outcome(Outcome::Pass).count() as u32;
        let mut broken_count = 0;
        let is_rejected =
            |broken_count| !self.record_all && !meets_sigma(broken_count, passing_count, MIN_SIGMA);
        let mut remaining_tests = &candidate.tests[..];
        while !remaining_tests.is_empty() {
            // The batch holds only tests that a sequential run would reach even if all of them failed.
            let broken_counts = (broken_count..).take(remaining_tests.len().min(MAX_BATCH_SIZE));
            let Some((tests, later_tests)) = remaining_tests
                .split_at_checked(
                    broken_counts
                        .take_while(|&broken_count| !is_rejected(broken_count))
                        .count(),
                )
                .filter(|(tests, _)| !tests.is_empty())
            else {
                totals.coverage.clear();
                break;
            };
            let runs = self.run_forced(runner, candidate, tests, TraceLevel::Lines, totals)?;
            broken_count += runs
                .iter()
                .filter(|run| run.status != TestStatus::Pass)
                .count() as u32;
            remaining_tests = later_tests;
        }
        Ok(PassingRuns {
            broken_count,
            unrun_count: candidate.tests.len() as u32 - totals.run_count,
        })
    }

    /// Each run goes to its end, even after a differing call, to see whether the flip repairs it.
    fn run_failing_tests(
        &self,
        runner: &mut dyn TestRunner,
        candidate: &Candidate,
        totals: &mut VariantTotals,
    ) -> Result<FailingRuns> {
        let trace_level = if self.record_all {
            TraceLevel::Calls
        } else {
            TraceLevel::Path
        };
        let (mut repaired_count, mut same_end, mut same_calls, mut same_message) =
            (0, true, true, true);
        let has_stack = |test: &TestId| self.baseline.get_run(*test).trace.stack_digest.is_some();
        let mut same_stack = candidate.tests.iter().all(has_stack).then_some(true);
        let mut similarity = self.record_all.then_some(1.0f64);
        for &test in &candidate.tests {
            let (before, after) = (
                self.baseline.get_run(test),
                self.run_forced(runner, candidate, &[test], trace_level, totals)?
                    .swap_remove(0),
            );
            repaired_count += u32::from(after.status == TestStatus::Pass);
            same_end &= after.status == before.status && after.exit_reason == before.exit_reason;
            same_calls &= after.trace.call_digest == before.trace.call_digest;
            same_message &= after.trace.message_digest == before.trace.message_digest;
            same_stack = same_stack
                .map(|same| same && after.trace.stack_digest == before.trace.stack_digest);
            if same_end {
                similarity = similarity
                    .zip(compute_call_similarity(before, &after))
                    .map(|(a, b)| a.min(b));
            } else {
                similarity = None;
            }
            let could_be_kept = same_end && (same_calls || same_stack == Some(true));
            if !self.record_all && !could_be_kept && repaired_count == 0 {
                totals.coverage.clear();
                break;
            }
        }
        // After an early stop, equality is unknown for the tests that were not run.
        let is_complete = totals.run_count as usize == candidate.tests.len();
        let to_known_value = |same: bool| (is_complete || !same).then_some(same);
        Ok(FailingRuns {
            repaired_count,
            same_end: to_known_value(same_end),
            same_calls: to_known_value(same_calls),
            same_stack: same_stack.and_then(to_known_value),
            same_message: to_known_value(same_message),
            similarity,
        })
    }

    fn run_forced(
        &self,
        runner: &mut dyn TestRunner,
        candidate: &Candidate,
        tests: &[TestId],
        trace_level: TraceLevel,
        totals: &mut VariantTotals,
    ) -> Result<Vec<RunResult>> {
        let change = ProgramChange::Force(candidate.predicate, candidate.forced);
        let create_options = |&test| self.baseline.create_run_options(test, change, trace_level);
        let runs = run_all(runner, tests.iter().map(create_options).collect())?;
        totals.run_count += runs.len() as u32;
        for (&test, run) in tests.iter().zip(&runs) {
            let (before, after) = (&self.baseline.get_run(test).trace.lines, &run.trace.lines);
            for (lines, other_lines, change) in [(after, before, 1), (before, after, -1)] {
                for &line in lines
                    .iter()
                    .filter(|line| other_lines.binary_search(line).is_err())
                {
                    *totals.coverage.entry(line).or_default() += change;
                }
            }
        }
        Ok(runs)
    }
}
