//! A failed import is a failing test, with the coverage and stack of that import.

use faultlens_core::Case;
use faultlens_core::case::Outcome;
use faultlens_tests::Project;

use super::{locate_fault, run_pytest};

fn get_failing_tests(case: &Case) -> Vec<&str> {
    let outcomes = case.outcomes.as_ref().unwrap();
    outcomes.names_with_outcome(Outcome::Fail).collect()
}

fn create_project_with_faulty_parser() -> Project {
    let project = Project::from_fixture("python/imports");
    project.edit("units/factors.py", "float(", "int(");
    project
}

#[test]
fn a_function_that_fails_during_an_import_is_ranked_first() {
    let project = create_project_with_faulty_parser();
    let (case, first_row) = locate_fault(&project);
    assert!(first_row.contains("parse_factor"), "{first_row}");
    let expected = run_pytest(&project, "python3");
    assert!(case.outcomes.unwrap().iter().eq(expected.iter()));
    let frames = case.stacks.iter().map(|frame| &frame.location);
    assert_eq!(
        frames
            .map(|location| (&*location.file, location.line))
            .collect::<Vec<_>>(),
        [
            ("units/factors.py", Some(2)),
            ("units/factors.py", Some(5)),
            ("units/imperial.py", Some(1))
        ]
    );
}

#[test]
fn a_failed_conftest_or_hook_is_a_failing_test() {
    let hook = "def pytest_sessionstart():\n    import units.factors\n";
    for (path, text, name) in [
        (
            "tests/conftest.py",
            "import units.factors\n",
            "tests.conftest",
        ),
        (
            "tests/nested/conftest.py",
            "import units.factors\n",
            "tests.nested",
        ),
        ("conftest.py", hook, "pytest.session"),
    ] {
        let project = create_project_with_faulty_parser();
        project.write(path, text);
        let (case, first_row) = locate_fault(&project);
        assert!(get_failing_tests(&case).contains(&name), "{path}");
        assert!(first_row.contains("parse_factor"), "{path}: {first_row}");
    }
}

#[test]
fn an_import_that_fails_only_before_another_is_located_at_its_statement() {
    let project = Project::from_fixture("python/imports");
    project.write("units/left.py", "from units.right import RIGHT\nLEFT = 1\n");
    project.write("units/right.py", "RIGHT = 2\nfrom units.left import LEFT\n");
    project.write("tests/test_left.py", "import units.left\n");
    project.write("tests/test_right.py", "import units.right\n");
    let (case, first_row) = locate_fault(&project);
    let expected = run_pytest(&project, "python3");
    assert!(
        expected
            .names_with_outcome(Outcome::Fail)
            .eq(["tests.test_left"])
    );
    assert_eq!(get_failing_tests(&case), ["tests.test_left"]);
    assert!(
        first_row.contains("units/right.py") || first_row.contains("units/left.py"),
        "{first_row}"
    );
    let location = &case.stacks[0].location;
    assert_eq!(
        (&*location.file, location.line),
        ("units/right.py", Some(2))
    );
}
