//! Finds the earlier tests on which a test's outcome depends.

use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::TestRunner;
use faultlens_adapter::run::{RunLimits, RunOptions, RunResult};
use faultlens_core::case::Outcome;

/// All searches together execute at most this many tests for each one in the suite, plus a constant.
const EXECUTIONS_PER_TEST: usize = 20;
const MIN_EXECUTIONS: usize = 500;
const TIME_FACTOR: u32 = 5;

pub struct PrerequisiteSearch {
    /// Each test's duration when it runs alone.
    durations: Vec<Duration>,
    timeout: Duration,
    remaining_executions: usize,
    /// One test that leaks state often affects many, so earlier results are tried first.
    found_sequences: Vec<Vec<usize>>,
}

impl PrerequisiteSearch {
    pub fn new(durations: Vec<Duration>, timeout: Duration) -> Self {
        Self {
            remaining_executions: MIN_EXECUTIONS + EXECUTIONS_PER_TEST * durations.len(),
            durations,
            timeout,
            found_sequences: Vec::new(),
        }
    }

    /// A short subsequence of `earlier_tests` after which `test` has the outcome `expected`, with
    /// that run. It removes ever smaller chunks, as delta debugging does.
    pub fn find_prerequisites(
        &mut self,
        runner: &mut dyn TestRunner,
        earlier_tests: &[usize],
        test: usize,
        expected: Outcome,
    ) -> Result<Option<(Vec<usize>, RunResult)>> {
        for known in self.found_sequences.clone().into_iter().rev() {
            if known.iter().all(|test| earlier_tests.contains(test))
                && let Some(run) = self.try_sequence(runner, &known, test, expected)?
            {
                return Ok(Some((known, run)));
            }
        }
        let mut sequence = earlier_tests.to_vec();
        let Some(mut run) = self.try_sequence(runner, &sequence, test, expected)? else {
            return Ok(None);
        };
        let mut chunk_length = sequence.len();
        while chunk_length > 1 {
            chunk_length = chunk_length.min(sequence.len()).div_ceil(2);
            let mut start = 0;
            while start < sequence.len() {
                let end = sequence.len().min(start + chunk_length);
                let shorter = [&sequence[..start], &sequence[end..]].concat();
                match self.try_sequence(runner, &shorter, test, expected)? {
                    Some(shorter_run) => (sequence, run) = (shorter, shorter_run),
                    None => start = end,
                }
            }
        }
        self.found_sequences.push(sequence.clone());
        Ok(Some((sequence, run)))
    }

    fn try_sequence(
        &mut self,
        runner: &mut dyn TestRunner,
        sequence: &[usize],
        test: usize,
        expected: Outcome,
    ) -> Result<Option<RunResult>> {
        if sequence.is_empty() || self.remaining_executions <= sequence.len() {
            return Ok(None);
        }
        self.remaining_executions -= sequence.len() + 1;
        let duration: Duration = sequence.iter().map(|&test| self.durations[test]).sum();
        let limits = RunLimits::from_timeout(self.timeout + duration * TIME_FACTOR);
        let run = runner.run_after(sequence, &RunOptions::unchanged(test, limits))?;
        Ok(Some(run).filter(|run| run.status.to_outcome() == expected))
    }
}

#[cfg(test)]
mod tests {
    use faultlens_adapter::run::TestStatus;

    use super::*;

    /// The last test fails if all of these ran before it.
    struct LeakingTests(Vec<usize>);

    impl TestRunner for LeakingTests {
        fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
            self.run_after(&[], options)
        }

        fn run_after(&mut self, preceding_tests: &[usize], _: &RunOptions) -> Result<RunResult> {
            let status = match self.0.iter().all(|test| preceding_tests.contains(test)) {
                true => TestStatus::Fail,
                false => TestStatus::Pass,
            };
            Ok(RunResult {
                status,
                ..RunResult::not_run()
            })
        }
    }

    #[test]
    fn the_search_finds_exactly_the_tests_that_leak_state() {
        let earlier_tests: Vec<_> = (0..100).collect();
        let find = |leaking: &[usize]| {
            let mut search = PrerequisiteSearch::new(vec![Duration::ZERO; 101], Duration::ZERO);
            let runner = &mut LeakingTests(leaking.into());
            let found = search.find_prerequisites(runner, &earlier_tests, 100, Outcome::Fail);
            found.unwrap().map(|(sequence, _)| sequence)
        };
        for first in 0..99 {
            for leaking in [
                vec![first],
                vec![first, first + 1 + first * 7 % (99 - first)],
            ] {
                assert_eq!(find(&leaking), Some(leaking));
            }
        }
        assert_eq!(find(&[200]), None);
    }
}
