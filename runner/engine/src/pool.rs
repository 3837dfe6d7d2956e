//! Workers, each with a test runner in its own sandbox.

use std::sync::Arc;

use anyhow::Result;
use faultlens_adapter::parallel::map_parallel;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, Reporter, SilentReporter, TestRunner};
use faultlens_sandbox::Sandbox;

pub struct WorkerPool<'a> {
    runners: Vec<Box<dyn TestRunner + 'a>>,
    pub reporter: Arc<dyn Reporter>,
}

impl<'a> WorkerPool<'a> {
    pub fn new(runners: Vec<Box<dyn TestRunner + 'a>>, reporter: Arc<dyn Reporter>) -> Self {
        Self { runners, reporter }
    }

    /// Starts one test runner of `build` for each job.
    pub fn start(workspace: &Workspace, build: &'a dyn Build) -> Result<Self> {
        Self::start_with(workspace, build, || workspace.executor.start_sandbox())
    }

    /// As [`Self::start`], with each worker's sandbox from `start_sandbox`.
    pub fn start_with(
        workspace: &Workspace,
        build: &'a dyn Build,
        start_sandbox: impl Fn() -> Result<Sandbox>,
    ) -> Result<Self> {
        let runners =
            (0..workspace.config.jobs()).map(|_| build.create_test_runner(start_sandbox()?));
        Ok(Self::new(
            runners.collect::<Result<_>>()?,
            workspace.reporter.clone(),
        ))
    }

    /// As [`map_parallel`], on the test runners. An empty `title` reports no progress.
    pub fn map_parallel<T: Sync, R: Send>(
        &mut self,
        title: &str,
        items: &[T],
        get_cost: impl Fn(&T) -> u64,
        process: impl Fn(&mut dyn TestRunner, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let reporter = if title.is_empty() {
            &SilentReporter
        } else {
            &*self.reporter
        };
        map_parallel(
            &mut self.runners,
            reporter,
            title,
            items,
            get_cost,
            |runner, item| process(runner.as_mut(), item),
        )
    }
}
