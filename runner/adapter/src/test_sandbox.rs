//! The sequence of a test run that all languages share.
//!
//! [`TestSandbox::start_run`] writes the options to the trace buffer, calls the language to execute
//! the test, and resets the sandbox. [`TestSandbox::read_result`] then reads the trace, and derives
//! the status and the exit reason.

use std::time::Duration;

use anyhow::Result;
use faultlens_sandbox::{ProcessExit, Sandbox};

use crate::run::{RunOptions, RunResult, TestStatus, TraceLevel};
use crate::trace_buffer::{SharedTraceBuffer, TraceData, TraceLayout};

/// The exit reason of a run that exceeded its step limit, timeout or quota.
pub const LIMIT_EXIT_REASON: &str = "limit";

/// How the sandbox is reset after an execution. A later variant does more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cleanup {
    /// The sandbox has been reset already, or the next test of a sequence needs its files.
    None,
    /// Undo the writes, and kill all processes except the servers.
    Reset,
    /// As `Reset`, and kill the servers too, because one has died or is unusable.
    KillServers,
}

impl Cleanup {
    /// Returns whether the quota was exceeded since the last reset.
    pub fn apply(self, sandbox: &mut Sandbox) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            Self::Reset => sandbox.reset(),
            Self::KillServers => sandbox.kill_servers(),
        }
    }
}

/// What a language returns when the test's process has exited, replied or timed out.
pub struct ProcessResult<T> {
    pub output: T,
    pub duration: Duration,
    pub cleanup: Cleanup,
}

/// A [`ProcessResult`] whose cleanup has been applied.
pub struct Execution<T> {
    pub output: T,
    pub duration: Duration,
    pub is_over_quota: bool,
}

/// A worker's sandbox and, for an instrumented build, its trace buffer.
pub struct TestSandbox {
    pub sandbox: Sandbox,
    trace_buffer: Option<SharedTraceBuffer>,
}

impl TestSandbox {
    /// `layout` is `None` for an uninstrumented build, whose results have no steps and no trace.
    pub fn new(sandbox: Sandbox, layout: Option<TraceLayout>) -> Result<Self> {
        let create_buffer =
            |layout| SharedTraceBuffer::create(sandbox.exchange_directory(), layout);
        Ok(Self {
            trace_buffer: layout.map(create_buffer).transpose()?,
            sandbox,
        })
    }

    /// Clears the trace, writes `options`, calls `execute` and applies its cleanup. `execute` starts
    /// a process or sends a request to a server, and waits no longer than the timeout.
    pub fn start_run<T>(
        &mut self,
        options: &RunOptions,
        execute: impl FnOnce(&mut Sandbox) -> Result<ProcessResult<T>>,
    ) -> Result<Execution<T>> {
        if let Some(buffer) = &self.trace_buffer {
            buffer.write_options(options)?;
        }
        self.execute_and_clean_up(execute)
    }

    /// As [`Self::start_run`], for a later test of a sequence. It keeps the options, the steps and
    /// the trace, and clears only an earlier test's crash.
    pub fn continue_run<T>(
        &mut self,
        execute: impl FnOnce(&mut Sandbox) -> Result<ProcessResult<T>>,
    ) -> Result<Execution<T>> {
        if let Some(buffer) = &self.trace_buffer {
            buffer.clear_crash()?;
        }
        self.execute_and_clean_up(execute)
    }

    fn execute_and_clean_up<T>(
        &mut self,
        execute: impl FnOnce(&mut Sandbox) -> Result<ProcessResult<T>>,
    ) -> Result<Execution<T>> {
        let result = execute(&mut self.sandbox)?;
        Ok(Execution {
            is_over_quota: result.cleanup.apply(&mut self.sandbox)?,
            output: result.output,
            duration: result.duration,
        })
    }

    /// Reads the trace of the latest `execution`. Unless that exceeded the step limit or the quota,
    /// `classify` returns its status and exit reason, and may add failure details to the trace.
    pub fn read_result<T>(
        &self,
        trace_level: TraceLevel,
        execution: &Execution<T>,
        classify: impl FnOnce(&T, &mut TraceData) -> (TestStatus, String),
    ) -> Result<RunResult> {
        let mut data = match &self.trace_buffer {
            Some(buffer) => buffer.read_trace(trace_level)?,
            None => TraceData::default(),
        };
        let (status, exit_reason) = match execution.is_over_quota || data.step_limit_exceeded {
            true => (TestStatus::LimitExceeded, LIMIT_EXIT_REASON.to_owned()),
            false => classify(&execution.output, &mut data),
        };
        Ok(RunResult {
            status,
            exit_reason,
            step_count: data.step_count,
            duration: execution.duration,
            trace: data.trace,
        })
    }
}

/// The exit reason of a process that terminated with `exit`.
pub fn format_exit_reason(exit: ProcessExit) -> String {
    match exit {
        ProcessExit::Code(code) => format!("exit {code}"),
        ProcessExit::Signal(signal) => format!("signal {signal}"),
        ProcessExit::LimitExceeded => LIMIT_EXIT_REASON.to_owned(),
    }
}
