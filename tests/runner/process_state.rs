//! State that a test's process inherits or lacks: its environment, and what earlier tests left.

use std::collections::BTreeSet;

use faultlens_core::case::{MutantMatrix, Outcome};
use faultlens_tests::{Project, list_kills, read_case};

/// The tests that kill any mutant of `function`.
fn list_killing_tests<'a>(matrix: &'a MutantMatrix, function: &str) -> Vec<&'a str> {
    let rows = list_kills(matrix)
        .into_iter()
        .filter(|(mutant, _)| mutant.function == function);
    let tests: BTreeSet<_> = rows.flat_map(|(_, cells)| cells.into_keys()).collect();
    tests.into_iter().collect()
}

#[test]
fn c_program_started_with_an_empty_environment_has_coverage_and_mutants() {
    let project = Project::from_fixture("c/cleared-environment");
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(list_killing_tests(&matrix, "twice"), ["env"]);
    assert_eq!(list_killing_tests(&matrix, "thrice"), ["execve"]);

    project.edit("scale.c", "value * 3", "value * 4");
    let coverage = project
        .run_and_read_case("located", &["locate"])
        .coverage
        .unwrap();
    let lines = coverage.lines.iter().zip(coverage.cells.row_patterns());
    let covered_lines: BTreeSet<_> = lines
        .filter(|(_, pattern)| !coverage.cells.get_row(**pattern).is_empty())
        .filter_map(|(location, _)| location.line)
        .collect();
    assert!(
        covered_lines.is_superset(&[2, 6].into()),
        "{covered_lines:?}"
    );
}

#[test]
fn java_test_that_passes_only_after_another_is_measured() {
    let project = Project::from_fixture("java/order");
    let messages = project.run(&["mutate", "--out", "../case"]).1;
    let expected = "RegistryTest::readsTotal passes only after RegistryTest::addsAmount";
    assert!(messages.contains(expected), "{messages}");
    let matrix = read_case(&project.get_sibling_path("case")).kills.unwrap();
    assert_eq!(matrix.tests.names_with_outcome(Outcome::Pass).count(), 2);
    for function in ["Registry.add(int)", "Registry.getDoubledTotal()"] {
        assert_eq!(
            list_killing_tests(&matrix, function),
            ["RegistryTest::readsTotal"]
        );
    }
}

/// With more than 2,000 written files, a reset replaces the sandbox, which kills its servers.
#[test]
fn python_test_runs_in_a_new_server_after_the_sandbox_is_replaced() {
    let project = Project::create_empty();
    project.write("scale.py", "def twice(value):\n    return value * 2\n");
    project.write(
        "test_scale.py",
        "import unittest\nfrom scale import twice\n\n\
         class ScaleTest(unittest.TestCase):\n\
         \x20   def test_many_files(self):\n\
         \x20       for index in range(2100):\n\
         \x20           open(f'output-{index}', 'w').close()\n\n\
         \x20   def test_twice(self):\n\
         \x20       self.assertEqual(twice(5), 10)\n",
    );
    let matrix = project
        .run_and_read_case("case", &["mutate", "--jobs", "1"])
        .kills
        .unwrap();
    assert_eq!(matrix.tests.names_with_outcome(Outcome::Pass).count(), 2);
}
