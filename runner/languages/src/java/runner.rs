//! Runs tests in warm JVMs, and falls back to a new class loader where a reset is not enough.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::run::{ProgramChange, RunLimits, RunOptions, RunResult, TraceLevel};
use faultlens_adapter::test_sandbox::{Cleanup, LIMIT_EXIT_REASON, ProcessResult, TestSandbox};
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, TestRunner, failure};
use faultlens_sandbox::{Invocation, Sandbox};

use super::discovery::JavaTest;
use super::jvm::{self, JvmPool, LauncherRequest, LauncherResponse, ReportedTest};
use super::warm::{self, WarmClasses};
use super::{BuildDiscovery, discovery};

/// The number of engine steps that one Java step counts as. A step may call library code, such as
/// copying a growing string, so an infinite loop would otherwise reach the timeout long before the
/// step limit.
const STEP_WEIGHT: u64 = 20;

pub enum BuildStage {
    /// The project's own build, whose tests have run once during discovery.
    Original,
    /// An uninstrumented build of edited sources. Every test gets a new class loader.
    Edited,
    Instrumented(WarmClasses),
}

pub struct JavaBuild {
    build_discovery: Arc<BuildDiscovery>,
    stage: BuildStage,
    jvm_commands: Vec<Invocation>,
    /// For each test, whether it needs a new class loader, because resetting the warm classes is
    /// not enough.
    needs_new_classes: Vec<AtomicBool>,
    /// For each test, whether the result from discovery has been returned, so that the next run is
    /// a real one.
    is_first_result_used: Vec<AtomicBool>,
}

impl JavaBuild {
    pub(super) fn new(
        workspace: &Workspace,
        build_discovery: Arc<BuildDiscovery>,
        stage: BuildStage,
    ) -> Self {
        let create_command = |module| match &stage {
            BuildStage::Instrumented(_) => {
                jvm::create_jvm_command(workspace, module, |directory| {
                    warm::get_unpatched_directory(workspace, directory)
                })
            }
            _ => jvm::create_jvm_command(workspace, module, Path::to_owned),
        };
        let jvm_commands = build_discovery.modules.iter().map(create_command).collect();
        let create_flags = || {
            build_discovery
                .tests
                .iter()
                .map(|_| AtomicBool::new(false))
                .collect()
        };
        Self {
            needs_new_classes: create_flags(),
            is_first_result_used: create_flags(),
            build_discovery,
            stage,
            jvm_commands,
        }
    }
}

impl Build for JavaBuild {
    fn list_tests(&self) -> Vec<String> {
        self.build_discovery
            .tests
            .iter()
            .map(|test| test.name.clone())
            .collect()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        let instrumentation = match &self.stage {
            BuildStage::Instrumented(instrumentation) => Some(instrumentation),
            _ => None,
        };
        Ok(Box::new(JavaRunner {
            build: self,
            sandbox: TestSandbox::new(sandbox, instrumentation.map(|classes| classes.layout))?,
            jvms: JvmPool::new(&self.jvm_commands),
            instrumentation,
        }))
    }
}

struct JavaRunner<'a> {
    build: &'a JavaBuild,
    sandbox: TestSandbox,
    jvms: JvmPool<'a>,
    instrumentation: Option<&'a WarmClasses>,
}

impl TestRunner for JavaRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        let first_result = &self.build.build_discovery.tests[options.test_index].discovery_result;
        let needs_new_classes = &self.build.needs_new_classes[options.test_index];
        let is_first_result_used = &self.build.is_first_result_used[options.test_index];
        match self.build.stage {
            BuildStage::Original if !is_first_result_used.swap(true, Ordering::Relaxed) => {
                return Ok(first_result.clone());
            }
            BuildStage::Instrumented(_) if !needs_new_classes.load(Ordering::Relaxed) => {}
            _ => return Ok(self.run_once(&[], options, true)?.0),
        }
        let (warm_result, uses_stale_state) = self.run_once(&[], options, false)?;
        let is_unchanged = options.change == ProgramChange::None;
        let is_unexpected = |result: &RunResult| {
            is_unchanged && result.status.to_outcome() != first_result.status.to_outcome()
        };
        if !uses_stale_state && !is_unexpected(&warm_result) {
            return Ok(warm_result);
        }
        // Either the test detects the patches, as by reflection on fields, or it is flaky.
        let (reloaded_result, _) = self.run_once(&[], options, true)?;
        if !uses_stale_state
            && (is_unexpected(&reloaded_result)
                || !is_unexpected(&self.run_once(&[], options, false)?.0))
        {
            return Ok(warm_result);
        }
        needs_new_classes.fetch_or(is_unchanged, Ordering::Relaxed);
        Ok(reloaded_result)
    }

    fn run_after(&mut self, preceding_tests: &[usize], options: &RunOptions) -> Result<RunResult> {
        Ok(self.run_once(preceding_tests, options, true)?.0)
    }
}

impl JavaRunner<'_> {
    /// Also returns whether the run used static state that an earlier run may have changed.
    fn run_once(
        &mut self,
        preceding_tests: &[usize],
        options: &RunOptions,
        reload_classes: bool,
    ) -> Result<(RunResult, bool)> {
        let limits = RunLimits {
            max_steps: options.limits.max_steps / STEP_WEIGHT,
            ..options.limits
        };
        let build_discovery = &*self.build.build_discovery;
        let mut execution =
            self.sandbox
                .start_run(&RunOptions { limits, ..*options }, |sandbox| {
                    execute_sequence(
                        &mut self.jvms,
                        sandbox,
                        build_discovery,
                        preceding_tests,
                        options,
                        reload_classes,
                    )
                })?;
        if execution.is_over_quota {
            execution.output.set_over_quota();
        }
        let response = &execution.output;
        let reported = response.get_result(find_deciding_test(
            response,
            &build_discovery.tests[options.test_index],
        ));
        let mut result = self
            .sandbox
            .read_result(options.trace_level, &execution, |_, _| {
                (reported.status, reported.exit_reason)
            })?;
        result.step_count = result.step_count.saturating_mul(STEP_WEIGHT);
        if let Some(instrumentation) = self.instrumentation {
            result.trace.message_digest =
                failure::compute_message_digest(reported.message.as_bytes());
            instrumentation.stacks.add_stack_to_trace(
                &mut result.trace,
                result.status,
                &reported.frames,
            );
        }
        Ok((result, response.uses_stale_state))
    }
}

/// Returns the response for the last test. Tests that Surefire runs in different JVMs share only files.
fn execute_sequence(
    jvms: &mut JvmPool,
    sandbox: &mut Sandbox,
    build_discovery: &BuildDiscovery,
    preceding_tests: &[usize],
    options: &RunOptions,
    reload_classes: bool,
) -> Result<ProcessResult<LauncherResponse>> {
    let BuildDiscovery { modules, tests, .. } = build_discovery;
    let indices = preceding_tests.iter().chain([&options.test_index]);
    let sequence: Vec<&JavaTest> = indices.map(|&index| &tests[index]).collect();
    let shares_jvm = |first: &&JavaTest, second: &&JavaTest| {
        let execution = modules[first.module_index].surefire.as_ref();
        first.module_index == second.module_index
            && (first.class == second.class
                || execution.is_none_or(|surefire| surefire.reuses_forks))
    };
    let mut result = ProcessResult {
        output: LauncherResponse::default(),
        duration: Duration::ZERO,
        cleanup: Cleanup::None,
    };
    for group in sequence.chunk_by(shares_jvm) {
        let selectors: Vec<_> = group.iter().map(|test| test.get_selector()).collect();
        let last_index = selectors.len() - 1;
        let request = LauncherRequest {
            command: if options.trace_level == TraceLevel::None {
                "run"
            } else {
                "trace"
            },
            module: group[0].module_index,
            test: selectors[last_index],
            preceding_tests: &selectors[..last_index],
            reload_classes,
            timeout: options.limits.timeout,
        };
        let (response, cleanup) = jvms.send_request(sandbox, &request)?;
        result.output = response;
        result.cleanup = result.cleanup.max(cleanup);
        result.duration += result.output.duration;
    }
    Ok(result)
}

/// The first reported case of `test` that did not pass, else its first case. If none started, the
/// preceding test that timed out.
pub(super) fn find_deciding_test<'a>(
    response: &'a LauncherResponse,
    test: &JavaTest,
) -> Option<&'a ReportedTest> {
    let is_case = |case: &&ReportedTest| {
        case.key == test.key || discovery::is_descendant(&case.key, &test.key)
    };
    let mut cases = response.tests.iter().filter(is_case);
    let has_timed_out = |case: &&ReportedTest| {
        case.result
            .as_ref()
            .is_some_and(|result| result.exit_reason == LIMIT_EXIT_REASON)
    };
    let first_case = cases.clone().next();
    cases
        .find(|case| case.result.is_some())
        .or(first_case)
        .or(response.tests.last().filter(has_timed_out))
}
