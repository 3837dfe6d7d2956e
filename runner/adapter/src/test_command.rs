//! The project's own test command, which is the authority on which tests fail.

use std::time::Duration;

use faultlens_core::case::Outcome;

use crate::log::CommandLog;

pub struct TestCommandOptions<'a> {
    /// Tests that the command must not run, by their names in the uninstrumented build: those of
    /// `skip-tests`, and those that exceeded `timeout`.
    pub excluded_tests: &'a [String],
    /// For the whole command.
    pub timeout: Duration,
}

pub struct TestCommandReport {
    /// The command as a user would type it, such as `cargo test`.
    pub command: String,
    pub log: CommandLog,
    /// In execution order. A test that the command did not run is absent or skipped.
    pub results: Vec<TestResult>,
}

pub struct TestResult {
    /// Equal to the test's name in the uninstrumented build, if that build has the test.
    pub name: String,
    pub outcome: Outcome,
    /// Why Faultlens cannot run this test, such as "doc tests are not supported".
    pub unsupported_reason: Option<String>,
}

impl TestResult {
    pub fn new(name: impl Into<String>, outcome: Outcome) -> Self {
        Self {
            name: name.into(),
            outcome,
            unsupported_reason: None,
        }
    }
}

/// What `Executor::run_test_command` returns.
pub struct TestCommandOutput {
    pub log: CommandLog,
    /// The relative path and contents of each report file that the command wrote, sorted by path.
    pub report_files: Vec<(String, Vec<u8>)>,
}
