//! A built project's tests.

use std::time::Duration;

use anyhow::{Result, ensure};
use faultlens_adapter::run::{ProgramChange, RunLimits, RunOptions, RunResult, Trace};
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, TestRunner};
use faultlens_sandbox::Sandbox;

use super::environment::PythonEnvironment;
use super::listing::PythonTestListing;
use super::probes::ProbeMap;
use super::runner::PythonRunner;
use crate::commands::{CommandBuild, CommandTest};

pub(crate) struct PythonSuite {
    pub environment: PythonEnvironment,
    listing: PythonTestListing,
    pub tests: Vec<String>,
    pub probes: Option<ProbeMap>,
    /// The result of importing the program and its tests, on which every test depends.
    pub import_result: RunResult,
    pub import_limits: RunLimits,
    pub timeout: Duration,
}

impl PythonSuite {
    pub(crate) fn new(
        workspace: &Workspace,
        environment: PythonEnvironment,
        listing: PythonTestListing,
        probes: Option<ProbeMap>,
    ) -> Result<Self> {
        let mut suite = Self {
            environment,
            tests: listing.list_test_names(),
            listing,
            probes,
            import_result: RunResult::not_run(),
            import_limits: RunLimits::from_timeout(workspace.config.timeout()),
            timeout: workspace.config.timeout(),
        };
        if suite.probes.is_some() && suite.listing.has_collected_tests() {
            let import_result =
                PythonRunner::new(&suite, workspace.executor.start_sandbox()?)?.trace_loading()?;
            ensure!(
                import_result.exit_reason.is_empty(),
                "the tests cannot be loaded once the program is instrumented ({})",
                import_result.exit_reason
            );
            suite.import_limits = RunLimits::from_original_run(&import_result);
            suite.import_result = import_result;
        }
        Ok(suite)
    }

    /// Whether `test` stands for a module whose import fails.
    pub(crate) fn is_load_failure(&self, test: usize) -> bool {
        self.listing.load_failures.contains_key(&self.tests[test])
    }

    /// Whether the run with `options` cannot use a fork of a process that has loaded the tests.
    pub(crate) fn needs_cold_start(&self, options: &RunOptions) -> bool {
        self.listing.needs_cold_start
            || self.is_load_failure(options.test_index)
            || self.affects_import(options.change)
    }

    /// Whether `change` alters a value during import, before any test starts.
    fn affects_import(&self, change: ProgramChange) -> bool {
        let Trace {
            infected_mutants: infected,
            predicate_values: values,
            ..
        } = &self.import_result.trace;
        match change {
            ProgramChange::None => false,
            ProgramChange::Mutant(mutant) => infected.binary_search(&mutant).is_ok(),
            ProgramChange::Force(predicate, value) => {
                values.binary_search(&(predicate, !value)).is_ok()
            }
        }
    }
}

impl Build for PythonSuite {
    fn list_tests(&self) -> Vec<String> {
        self.tests.clone()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        Ok(Box::new(PythonRunner::new(self, sandbox)?))
    }
}

/// Script tests, which start Python themselves.
struct ScriptBuild(CommandBuild, Option<ProbeMap>);

pub(crate) fn create_script_build(
    tests: Vec<CommandTest>,
    probes: Option<ProbeMap>,
) -> Box<dyn Build> {
    Box::new(ScriptBuild(
        CommandBuild {
            tests,
            trace_layout: probes.as_ref().map(|probes| probes.layout),
        },
        probes,
    ))
}

impl Build for ScriptBuild {
    fn list_tests(&self) -> Vec<String> {
        self.0.list_tests()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        Ok(Box::new(ScriptRunner {
            inner: self.0.create_test_runner(sandbox)?,
            probes: self.1.as_ref(),
        }))
    }
}

struct ScriptRunner<'a> {
    inner: Box<dyn TestRunner + 'a>,
    probes: Option<&'a ProbeMap>,
}

impl ScriptRunner<'_> {
    fn complete_trace(&self, mut run: RunResult) -> RunResult {
        if let Some(probes) = self.probes {
            probes.complete_trace(&mut run.trace, &Trace::default());
        }
        run
    }
}

impl TestRunner for ScriptRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        let run = self.inner.run_test(options)?;
        Ok(self.complete_trace(run))
    }

    fn run_after(&mut self, preceding_tests: &[usize], options: &RunOptions) -> Result<RunResult> {
        let run = self.inner.run_after(preceding_tests, options)?;
        Ok(self.complete_trace(run))
    }
}
