//! Decides which of the mutants' runs are traced for opened files.
//!
//! Tracing adds about a millisecond to each process start. Where that would slow the matrix
//! noticeably, the runs are not traced, and only a run that reaches a new line is repeated with tracing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::run::{ProgramChange, RunOptions, RunResult};
use faultlens_adapter::{Build, TestRunner};
use faultlens_sandbox::opened_files::OpenedFileLog;

use crate::pool::WorkerPool;
use crate::project_under_test::ProjectUnderTest;
use crate::uninstrumented_results::UninstrumentedResults;

/// With a mean test duration of at least this, tracing every run costs at most about 3%.
const MIN_TRACED_TEST_DURATION: Duration = Duration::from_millis(30);
/// Tracing every run of a matrix with at most this many cells costs less than its build.
const MAX_TRACED_CELL_COUNT: usize = 250;

/// Starts the workers of a matrix, which record in `log` the files that mutants open.
pub fn start_tracing_pool<'a>(
    project: &ProjectUnderTest,
    results: &UninstrumentedResults,
    instrumentation_map: &InstrumentationMap,
    build: &'a dyn Build,
    log: &OpenedFileLog,
) -> Result<WorkerPool<'a>> {
    let (workspace, test_count) = (&project.workspace, results.runs.len());
    let start_traced_sandbox = || workspace.executor.start_traced_sandbox(log);
    let total_duration: Duration = results.runs.iter().map(|run| run.duration).sum();
    // Unsandboxed runners share their files, so there can be only one.
    let traces_every_run = workspace.config.no_sandbox
        || !project.language.conventions().starts_process_per_test
        || total_duration >= MIN_TRACED_TEST_DURATION * test_count as u32
        || instrumentation_map.mutants.len() * test_count <= MAX_TRACED_CELL_COUNT;
    if traces_every_run {
        return WorkerPool::start_with(workspace, build, start_traced_sandbox);
    }
    let tracer = NewLineTracer::new(
        build.create_test_runner(start_traced_sandbox()?)?,
        instrumentation_map,
    );
    let runners = (0..workspace.config.jobs()).map(|_| {
        Ok(tracer.wrap_runner(build.create_test_runner(workspace.executor.start_sandbox()?)?))
    });
    Ok(WorkerPool::new(
        runners.collect::<Result<_>>()?,
        workspace.reporter.clone(),
    ))
}

/// Repeats on `traced_runner` each mutant's run that is the first to reach a line.
pub struct NewLineTracer<'a> {
    traced_runner: Mutex<Box<dyn TestRunner + 'a>>,
    /// By line id: whether a run has reached it, including those of the unchanged program.
    is_reached: Vec<AtomicBool>,
}

impl<'a> NewLineTracer<'a> {
    pub fn new(
        traced_runner: Box<dyn TestRunner + 'a>,
        instrumentation_map: &InstrumentationMap,
    ) -> Arc<Self> {
        Arc::new(Self {
            traced_runner: Mutex::new(traced_runner),
            is_reached: instrumentation_map
                .lines
                .iter()
                .map(|_| AtomicBool::new(false))
                .collect(),
        })
    }

    pub fn wrap_runner(
        self: &Arc<Self>,
        inner: Box<dyn TestRunner + 'a>,
    ) -> Box<dyn TestRunner + 'a> {
        Box::new(ObservedTestRunner {
            inner,
            tracer: self.clone(),
        })
    }

    fn observe_run(&self, options: &RunOptions, run: &RunResult) -> Result<()> {
        let flags = || (run.trace.lines.iter()).map(|line| &self.is_reached[line.index()]);
        let has_new_line = || flags().any(|is_reached| !is_reached.load(Ordering::Acquire));
        if !has_new_line() {
            return Ok(());
        }
        // A line counts as reached only after its traced run, so no row is journalled before its inputs.
        let mut runner = self
            .traced_runner
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if options.change != ProgramChange::None && has_new_line() {
            runner.run_test(options)?;
        }
        flags().for_each(|is_reached| is_reached.store(true, Ordering::Release));
        Ok(())
    }
}

struct ObservedTestRunner<'a> {
    inner: Box<dyn TestRunner + 'a>,
    tracer: Arc<NewLineTracer<'a>>,
}

impl TestRunner for ObservedTestRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        let run = self.inner.run_test(options)?;
        self.tracer.observe_run(options, &run)?;
        Ok(run)
    }

    fn run_batch(&mut self, batch: &[RunOptions]) -> Result<Vec<RunResult>> {
        let runs = self.inner.run_batch(batch)?;
        for (options, run) in batch.iter().zip(&runs) {
            self.tracer.observe_run(options, run)?;
        }
        Ok(runs)
    }
}
