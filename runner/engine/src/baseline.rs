//! Runs the instrumented program with no mutant active, and excludes flaky tests.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use faultlens_adapter::instrumentation_map::{BuildStatus, FunctionId, InstrumentationMap, LineId};
use faultlens_adapter::run::{
    ProgramChange, RunLimits, RunOptions, RunResult, TestStatus, TraceLevel,
};
use faultlens_core::case::{
    Cell, CellStatus, Coverage, Outcome, Signatures, SparseMatrixBuilder, Suite, TestId,
    TestStackFrame,
};

use crate::batch::run_all;
use crate::pool::WorkerPool;
use crate::signature::compute_signature;
use crate::uninstrumented_results::UninstrumentedResults;

/// To find flaky tests, the suite is repeated at least once, and at most this often or for this long.
const MAX_REPEATS: usize = 12;
const MAX_REPEAT_TIME: Duration = Duration::from_millis(400);
/// Enough to keep every worker busy.
const BATCH_COUNT: usize = 32;
/// The factor by which tracing every site may slow a test.
const MAX_TRACING_SLOWDOWN: u32 = 100;
/// Enough to cover the loop of a test that does not terminate.
const NON_TERMINATING_TEST_LIMITS: RunLimits = RunLimits {
    max_steps: 20_000_000,
    timeout: Duration::from_secs(10),
};

pub struct Baseline {
    pub suite: Suite,
    /// For each test of `suite`: its index in the build, and its run. One that was not run may
    /// have no valid index; it reaches nothing, so it is never run again.
    tests: Vec<(usize, RunResult)>,
    /// Each test's shortest duration. A first or traced run can take far longer.
    min_durations: Vec<Duration>,
}

impl Baseline {
    /// `names` are the instrumented build's tests. `select_trace_level` is given each test's
    /// outcome without instrumentation.
    pub fn measure(
        pool: &mut WorkerPool,
        names: &[String],
        results: &UninstrumentedResults,
        select_trace_level: impl Fn(Outcome) -> TraceLevel,
    ) -> Result<Self> {
        let built_tests: Suite = names.iter().map(|name| (name, Outcome::Pass)).collect();
        let mut scheduled_runs = Vec::new();
        let mut flaky_tests = results.flaky_tests.clone();
        for (id, run) in results.suite.ids().zip(&results.runs) {
            let index = built_tests.get(results.suite.name(id)).map(TestId::index);
            let Some(test_index) = index.or((!results.was_run(id)).then_some(usize::MAX)) else {
                flaky_tests.insert(id);
                continue;
            };
            let limits = match run.status {
                TestStatus::LimitExceeded => NON_TERMINATING_TEST_LIMITS,
                _ => RunLimits::from_timeout(
                    run.duration * MAX_TRACING_SLOWDOWN + Duration::from_secs(60),
                ),
            };
            let trace_level = select_trace_level(results.suite.outcome(id));
            scheduled_runs.push((
                id,
                RunOptions {
                    test_index,
                    change: ProgramChange::None,
                    trace_level,
                    limits,
                },
            ));
        }
        let get_cost =
            |(id, _): &(TestId, RunOptions)| results.runs[id.index()].duration.as_micros() as u64;
        let runs = pool.map_parallel(
            "Tracing",
            &scheduled_runs,
            get_cost,
            |runner, (id, options)| match results.was_run(*id) {
                true => runner.run_test(options),
                false => Ok(RunResult::not_run()),
            },
        )?;

        let has_different_outcome = |id: TestId, run: &RunResult| {
            results.was_run(id) && run.status.to_outcome() != results.suite.outcome(id)
        };
        flaky_tests.extend(
            scheduled_runs
                .iter()
                .zip(&runs)
                .filter(|((id, _), run)| has_different_outcome(*id, run))
                .map(|((id, _), _)| *id),
        );
        let mut repeated = scheduled_runs.clone();
        repeated.retain(|(id, _)| {
            let status = results.runs[id.index()].status;
            !matches!(
                status,
                TestStatus::LimitExceeded | TestStatus::Skip | TestStatus::NotRun
            )
        });
        // In batches, as under a mutant, to detect tests whose outcome changes in a batch.
        let batches: Vec<_> = repeated.chunks(repeated.len() / BATCH_COUNT + 1).collect();
        let get_cost = |batch: &&[_]| batch.iter().map(get_cost).sum();
        let mut min_durations: Vec<_> = results.runs.iter().map(|run| run.duration).collect();
        let start = Instant::now();
        for _ in 0..MAX_REPEATS {
            let repeats = pool.map_parallel("Repeating", &batches, get_cost, |runner, batch| {
                let disable_tracing = |&(_, options)| RunOptions {
                    trace_level: TraceLevel::None,
                    ..options
                };
                run_all(runner, batch.iter().map(disable_tracing).collect())
            })?;
            for (&(id, _), run) in repeated.iter().zip(repeats.iter().flatten()) {
                flaky_tests.extend(has_different_outcome(id, run).then_some(id));
                min_durations[id.index()] = min_durations[id.index()].min(run.duration);
            }
            if start.elapsed() > MAX_REPEAT_TIME {
                break;
            }
        }
        pool.reporter.report_list(
            "Left out, because the outcome is flaky or changes under instrumentation",
            flaky_tests.iter().map(|&id| results.suite.name(id)),
        );

        let mut baseline = Self {
            suite: Suite::default(),
            tests: Vec::new(),
            min_durations: Vec::new(),
        };
        for ((id, options), run) in scheduled_runs
            .into_iter()
            .zip(runs)
            .filter(|((id, _), _)| !flaky_tests.contains(id))
        {
            baseline
                .suite
                .push(results.suite.name(id), results.suite.outcome(id));
            baseline
                .min_durations
                .push(min_durations[id.index()].min(run.duration));
            baseline.tests.push((options.test_index, run));
        }
        let reaches_probe = |(_, run): &(usize, RunResult)| {
            let trace = &run.trace;
            !trace.lines.is_empty() || !trace.reached_mutants.is_empty()
        };
        ensure!(
            baseline.tests.is_empty() || baseline.tests.iter().any(reaches_probe),
            "no test runs any of the code to be ranked, so it has no mutants or coverage. Check that the tests run \
             the program that the build produces. If its sources were classified as \
             test, vendored or generated code, list them under `include` in faultlens.toml."
        );
        Ok(baseline)
    }

    pub fn get_run(&self, test: TestId) -> &RunResult {
        &self.tests[test.index()].1
    }

    pub fn get_min_duration(&self, test: TestId) -> Duration {
        self.min_durations[test.index()]
    }

    pub fn list_tests_with_outcome(&self, outcome: Outcome) -> Vec<TestId> {
        self.suite
            .ids()
            .filter(|&test| self.suite.outcome(test) == outcome)
            .collect()
    }

    /// The tests that fail under the project's own command, and that Faultlens cannot run likewise.
    pub fn list_unmeasured_failures(&self) -> Vec<TestId> {
        let mut tests = self.list_tests_with_outcome(Outcome::Fail);
        tests.retain(|&test| self.get_run(test).status == TestStatus::NotRun);
        tests
    }

    /// Returns the options for running `test` on a changed program.
    pub fn create_run_options(
        &self,
        test: TestId,
        change: ProgramChange,
        trace_level: TraceLevel,
    ) -> RunOptions {
        let (build_index, run) = &self.tests[test.index()];
        RunOptions {
            test_index: *build_index,
            change,
            trace_level,
            limits: RunLimits::from_original_run(run),
        }
    }

    /// Returns the total microseconds that `tests` take, for progress estimates.
    pub fn estimate_cost(&self, tests: &[TestId]) -> u64 {
        tests
            .iter()
            .map(|&test| self.get_min_duration(test).as_micros() as u64)
            .sum()
    }

    /// The functions that the build holds, in order.
    pub fn list_built_functions(
        &self,
        instrumentation_map: &InstrumentationMap,
    ) -> BTreeSet<FunctionId> {
        let mut is_built: Vec<bool> = instrumentation_map
            .functions
            .iter()
            .map(|function| function.build_status == BuildStatus::Built)
            .collect();
        for &line in self.tests.iter().flat_map(|(_, run)| &run.trace.lines) {
            is_built[instrumentation_map[line].function.index()] = true;
        }
        (0..)
            .map(FunctionId)
            .zip(is_built)
            .filter_map(|(function, is_built)| is_built.then_some(function))
            .collect()
    }

    pub fn to_coverage(&self, instrumentation_map: &InstrumentationMap) -> Coverage {
        let mut rows = vec![Vec::new(); instrumentation_map.lines.len()];
        for test in self.suite.ids() {
            for line in &self.get_run(test).trace.lines {
                rows[line.index()].push(Cell::new(test, CellStatus::Check));
            }
        }
        let functions = self.list_built_functions(instrumentation_map);
        let ids = (0..rows.len() as u32)
            .map(LineId)
            .filter(|&line| functions.contains(&instrumentation_map[line].function));
        let mut lines: Vec<_> = ids
            .map(|line| (instrumentation_map.get_line_location(line), line))
            .collect();
        lines.sort_by(|(a, _), (b, _)| {
            (&a.file, a.line, &a.function).cmp(&(&b.file, b.line, &b.function))
        });
        // Two definitions of one name can share a line, and a case has one row for it.
        let mut cells = SparseMatrixBuilder::new(self.suite.len());
        let mut locations = Vec::new();
        for same_location in lines.chunk_by(|a, b| a.0 == b.0) {
            let row: Vec<Cell> = same_location
                .iter()
                .flat_map(|(_, line)| &rows[line.index()])
                .copied()
                .collect();
            cells.push(&row, false);
            locations.push(same_location[0].0.clone());
        }
        Coverage {
            tests: self.suite.clone(),
            lines: locations,
            cells: cells.finish(),
        }
    }

    pub fn compute_signatures(&self) -> Signatures {
        let get_test_signature = |test| {
            let name = self.suite.name(test);
            Some((
                name.into(),
                vec![compute_signature(name, self.get_run(test))?],
            ))
        };
        self.suite.ids().filter_map(get_test_signature).collect()
    }

    pub fn list_stack_frames(
        &self,
        instrumentation_map: &InstrumentationMap,
    ) -> Vec<TestStackFrame> {
        let list_frames = |test| {
            (0..)
                .zip(&self.get_run(test).trace.stack)
                .map(move |(depth, &line)| TestStackFrame {
                    test: self.suite.name(test).to_owned(),
                    depth,
                    location: instrumentation_map.get_line_location(line),
                })
        };
        self.list_tests_with_outcome(Outcome::Fail)
            .into_iter()
            .flat_map(list_frames)
            .collect()
    }
}
