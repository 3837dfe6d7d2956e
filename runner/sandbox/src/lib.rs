//! The sandbox in which one worker runs tests. It is set up once and restored after each test.
//!
//! The *supervisor*, a subprocess of this binary, is PID 1 of new namespaces. It starts programs on
//! request, enforces their quota, and undoes their writes. When the engine exits or is killed, the
//! supervisor kills every process in the sandbox and exits.

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

mod layer;
mod mount_table;
mod mounts;
mod namespaces;
mod open_tracer;
pub mod opened_files;
mod overlay;
mod path_handle;
mod process_tree;
mod protocol;
mod scratch;
mod subprocess;
mod supervisor;
mod syscalls;
pub mod tree;

use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::opened_files::OpenedFileLog;
pub use open_tracer::Access;
pub use process_tree::ProcessTable;
use protocol::{Channel, SupervisorReply, SupervisorReport, SupervisorRequest};
pub use protocol::{
    Invocation, ProcessExit, Quota, REPORT_DIRECTORY, SandboxConfig, SandboxPurpose,
};
pub use scratch::ScratchDirectory;

const MIN_POLL_TIMEOUT: Duration = Duration::from_millis(20);

/// If this process was started to supervise a sandbox or to remove a scratch directory, does that
/// and returns the exit code. A binary that uses this crate must call it first.
pub fn run_internal_mode() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next()?.to_str()? {
        subprocess::SUPERVISOR_ARGUMENT => Some(supervisor::run_supervisor()),
        subprocess::CLEANUP_ARGUMENT => Some(scratch::remove_on_exit(arguments.next()?.as_ref())),
        _ => None,
    }
}

pub struct Sandbox {
    config: SandboxConfig,
    supervisor: Child,
    channel: Channel,
    has_servers: bool,
    opened_files: Option<OpenedFileLog>,
}

impl Sandbox {
    /// With `opened_files`, the files that its programs open are recorded there.
    pub fn start(mut config: SandboxConfig, opened_files: Option<OpenedFileLog>) -> Result<Self> {
        config.traces_opened_files = opened_files.is_some();
        let (engine_socket, supervisor_socket) = UnixStream::pair()?;
        let supervisor = subprocess::create_command(subprocess::SUPERVISOR_ARGUMENT)
            .stdin(OwnedFd::from(supervisor_socket))
            .spawn()?;
        let mut sandbox = Self {
            config,
            supervisor,
            channel: Channel::new(engine_socket),
            has_servers: false,
            opened_files,
        };
        sandbox.channel.send(&sandbox.config)?;
        match sandbox.receive_reply() {
            Err(error) if sandbox.config.is_confined => Err(anyhow!(
                "mutants cannot be confined on this machine: {error:#}\n\
                 This needs Linux 5.14 or later, and the right to make user namespaces. Inside a \
                 container or virtual machine that you can afford to lose, use --no-sandbox."
            )),
            started => started.map(|_| sandbox),
        }
    }

    /// The host path of the directory through which the engine and the programs exchange files. It
    /// is never restored. Programs see it at [`Self::sandbox_exchange_directory`], which is the
    /// same path for every worker.
    pub fn exchange_directory(&self) -> &Path {
        &self.config.exchange_directory
    }

    pub fn sandbox_exchange_directory(&self) -> &Path {
        &self.config.sandbox_exchange_directory
    }

    /// The host path and the sandbox path of the file `name` in the exchange directory.
    pub fn get_exchange_paths(&self, name: &str) -> (PathBuf, PathBuf) {
        (
            self.exchange_directory().join(name),
            self.sandbox_exchange_directory().join(name),
        )
    }

    /// Runs `program` until it exits or exceeds `timeout`, then calls [`Self::reset`]. A program
    /// that cannot be started exits with 127, as in a shell.
    pub fn run(
        &mut self,
        program: &Invocation,
        timeout: Option<Duration>,
    ) -> Result<(ProcessExit, Duration)> {
        self.request_run(&SupervisorRequest::Run(program.clone(), timeout), program)
    }

    /// As [`Self::run`], but the program's writes stay until the next run or reset has ended.
    pub fn run_without_restore(
        &mut self,
        program: &Invocation,
        timeout: Option<Duration>,
    ) -> Result<(ProcessExit, Duration)> {
        self.request_run(
            &SupervisorRequest::RunWithoutRestore(program.clone(), timeout),
            program,
        )
    }

    fn request_run(
        &mut self,
        request: &SupervisorRequest,
        program: &Invocation,
    ) -> Result<(ProcessExit, Duration)> {
        let report = self.send_request(request)?;
        let exit = report.exit.with_context(|| {
            format!(
                "sandbox supervisor returned no exit status for {}",
                program.program
            )
        })?;
        Ok((exit, report.duration))
    }

    /// Starts a *server*: a process that persists between tests, with its standard input and output
    /// on the returned socket. [`Self::reset`] spares only that PID, so a wrapper must `exec`. The
    /// server may be dead after any test, in which case its socket is closed.
    pub fn spawn_server(&mut self, program: &Invocation) -> Result<UnixStream> {
        let listener = protocol::with_server_socket_path(self.exchange_directory(), |path| {
            std::fs::remove_file(path).ok();
            UnixListener::bind(path)
        })?;
        self.send_request(&SupervisorRequest::SpawnServer(program.clone()))?;
        self.has_servers = true;
        Ok(listener.accept()?.0)
    }

    /// False if a reset has killed the servers, which also happens when there were too many writes
    /// to undo.
    pub fn has_servers(&self) -> bool {
        self.has_servers
    }

    /// Waits until a server's `socket` is readable or closed. Returns false if the test's CPU time
    /// plus sleep time exceeds `timeout` first.
    pub fn wait_for_reply(&mut self, socket: &UnixStream, timeout: Duration) -> Result<bool> {
        let (start, mut remaining) = (Instant::now(), timeout);
        while !remaining.is_zero() {
            let poll_timeout = Timespec::try_from(remaining.max(MIN_POLL_TIMEOUT)).ok();
            match poll(
                &mut [PollFd::new(socket, PollFlags::IN)],
                poll_timeout.as_ref(),
            ) {
                Ok(0) | Err(Errno::INTR) => {}
                ready => return Ok(ready? > 0),
            }
            remaining = timeout.saturating_sub(
                self.send_request(&SupervisorRequest::GetActiveDuration(start.elapsed()))?
                    .duration,
            );
        }
        Ok(false)
    }

    /// Kills all processes except the servers, and undoes all writes. Returns whether the quota was
    /// exceeded since the last reset, in which case the servers were killed too.
    pub fn reset(&mut self) -> Result<bool> {
        self.request_reset(false)
    }

    /// As [`Self::reset`], and kills the servers too.
    pub fn kill_servers(&mut self) -> Result<bool> {
        self.request_reset(true)
    }

    fn request_reset(&mut self, kills_servers: bool) -> Result<bool> {
        let report = self.send_request(&SupervisorRequest::Reset { kills_servers })?;
        let is_over_quota = report.exit == Some(ProcessExit::LimitExceeded);
        self.has_servers &= !kills_servers && !is_over_quota;
        Ok(is_over_quota)
    }

    fn send_request(&mut self, request: &SupervisorRequest) -> Result<SupervisorReport> {
        self.channel.send(request)?;
        let mut report = self.receive_reply()?;
        if let Some(log) = &self.opened_files {
            log.record(self.config.purpose, report.opened_files.take());
        }
        if report.restore_failed {
            *self = Self::start(self.config.clone(), self.opened_files.clone())?;
        }
        Ok(report)
    }

    fn receive_reply(&mut self) -> Result<SupervisorReport> {
        let reply: SupervisorReply = self
            .channel
            .receive()?
            .context("the sandbox supervisor exited unexpectedly")?;
        reply.map_err(|error| anyhow!(error))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.channel.socket().shutdown(Shutdown::Both).ok();
        self.supervisor.wait().ok();
    }
}
