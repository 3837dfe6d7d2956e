//! Traces the instrumented code that a build runs, such as a code generator or a build script.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_adapter::Reporter;
use faultlens_adapter::instrumentation_map::{BuildStatus, InstrumentationMap, MutantId};
use faultlens_adapter::run::{ProgramChange, RunLimits, RunOptions, Trace, TraceLevel};
use faultlens_adapter::trace_buffer::{self, SharedTraceBuffer, TraceLayout};
use faultlens_adapter::workspace::Workspace;

/// A trace buffer with no active mutant. Dropping it removes its file.
pub(crate) struct BuildTrace {
    buffer: SharedTraceBuffer,
    path: PathBuf,
}

impl BuildTrace {
    /// Creates the buffer in `directory`. The runtimes' default is the exchange directory.
    pub(crate) fn start(
        workspace: &Workspace,
        directory: &Path,
        layout: TraceLayout,
    ) -> Result<Self> {
        let buffer = SharedTraceBuffer::create(directory, layout)?;
        buffer.write_options(&RunOptions {
            test_index: 0,
            change: ProgramChange::None,
            trace_level: TraceLevel::Mutants,
            limits: RunLimits::from_timeout(workspace.config.timeout()),
        })?;
        let path = directory.join(trace_buffer::FILE_NAME);
        Ok(Self { buffer, path })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn finish(self) -> Result<Trace> {
        Ok(self.buffer.read_trace(TraceLevel::Mutants)?.trace)
    }
}

impl Drop for BuildTrace {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Drops `mutants`, which would change a value during the build, and reports their functions. No
/// mutant is active in a build, so their cells would differ from those of `replay`.
pub(crate) fn drop_build_time_mutants(
    reporter: &dyn Reporter,
    instrumentation_map: &mut InstrumentationMap,
    mutants: &[MutantId],
) {
    let mut functions = BTreeSet::new();
    for mutant in mutants {
        let mutant = &mut instrumentation_map.mutants[mutant.index()];
        if std::mem::replace(&mut mutant.build_status, BuildStatus::Dropped) != BuildStatus::Dropped
        {
            functions.insert(mutant.function);
        }
    }
    reporter.report_list(
        "Run by the build, so mutants that would affect the build are left out",
        functions
            .into_iter()
            .map(|id| instrumentation_map[id].name.as_str()),
    );
}
