//! Finds the last commit on which the currently failing tests pass.

use anyhow::{Context, Result, bail, ensure};
use faultlens_adapter::git;
use faultlens_adapter::workspace::WorkspaceOptions;
use faultlens_core::case::Outcome;

use crate::host::{Host, Target};
use crate::project_under_test::ProjectUnderTest;
use crate::source_version::SourceVersion;
use crate::uninstrumented_run::run_all_tests;

/// Each commit costs a build and a run of the tests.
const MAX_COMMITS: usize = 20;

pub struct LastPassingCommit {
    pub revision: String,
    /// The tests that pass on `revision` and fail in the working tree.
    pub failing_tests: Vec<String>,
}

/// A test that passes on none of the commits is new, or broke earlier, and is ignored.
pub fn find_last_passing_commit(host: &Host, target: &Target) -> Result<LastPassingCommit> {
    let run_tests = |version| {
        let mut project =
            ProjectUnderTest::open(host, target, version, WorkspaceOptions::default())?;
        anyhow::Ok(run_all_tests(&mut project)?.suite)
    };
    let limit = format!("--max-count={MAX_COMMITS}");
    let arguments = ["rev-list", "--first-parent", &limit, "HEAD", "--", "."];
    let commits = git::run_git_for_text(&target.project_directory, &arguments)
        .context("--last-green needs the project's git history")?;
    let current = run_tests(SourceVersion::WorkingTree)?;
    ensure!(
        current.names_with_outcome(Outcome::Fail).next().is_some(),
        "no test fails in the working tree. Leave out --last-green."
    );
    // The oldest version that is known to fail, and the older ones that do not build.
    let mut suspects = vec!["uncommitted changes".to_owned()];
    for commit in commits.lines() {
        let arguments = [
            "show",
            "--no-patch",
            "--no-show-signature",
            "--format=%s",
            commit,
        ];
        let subject = git::run_git_for_text(&target.project_directory, &arguments)?;
        let description = format!("{commit:.10} {subject}");
        host.reporter
            .report_message(&format!("Trying commit {commit:.10}"));
        // The current tests may not build against an older program.
        let Ok(earlier) = run_tests(SourceVersion::Revision(commit))
            .inspect_err(|error| host.reporter.report_message(&format!("{error:#}")))
        else {
            suspects.push(description);
            continue;
        };
        let has_passed = |name: &&str| earlier.get_outcome_by_name(name) == Some(Outcome::Pass);
        let failing_tests: Vec<_> = current
            .names_with_outcome(Outcome::Fail)
            .filter(has_passed)
            .map(String::from)
            .collect();
        if !failing_tests.is_empty() {
            let heading = match suspects.len() {
                1 => "The tests broke with",
                _ => "The tests broke with one of",
            };
            (host.reporter).report_list(heading, suspects.iter().map(String::as_str));
            return Ok(LastPassingCommit {
                revision: commit.into(),
                failing_tests,
            });
        }
        suspects = vec![description];
    }
    bail!(
        "the failing tests pass on none of the last {} commits. For a new test, `faultlens mutate --faulty` \
         mutates the failing program instead.",
        commits.lines().count()
    )
}
