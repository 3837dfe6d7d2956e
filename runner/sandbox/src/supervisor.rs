//! The supervisor: the process that sets up a sandbox, runs its programs and enforces its limits.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, getpid, pidfd_open, set_child_subreaper};

use super::layer::Layer;
use super::open_tracer::OpenTracer;
use super::process_tree::ProcessTree;
use super::protocol::{
    self, Channel, REPORT_DIRECTORY, SupervisorReply, SupervisorReport, SupervisorRequest,
};
use super::{Invocation, ProcessExit, SandboxConfig, SandboxPurpose, mounts, namespaces};
use crate::tree;

/// The interval between samples of resource usage.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
/// A test that gets no CPU is still stopped when its wall time exceeds this multiple of its
/// timeout.
const MAX_WALL_TIME_FACTOR: u32 = 20;
const SPAWN_FAILURE: ProcessExit = ProcessExit::Code(127);

/// Serves the engine's requests on the socket at standard input, until the engine disconnects.
pub fn run_supervisor() -> ExitCode {
    let serve = || -> Result<()> {
        let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into());
        let config: SandboxConfig = channel
            .receive()?
            .context("the sandbox supervisor received no configuration")?;
        match set_up_sandbox(&config) {
            Ok(layers) => {
                let (processes, last_sample_time) = (ProcessTree::default(), Instant::now());
                Supervisor {
                    tracer: config.traces_opened_files.then(OpenTracer::default),
                    config,
                    layers,
                    channel,
                    processes,
                    last_sample_time,
                    is_over_quota: false,
                    cpu_time: Duration::ZERO,
                    sleep_time: Duration::ZERO,
                    initial_cpu_time: None,
                }
                .serve()
            }
            Err(error) => channel.send(&SupervisorReply::Err(format!("{error:#}"))),
        }
    };
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn set_up_sandbox(config: &SandboxConfig) -> Result<Vec<Layer>> {
    let mut layers = Vec::new();
    namespaces::detach_terminal();
    if config.is_confined {
        namespaces::enter_namespaces(config.is_isolated)?;
        layers = mounts::set_up_mounts(config)?;
        if config.is_isolated {
            namespaces::drop_privileges()?;
        }
    } else {
        set_child_subreaper(Some(getpid()))?;
        if config.purpose != SandboxPurpose::Build {
            layers.push(Layer::from_backup(config)?);
        }
    }
    if config.purpose == SandboxPurpose::Tests && config.is_isolated {
        namespaces::set_test_limits(config.quota, config.is_confined);
    }
    // SAFETY: the supervisor has only one thread at this point. Setting the variables here avoids
    // copying the environment for each program.
    unsafe {
        config
            .env
            .iter()
            .for_each(|(name, value)| std::env::set_var(name, value));
        std::env::set_var("PWD", &config.sandbox_directory);
        // Both directories are cleaned up, so files of a killed program do not persist.
        let is_tmp_restored = config.is_confined && config.purpose != SandboxPurpose::Build;
        std::env::set_var(
            "TMPDIR",
            if is_tmp_restored {
                Path::new("/tmp")
            } else {
                &config.temporary_directory
            },
        );
    }
    Ok(layers)
}

struct Supervisor {
    config: SandboxConfig,
    /// The project copy's layer, if there is one, is the last.
    layers: Vec<Layer>,
    tracer: Option<OpenTracer>,
    channel: Channel,
    processes: ProcessTree,
    last_sample_time: Instant,
    is_over_quota: bool,
    /// The current test's CPU time and sleep time. Unlike wall time, their sum does not grow when
    /// the machine is under load.
    cpu_time: Duration,
    sleep_time: Duration,
    /// The CPU time that the servers had used at the current test's first sample.
    initial_cpu_time: Option<Duration>,
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.processes.kill_all_processes();
    }
}

impl Supervisor {
    fn serve(mut self) -> Result<()> {
        self.channel
            .send(&SupervisorReply::Ok(SupervisorReport::default()))?;
        loop {
            while !self.processes.servers.is_empty() && !self.poll_events(None)? {
                self.processes.reap_children(None);
            }
            let report = match self.channel.receive()? {
                None => return Ok(()),
                Some(SupervisorRequest::Run(program, timeout)) => self
                    .run(&program, timeout)
                    .and_then(|report| self.finish_run(report)),
                Some(SupervisorRequest::RunWithoutRestore(program, timeout)) => {
                    self.run(&program, timeout)
                }
                Some(SupervisorRequest::SpawnServer(program)) => self.spawn_server(&program),
                Some(SupervisorRequest::GetActiveDuration(elapsed)) => Ok(SupervisorReport {
                    duration: self.get_active_duration(elapsed),
                    ..SupervisorReport::default()
                }),
                Some(SupervisorRequest::Reset { kills_servers }) => {
                    if kills_servers {
                        self.processes.kill_all_processes();
                    }
                    Ok(self.reset(SupervisorReport::default()))
                }
            };
            let report = report.map(|report| SupervisorReport {
                opened_files: self.tracer.as_ref().and_then(OpenTracer::take_opened_files),
                ..report
            });
            self.channel
                .send(&report.map_err(|error| format!("{error:#}")))?;
        }
    }

    fn run(&mut self, program: &Invocation, timeout: Option<Duration>) -> Result<SupervisorReport> {
        let start = Instant::now();
        let exit = match self.spawn(&mut self.create_command(program)?) {
            Ok(child) => self.wait_for_exit(Pid::from_child(&child), timeout)?,
            // Resource exhaustion on the machine is an error, not a result of the mutant.
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory) =>
            {
                bail!("cannot start {}: {error}", program.program)
            }
            Err(error) => {
                if let Some(stderr_path) = &program.stderr {
                    writeln!(
                        File::create(stderr_path)?,
                        "cannot start {}: {error}",
                        program.program
                    )?;
                }
                SPAWN_FAILURE
            }
        };
        Ok(SupervisorReport {
            exit: Some(exit),
            duration: start.elapsed(),
            ..SupervisorReport::default()
        })
    }

    fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        match &self.tracer {
            Some(tracer) => tracer.spawn(command),
            None => command.spawn(),
        }
    }

    /// A build or a test command is the only program that its sandbox runs.
    fn finish_run(&mut self, report: SupervisorReport) -> Result<SupervisorReport> {
        self.processes.kill_transient_processes();
        match self.config.purpose {
            SandboxPurpose::Build => {
                // Builds may run concurrently.
                let lock = File::open(&self.config.external_writes)?;
                lock.lock().ok();
                for layer in &self.layers {
                    layer.save_writes(&self.config.external_writes)?;
                }
            }
            SandboxPurpose::TestCommand => {
                let globs = tree::compile_globs(&self.config.report_globs)?;
                let destination = self
                    .config
                    .sandbox_exchange_directory
                    .join(REPORT_DIRECTORY);
                let copy = self.layers.last().context("the copy has no layer")?;
                copy.copy_written_files(&globs, &destination)?;
            }
            SandboxPurpose::Tests => {}
        }
        if self.config.purpose != SandboxPurpose::Tests && self.config.is_confined {
            self.layers.clear();
        }
        Ok(self.reset(report))
    }

    fn wait_for_exit(&mut self, child: Pid, timeout: Option<Duration>) -> Result<ProcessExit> {
        let start = Instant::now();
        self.last_sample_time = start;
        let pidfd = pidfd_open(child, PidfdFlags::empty())?;
        loop {
            if self.poll_events(Some(&pidfd))? {
                bail!("the engine disconnected while a program was running");
            }
            if let (Some(exit), _) = self.processes.reap_children(Some(child)) {
                return Ok(exit);
            }
            if self.is_over_quota
                || timeout
                    .is_some_and(|timeout| self.get_active_duration(start.elapsed()) > timeout)
            {
                return Ok(ProcessExit::LimitExceeded);
            }
        }
    }

    /// CPU time plus sleep time of the current test, which has run for the wall time `elapsed`.
    fn get_active_duration(&self, elapsed: Duration) -> Duration {
        (self.cpu_time + self.sleep_time).clamp(elapsed / MAX_WALL_TIME_FACTOR, elapsed)
    }

    fn spawn_server(&mut self, program: &Invocation) -> Result<SupervisorReport> {
        let socket =
            protocol::with_server_socket_path(&self.config.sandbox_exchange_directory, |path| {
                UnixStream::connect(path)
            })?;
        let mut command = self.create_command(program)?;
        command
            .stdin(OwnedFd::from(socket.try_clone()?))
            .stdout(OwnedFd::from(socket));
        let child = self
            .spawn(&mut command)
            .with_context(|| format!("cannot start {}", program.program))?;
        self.processes.servers.push(Pid::from_child(&child));
        Ok(SupervisorReport::default())
    }

    fn create_command(&self, program: &Invocation) -> Result<Command> {
        let create_file = |path: &Path| {
            File::create(path).with_context(|| format!("cannot create {}", path.display()))
        };
        let stdin_file = program.stdin.as_ref().map(File::open).transpose()?;
        let stdout_file = program.stdout.as_deref().map(create_file).transpose()?;
        let stderr_file = match &stdout_file {
            Some(stdout_file) if program.stderr == program.stdout => Some(stdout_file.try_clone()?),
            _ => program.stderr.as_deref().map(create_file).transpose()?,
        };
        let to_stdio = |file: Option<File>| file.map_or_else(Stdio::null, Stdio::from);
        let mut command = Command::new(&program.program);
        command
            .args(&program.arguments)
            .envs(program.env.iter().cloned());
        command
            .current_dir(self.config.sandbox_directory.join(&program.directory))
            .process_group(0);
        command
            .stdin(to_stdio(stdin_file))
            .stdout(to_stdio(stdout_file))
            .stderr(to_stdio(stderr_file));
        Ok(command)
    }

    /// Waits until `pidfd` or the engine's socket is readable, or until the next usage sample is
    /// due. Returns whether the engine has sent a request or disconnected.
    fn poll_events(&mut self, pidfd: Option<&OwnedFd>) -> Result<bool> {
        let sources = [Some(self.channel.socket().as_fd()), pidfd.map(AsFd::as_fd)];
        let mut poll_fds: Vec<_> = sources
            .into_iter()
            .flatten()
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        match poll(&mut poll_fds, Some(&Timespec::try_from(SAMPLE_INTERVAL)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let has_request = !poll_fds[0].revents().is_empty();
        let is_limited = self.config.purpose != SandboxPurpose::Build || self.config.is_isolated;
        if is_limited && self.last_sample_time.elapsed() >= SAMPLE_INTERVAL {
            self.sample_usage();
        }
        Ok(has_request)
    }

    fn sample_usage(&mut self) {
        let usage = self.processes.sample_usage(self.config.quota);
        if self.config.purpose != SandboxPurpose::Build
            && (usage.is_over_quota || self.is_exchange_full())
        {
            self.is_over_quota = true;
            self.processes.kill_all_processes();
        }
        let initial_cpu_time = *self.initial_cpu_time.get_or_insert(usage.cpu_time);
        self.cpu_time = self
            .cpu_time
            .max(usage.cpu_time.saturating_sub(initial_cpu_time));
        if !usage.is_runnable {
            self.sleep_time += self.last_sample_time.elapsed();
        }
        self.last_sample_time = Instant::now();
    }

    /// Captured output is written to the exchange directory, which the tmpfs size does not limit.
    fn is_exchange_full(&self) -> bool {
        let entries = fs::read_dir(&self.config.sandbox_exchange_directory)
            .into_iter()
            .flatten()
            .flatten();
        let block_count: u64 = entries
            .filter_map(|entry| Some(entry.metadata().ok()?.blocks()))
            .sum();
        block_count * 512 > u64::from(self.config.quota.disk_mb) << 20
    }

    fn reset(&mut self, mut report: SupervisorReport) -> SupervisorReport {
        self.processes.kill_transient_processes();
        (self.cpu_time, self.sleep_time, self.initial_cpu_time) =
            (Duration::ZERO, Duration::ZERO, None);
        if std::mem::take(&mut self.is_over_quota) {
            report.exit = Some(ProcessExit::LimitExceeded);
        }
        report.restore_failed = self.layers.iter().any(|layer| layer.restore().is_err());
        report
    }
}
