//! Tests that are commands: scripts, the table in faultlens.toml, or what a build system lists.
//!
//! They work for any language whose instrumented programs read the trace buffer.

mod runner;

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use faultlens_adapter::config::ConfiguredTest;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, TestRunner, trace_buffer};
use faultlens_core::case::Outcome;
use faultlens_sandbox::{Invocation, ProcessExit, Sandbox, tree};

pub use runner::CommandRunner;

/// The exit code of a skipped test, by automake's convention.
const SKIP_EXIT_CODE: i32 = 77;

#[derive(Clone, Debug)]
pub struct CommandTest {
    pub name: String,
    pub command: Invocation,
    pub stdin: Option<String>,
    /// If given, standard output must equal it, apart from trailing whitespace.
    pub expected_stdout: Option<String>,
    pub expected_exit_code: i32,
    pub skip_exit_code: Option<i32>,
    /// The exit code that gives [`CommandStatus::Error`].
    pub error_exit_code: Option<i32>,
    /// Derives the status from the exit status and standard output, instead of the fields above.
    pub parse_status: Option<fn(ProcessExit, &[u8]) -> CommandStatus>,
    /// Swaps [`CommandStatus::Pass`] and [`CommandStatus::Fail`].
    pub expects_failure: bool,
    /// The project's own timeout for this test.
    pub timeout: Option<Duration>,
    /// Every test that runs before this one, direct or transitive, in execution order.
    pub prerequisites: Vec<Prerequisite>,
}

#[derive(Clone, Debug)]
pub struct Prerequisite {
    pub test: Arc<CommandTest>,
    /// If `test` fails, the dependent test fails without running.
    pub must_pass: bool,
}

/// The result of a command before `expects_failure` is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandStatus {
    Pass,
    Skip,
    Fail,
    /// A failure that `expects_failure` does not accept.
    Error,
    Timeout,
}

impl From<CommandStatus> for Outcome {
    fn from(status: CommandStatus) -> Self {
        match status {
            CommandStatus::Pass => Self::Pass,
            CommandStatus::Skip => Self::Skip,
            CommandStatus::Fail | CommandStatus::Error | CommandStatus::Timeout => Self::Fail,
        }
    }
}

impl CommandTest {
    pub fn new(name: &str, command: Invocation) -> Self {
        Self {
            name: name.to_owned(),
            command,
            stdin: None,
            expected_stdout: None,
            expected_exit_code: 0,
            skip_exit_code: Some(SKIP_EXIT_CODE),
            error_exit_code: None,
            parse_status: None,
            expects_failure: false,
            timeout: None,
            prerequisites: Vec::new(),
        }
    }

    /// Runs the file at `path` from the copy's root. It needs no execute permission and no `#!`
    /// line.
    pub fn from_script(workspace: &Workspace, path: &str) -> Result<Self> {
        let file = fs::File::open(workspace.copy.host_directory.join(path))?;
        let is_executable = file.metadata()?.permissions().mode() & 0o100 != 0;
        let mut file_prefix = Vec::new();
        file.take(256).read_to_end(&mut file_prefix)?;
        let file_prefix = String::from_utf8_lossy(&file_prefix);
        let script = format!("./{path}");
        let command = match file_prefix
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("#!"))
        {
            Some(line) => {
                let mut words = line.trim().splitn(2, char::is_whitespace).map(str::trim);
                Invocation::new(words.next().unwrap_or_default(), words.chain([&*script]))
            }
            None if is_executable && file_prefix.starts_with("\x7fELF") => {
                Invocation::new::<&str>(&script, [])
            }
            None if path.ends_with(".py") => Invocation::new("python3", [script]),
            None => Invocation::new("/bin/sh", [script]),
        };
        Ok(Self::new(path, command))
    }

    fn from_table(row: &ConfiguredTest) -> Self {
        Self {
            stdin: row.input.clone(),
            expected_stdout: row.output.clone(),
            expected_exit_code: row.exit,
            skip_exit_code: None,
            ..Self::new(
                row.name.as_ref().unwrap_or(&row.run),
                Invocation::shell(&row.run),
            )
        }
    }
}

/// The tests from `--tests` and faultlens.toml, or `None` if there are none. Call it after the
/// build, which may generate some of them.
pub fn list_configured_tests(workspace: &Workspace) -> Result<Option<Vec<CommandTest>>> {
    let config = &workspace.config;
    let mut tests = Vec::new();
    if !config.tests.is_empty() {
        let globs = tree::compile_globs(&config.tests)?;
        let entries = walkdir::WalkDir::new(&workspace.copy.host_directory)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        for entry in entries {
            let path = entry.path().strip_prefix(&workspace.copy.host_directory)?;
            if globs.is_match(path) && entry.path().is_file() {
                tests.push(CommandTest::from_script(
                    workspace,
                    &path.to_string_lossy(),
                )?);
            }
        }
        ensure!(
            !tests.is_empty(),
            "no tests: no file matches `{}`. The glob is relative to the project's directory.",
            config.tests.join("` or `")
        );
    }
    tests.extend(config.table.iter().map(CommandTest::from_table));
    Ok(Some(tests).filter(|tests| !tests.is_empty()))
}

pub struct CommandBuild {
    pub tests: Vec<CommandTest>,
    /// `None` for an uninstrumented build.
    pub trace_layout: Option<trace_buffer::TraceLayout>,
}

impl Build for CommandBuild {
    fn list_tests(&self) -> Vec<String> {
        self.tests.iter().map(|test| test.name.clone()).collect()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        Ok(Box::new(CommandRunner::new(self, sandbox)?))
    }
}
