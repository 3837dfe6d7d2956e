//! One case directory through a project's successive failures and fixes.

use std::fs;
use std::time::{Duration, SystemTime};

use faultlens_tests::{Project, read_case};

use crate::assert_fails;

const SOURCE: &str = "def is_adult(age):\n    return age >= 18\n\n\ndef get_fare(age):\n    return 10 if is_adult(age) else 4\n";
const TESTS: &str = "from fares import get_fare\n\n\ndef test_child():\n    assert get_fare(5) == 4\n\n\ndef test_boundary():\n    assert get_fare(18) == 10\n\n\ndef test_adult():\n    assert get_fare(40) == 10\n";
/// Two faults that fail `test_boundary` alone.
const FAULT_IN_IS_ADULT: (&str, &str) = (">= 18", "> 18");
const FAULT_IN_GET_FARE: (&str, &str) = ("if is_adult(age)", "if is_adult(age - 1)");
const LOCATE: &[&str] = &["locate", "--no-flex", "--jobs=1"];
const MUTATE: &[&str] = &["mutate", "--jobs=1"];

fn create_project() -> Project {
    let project = Project::create_empty();
    project.write("fares.py", SOURCE);
    project.write("tests/test_fares.py", TESTS);
    project
}

fn seed_fault(project: &Project, (old, new): (&str, &str)) {
    project.write("fares.py", SOURCE.replace(old, new));
}

#[test]
fn a_later_failure_uses_no_table_of_an_earlier_one_and_loses_no_file_of_the_user() {
    let project = create_project();
    let read_file = |path: &str| fs::read_to_string(project.root().join(path)).unwrap();
    project.run(MUTATE);
    project.run(&["export", "--out", "../matrix-only"]);
    seed_fault(&project, FAULT_IN_IS_ADULT);
    project.run(&["mutate", "--faulty", "--jobs=1"]);
    let faults = "function\nis_adult\n";
    project.write("faultlens-out/faults.csv", faults);
    assert!(!project.run(LOCATE).1.contains("another failure"));
    project.run(&["rank", "--technique=muse"]);
    project.run(&["evaluate", "faultlens-out", "--technique=soft"]);

    seed_fault(&project, FAULT_IN_GET_FARE);
    let (table, notes) = project.run(&["rank"]);
    assert!(table.contains("earlier version") && notes.contains("sources have changed"));
    assert_fails(
        &project,
        &["rank", "--sarif=../log"],
        &["SARIF", "--recorded"],
    );
    for command in ["rank", "why"] {
        let [actual, expected] = ["faultlens-out", "../matrix-only"].map(|case| {
            project
                .run(&[command, case, "--failing=test_boundary", "--format=json"])
                .0
        });
        // `why` goes on to say why each other table is unavailable.
        let [actual, expected] = [&actual, &expected].map(|json| json.split("\"Coverage\"").next());
        assert_eq!(actual, expected);
    }

    project.edit(
        "faultlens-out/tests.csv",
        "test_child,pass",
        "test_child,skip",
    );
    let edited_outcomes = read_file("faultlens-out/tests.csv");
    let notes = project.run(LOCATE).1;
    assert!(
        notes.contains("not used: change-matrix.csv, faults.csv"),
        "{notes}"
    );
    assert!(
        notes.contains(".backup/1 before being replaced: tests.csv\n"),
        "{notes}"
    );
    assert_eq!(
        read_file("faultlens-out/.backup/1/tests.csv"),
        edited_outcomes
    );
    assert_eq!(read_file("faultlens-out/faults.csv"), faults);
    assert_fails(
        &project,
        &["rank", "--technique=muse"],
        &["change-matrix.csv", "mutate --faulty", "not used"],
    );
    assert_fails(
        &project,
        &["evaluate", "faultlens-out", "--technique=soft"],
        &["not used", "faults.csv"],
    );
    project.run(&["export", "--out", "../copy"]);
    assert!(project.run(&["why", "../copy"]).1.contains("faults.csv"));

    // A change matrix of a third version replaces the tables of `locate`.
    seed_fault(&project, FAULT_IN_IS_ADULT);
    project.run(&["mutate", "--faulty", "--jobs=1"]);
    assert_eq!(
        read_case(&project.root().join("faultlens-out")).coverage,
        None
    );
    assert_eq!(project.run(&["rank", "--technique=muse"]).1, "");

    // A faults.csv that is written after the edit describes the new failure.
    seed_fault(&project, FAULT_IN_GET_FARE);
    let faults_path = project.root().join("faultlens-out/faults.csv");
    fs::write(&faults_path, "function\nget_fare\n").unwrap();
    let later = SystemTime::now() + Duration::from_secs(1);
    fs::File::open(faults_path)
        .unwrap()
        .set_modified(later)
        .unwrap();
    project.run(LOCATE);
    project.run(&["evaluate", "faultlens-out", "--technique=soft"]);
}

#[test]
fn fixed_failure_is_ranked_only_if_it_recurs_or_with_recorded() {
    let project = create_project();
    seed_fault(&project, FAULT_IN_IS_ADULT);
    project.run(LOCATE);
    let recorded_ranking = project.run(&["rank"]);
    project.write("fares.py", SOURCE);
    assert_fails(&project, LOCATE, &["no test fails"]);
    assert_fails(&project, &["why"], &["fixed", "--recorded"]);
    assert_eq!(project.run(&["rank", "--recorded"]), recorded_ranking);
    seed_fault(&project, FAULT_IN_IS_ADULT);
    assert_eq!(project.run(&["rank"]), recorded_ranking);

    // This fix is in a test, so the recorded sources still equal the project's.
    project.edit("tests/test_fares.py", "(18) == 10", "(18) == 4");
    project.run(MUTATE);
    assert_fails(&project, &["rank"], &["fixed", "--recorded"]);
}

#[test]
fn case_rejects_another_project_and_accepts_a_moved_one() {
    let project = create_project();
    project.run(&["mutate", "--jobs=1", "--out=../case"]);
    let case_files = project.read_files("case");
    fs::rename(project.root(), project.get_sibling_path("moved")).unwrap();
    project.write("fares.py", "def halve(number):\n    return number // 3\n");
    project.write(
        "tests/test_fares.py",
        "from fares import halve\n\n\ndef test_child():\n    assert halve(8) == 4\n",
    );
    for command in [LOCATE, MUTATE] {
        assert_fails(
            &project,
            &[command, &["--out=../case"]].concat(),
            &["../case", "--out"],
        );
    }
    assert_eq!(project.read_files("case"), case_files);

    project.edit(
        "../moved/fares.py",
        FAULT_IN_IS_ADULT.0,
        FAULT_IN_IS_ADULT.1,
    );
    project.run(&[LOCATE, &["../moved", "--out=../case"]].concat());
    assert_eq!(project.run(&["rank", "../case"]).1, "");
    project.write("../moved/fares.py", SOURCE);
    assert!(
        project
            .run(&["rank", "../case"])
            .1
            .contains("sources have changed")
    );
}
