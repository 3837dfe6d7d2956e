//! Runs command tests in a sandbox, alone or in a sequence, and derives their statuses.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::run::{RunOptions, RunResult, TestStatus};
use faultlens_adapter::test_sandbox::{Cleanup, ProcessResult, TestSandbox, format_exit_reason};
use faultlens_adapter::trace_buffer::TraceData;
use faultlens_adapter::{TestRunner, failure};
use faultlens_sandbox::{ProcessExit, Sandbox};

use super::{CommandBuild, CommandStatus, CommandTest};

/// A shell reports a command's death by a signal as this plus the signal.
const SHELL_SIGNAL_BASE: i32 = 128;
const FAULT_SIGNALS: [i32; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
/// Bytes of standard output that `parse_status` receives.
const MAX_PARSED_OUTPUT: u64 = 64 << 20;

pub struct CommandRunner<'a> {
    tests: &'a [CommandTest],
    sandbox: TestSandbox,
}

/// One test of a sequence.
struct SequenceStep<'a> {
    test: &'a CommandTest,
    /// A failure ends the sequence, and is its result.
    must_pass: bool,
}

impl<'a> CommandRunner<'a> {
    pub fn new(build: &'a CommandBuild, sandbox: Sandbox) -> Result<Self> {
        Ok(Self {
            tests: &build.tests,
            sandbox: TestSandbox::new(sandbox, build.trace_layout)?,
        })
    }

    /// As `run_after`, for tests that need not be in the build. Ignores `options.test_index`.
    pub fn run_sequence(
        &mut self,
        preceding_tests: &[&CommandTest],
        test: &CommandTest,
        options: &RunOptions,
    ) -> Result<RunResult> {
        let preceding_steps = list_preceding_steps(preceding_tests, test);
        let mut total_duration = Duration::ZERO;
        for (index, step) in preceding_steps.iter().enumerate() {
            let mut result = self.run_step(step.test, options, index == 0, false)?;
            total_duration += result.duration;
            let is_required_failure =
                step.must_pass && matches!(result.status, TestStatus::Fail | TestStatus::Crash);
            if is_required_failure || result.status == TestStatus::LimitExceeded {
                self.sandbox.sandbox.reset()?;
                result.duration = total_duration;
                return Ok(result);
            }
        }
        let mut result = self.run_step(test, options, preceding_steps.is_empty(), true)?;
        result.duration += total_duration;
        Ok(result)
    }

    /// The result's trace and steps include those of the sequence's earlier tests.
    fn run_step(
        &mut self,
        test: &CommandTest,
        options: &RunOptions,
        is_first: bool,
        is_last: bool,
    ) -> Result<RunResult> {
        let timeout = options
            .limits
            .timeout
            .min(test.timeout.unwrap_or(Duration::MAX));
        let execute = |sandbox: &mut Sandbox| execute_command(sandbox, test, timeout, is_last);
        let execution = match is_first {
            true => self.sandbox.start_run(options, execute)?,
            false => self.sandbox.continue_run(execute)?,
        };
        let mut result =
            self.sandbox
                .read_result(options.trace_level, &execution, |(exit, stdout), data| {
                    (
                        get_test_status(test, *exit, stdout, data),
                        format_exit_reason(*exit),
                    )
                })?;
        if test.expected_stdout.is_some() {
            result.trace.message_digest = failure::compute_message_digest(&execution.output.1);
        }
        Ok(result)
    }
}

/// Returns the exit status, and the standard output if `test` checks it.
fn execute_command(
    sandbox: &mut Sandbox,
    test: &CommandTest,
    timeout: Duration,
    restores_files: bool,
) -> Result<ProcessResult<(ProcessExit, Vec<u8>)>> {
    let mut command = test.command.clone();
    if let Some(input) = &test.stdin {
        let (host_path, sandbox_path) = sandbox.get_exchange_paths("input");
        fs::write(host_path, input)?;
        command.stdin = Some(sandbox_path);
    }
    let max_stdout_length = match &test.expected_stdout {
        Some(expected) => Some(expected.len() as u64 + 4096),
        None => test.parse_status.map(|_| MAX_PARSED_OUTPUT),
    };
    let (stdout_path, sandbox_stdout_path) = sandbox.get_exchange_paths("output");
    command.stdout = max_stdout_length.map(|_| sandbox_stdout_path);
    let (exit, duration) = match restores_files {
        true => sandbox.run(&command, Some(timeout))?,
        false => sandbox.run_without_restore(&command, Some(timeout))?,
    };
    let mut stdout = Vec::new();
    if let Some(length) = max_stdout_length {
        fs::File::open(&stdout_path)?
            .take(length)
            .read_to_end(&mut stdout)?;
        fs::remove_file(stdout_path)?;
    }
    Ok(ProcessResult {
        output: (exit, stdout),
        duration,
        cleanup: Cleanup::None,
    })
}

impl TestRunner for CommandRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        self.run_after(&[], options)
    }

    fn run_after(&mut self, preceding_tests: &[usize], options: &RunOptions) -> Result<RunResult> {
        let tests = self.tests;
        let preceding_tests: Vec<_> = preceding_tests.iter().map(|&index| &tests[index]).collect();
        self.run_sequence(&preceding_tests, &tests[options.test_index], options)
    }
}

/// `preceding_tests` and all prerequisites, each once and after its own prerequisites.
fn list_preceding_steps<'a>(
    preceding_tests: &[&'a CommandTest],
    last_test: &'a CommandTest,
) -> Vec<SequenceStep<'a>> {
    let list_prerequisites = |test: &'a CommandTest| test.prerequisites.iter();
    let required_names: HashSet<&str> = list_prerequisites(last_test)
        .filter(|prerequisite| prerequisite.must_pass)
        .map(|prerequisite| &*prerequisite.test.name)
        .collect();
    let (mut steps, mut listed_names) = (Vec::new(), HashSet::new());
    for (index, &test) in preceding_tests.iter().chain([&last_test]).enumerate() {
        let new_tests = list_prerequisites(test)
            .map(|prerequisite| &*prerequisite.test)
            .filter(|prerequisite| !listed_names.contains(&prerequisite.name))
            .chain((index < preceding_tests.len()).then_some(test));
        for test in new_tests.collect::<Vec<_>>() {
            listed_names.insert(&test.name);
            steps.push(SequenceStep {
                test,
                must_pass: required_names.contains(&*test.name),
            });
        }
    }
    steps
}

fn get_command_status(test: &CommandTest, exit: ProcessExit, output: &[u8]) -> CommandStatus {
    let output_matches = test
        .expected_stdout
        .as_ref()
        .is_none_or(|expected| output.trim_ascii_end() == expected.as_bytes().trim_ascii_end());
    match (exit, test.parse_status) {
        (ProcessExit::LimitExceeded, _) => CommandStatus::Timeout,
        (_, Some(parse_status)) => parse_status(exit, output),
        (ProcessExit::Code(code), _) if code == test.expected_exit_code && output_matches => {
            CommandStatus::Pass
        }
        (ProcessExit::Code(code), _) if Some(code) == test.skip_exit_code => CommandStatus::Skip,
        (ProcessExit::Code(code), _) if Some(code) == test.error_exit_code => CommandStatus::Error,
        _ => CommandStatus::Fail,
    }
}

fn get_test_status(
    test: &CommandTest,
    exit: ProcessExit,
    output: &[u8],
    data: &TraceData,
) -> TestStatus {
    let is_fault = |code| {
        FAULT_SIGNALS
            .iter()
            .any(|&signal| code == SHELL_SIGNAL_BASE + signal)
    };
    match (get_command_status(test, exit, output), test.expects_failure) {
        (CommandStatus::Timeout, _) => TestStatus::LimitExceeded,
        (CommandStatus::Skip, _) => TestStatus::Skip,
        (CommandStatus::Pass, false) | (CommandStatus::Fail, true) => TestStatus::Pass,
        _ => match exit {
            ProcessExit::Code(code) if data.crashed || is_fault(code) => TestStatus::Crash,
            ProcessExit::Signal(_) if !data.test_aborted => TestStatus::Crash,
            _ => TestStatus::Fail,
        },
    }
}
