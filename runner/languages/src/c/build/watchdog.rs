//! Applies the test timeout to the tests that a makefile runs during a build.
//!
//! A build step has no timeout, because compilation may take arbitrarily long. Instead, each of its
//! processes that runs a program of the project has one, which restarts whenever that process is
//! seen to run a build tool.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::source_filter;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::{Invocation, ProcessTable};
use rustix::process::{Pid, Signal, getpid, kill_process};

use super::dry_run::BUILD_TOOL;
use super::normalize_path;

/// A program that is not recognisably a test may be a code generator, so it gets this multiple of `timeout`.
const OTHER_PROGRAM_TIMEOUT_FACTOR: u32 = 10;
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Prefixes of the file names of programs that run a script.
const INTERPRETERS: [&str; 6] = ["sh", "dash", "bash", "busybox", "python", "perl"];

#[derive(Default)]
pub(crate) struct Watchdog {
    /// The commands that timed out on the unmutated program. Later builds kill them at the first poll.
    non_terminating_commands: Mutex<HashSet<ProjectCommand>>,
}

/// A command line that runs a program or a test script of the project.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ProjectCommand {
    /// The program's path relative to the project, and its arguments.
    text: String,
    directory: PathBuf,
    is_test: bool,
}

impl Watchdog {
    /// Runs a build step. If it fails, its log names each command that was killed.
    pub(crate) fn run_step(&self, workspace: &Workspace, step: &Invocation) -> Result<CommandLog> {
        let mut monitor = StepMonitor {
            root: &workspace.sandbox_directory,
            timeout: workspace.config.timeout(),
            non_terminating_commands: &mut self
                .non_terminating_commands
                .lock()
                .expect("no thread has panicked"),
            start_times: HashMap::new(),
            killed_commands: Vec::new(),
        };
        let poll_interval = (monitor.timeout / 20).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
        let mut log = std::thread::scope(|scope| {
            let (_sender, receiver) = mpsc::channel::<()>();
            let monitor = &mut monitor;
            scope.spawn(move || {
                while receiver.recv_timeout(poll_interval) == Err(RecvTimeoutError::Timeout) {
                    monitor.kill_timed_out_processes();
                }
            });
            workspace.executor.run_build_step(step)
        })?;
        for command in std::mem::take(&mut monitor.killed_commands) {
            let message = format!(
                "`{}`, which the build runs, did not end within {} s and was killed. If it is only \
                 slow, raise `timeout` in faultlens.toml.",
                command.text,
                monitor.get_timeout(&command).as_secs_f64(),
            );
            if !log.success {
                log.text.insert_str(0, &format!("error: {message}\n"));
            }
            if !workspace.executor.is_build_sandboxed()
                && monitor.non_terminating_commands.insert(command)
            {
                workspace.reporter.report_message(&message);
            }
        }
        Ok(log)
    }
}

struct StepMonitor<'a> {
    root: &'a Path,
    timeout: Duration,
    non_terminating_commands: &'a mut HashSet<ProjectCommand>,
    /// By process id: when it was first seen, or last seen with a build tool among its descendants.
    start_times: HashMap<Pid, Instant>,
    killed_commands: Vec<ProjectCommand>,
}

impl StepMonitor<'_> {
    fn get_timeout(&self, command: &ProjectCommand) -> Duration {
        match command.is_test {
            true => self.timeout,
            false => self.timeout * OTHER_PROGRAM_TIMEOUT_FACTOR,
        }
    }

    fn kill_timed_out_processes(&mut self) {
        let processes = ProcessTable::read();
        let previous_start_times = std::mem::take(&mut self.start_times);
        for pid in processes.list_descendants(getpid()) {
            let Some(command) = read_project_command(pid, self.root) else {
                continue;
            };
            let subtree = Vec::from_iter([pid].into_iter().chain(processes.list_descendants(pid)));
            if subtree.iter().any(|&pid| is_build_tool(pid, self.root)) {
                continue;
            }
            let start_time = (previous_start_times.get(&pid).copied()).unwrap_or_else(Instant::now);
            if start_time.elapsed() < self.get_timeout(&command)
                && !self.non_terminating_commands.contains(&command)
            {
                self.start_times.insert(pid, start_time);
                continue;
            }
            for pid in subtree {
                kill_process(pid, Signal::KILL).ok();
            }
            if !self.killed_commands.contains(&command) {
                self.killed_commands.push(command);
            }
        }
    }
}

fn read_executable_path(pid: Pid) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// A test program in `root` is no build tool, even if it is named like one, as `test-ar` is.
fn is_build_tool(pid: Pid, root: &Path) -> bool {
    let executable = read_executable_path(pid).unwrap_or_default();
    !is_project_test(&executable, root)
        && BUILD_TOOL.is_match(executable.as_os_str().as_encoded_bytes())
}

fn is_project_test(path: &Path, root: &Path) -> bool {
    let relative_path = path.strip_prefix(root).ok().and_then(Path::to_str);
    relative_path.is_some_and(source_filter::is_test_path)
}

/// `None` unless the process runs an executable or a test script in `root`.
fn read_project_command(pid: Pid, root: &Path) -> Option<ProjectCommand> {
    let executable = read_executable_path(pid)?;
    // A sandbox's supervisor is a copy of this program, which may be installed in the project.
    if Some(&executable) == std::env::current_exe().ok().as_ref() {
        return None;
    }
    let directory = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    let command_line =
        String::from_utf8_lossy_owned(fs::read(format!("/proc/{pid}/cmdline")).ok()?);
    let mut arguments = command_line.split_terminator('\0').skip(1);
    let file_name = executable.file_name()?.to_str()?;
    let is_interpreter = (INTERPRETERS.iter()).any(|prefix| file_name.starts_with(prefix));
    let program = match executable.starts_with(root) {
        false if is_interpreter => {
            // The script is the first operand that is a file. Others are the values of options.
            let is_script = |word: &str| {
                let path = Path::new(&format!("/proc/{pid}/cwd")).join(word);
                !word.starts_with('-') && path.is_file()
            };
            let operand = arguments.find(|word| *word == "-c" || is_script(word));
            normalize_path(&directory.join(operand.filter(|word| *word != "-c")?))
        }
        _ => executable.clone(),
    };
    let relative_path = program.strip_prefix(root).ok()?.to_str()?;
    let words: Vec<&str> = [relative_path].into_iter().chain(arguments).collect();
    let is_test = match program == executable {
        true => words.iter().any(|word| source_filter::is_test_path(word)),
        false => source_filter::is_test_path(relative_path).then_some(true)?,
    };
    Some(ProjectCommand {
        text: words.join(" "),
        directory,
        is_test,
    })
}
