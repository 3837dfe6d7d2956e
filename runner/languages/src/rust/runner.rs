//! Running Cargo's tests: each in a process of its own, or several in sequence.
//!
//! A single test is forked from a warm test binary, unless Cargo starts that binary through a runner.

use std::collections::VecDeque;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use faultlens_adapter::run::{RunOptions, RunResult, TestStatus};
use faultlens_adapter::test_sandbox::{Cleanup, ProcessResult, TestSandbox};
use faultlens_adapter::trace_buffer::TraceLayout;
use faultlens_adapter::{Build, TestRunner};
use faultlens_core::case::Outcome;
use faultlens_sandbox::{Invocation, ProcessExit, Sandbox};

use super::harness::{RustTest, TestHarness, TestSuite};
use super::libtest_output::LibtestOutput;
use super::termination::{ReportFile, Termination};
use super::test_code::TestCodeIndex;

/// Each fork server counts against the quota, and slows the search for transient processes.
const MAX_SERVERS: usize = 12;
/// The stack size of a test's thread. Probes make frames larger, so this is twice libtest's
/// default.
const STACK_BYTES: usize = 4 << 20;
/// Without a thread count, libtest would compute one for each test. With one thread, its older
/// versions run the test on the main thread, where an early exit is not detected.
const SINGLE_TEST_THREADS: usize = 2;
const LIBTEST_FAILURE: ProcessExit = ProcessExit::Code(101);

pub struct HarnessBuild {
    pub suite: Arc<TestSuite>,
    pub test_code: Arc<TestCodeIndex>,
    pub layout: TraceLayout,
}

impl Build for HarnessBuild {
    fn list_tests(&self) -> Vec<String> {
        self.suite
            .tests
            .iter()
            .map(|test| test.name.clone())
            .collect()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        Ok(Box::new(HarnessRunner {
            build: self,
            processes: TestProcesses {
                harnesses: &self.suite.harnesses,
                report: ReportFile::create(sandbox.exchange_directory())?,
                servers: VecDeque::new(),
            },
            sandbox: TestSandbox::new(sandbox, Some(self.layout))?,
        }))
    }
}

struct HarnessRunner<'a> {
    build: &'a HarnessBuild,
    sandbox: TestSandbox,
    processes: TestProcesses<'a>,
}

/// Starts test binaries, and keeps their fork servers.
struct TestProcesses<'a> {
    harnesses: &'a [TestHarness],
    report: ReportFile,
    /// By harness index, the most recently used first.
    servers: VecDeque<(usize, UnixStream)>,
}

impl TestRunner for HarnessRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        self.run_after(&[], options)
    }

    fn run_after(&mut self, preceding_tests: &[usize], options: &RunOptions) -> Result<RunResult> {
        let suite = &*self.build.suite;
        let test = &suite.tests[options.test_index];
        if test.ignored {
            return Ok(RunResult {
                status: TestStatus::Skip,
                exit_reason: "ignored".to_owned(),
                ..RunResult::not_run()
            });
        }
        let preceding = preceding_tests.iter().map(|&index| &suite.tests[index]);
        let mut sequence: Vec<_> = preceding.filter(|test| !test.ignored).collect();
        sequence.push(test);

        let execution = self.sandbox.start_run(options, |sandbox| {
            self.processes
                .execute_tests(sandbox, &sequence, options.limits.timeout)
        })?;
        let mut result =
            self.sandbox
                .read_result(options.trace_level, &execution, |termination, data| {
                    termination.classify(&self.build.test_code, &mut data.trace)
                })?;
        if result.status != TestStatus::Crash {
            result.trace.stack.clear();
        }
        Ok(result)
    }
}

impl TestProcesses<'_> {
    /// Returns the termination of the last of `tests`.
    fn execute_tests(
        &mut self,
        sandbox: &mut Sandbox,
        tests: &[&RustTest],
        timeout: Duration,
    ) -> Result<ProcessResult<Termination>> {
        let start = Instant::now();
        let termination = match tests {
            [test]
                if self.harnesses[test.harness_index]
                    .binary
                    .supports_fork_server() =>
            {
                self.fork_test(sandbox, test, timeout)?
            }
            _ => self.run_sequence(sandbox, tests, timeout)?,
        };
        let cleanup = match termination {
            Termination::ServerDied
            | Termination::Exited {
                exit: ProcessExit::LimitExceeded,
                ..
            } => Cleanup::KillServers,
            _ => Cleanup::Reset,
        };
        Ok(ProcessResult {
            output: termination,
            duration: start.elapsed(),
            cleanup,
        })
    }

    fn fork_test(
        &mut self,
        sandbox: &mut Sandbox,
        test: &RustTest,
        timeout: Duration,
    ) -> Result<Termination> {
        let harness = &self.harnesses[test.harness_index];
        let request = [test.filter.as_bytes(), b"\0"].concat();
        self.report.clear()?;
        let server_index = self
            .servers
            .iter()
            .position(|(harness_index, _)| *harness_index == test.harness_index);
        let running_server = server_index
            .and_then(|index| self.servers.remove(index))
            .map(|(_, server)| server);
        // Writing fails if an earlier test has killed the server.
        let mut server = match running_server
            .filter(|mut server| Write::write_all(&mut server, &request).is_ok())
        {
            Some(server) => server,
            None => {
                // The server replaces its last argument with each requested name.
                let command = create_command(harness, &[test]).with_env("FAULTLENS_SERVE", "1");
                let mut server = sandbox.spawn_server(&command)?;
                server.write_all(&request).ok();
                server
            }
        };
        if !sandbox.wait_for_reply(&server, timeout)? {
            return Ok(Termination::LIMIT_EXCEEDED);
        }
        let mut reply = [0; 4];
        if server.read_exact(&mut reply).is_err() {
            return Ok(Termination::ServerDied);
        }
        self.servers.push_front((test.harness_index, server));
        self.servers.truncate(MAX_SERVERS);

        let status = ExitStatus::from_raw(i32::from_ne_bytes(reply));
        let exit = match status.code() {
            _ if status.into_raw() == -1 => return Ok(Termination::NotStarted),
            Some(code) => ProcessExit::Code(code),
            None => ProcessExit::Signal(status.signal().unwrap_or_default()),
        };
        self.report.read_termination(exit, harness.is_libtest())
    }

    /// Returns the termination of the last of `tests`. Consecutive tests of one libtest binary
    /// share a process, if they are in the alphabetical order in which libtest runs them.
    fn run_sequence(
        &mut self,
        sandbox: &mut Sandbox,
        tests: &[&RustTest],
        timeout: Duration,
    ) -> Result<Termination> {
        let harnesses = self.harnesses;
        let shares_process = |first: &&RustTest, second: &&RustTest| {
            first.harness_index == second.harness_index
                && first.filter < second.filter
                && harnesses[first.harness_index].is_libtest()
        };
        let (output_path, sandbox_output_path) = sandbox.get_exchange_paths("output");
        let mut termination = Termination::NotStarted;
        for group in tests.chunk_by(shares_process) {
            let harness = &harnesses[group[0].harness_index];
            let mut command = create_command(harness, group);
            command.stdout = (group.len() > 1).then(|| sandbox_output_path.clone());
            self.report.clear()?;
            let (exit, _) = sandbox.run_without_restore(&command, Some(timeout))?;
            termination = self.report.read_termination(exit, harness.is_libtest())?;
            if group.len() > 1 {
                if exit != ProcessExit::LimitExceeded {
                    let output = fs::read(&output_path)?;
                    termination =
                        isolate_last_test(termination, group, &String::from_utf8_lossy(&output));
                }
                fs::remove_file(&output_path)?;
            }
            if exit == ProcessExit::LimitExceeded {
                break;
            }
        }
        Ok(termination)
    }
}

/// Runs `tests` in one process, one at a time.
fn create_command(harness: &TestHarness, tests: &[&RustTest]) -> Invocation {
    let thread_count = match tests.len() {
        1 => SINGLE_TEST_THREADS,
        _ => 1,
    };
    let mut command = harness.create_command(tests, Some(thread_count));
    if !harness.binary.has_variable("RUST_MIN_STACK")
        && std::env::var_os("RUST_MIN_STACK").is_none()
    {
        command = command.with_env("RUST_MIN_STACK", STACK_BYTES.to_string());
    }
    if !harness.binary.has_variable("RUST_BACKTRACE") {
        command = command.with_env("RUST_BACKTRACE", "0");
    }
    command.with_env(
        "FAULTLENS_REPORTING_EXECUTABLE",
        harness.binary.get_file_name(),
    )
}

/// Converts the termination of a process that ran `tests` to that of the last test alone.
fn isolate_last_test(process: Termination, tests: &[&RustTest], output: &str) -> Termination {
    let (
        Termination::Exited {
            exit,
            is_early,
            last_panic,
        },
        [preceding @ .., last],
    ) = (process, tests)
    else {
        return Termination::NotStarted;
    };
    let output = LibtestOutput::parse(output, |name| name == last.filter);
    let (exit, is_early) = match output.results.iter().find(|(name, _)| *name == last.filter) {
        None => return Termination::NotStarted,
        Some(_) if !output.is_complete => (exit, is_early),
        Some((_, Some(Outcome::Fail))) => (LIBTEST_FAILURE, false),
        Some(_) => (ProcessExit::Code(0), false),
    };
    let is_preceding = |name: &str| preceding.iter().any(|test| test.filter == name);
    Termination::Exited {
        exit,
        is_early,
        last_panic: last_panic.filter(|panic| !is_preceding(&panic.thread_name)),
    }
}
