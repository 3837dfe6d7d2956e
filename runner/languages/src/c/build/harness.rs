//! The interface to a build system's own test command.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;

use crate::commands::CommandTest;

/// The tests that a build system lists.
#[derive(Default)]
pub(crate) struct TestListing {
    pub tests: Vec<CommandTest>,
    /// `None` if the project has no test command.
    pub harness: Option<Box<dyn Harness>>,
}

pub(crate) trait Harness {
    /// Runs every test whose name is not in `excluded_tests`. Returns `None` if that cannot be done
    /// without running an excluded one.
    fn run_tests(
        &self,
        workspace: &Workspace,
        excluded_tests: &HashSet<&str>,
        timeout: Duration,
    ) -> Result<Option<HarnessReport>>;
}

pub(crate) struct HarnessReport {
    pub command: String,
    pub log: CommandLog,
    /// In execution order. The outcome is `None` where the command gives only its own exit status,
    /// and that is a failure.
    pub outcomes: Vec<(String, Option<Outcome>)>,
}

impl TestListing {
    pub(crate) fn new(tests: Vec<CommandTest>, harness: impl Harness + 'static) -> Self {
        Self {
            tests,
            harness: Some(Box::new(harness)),
        }
    }
}

/// Appends ` #2`, ` #3` and so on to the later occurrences of a name.
pub(crate) fn deduplicate_names(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut used_names = HashSet::new();
    let make_unique = |name: String| {
        let (mut candidate, mut occurrence) = (name.clone(), 1);
        while !used_names.insert(candidate.clone()) {
            occurrence += 1;
            candidate = format!("{name} #{occurrence}");
        }
        candidate
    };
    names.into_iter().map(make_unique).collect()
}
