//! Running `mvn test`, whose outcomes are the authority on which tests fail.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport, TestResult};
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;

use super::extension::{self, ExtensionRecord};
use super::{reports, results};
use crate::java::discovery::JavaTest;
use crate::java::module::Module;
use crate::java::{BuildDiscovery, jdk};

const LISTENER_SERVICE: &str =
    "META-INF/services/org.junit.platform.launcher.TestExecutionListener";

pub(in crate::java) fn run_test_command(
    workspace: &Workspace,
    discovery: &BuildDiscovery,
    options: &TestCommandOptions,
) -> Result<TestCommandReport> {
    let output_directory = extension::create_output_directory(workspace)?;
    let services = output_directory.join("services");
    jdk::write_support_file(
        &services.join(LISTENER_SERVICE),
        "faultlens.SurefireListener",
    )?;
    let listener_path = jdk::format_class_path(&[services, jdk::get_runtime_directory(workspace)]);

    let (mut executions, mut table) = (Vec::new(), String::new());
    for (index, module) in discovery.modules.iter().enumerate() {
        let Some(execution) = &module.surefire else {
            continue;
        };
        let tests = discovery
            .tests
            .iter()
            .filter(|test| test.module_index == index);
        let tests: Vec<&JavaTest> = tests.collect();
        let reports_directory = output_directory.join(index.to_string());
        fs::create_dir(&reports_directory)?;
        let fields = [
            execution.id.as_str(),
            &*reports_directory.to_string_lossy(),
            if execution.uses_platform() {
                listener_path.as_str()
            } else {
                ""
            },
            &format_class_patterns(module, &tests),
            &format_exclusions(&tests, options.excluded_tests),
        ]
        .join("\t");
        table += &(fields + "\n");
        executions.push((execution, tests, reports_directory));
    }
    fs::write(output_directory.join("executions"), table)?;

    let tool_options = super::create_tool_options(workspace, false);
    let mut invocation = super::create_invocation(workspace, &output_directory, &tool_options);
    invocation
        .arguments
        .push("-Dfaultlens.runsTests=true".to_owned());
    let mut log = workspace
        .executor
        .run_test_command(&invocation, options.timeout, &[])?
        .log;
    super::retain_error_lines(&mut log);
    let failures = read_failures(&output_directory)?;
    for (_, message) in &failures {
        log.success = false;
        // `CommandLog::require_success` shows the lines that follow the first `error:`.
        log.text += &format!("\nSurefire's error: {message}");
    }

    let (mut results, mut execution_failures) = (Vec::new(), Vec::new());
    for (execution, tests, reports_directory) in executions {
        let failure = failures.iter().find(|(id, _)| *id == execution.id);
        let failure_message = failure.map(|(_, message)| message.as_str());
        let entries = reports::read_entries(execution, &reports_directory, failure_message)?;
        results.extend(results::match_entries(&tests, &entries));
        if !entries.iter().any(|entry| entry.outcome == Outcome::Fail) {
            execution_failures.extend(failure);
        }
    }
    // The engine shows the log only if no test fails, so another module's failure must not hide these.
    if results.iter().any(|result| result.outcome == Outcome::Fail) {
        results.extend(execution_failures.into_iter().map(|(id, message)| {
            let summary = message.lines().next().unwrap_or_default();
            TestResult {
                unsupported_reason: Some(format!("Surefire fails outside any test: {summary}")),
                ..TestResult::new(id, Outcome::Fail)
            }
        }));
    }
    Ok(TestCommandReport {
        command: format!("{} test", super::get_program(workspace)),
        log,
        results,
    })
}

/// The id and message of each execution of Surefire that failed.
fn read_failures(output_directory: &Path) -> Result<Vec<(String, String)>> {
    let records = extension::read_records(output_directory)?.into_iter();
    let failures = records.filter_map(|record| match record {
        ExtensionRecord::Failure { id, message } => Some((id, message)),
        _ => None,
    });
    Ok(failures.collect())
}

/// The classes that Surefire scanned, and the nested or suite classes whose tests those run.
fn format_class_patterns(module: &Module, tests: &[&JavaTest]) -> String {
    let owners = tests.iter().filter_map(|test| test.get_method());
    let classes: BTreeSet<&str> = owners
        .map(|(class, _)| class)
        .chain(module.test_classes.iter().map(String::as_str))
        .collect();
    Vec::from_iter(classes.into_iter().map(|class| class.replace('.', "/"))).join(",")
}

/// Surefire selects methods, so excluding one case of a parameterised test excludes all of them.
fn format_exclusions(tests: &[&JavaTest], excluded_tests: &[String]) -> String {
    let excluded_tests: BTreeSet<&String> = excluded_tests.iter().collect();
    let patterns: BTreeSet<String> = tests
        .iter()
        .filter(|test| excluded_tests.contains(&test.name))
        .filter_map(|test| test.get_method())
        .map(|(class, method)| format!("!{}#{method}+{method}[*]", class.replace('.', "/")))
        .collect();
    Vec::from_iter(patterns).join(",")
}
