//! The traits that a language implements.

use std::ops::Range;

use anyhow::Result;
use faultlens_sandbox::Sandbox;

use crate::conventions::Conventions;
use crate::instrumentation_map::InstrumentationMap;
use crate::run::{RunOptions, RunResult};
use crate::test_command::{TestCommandOptions, TestCommandReport};
use crate::workspace::Workspace;

pub trait Language: Sync {
    /// As written after `--language`.
    fn name(&self) -> &'static str;

    /// Its source files' extensions, without the dot. Detection counts only the first.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether `path` has one of [`Self::extensions`].
    fn is_source_file(&self, path: &str) -> bool {
        path.rsplit_once('.')
            .is_some_and(|(_, extension)| self.extensions().contains(&extension))
    }

    fn conventions(&self) -> &'static Conventions;

    /// Paths, relative to the project, that are left out of the scratch copy.
    fn excluded_paths(&self) -> &'static [&'static str] {
        &[]
    }

    /// One file's functions with their spans in bytes, for imported reports that name only lines.
    fn list_functions(&self, text: &[u8]) -> Vec<(String, Range<usize>)>;

    /// Returns the `earlier` text of a source file, with its inline tests replaced by the current text's.
    fn merge_inline_tests(&self, earlier: &[u8], _current: &[u8]) -> Result<Vec<u8>> {
        Ok(earlier.into())
    }

    fn open_project(&self, workspace: &Workspace) -> Result<Box<dyn Project>>;
}

/// A project in its scratch copy. The engine first builds it without instrumentation. Then it
/// either builds it instrumented, or repeatedly edits and rebuilds it without instrumentation.
pub trait Project {
    /// Builds the copy in its current state. Its test runners get only runs with no change and no tracing.
    fn build_uninstrumented(&mut self, workspace: &Workspace) -> Result<Box<dyn Build>>;

    /// Runs the project's own test command on the latest uninstrumented build, through
    /// [`crate::executor::Executor::run_test_command`]. `None` if each test is itself a command that the user gave.
    fn run_test_command(
        &mut self,
        _workspace: &Workspace,
        _options: &TestCommandOptions,
    ) -> Result<Option<TestCommandReport>> {
        Ok(None)
    }

    /// Builds every probe, mutant and forced condition into one program.
    fn build_instrumented(
        &mut self,
        workspace: &Workspace,
    ) -> Result<(InstrumentationMap, Box<dyn Build>)>;

    /// Returns a text that changes with the compiler or interpreter, or with a library from outside the
    /// project. It is called after a build.
    fn describe_toolchain(&self, workspace: &Workspace) -> Result<String>;

    /// Writes `text` to a source file, for the next uninstrumented build.
    fn edit_source(&mut self, workspace: &Workspace, file: &str, text: &[u8]) -> Result<()> {
        workspace.copy.write(file, text)
    }
}

pub trait Build: Sync {
    /// The tests' names, in a fixed order. Between builds, tests are matched by name.
    fn list_tests(&self) -> Vec<String>;

    /// Called sequentially, once for each worker, so defer slow startup to the first run.
    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>>;
}

/// Runs tests for one worker. It may keep a warm process in its sandbox, but no run may
/// affect another. Any behaviour of a mutant is a result; an error ends the whole command.
pub trait TestRunner: Send {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult>;

    /// Runs the first of `batch`, whose items all have the same change, and as many following ones as
    /// can share work with it. It stops after a run that exceeds a limit.
    fn run_batch(&mut self, batch: &[RunOptions]) -> Result<Vec<RunResult>> {
        Ok(vec![self.run_test(&batch[0])?])
    }

    /// Runs `preceding_tests` in order and then `options.test_index`, sharing process state and
    /// files as under the project's own test command, all with `options.change`. The status and the
    /// failure's details are those of the last test; the trace, steps and limits span the sequence.
    fn run_after(
        &mut self,
        _preceding_tests: &[usize],
        _options: &RunOptions,
    ) -> Result<RunResult> {
        Ok(RunResult::not_run())
    }
}
