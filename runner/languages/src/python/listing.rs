//! A project's tests, as runtime/_faultlens_listing.py finds them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::workspace::Workspace;
use serde::Deserialize;
use serde_json::json;

use super::environment::PythonEnvironment;

/// Collection may take this many times the timeout of one test.
const COLLECTION_TIMEOUT_FACTOR: u32 = 10;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct PythonTestListing {
    error: Option<String>,
    /// `pytest` or `unittest`.
    pub framework: String,
    tests: Vec<String>,
    /// The test modules, packages and conftest.py files whose import fails. Each is a test.
    pub load_failures: BTreeMap<String, LoadFailure>,
    /// Loading leaves threads, processes or temporary files, so every run must load the tests in a new process.
    pub needs_cold_start: bool,
}

#[derive(Clone, Deserialize)]
pub(crate) struct LoadFailure {
    /// The relative path and line number of each frame in the project.
    pub frames: Vec<(String, u32)>,
    message: String,
}

impl PythonTestListing {
    pub(crate) fn collect(
        workspace: &Workspace,
        environment: &PythonEnvironment,
        files: &[String],
        sources: &[SourceFile],
    ) -> Result<Self> {
        let request = json!({
            "files": files,
            "sources": sources.iter().map(|source| &source.path).collect::<Vec<_>>(),
            "timeout": (workspace.config.timeout() * COLLECTION_TIMEOUT_FACTOR).as_secs_f64(),
        });
        let listing: Self = environment.exchange_json(
            workspace,
            &environment.create_invocation("_faultlens_listing", &[]),
            ("list.json", &request),
            "the tests cannot be loaded. Activate an environment in which `python -m pytest` runs them.",
        )?;
        if let Some(error) = listing.error {
            bail!("{error}");
        }
        for (name, failure) in &listing.load_failures {
            let summary = failure.message.lines().next().unwrap_or_default();
            workspace.reporter.report_message(&format!(
                "Cannot load {name}, which counts as a failing test: {summary}"
            ));
        }
        Ok(listing)
    }

    pub(crate) fn has_collected_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    pub(crate) fn list_test_names(&self) -> Vec<String> {
        let names = self.load_failures.keys().chain(&self.tests);
        names.cloned().collect()
    }
}
