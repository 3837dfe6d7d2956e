//! The messages between the engine and a sandbox's supervisor. Each is one line of JSON.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Access;

pub const REPORT_DIRECTORY: &str = "reports";
/// The socket in the exchange directory to which a server's standard input and output connect.
const SERVER_SOCKET: &str = "resident.socket";

/// A program to start. Its paths are those seen inside the sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    /// Relative to the root of the copy.
    pub directory: PathBuf,
    pub env: Vec<(String, String)>,
    /// Each stream is /dev/null unless a path is given. `stdout` and `stderr` may have the same
    /// path.
    pub stdin: Option<PathBuf>,
    pub stdout: Option<PathBuf>,
    pub stderr: Option<PathBuf>,
}

impl Invocation {
    pub fn new<S: Into<String>>(program: &str, arguments: impl IntoIterator<Item = S>) -> Self {
        Self {
            program: program.to_owned(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn shell(command: &str) -> Self {
        Self::new("/bin/sh", ["-c", command])
    }

    pub fn with_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = directory.into();
        self
    }

    pub fn with_env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.to_owned(), value.into()));
        self
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProcessExit {
    Code(i32),
    Signal(i32),
    /// Killed for exceeding its timeout or the quota.
    LimitExceeded,
}

/// The resource limits of all processes of one worker together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Quota {
    pub memory_mb: u32,
    pub disk_mb: u32,
    pub processes: u32,
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            memory_mb: 2048,
            disk_mb: 1024,
            processes: 256,
        }
    }
}

impl Quota {
    /// The quota for the unmutated program, which only keeps a faulty one from exhausting the
    /// machine.
    pub fn raise_to_machine_size(self) -> Self {
        const MAX_PROCESSES: u32 = 4096;
        let system = rustix::system::sysinfo();
        let memory_bytes = u128::from(system.totalram) * u128::from(system.mem_unit);
        let half_memory_mb = u32::try_from(memory_bytes >> 21).unwrap_or(u32::MAX);
        Self {
            memory_mb: self.memory_mb.max(half_memory_mb),
            disk_mb: self.disk_mb.max(half_memory_mb),
            processes: self.processes.max(MAX_PROCESSES),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SandboxPurpose {
    /// Writes to the copy and to `support_directory` persist. Other writes are saved in
    /// `external_writes`.
    Build,
    /// Runs the project's own test command. Only writes to `support_directory` persist.
    TestCommand,
    /// Runs tests. No write persists.
    Tests,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxConfig {
    pub purpose: SandboxPurpose,
    /// False under `--no-sandbox`.
    pub is_confined: bool,
    /// For code that may be a mutant: no network, services, devices or privileges.
    pub is_isolated: bool,
    pub traces_opened_files: bool,
    pub quota: Quota,
    pub env: Vec<(String, String)>,
    /// The built copy's path on the host and in the sandbox.
    pub host_directory: PathBuf,
    pub sandbox_directory: PathBuf,
    /// Runtimes and other support files. The path is the same on the host and in the sandbox.
    pub support_directory: PathBuf,
    /// This worker's exchange directory on the host and in the sandbox.
    pub exchange_directory: PathBuf,
    pub sandbox_exchange_directory: PathBuf,
    /// A temporary directory on disk.
    pub temporary_directory: PathBuf,
    /// The mount point of the file system that holds the overlays' writes.
    pub overlay_directory: PathBuf,
    /// What builds wrote outside the copy, under its absolute path. Every sandbox shows it there.
    pub external_writes: PathBuf,
    /// Paths outside the copy whose writes reach the machine, such as package caches.
    pub writable_paths: Vec<PathBuf>,
    /// Selects the files that a test command wrote in the copy, to be copied to
    /// [`REPORT_DIRECTORY`] in the exchange directory.
    pub report_globs: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum SupervisorRequest {
    Run(Invocation, Option<Duration>),
    RunWithoutRestore(Invocation, Option<Duration>),
    SpawnServer(Invocation),
    /// Requests the CPU time plus sleep time of a server's test, given its wall time.
    GetActiveDuration(Duration),
    Reset {
        kills_servers: bool,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SupervisorReport {
    pub exit: Option<ProcessExit>,
    pub duration: Duration,
    /// The files could not be restored, so the next test needs a new sandbox.
    pub restore_failed: bool,
    /// The files opened since the last report. `None` if they are not traced.
    pub opened_files: Option<Vec<(String, Access)>>,
}

pub type SupervisorReply = Result<SupervisorReport, String>;

pub struct Channel(BufReader<UnixStream>);

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub fn socket(&self) -> &UnixStream {
        self.0.get_ref()
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        Ok(self.0.get_mut().write_all(&line)?)
    }

    /// Returns `None` if the peer has closed the socket.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut line = String::new();
        if self.0.read_line(&mut line)? == 0 {
            return Ok(None);
        }
        Ok(Some(serde_json::from_str(&line)?))
    }
}

/// Calls `open` with a path to the server socket that is short enough for a socket address.
pub fn with_server_socket_path<T>(
    exchange: &Path,
    open: impl FnOnce(&Path) -> std::io::Result<T>,
) -> Result<T> {
    let directory = super::path_handle::PathHandle::open(exchange)?;
    Ok(open(&directory.directory_path().join(SERVER_SOCKET))?)
}
