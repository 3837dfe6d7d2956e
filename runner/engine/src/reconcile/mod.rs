//! Reconciles the outcomes of Faultlens's own runs with those of the project's test command.
//!
//! The test command is the authority. A test that passes there is never a symptom, and a failure
//! there is never dropped: it is reproduced, or reported as not measured.

mod prerequisites;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::config::Config;
use faultlens_adapter::run::{RunLimits, RunOptions, RunResult, TestStatus};
use faultlens_adapter::test_command::TestCommandReport;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, TestRunner};
use faultlens_core::case::{Outcome, Suite, TestId};
use faultlens_sandbox::tree;
use globset::GlobSet;

use crate::uninstrumented_results::UninstrumentedResults;
use prerequisites::PrerequisiteSearch;

/// To detect flakiness, a test with an unexpected outcome is repeated at most this often or for this long.
const MAX_REPEATS: u32 = 10;
const MAX_REPEAT_TIME: Duration = Duration::from_secs(2);
/// A test that exceeded `timeout` is rerun with this multiple of it, and at least this minimum.
const EXTENDED_TIMEOUT_FACTOR: u32 = 3;
const MIN_EXTENDED_TIMEOUT: Duration = Duration::from_secs(20);

/// Whether the test command must leave a test out: it is in `skip-tests`, or may never end.
pub fn is_excluded(config: &Config, run: &RunResult) -> bool {
    run.status == TestStatus::NotRun || has_timed_out(config, run)
}

fn has_timed_out(config: &Config, run: &RunResult) -> bool {
    run.status == TestStatus::LimitExceeded && run.duration >= config.timeout()
}

/// `runs` are those of `build`'s tests, each run alone.
pub fn reconcile_outcomes(
    workspace: &Workspace,
    build: &dyn Build,
    runs: Vec<RunResult>,
    report: Option<TestCommandReport>,
) -> Result<UninstrumentedResults> {
    let outcomes = runs.iter().map(|run| run.status.to_outcome());
    let reported_results = report.iter().flat_map(|report| &report.results);
    let mut reconciler = Reconciler {
        workspace,
        build,
        authority: match &report {
            Some(report) => format!("under `{}`", report.command),
            None => "outside the sandbox".into(),
        },
        reported: (reported_results.map(|result| (&result.name, result.outcome))).collect(),
        results: UninstrumentedResults {
            suite: build.list_tests().iter().zip(outcomes).collect(),
            runs,
            ..UninstrumentedResults::default()
        },
        skipped_tests: tree::compile_globs(&workspace.config.skip_tests)?,
        messages: BTreeMap::new(),
    };
    let is_complete = report.as_ref().is_some_and(|report| report.log.success);
    let differences = reconciler.find_differences(is_complete)?;
    reconciler.resolve_differences(differences)?;
    if let Some(report) = report {
        reconciler.add_unlisted_tests(report);
    }
    let Reconciler {
        results, messages, ..
    } = reconciler;
    for (heading, names) in &messages {
        workspace
            .reporter
            .report_list(heading, names.iter().map(String::as_str));
    }
    let has_exceeded_limit =
        |test: &TestId| results.runs[test.index()].status == TestStatus::LimitExceeded;
    workspace.reporter.report_list(
        "Stopped at their own timeout, or at the `timeout` or `limits` of faultlens.toml, so counted as failing",
        (results.suite.ids().filter(has_exceeded_limit)).map(|test| results.suite.name(test)),
    );
    Ok(results)
}

struct Reconciler<'a> {
    workspace: &'a Workspace,
    build: &'a dyn Build,
    /// Where the true outcomes were observed, such as "under `cargo test`".
    authority: String,
    /// The test command's outcomes, in its order.
    reported: Suite,
    results: UninstrumentedResults,
    skipped_tests: GlobSet,
    /// Test names, under the heading to print them with.
    messages: BTreeMap<String, Vec<String>>,
}

/// A test whose own run had another outcome than `expected`.
struct Difference {
    test: TestId,
    expected: Outcome,
    /// It has the expected outcome in a sandbox with the network and without limits.
    is_caused_by_sandbox: bool,
}

impl Reconciler<'_> {
    /// `is_complete` says that the test command succeeded, and so ran all that it would.
    fn find_differences(&mut self, is_complete: bool) -> Result<Vec<Difference>> {
        let config = &self.workspace.config;
        let has_failure = self
            .reported
            .names_with_outcome(Outcome::Fail)
            .next()
            .is_some();
        let (mut differences, mut permissive_runner, mut found_non_terminating_test) =
            (Vec::new(), None, false);
        for test in self.results.suite.ids() {
            let (run, name) = (
                &self.results.runs[test.index()],
                self.results.suite.name(test),
            );
            let (observed, timed_out) = (run.status.to_outcome(), has_timed_out(config, run));
            let reported = match self.reported.get_outcome_by_name(name) {
                _ if timed_out => None,
                _ if run.status == TestStatus::NotRun && self.skipped_tests.is_match(name) => {
                    continue;
                }
                None if is_complete && !self.reported.is_empty() => Some(Outcome::Skip),
                None if has_failure && observed == Outcome::Fail => Some(Outcome::Skip),
                reported => reported,
            };
            if reported == Some(observed) || reported.is_none() && observed != Outcome::Fail {
                continue;
            }
            if reported == Some(Outcome::Skip) {
                self.set_unmeasured(test, Outcome::Skip);
                continue;
            }
            // One fault rarely causes both slow and non-terminating tests, and each rerun costs minutes.
            if timed_out && found_non_terminating_test {
                continue;
            }
            let timeout = match timed_out {
                true => MIN_EXTENDED_TIMEOUT.max(config.timeout() * EXTENDED_TIMEOUT_FACTOR),
                false => config.timeout(),
            };
            let runner = match &mut permissive_runner {
                Some(runner) => runner,
                None => {
                    let sandbox = self.workspace.executor.start_permissive_sandbox()?;
                    permissive_runner.insert(self.build.create_test_runner(sandbox)?)
                }
            };
            let rerun = runner.run_test(&RunOptions::unchanged(
                test.index(),
                RunLimits::from_timeout(timeout),
            ))?;
            found_non_terminating_test |= timed_out && rerun.status == TestStatus::LimitExceeded;
            let expected = match (reported, rerun.status) {
                (Some(reported), _) => reported,
                (None, TestStatus::Pass) => Outcome::Pass,
                (None, _) => continue,
            };
            differences.push(Difference {
                test,
                expected,
                is_caused_by_sandbox: rerun.status.to_outcome() == expected,
            });
        }
        Ok(differences)
    }

    fn resolve_differences(&mut self, mut differences: Vec<Difference>) -> Result<()> {
        if differences.is_empty() {
            return Ok(());
        }
        // The search has a budget, and failures need it most.
        differences.sort_by_key(|difference| difference.expected != Outcome::Fail);
        let config = &self.workspace.config;
        let durations = self.results.runs.iter().map(|run| run.duration).collect();
        let mut search = PrerequisiteSearch::new(durations, config.timeout());
        let execution_order: Vec<usize> = (self.reported.iter())
            .filter(|&(_, outcome)| outcome != Outcome::Skip)
            .filter_map(|(name, _)| Some(self.results.suite.get(name)?.index()))
            .filter(|&test| !is_excluded(config, &self.results.runs[test]))
            .collect();
        let mut runner = self
            .build
            .create_test_runner(self.workspace.executor.start_sandbox()?)?;
        for difference in differences {
            let Difference { test, expected, .. } = difference;
            if self.is_flaky(runner.as_mut(), test)? {
                self.results.flaky_tests.insert(test);
                self.set_unmeasured(test, expected);
                continue;
            }
            let position = execution_order
                .iter()
                .position(|&other| other == test.index());
            let earlier_tests = match difference.is_caused_by_sandbox {
                true => &[],
                false => &execution_order[..position.unwrap_or(0)],
            };
            match search.find_prerequisites(
                runner.as_mut(),
                earlier_tests,
                test.index(),
                expected,
            )? {
                Some((preceding_tests, run)) => self.set_prerequisites(test, &preceding_tests, run),
                None => self.report_difference(&difference),
            }
        }
        Ok(())
    }

    fn is_flaky(&self, runner: &mut dyn TestRunner, test: TestId) -> Result<bool> {
        let first = &self.results.runs[test.index()];
        let options = RunOptions::unchanged(
            test.index(),
            RunLimits::from_timeout(self.workspace.config.timeout()),
        );
        let mut total_time = Duration::ZERO;
        for _ in 0..MAX_REPEATS {
            if total_time > MAX_REPEAT_TIME || first.status == TestStatus::LimitExceeded {
                break;
            }
            let run = runner.run_test(&options)?;
            if run.status.to_outcome() != first.status.to_outcome() {
                return Ok(true);
            }
            total_time += run.duration;
        }
        Ok(false)
    }

    fn set_prerequisites(&mut self, test: TestId, preceding_tests: &[usize], run: RunResult) {
        let suite = &self.results.suite;
        let get_name = |&test: &usize| suite.name(TestId::new(test)).to_owned();
        let names: Vec<_> = preceding_tests.iter().map(get_name).collect();
        let name = suite.name(test).to_owned();
        let description = match &names[..] {
            [.., last] if names.len() > 3 => format!("{} tests up to {last}", names.len()),
            _ => names.join(", "),
        };
        let verb = match run.status {
            TestStatus::Pass => "passes",
            _ => "fails",
        };
        self.add_message(
            "Run after the earlier tests that their outcome depends on".into(),
            format!("{name} {verb} only after {description}"),
        );
        self.results.prerequisites.insert(name, names);
        self.results
            .suite
            .set_outcome(test, run.status.to_outcome());
        self.results.runs[test.index()] = run;
    }

    fn report_difference(&mut self, difference: &Difference) {
        let run = &self.results.runs[difference.test.index()];
        let cause = match (run.status, difference.is_caused_by_sandbox) {
            (TestStatus::LimitExceeded, true) => {
                "they exceed the sandbox's `timeout` or `limits`, which faultlens.toml can raise"
            }
            (_, true) => {
                "the sandbox, which has no network, services or devices, and limits writes and processes"
            }
            (_, false) => {
                "a setting of the test tool that Faultlens does not apply, or tests that run concurrently"
            }
        };
        let authority = &self.authority;
        let (outcome, heading) = match difference.expected {
            Outcome::Fail => (
                Outcome::Fail,
                format!("Failing {authority}, but Faultlens cannot reproduce the failure"),
            ),
            _ => (
                Outcome::Skip,
                format!("Left out, because they pass {authority} but not under Faultlens"),
            ),
        };
        let name = self.results.suite.name(difference.test).to_owned();
        self.add_message(format!("{heading}. Likely cause: {cause}"), name);
        self.set_unmeasured(difference.test, outcome);
    }

    /// Adds the failures that only the test command knows of.
    fn add_unlisted_tests(&mut self, report: TestCommandReport) {
        const UNLISTED: &str = "Faultlens does not find these tests";
        let mut passing_counts = BTreeMap::<&str, usize>::new();
        for (test, result) in self.reported.ids().zip(&report.results) {
            let name = self.reported.name(test).to_owned();
            if self.results.suite.get(&name).is_some() || self.skipped_tests.is_match(&name) {
                continue;
            }
            let reason = result.unsupported_reason.as_deref().unwrap_or(UNLISTED);
            match result.outcome {
                Outcome::Fail => self.add_unmeasured_failure(reason, name),
                Outcome::Pass => *passing_counts.entry(reason).or_default() += 1,
                Outcome::Skip => {}
            }
        }
        for (reason, count) in passing_counts {
            let authority = &self.authority;
            self.workspace.reporter.report_message(&format!(
                "{count} more pass {authority}, and are not measured: {reason}"
            ));
        }
        let has_failure = [&self.reported, &self.results.suite]
            .iter()
            .any(|suite| suite.names_with_outcome(Outcome::Fail).next().is_some());
        if !has_failure && let Err(error) = report.log.require_success("The test command fails.") {
            self.workspace.reporter.report_message(&format!("{error}"));
            self.add_unmeasured_failure("the command names no failing test", report.command);
        }
    }

    fn add_unmeasured_failure(&mut self, reason: &str, name: String) {
        self.results.suite.push(&name, Outcome::Fail);
        self.results.runs.push(RunResult::not_run());
        let heading = format!("Failing {}, and not measured: {reason}", self.authority);
        self.add_message(heading, name);
    }

    fn set_unmeasured(&mut self, test: TestId, outcome: Outcome) {
        self.results.suite.set_outcome(test, outcome);
        self.results.runs[test.index()] = RunResult::not_run();
    }

    fn add_message(&mut self, heading: String, line: String) {
        self.messages.entry(heading).or_default().push(line);
    }
}
