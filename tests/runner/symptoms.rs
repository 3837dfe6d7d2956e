//! What counts as a failure, and what the user is told when the fault may lie elsewhere.

use faultlens_core::case::Outcome;
use faultlens_tests::{Project, read_case};

use crate::c::FIXTURES;

#[test]
fn a_failure_that_only_the_sandbox_causes_is_named_and_is_no_symptom() {
    let project = Project::from_fixture("c/basic");
    let network = std::fs::read_link("/proc/self/ns/net").unwrap();
    let script = format!(
        "tests/check total && test $(readlink /proc/self/ns/net) = '{}'",
        network.display()
    );
    project.write("tests/online.sh", script);
    let messages = project.run_expecting_failure(&["locate"]);
    for expected in ["tests/online.sh", "the sandbox", "no test fails"] {
        assert!(messages.contains(expected), "{messages}");
    }
    project.edit("grades.c", FIXTURES.fault.0, FIXTURES.fault.1);
    let outcomes = project
        .run_and_read_case("case", &["locate", "--no-flex"])
        .outcomes
        .unwrap();
    assert_eq!(
        Vec::from_iter(outcomes.names_with_outcome(Outcome::Fail)),
        ["tests/passes.sh"]
    );
}

#[test]
fn a_slow_test_that_passes_is_no_symptom() {
    let project = Project::from_fixture("c/basic");
    project.write("tests/slow.sh", "tests/check total; sleep 2");
    let messages = project.run_expecting_failure(&["locate", "--timeout=1"]);
    for expected in ["tests/slow.sh", "`timeout`", "no test fails"] {
        assert!(messages.contains(expected), "{messages}");
    }
}

#[test]
fn unranked_files_are_named_only_if_a_failing_test_runs_them() {
    let project = Project::from_fixture("c/basic");
    project.write("tests/empty.sh", "exit 1");
    project.edit(
        "grades.c",
        "static int",
        "/* Do not edit the pass mark. */\nstatic int",
    );
    let locate = || project.run(&["locate", "--out=../case"]).1;
    let messages = locate();
    let (_, unreached) = messages
        .split_once("without running any ranked code")
        .unwrap();
    assert!(
        unreached.contains("tests/empty.sh") && !messages.contains("pad.c"),
        "{messages}"
    );

    project.write(
        "vendor/pad.c",
        "int pad(int width) { return width > 0 ? 3 : 0; }\n",
    );
    let messages = locate();
    assert!(messages.contains("vendor/pad.c"), "{messages}");
    let case = read_case(&project.get_sibling_path("case"));
    assert_eq!(Vec::from_iter(case.sources.keys()), ["grades.c"]);
    let lines = &case.coverage.unwrap().lines;
    assert!(lines.iter().all(|line| &*line.file == "grades.c"));
    let variants = &case.variants.unwrap().variants;
    assert!(
        variants
            .iter()
            .all(|variant| &*variant.location.file == "grades.c")
    );
}

#[test]
fn a_matrix_is_kept_when_tests_vanish_and_replaced_when_one_is_deleted() {
    let project = Project::from_fixture("c/basic");
    project.run_and_read_case("case", &["mutate"]);
    let before = project.read_files("case");
    let messages =
        project.run_expecting_failure(&["mutate", "--out=../case", "--tests=tests/[cpt]*.sh"]);
    assert!(
        messages.contains("vanished") && messages.contains("tests/empty.sh"),
        "{messages}"
    );
    assert_eq!(project.read_files("case"), before);

    std::fs::remove_file(project.root().join("tests/empty.sh")).unwrap();
    assert_eq!(
        project
            .run_and_read_case("case", &["mutate"])
            .kills
            .unwrap()
            .tests
            .len(),
        3
    );
}
