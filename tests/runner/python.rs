mod environments;
mod imports;
mod outcomes;
mod processes;

use std::ffi::OsStr;

use faultlens_core::Case;
use faultlens_core::case::{CellStatus, NameMatch, Outcome, Suite};
use faultlens_core::format::junit;
use faultlens_tests::{Project, list_kills, read_case};

use crate::conformance::{Fixtures, assert_same_kills};

const FIXTURES: Fixtures = Fixtures {
    language: "python",
    source: "src/grades/__init__.py",
    fault: (">= PASS_MARK", "> PASS_MARK"),
    rewrite: (
        "result += mark",
        "result = (result +\n                  mark)",
    ),
    new_test: [
        "tests/test_grades.py",
        "def test_total",
        "def test_edge():\n    assert passes(50)\n\n\ndef test_total",
    ],
};

conformance_tests!(FIXTURES);

/// Runs pytest itself, which must fail, and returns the outcomes of its JUnit report.
fn run_pytest(project: &Project, python: impl AsRef<OsStr>) -> Suite {
    let mut command = project.create_command(python);
    command.args(["-B", "-m", "pytest", "--junitxml=../report.xml"]);
    command.args(["--maxfail=0", "--continue-on-collection-errors"]);
    let (log, _) = project.run_command(false, command.arg("-rp"));
    let mut report = std::fs::File::open(project.get_sibling_path("report.xml")).unwrap();
    let mut suite = Suite::default();
    junit::read("report.xml", &mut report, &mut suite).unwrap();
    // The report marks a test as skipped if one subtest is, though pytest's summary says it passed.
    for node_id in log.lines().filter_map(|line| line.strip_prefix("PASSED ")) {
        if let NameMatch::Unique(test) = suite.find(node_id)
            && suite.outcome(test) == Outcome::Skip
        {
            suite.set_outcome(test, Outcome::Pass);
        }
    }
    suite
}

/// Runs `locate --no-flex`, and returns the case and the first row of the ranking.
fn locate_fault(project: &Project) -> (Case, String) {
    let (ranking, _) = project.run(&["locate", "--no-flex", "--out", "../case"]);
    let mut rows = ranking.lines().map(str::trim_start);
    let first_row = rows.find(|row| row.starts_with("1 ")).unwrap();
    (
        read_case(&project.get_sibling_path("case")),
        first_row.into(),
    )
}

#[test]
fn difficult_constructs_equal_rebuilds_and_keep_pytest_s_names() {
    let project = Project::from_fixture("python/constructs");
    let fast = project
        .run_and_read_case("fast", &["mutate"])
        .kills
        .unwrap();
    assert_same_kills(
        &fast,
        &project
            .run_and_read_case("plain", &["mutate", "--plain"])
            .kills
            .unwrap(),
    );

    // In one process the second parameter sees the first one's state, so pytest itself fails.
    let reported = run_pytest(&project, "python3");
    assert_eq!(
        fast.tests.iter().collect::<Vec<_>>(),
        reported.iter().collect::<Vec<_>>()
    );

    let rows = list_kills(&fast);
    let marks = |original: &str, replacement: &str| {
        let (_, cells) = rows
            .iter()
            .find(|(mutant, _)| (mutant.original, mutant.replacement) == (original, replacement))
            .unwrap();
        cells
            .iter()
            .map(|(test, mark)| (test.rsplit("::").next().unwrap(), *mark))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        marks("1000", "1001"),
        [("test_in_another_process", CellStatus::Check)]
    );
    assert_eq!(
        marks("text[match.end() :]", "None"),
        [("test_words", CellStatus::Crash)]
    );
    assert_eq!(
        marks(r#"r"\w+""#, r#""""#),
        [("test_words", CellStatus::Limit)]
    );
}

#[test]
fn tests_that_share_a_process_see_none_of_one_another_s_state() {
    let project = Project::from_fixture("python/stateful");
    let fast = project
        .run_and_read_case("fast", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(fast.tests.names_with_outcome(Outcome::Pass).count(), 14);
    assert_same_kills(
        &fast,
        &project
            .run_and_read_case("plain", &["mutate", "--plain"])
            .kills
            .unwrap(),
    );
    let rows = list_kills(&fast);
    let warns = rows
        .iter()
        .find(|(mutant, _)| (mutant.original, mutant.replacement) == ("not quiet", "True"));
    assert!(warns.unwrap().1.values().eq([&CellStatus::Crash]));
}

#[test]
fn unittest_runs_the_suite_in_an_environment_without_pytest() {
    let project = Project::from_fixture("python/bare");
    project.run_command(
        true,
        project
            .create_command("python3")
            .args(["-m", "venv", "--without-pip", ".venv"]),
    );
    let mut command = project.create_command(faultlens_tests::get_binary_path());
    project.run_command(
        true,
        command
            .env_remove("VIRTUAL_ENV")
            .args(["mutate", "--out", "../case"]),
    );
    let matrix = read_case(&project.get_sibling_path("case")).kills.unwrap();
    let expected = [
        ("tests.test_sums.Sums::test_double", Outcome::Pass),
        ("tests.test_sums.Sums::test_triple", Outcome::Skip),
    ];
    assert_eq!(matrix.tests.iter().collect::<Vec<_>>(), expected);
    assert!(
        list_kills(&matrix)
            .iter()
            .all(|(_, cells)| cells.values().eq([&CellStatus::Check]))
    );
}
