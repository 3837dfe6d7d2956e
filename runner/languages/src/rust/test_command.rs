//! Running `cargo test`, and mapping its output to per-test results.
//!
//! Cargo cannot pass arguments to one binary only, nor continue a binary that aborts. The tests
//! that it leaves without a result for either reason are run with Cargo's command for their binary.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport, TestResult};
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;
use faultlens_sandbox::Invocation;

use super::cargo::Cargo;
use super::harness::{HarnessKind, RustTest, TestHarness, TestSuite};
use super::libtest_output::{LibtestOutput, parse_result_lines};

/// Cargo prints these before a test binary's output, after that of one that fails, and before
/// each crate's doc tests.
const BINARY_HEADER: &str = "     Running ";
const BINARY_FAILURE: &str = "error: test failed, to rerun pass ";
const DOC_TESTS_HEADER: &str = "   Doc-tests ";
const COMPILATION_FAILURE: &str = "error: could not compile ";

pub(crate) fn run(
    workspace: &Workspace,
    cargo: &Cargo,
    suite: &TestSuite,
    options: &TestCommandOptions,
) -> Result<TestCommandReport> {
    let excluded: HashSet<&str> = options.excluded_tests.iter().map(String::as_str).collect();
    let mut binary_runs: Vec<_> = (suite.harnesses.iter())
        .map(|harness| BinaryRun::new(workspace, harness, options.timeout))
        .collect();
    for test in &suite.tests {
        let run = &mut binary_runs[test.harness_index];
        match run.harness.binary.links_runtime && excluded.contains(&*test.name) {
            true => run.has_excluded_tests = true,
            false => run.tests.push(test),
        }
    }
    let skipped_executables: Vec<_> = (binary_runs.iter().filter(|run| run.has_excluded_tests))
        .map(|run| run.harness.binary.get_file_name())
        .collect();
    let subcommand = ["test", "--no-fail-fast"];
    let command = cargo
        .create_step(workspace, &subcommand, &cargo.command.options)
        .with_env("CARGO_TERM_QUIET", "false")
        .with_env("CARGO_TERM_VERBOSE", "false")
        .with_env(
            "FAULTLENS_SKIPPED_EXECUTABLES",
            skipped_executables.join("/"),
        );
    let mut log = (workspace
        .executor
        .run_test_command(&command, options.timeout, &[])?)
    .log;

    // The first build may have omitted the library without `cfg(test)`, which has other warnings.
    if !log.success && !log.text.contains(BINARY_HEADER) && log.text.contains(COMPILATION_FAILURE) {
        let message = format!(
            "the project does not build: `{}` fails.",
            format_command(cargo)?
        );
        return Err(log
            .require_success(&message)
            .expect_err("the command failed"));
    }

    let sections = split_by_binary(&log.text, suite);
    let doc_output = sections
        .last()
        .and_then(|last| last.split_once(DOC_TESTS_HEADER));
    let mut results = Vec::new();
    let mut extra_logs = Vec::new();
    for (index, (mut run, &section)) in binary_runs.into_iter().zip(&sections).enumerate() {
        let is_last = index + 1 == sections.len();
        let output = doc_output
            .filter(|_| is_last)
            .map_or(section, |(before, _)| before);
        let has_failed = output.contains(BINARY_FAILURE);
        let has_terminated = has_failed || log.success || !is_last || doc_output.is_some();
        if run.has_excluded_tests {
            run.run_included_tests()?;
        } else {
            run.read_output(output, has_terminated.then_some(!has_failed))?;
        }
        results.extend(run.collect_results());
        extra_logs.append(&mut run.logs);
    }
    results.extend(parse_doc_tests(doc_output.unwrap_or_default().1));
    for extra_log in extra_logs {
        log.success &= extra_log.success;
        log.text += &extra_log.text;
    }
    Ok(TestCommandReport {
        command: format_command(cargo)?,
        log,
        results,
    })
}

fn format_command(cargo: &Cargo) -> Result<String> {
    let arguments = &cargo.command.harness_arguments;
    let mut words = vec!["cargo", "test"];
    words.extend(cargo.command.options.iter().map(String::as_str));
    words.extend((!arguments.is_empty()).then_some("--"));
    words.extend(arguments.iter().map(String::as_str));
    Ok(shlex::try_join(words)?)
}

/// The output after the header of each binary that Cargo started, up to the next one's header.
fn split_by_binary<'a>(mut log: &'a str, suite: &TestSuite) -> Vec<&'a str> {
    let mut sections = Vec::new();
    for harness in &suite.harnesses {
        let header = log.match_indices(BINARY_HEADER).find_map(|(start, _)| {
            let line = log[start..].lines().next()?;
            let is_own = line.contains(harness.binary.get_file_name());
            is_own.then_some(start..start + line.len())
        });
        let Some(header) = header else { break };
        sections.push(&log[..header.start]);
        log = &log[header.end..];
    }
    sections.push(log);
    // The first section is the build's output.
    sections.split_off(1)
}

/// rustdoc makes up to two libtest runs for each crate, and names a test by its file and line.
fn parse_doc_tests(output: &str) -> impl Iterator<Item = TestResult> {
    let runs = output.split("\nrunning ").skip(1);
    runs.flat_map(|run| {
        let run = format!("running {run}");
        let results = LibtestOutput::parse(&run, |_| false).results.into_iter();
        let results = results.filter_map(|(name, outcome)| {
            Some(TestResult {
                unsupported_reason: Some("doc tests are not supported".to_owned()),
                ..TestResult::new(name, outcome?)
            })
        });
        results.collect::<Vec<_>>()
    })
}

/// The results of one test binary.
struct BinaryRun<'a> {
    workspace: &'a Workspace,
    harness: &'a TestHarness,
    timeout: Duration,
    /// The tests that are not excluded, sorted by filter.
    tests: Vec<&'a RustTest>,
    has_excluded_tests: bool,
    /// By filter, which is the order in which libtest starts tests.
    outcomes: BTreeMap<String, Outcome>,
    has_failed: bool,
    /// Of the runs that Cargo did not start.
    logs: Vec<CommandLog>,
}

impl<'a> BinaryRun<'a> {
    fn new(workspace: &'a Workspace, harness: &'a TestHarness, timeout: Duration) -> Self {
        Self {
            workspace,
            harness,
            timeout,
            tests: Vec::new(),
            has_excluded_tests: false,
            outcomes: BTreeMap::new(),
            has_failed: false,
            logs: Vec::new(),
        }
    }

    fn run_included_tests(&mut self) -> Result<()> {
        if !self.harness.is_libtest() || self.tests.is_empty() {
            return self.run_unreported_tests_individually();
        }
        let (output, success) =
            self.run_command(&self.harness.create_command(&self.tests, None))?;
        self.read_output(&output, Some(success))
    }

    /// `success` is `None` if the binary was stopped at the timeout.
    fn read_output(&mut self, output: &str, success: Option<bool>) -> Result<()> {
        self.has_failed = success == Some(false);
        if self.harness.is_libtest() {
            let output = LibtestOutput::parse(output, |name| self.is_known(name));
            self.record_outcomes(&output.results, output.is_complete);
            if !output.is_complete && success.is_some() {
                self.run_serially()?;
            }
            return Ok(());
        }
        if self.harness.kind == HarnessKind::Listing {
            self.record_outcomes(
                &parse_result_lines(output, |name| self.is_known(name)),
                false,
            );
        }
        match (success, self.harness.kind) {
            (None, _) => {}
            (Some(false), HarnessKind::Listing) => self.run_unreported_tests_individually()?,
            (Some(success), _) => {
                for test in self.list_unreported_tests() {
                    self.record_outcome(&test.filter, convert_success(success));
                }
            }
        }
        Ok(())
    }

    /// Repeats a run that ended before its summary. With one thread, the last test to start is the
    /// one that ended the process, and a new process continues after it.
    fn run_serially(&mut self) -> Result<()> {
        let mut remaining = self.tests.clone();
        while !remaining.is_empty() {
            let command = self.harness.create_command(&remaining, Some(1));
            let (output, success) = self.run_command(&command)?;
            let output = LibtestOutput::parse(&output, |name| self.is_known(name));
            self.record_outcomes(&output.results, output.is_complete);
            let last_started = output.results.iter().rev().find_map(|(name, outcome)| {
                Some((
                    remaining.iter().position(|test| test.filter == *name)?,
                    outcome,
                ))
            });
            let Some((index, outcome)) = last_started.filter(|_| !output.is_complete) else {
                break;
            };
            let last_test: &RustTest = remaining[index];
            if outcome.is_none() {
                self.record_outcome(&last_test.filter, convert_success(success));
            }
            // An earlier test runs again if other output made its outcome unreadable.
            remaining.retain(|test| {
                test.filter > last_test.filter || !self.outcomes.contains_key(&test.filter)
            });
        }
        Ok(())
    }

    fn run_unreported_tests_individually(&mut self) -> Result<()> {
        for test in self.list_unreported_tests() {
            let (_, success) = self.run_command(&self.harness.create_command(&[test], None))?;
            self.record_outcome(&test.filter, convert_success(success));
        }
        Ok(())
    }

    /// Returns the command's output, and whether it succeeded.
    fn run_command(&mut self, command: &Invocation) -> Result<(String, bool)> {
        let log = (self
            .workspace
            .executor
            .run_test_command(command, self.timeout, &[])?)
        .log;
        let result = (log.text.clone(), log.success);
        self.logs.push(log);
        Ok(result)
    }

    fn is_known(&self, name: &str) -> bool {
        let search = self.tests.binary_search_by_key(&name, |test| &test.filter);
        search.is_ok()
    }

    fn list_unreported_tests(&self) -> Vec<&'a RustTest> {
        let tests = self.tests.iter().copied();
        tests
            .filter(|test| !test.ignored && !self.outcomes.contains_key(&test.filter))
            .collect()
    }

    /// Only a summary confirms that a name which is not in the list was not printed by a test.
    fn record_outcomes(&mut self, results: &[(&str, Option<Outcome>)], has_summary: bool) {
        for &(name, outcome) in results {
            if let Some(outcome) = outcome.filter(|_| has_summary || self.is_known(name)) {
                self.record_outcome(name, outcome);
            }
        }
    }

    /// A failure in any run is final.
    fn record_outcome(&mut self, filter: &str, outcome: Outcome) {
        let recorded = self.outcomes.entry(filter.to_owned()).or_insert(outcome);
        if *recorded != Outcome::Fail {
            *recorded = outcome;
        }
    }

    fn collect_results(&self) -> Vec<TestResult> {
        let outcomes = self.outcomes.iter();
        let mut results: Vec<_> = outcomes
            .map(|(filter, &outcome)| TestResult::new(self.harness.qualify_name(filter), outcome))
            .collect();
        if self.has_failed && results.iter().all(|result| result.outcome != Outcome::Fail) {
            let reason = "the test binary or its runner fails, but none of its tests does";
            results.push(TestResult {
                unsupported_reason: Some(reason.to_owned()),
                ..TestResult::new(&self.harness.binary.id, Outcome::Fail)
            });
        }
        results
    }
}

fn convert_success(success: bool) -> Outcome {
    if success {
        Outcome::Pass
    } else {
        Outcome::Fail
    }
}
