//! One worker's Python processes, and the requests that they serve. See runtime/_faultlens_server.py.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::Result;
use faultlens_adapter::instrumentation_map::LineId;
use faultlens_adapter::run::{
    ProgramChange, RunLimits, RunOptions, RunResult, TestStatus, Trace, TraceLevel,
};
use faultlens_adapter::test_sandbox::{
    Cleanup, Execution, LIMIT_EXIT_REASON, ProcessResult, TestSandbox,
};
use faultlens_adapter::{TestRunner, failure};
use faultlens_sandbox::Sandbox;
use serde::Deserialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::probes::merge_sorted;
use super::suite::PythonSuite;

#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
enum ServerMessage {
    Loaded(TestDetails),
    Passed(TestDetails),
    Skipped(TestDetails),
    Failed(TestDetails),
    /// The test does not exist under the change, as when a mutant renames a parameter.
    Missing,
    /// The request has ended with this wait status, possibly before all its tests have run.
    End {
        status: i32,
    },
    #[serde(skip)]
    TimedOut,
    #[serde(skip)]
    Disconnected,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TestDetails {
    seconds: f64,
    /// The exception's type name.
    error: String,
    is_assertion: bool,
    /// Innermost first.
    frames: Vec<(PathBuf, u32)>,
    message: String,
    /// For each frame in test code, its line's offset from the start of its function.
    test_line_offsets: Vec<i32>,
    /// Set only when just lines are traced. Any other trace is in the trace buffer, which holds one.
    lines: Vec<u32>,
}

/// The messages that a server sent for one request.
struct BatchResponse {
    results: Vec<RunResult>,
    /// The lines that a cold server covered while importing the tests.
    import_lines: Vec<u32>,
    has_loaded_tests: bool,
    last_message: ServerMessage,
}

struct Server(BufReader<UnixStream>);

impl Server {
    fn receive_message(
        &mut self,
        sandbox: &mut Sandbox,
        timeout: Duration,
    ) -> Result<ServerMessage> {
        if self.0.buffer().is_empty() && !sandbox.wait_for_reply(self.0.get_ref(), timeout)? {
            return Ok(ServerMessage::TimedOut);
        }
        let mut line = String::new();
        let message = self
            .0
            .read_line(&mut line)
            .ok()
            .and_then(|_| serde_json::from_str(&line).ok());
        Ok(message.unwrap_or(ServerMessage::Disconnected))
    }

    /// Requests all tests of `batch`, each after `preceding_tests`, and collects the messages.
    fn execute_batch(
        &mut self,
        sandbox: &mut Sandbox,
        suite: &PythonSuite,
        batch: &[RunOptions],
        preceding_tests: &[usize],
        is_cold: bool,
    ) -> Result<ProcessResult<BatchResponse>> {
        let first = &batch[0];
        let load_limits = match suite.is_load_failure(first.test_index) {
            true => first.limits,
            false => suite.import_limits,
        };
        let preceding_names: Vec<_> = preceding_tests
            .iter()
            .map(|&test| &suite.tests[test])
            .collect();
        let tests: Vec<_> = batch
            .iter()
            .map(|options| (&suite.tests[options.test_index], options.limits.max_steps))
            .collect();
        let request = json!({
            "tests": tests,
            "preceding": preceding_names,
            "frames": uses_trace_buffer(first.trace_level),
            "lines": first.trace_level == TraceLevel::Lines,
            "load_steps": load_limits.max_steps,
        });
        // If the server has died, the next read reports it.
        self.0
            .get_mut()
            .write_all(format!("{request}\n").as_bytes())
            .ok();

        let (mut results, mut import_lines) = (Vec::new(), Vec::new());
        let (start, mut has_loaded_tests) = (Instant::now(), !is_cold);
        let last_message = loop {
            let timeout = match has_loaded_tests {
                true => batch[results.len().min(batch.len() - 1)].limits.timeout,
                false => load_limits.timeout,
            };
            // The sandbox measures time from the start of the request.
            match self.receive_message(sandbox, start.elapsed() + timeout)? {
                ServerMessage::Loaded(details) => {
                    (has_loaded_tests, import_lines) = (true, details.lines)
                }
                ServerMessage::Passed(details) => {
                    results.push(details.into_result(suite, TestStatus::Pass))
                }
                ServerMessage::Skipped(details) => {
                    results.push(details.into_result(suite, TestStatus::Skip))
                }
                ServerMessage::Failed(details) => {
                    results.push(details.into_result(suite, TestStatus::Fail))
                }
                ServerMessage::Missing => results.push(RunResult::not_run()),
                message => break message,
            }
        };
        results.truncate(batch.len());
        Ok(ProcessResult {
            duration: start.elapsed(),
            cleanup: match last_message {
                ServerMessage::End { .. } => Cleanup::Reset,
                _ => Cleanup::KillServers,
            },
            output: BatchResponse {
                results,
                import_lines,
                has_loaded_tests,
                last_message,
            },
        })
    }
}

/// Whether the trace is read from the trace buffer and not from the server's messages.
fn uses_trace_buffer(trace_level: TraceLevel) -> bool {
    !matches!(trace_level, TraceLevel::None | TraceLevel::Lines)
}

impl TestDetails {
    /// A failed assertion is a failed check in test code, and a crash in the program's own code.
    fn into_result(self, suite: &PythonSuite, reported_status: TestStatus) -> RunResult {
        let find_line = |frame| suite.probes.as_ref()?.find_line(frame);
        let is_crash = || {
            !self.error.is_empty()
                && (!self.is_assertion || self.frames.first().and_then(find_line).is_some())
        };
        let status = match reported_status {
            TestStatus::Fail if self.error == "MemoryError" => TestStatus::LimitExceeded,
            TestStatus::Fail if is_crash() => TestStatus::Crash,
            other => other,
        };
        let stack = self
            .frames
            .iter()
            .filter_map(find_line)
            .filter(|_| status == TestStatus::Crash)
            .collect();
        let frames = self
            .frames
            .iter()
            .map(|(path, line)| (path.to_string_lossy(), *line));
        let stack_digest =
            (!self.frames.is_empty()).then(|| xxh3_64(failure::format_frames(frames).as_bytes()));
        RunResult {
            status,
            exit_reason: self.error,
            step_count: 0,
            duration: Duration::try_from_secs_f64(self.seconds).unwrap_or_default(),
            trace: Trace {
                stack,
                stack_digest,
                message_digest: failure::compute_message_digest(self.message.as_bytes()),
                location_digest: xxh3_64(failure::format_list(self.test_line_offsets).as_bytes()),
                lines: self.lines.into_iter().map(LineId).collect(),
                ..Trace::default()
            },
        }
    }
}

pub struct PythonRunner<'a> {
    suite: &'a PythonSuite,
    sandbox: TestSandbox,
    /// The warm server and the cold one.
    servers: [Option<Server>; 2],
    /// For each server that failed to load the tests, that result. Another start would repeat it.
    start_failures: [Option<RunResult>; 2],
}

impl<'a> PythonRunner<'a> {
    pub fn new(suite: &'a PythonSuite, sandbox: Sandbox) -> Result<Self> {
        let layout = suite.probes.as_ref().map(|probes| probes.layout);
        Ok(Self {
            suite,
            sandbox: TestSandbox::new(sandbox, layout)?,
            servers: [None, None],
            start_failures: [None, None],
        })
    }

    /// Traces the import of the tests in the unchanged program. The result has an exit reason only
    /// if the import fails.
    pub fn trace_loading(&mut self) -> Result<RunResult> {
        let execution = self.start_server(false, TraceLevel::Mutants)?;
        let start_failure = execution.output.as_ref().err().cloned();
        let mut result = start_failure.unwrap_or_else(RunResult::not_run);
        result.duration = execution.duration;
        self.add_trace(&mut result, TraceLevel::Mutants, &execution)?;
        Ok(result)
    }

    /// The output is the server, or the result of its failure to load the tests.
    fn start_server(
        &mut self,
        is_cold: bool,
        trace_level: TraceLevel,
    ) -> Result<Execution<Result<Server, RunResult>>> {
        let limits = RunLimits::from_timeout(self.suite.timeout);
        let options = RunOptions {
            test_index: 0,
            change: ProgramChange::None,
            trace_level,
            limits,
        };
        let mode = if is_cold { "cold" } else { "warm" };
        let command = (self.suite.environment).create_invocation("_faultlens_server", &[mode]);
        let mut execution = self.sandbox.start_run(&options, |sandbox| {
            let start = Instant::now();
            let mut server = Server(BufReader::new(sandbox.spawn_server(&command)?));
            let create_failure = |status| RunResult {
                status,
                exit_reason: "loading failed".into(),
                ..RunResult::not_run()
            };
            let (output, cleanup) = match server.receive_message(sandbox, limits.timeout)? {
                ServerMessage::Loaded(_) => (Ok(server), Cleanup::None),
                ServerMessage::TimedOut => (
                    Err(create_failure(TestStatus::LimitExceeded)),
                    Cleanup::KillServers,
                ),
                _ => (Err(create_failure(TestStatus::Crash)), Cleanup::KillServers),
            };
            Ok(ProcessResult {
                output,
                duration: start.elapsed(),
                cleanup,
            })
        })?;
        if let Err(result) = &mut execution.output {
            self.servers = [None, None];
            if std::mem::take(&mut execution.is_over_quota) {
                result.status = TestStatus::LimitExceeded;
            }
        }
        Ok(execution)
    }

    /// Takes the running server of the given kind, or starts it.
    fn take_server(&mut self, is_cold: bool) -> Result<Result<Server, RunResult>> {
        let index = usize::from(is_cold);
        if let Some(server) = self.servers[index].take() {
            return Ok(Ok(server));
        }
        if let Some(result) = &self.start_failures[index] {
            return Ok(Err(result.clone()));
        }
        let server = self.start_server(is_cold, TraceLevel::None)?.output;
        self.start_failures[index] = server.as_ref().err().cloned();
        Ok(server)
    }

    /// Runs the first test of `batch`, and as many more as can follow it without a reset of the
    /// sandbox. Each runs after `preceding_tests`.
    fn run_until_reset(
        &mut self,
        batch: &[RunOptions],
        preceding_tests: &[usize],
    ) -> Result<Vec<RunResult>> {
        let (suite, first) = (self.suite, &batch[0]);
        let is_cold = suite.needs_cold_start(first);
        let mut server = match self.take_server(is_cold)? {
            Ok(server) => server,
            Err(result) => return Ok(vec![result; batch.len()]),
        };
        let mut execution = self.sandbox.start_run(first, |sandbox| {
            server.execute_batch(sandbox, suite, batch, preceding_tests, is_cold)
        })?;
        match self.sandbox.sandbox.has_servers() {
            true => self.servers[usize::from(is_cold)] = Some(server),
            false => self.servers = [None, None],
        }
        let mut results = std::mem::take(&mut execution.output.results);
        let response = &execution.output;
        // A request also ends early after a test that needs a reset. So an exceeded quota is
        // attributed to the next test only if that was the request's first.
        let has_next_test_died = !matches!(response.last_message, ServerMessage::End { status: 0 })
            && !execution.is_over_quota;
        if results.is_empty() || has_next_test_died && results.len() < batch.len() {
            let (status, exit_reason) = match response.last_message {
                ServerMessage::End { status } => {
                    (TestStatus::Crash, ExitStatus::from_raw(status).to_string())
                }
                ServerMessage::Disconnected => {
                    (TestStatus::Crash, "the test process was lost".to_owned())
                }
                _ => (TestStatus::LimitExceeded, LIMIT_EXIT_REASON.to_owned()),
            };
            let mut result = RunResult {
                status,
                exit_reason,
                duration: execution.duration,
                ..RunResult::not_run()
            };
            self.add_trace(&mut result, first.trace_level, &execution)?;
            let result_count = match response.has_loaded_tests {
                true => results.len() + 1,
                false => batch.len(),
            };
            results.resize(result_count, result);
        } else if uses_trace_buffer(first.trace_level) {
            // The test has reported its own status, as it does in a batch.
            execution.is_over_quota = false;
            self.add_trace(&mut results[0], first.trace_level, &execution)?;
        }
        if suite.is_load_failure(first.test_index) {
            results[0].duration = execution.duration;
        }
        if first.trace_level == TraceLevel::Lines {
            let cold_lines = execution.output.import_lines.into_iter().map(LineId);
            let warm_lines = suite.import_result.trace.lines.iter().copied();
            let import_lines: Vec<_> = cold_lines.chain(warm_lines).collect();
            for result in &mut results {
                merge_sorted(&mut result.trace.lines, import_lines.iter().copied());
            }
        }
        Ok(results)
    }

    /// Adds the trace buffer's steps and trace to `result`, which keeps its failure details.
    fn add_trace<T>(
        &self,
        result: &mut RunResult,
        trace_level: TraceLevel,
        execution: &Execution<T>,
    ) -> Result<()> {
        let traced = self.sandbox.read_result(trace_level, execution, |_, _| {
            (result.status, std::mem::take(&mut result.exit_reason))
        })?;
        (result.status, result.exit_reason, result.step_count) =
            (traced.status, traced.exit_reason, traced.step_count);
        if let Some(probes) = &self.suite.probes
            && trace_level != TraceLevel::None
        {
            result.trace = Trace {
                stack: std::mem::take(&mut result.trace.stack),
                stack_digest: result.trace.stack_digest,
                message_digest: result.trace.message_digest,
                location_digest: result.trace.location_digest,
                ..traced.trace
            };
            probes.complete_trace(&mut result.trace, &self.suite.import_result.trace);
        }
        Ok(())
    }
}

impl TestRunner for PythonRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        self.run_after(&[], options)
    }

    fn run_batch(&mut self, batch: &[RunOptions]) -> Result<Vec<RunResult>> {
        let can_share = |options: &&RunOptions| {
            matches!(options.trace_level, TraceLevel::None | TraceLevel::Lines)
                && !self.suite.is_load_failure(options.test_index)
        };
        let test_count = batch.iter().take_while(can_share).count().max(1);
        self.run_until_reset(&batch[..test_count], &[])
    }

    fn run_after(&mut self, preceding_tests: &[usize], options: &RunOptions) -> Result<RunResult> {
        let mut results = self.run_until_reset(std::slice::from_ref(options), preceding_tests)?;
        Ok(results.swap_remove(0))
    }
}
