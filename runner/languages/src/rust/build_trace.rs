//! Traces the instrumented code that runs during a Cargo build or the user's build command.

use anyhow::Result;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::workspace::Workspace;
use tempfile::TempDir;

use super::runtime;
use crate::instrumentation::{BuildTrace, drop_build_time_mutants};

/// The runtime chooses one of the two traces when a process starts.
pub(crate) struct CargoBuildTrace {
    /// Written by build scripts, procedural macros and their child processes.
    compilation_trace: BuildTrace,
    /// Written by every other process, such as a test that a shell command runs.
    command_trace: BuildTrace,
    compilation_trace_path: String,
    _directory: TempDir,
}

impl CargoBuildTrace {
    pub(crate) fn start(
        workspace: &Workspace,
        instrumentation_map: &InstrumentationMap,
    ) -> Result<Self> {
        let directory = tempfile::tempdir_in(&workspace.support_directory)?;
        let layout = runtime::write_layout(workspace, instrumentation_map)?;
        let compilation_trace = BuildTrace::start(workspace, directory.path(), layout)?;
        Ok(Self {
            compilation_trace_path: compilation_trace.path().to_string_lossy().into_owned(),
            compilation_trace,
            command_trace: BuildTrace::start(workspace, &workspace.exchange_directory, layout)?,
            _directory: directory,
        })
    }

    /// The environment variable that tells the runtime the path of `compilation_trace`.
    pub(crate) fn get_variable(&self) -> (&str, &str) {
        ("FAULTLENS_BUILD_RECORD", &self.compilation_trace_path)
    }

    /// Marks the functions that the build entered, and drops the mutants that infect it. If the
    /// build `may_run_tests`, the infections in `command_trace` are ignored.
    pub(crate) fn update_instrumentation_map(
        self,
        workspace: &Workspace,
        instrumentation_map: &mut InstrumentationMap,
        may_run_tests: bool,
    ) -> Result<()> {
        let compilation_trace = self.compilation_trace.finish()?;
        let command_trace = self.command_trace.finish()?;
        let entered = instrumentation_map
            .list_entered_functions(&[compilation_trace.lines, command_trace.lines].concat());
        instrumentation_map.build_time_functions.extend(entered);
        let mut infected = compilation_trace.infected_mutants;
        if !may_run_tests {
            infected.extend(command_trace.infected_mutants);
        }
        drop_build_time_mutants(&*workspace.reporter, instrumentation_map, &infected);
        Ok(())
    }
}
