//! The run of the whole suite by pytest or unittest. See runtime/_faultlens_test_command.py.

use std::collections::HashMap;
use std::fs;

use anyhow::Result;
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport, TestResult};
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;

use super::environment::PythonEnvironment;
use super::listing::PythonTestListing;

pub(crate) fn run_test_command(
    workspace: &Workspace,
    environment: &PythonEnvironment,
    listing: &PythonTestListing,
    options: &TestCommandOptions,
) -> Result<TestCommandReport> {
    let report_path = environment.runtime_directory.join("report.jsonl");
    fs::write(&report_path, "")?;
    environment.write_json("excluded.json", &options.excluded_tests)?;
    let command = environment.create_invocation("_faultlens_test_command", &[]);
    let output = workspace
        .executor
        .run_test_command(&command, options.timeout, &[])?;
    Ok(TestCommandReport {
        command: format!("python -m {}", listing.framework),
        log: output.log,
        results: parse_report(&fs::read_to_string(report_path)?),
    })
}

/// Each test gets its last outcome, in order of first appearance. A line with no outcome marks the
/// start of a test.
fn parse_report(report: &str) -> Vec<TestResult> {
    let (mut results, mut indices) = (Vec::new(), HashMap::new());
    let records = report.lines().map(serde_json::from_str::<(String, String)>);
    for (name, outcome) in records.flatten() {
        let outcome = match outcome.as_str() {
            "passed" => Outcome::Pass,
            "skipped" => Outcome::Skip,
            _ => Outcome::Fail,
        };
        let index = *indices.entry(name).or_insert_with_key(|name| {
            results.push(TestResult::new(name, outcome));
            results.len() - 1
        });
        results[index].outcome = outcome;
    }
    results
}
