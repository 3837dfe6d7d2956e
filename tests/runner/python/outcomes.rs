//! Per-test outcomes, against those of pytest and unittest.

use std::collections::BTreeMap;

use faultlens_core::case::{Outcome, Suite};
use faultlens_tests::Project;

use super::{locate_fault, run_pytest};

/// The outcomes of the tests whose ids are the same in every run.
fn get_stable_outcomes(suite: &Suite) -> BTreeMap<&str, Outcome> {
    let is_stable = |(name, _): &(&str, Outcome)| !name.contains("volatile") && !name.contains('#');
    suite.iter().filter(is_stable).collect()
}

#[test]
fn outcomes_equal_pytest_s_and_volatile_ids_get_stable_names() {
    let project = Project::from_fixture("python/outcomes");
    let outcomes = locate_fault(&project).0.outcomes.unwrap();
    let expected = run_pytest(&project, "python3");
    assert_eq!(outcomes.len(), expected.len());
    assert_eq!(
        get_stable_outcomes(&outcomes),
        get_stable_outcomes(&expected)
    );
    let positional: Vec<_> = outcomes
        .iter()
        .filter(|(name, _)| name.contains('#'))
        .collect();
    assert_eq!(
        positional,
        [
            ("tests.test_ids::test_volatile_uuid[#0]", Outcome::Fail),
            ("tests.test_ids::test_volatile_uuid[#1]", Outcome::Pass),
            ("tests.test_ids::test_volatile_values[#0]", Outcome::Pass),
            ("tests.test_ids::test_volatile_values[#1]", Outcome::Pass),
            ("tests.test_ids::test_volatile_values[#2]", Outcome::Pass),
            ("tests.test_ids::test_volatile_date[#0]", Outcome::Pass),
            ("tests.test_ids.Generated::#0", Outcome::Pass),
        ]
    );
}

#[test]
fn outcomes_equal_unittest_s_where_pytest_would_miss_tests() {
    let project = Project::from_fixture("python/unittest");
    let outcomes = locate_fault(&project).0.outcomes.unwrap();
    let mut command = project.create_command("python3");
    let (_, log) = project.run_command(false, command.args(["-B", "-m", "unittest", "-v"]));
    // Each test, its outcome, and the line of unittest's log that shows that outcome.
    let expected = [
        ("test_unloadable", Outcome::Fail, "ERROR: test_unloadable"),
        (
            "tests.BrokenFixture::test_never_started",
            Outcome::Fail,
            "ERROR: setUpClass (tests.BrokenFixture)",
        ),
        (
            "tests.Capacity::test_failed_subtest",
            Outcome::Fail,
            "FAIL: test_failed_subtest",
        ),
        (
            "tests.Capacity::test_skipped_subtest",
            Outcome::Pass,
            "(<subtest>) ... skipped",
        ),
        (
            "tests.Capacity::test_unexpected_success",
            Outcome::Fail,
            "UNEXPECTED SUCCESS: test_unexpected_success",
        ),
        ("tests::check_capacity", Outcome::Pass, "... ok"),
    ];
    assert_eq!(
        outcomes.iter().collect::<Vec<_>>(),
        expected.map(|(name, outcome, _)| (name, outcome))
    );
    assert!(
        expected.iter().all(|(.., line)| log.contains(line)),
        "{log}"
    );
}

#[test]
fn a_test_that_ends_the_process_fails_and_later_tests_still_run() {
    let project = Project::from_fixture("python/imports");
    let test = "import os, units\ndef test_exit():\n    units.format_length(1)\n    os._exit(3)\n";
    project.write("tests/test_exit.py", test);
    let outcomes = locate_fault(&project).0.outcomes.unwrap();
    assert!(
        outcomes
            .names_with_outcome(Outcome::Fail)
            .eq(["tests.test_exit::test_exit"])
    );
    assert_eq!(outcomes.names_with_outcome(Outcome::Pass).count(), 2);
}

#[test]
fn a_project_that_needs_django_s_runner_is_refused_with_that_cause() {
    let project = Project::from_fixture("python/imports");
    project.write(
        "manage.py",
        "from django.core.management import execute_from_command_line\n",
    );
    project.write("units/tests.py", "from django.test import TestCase\n");
    let message = project.run_expecting_failure(&["locate"]);
    assert!(message.contains("Django's test runner"), "{message}");
}
