//! Child processes, threads, and code that inspects its own source or stack.

use faultlens_core::case::Outcome;
use faultlens_tests::{Project, list_kills};

use super::{locate_fault, run_pytest};
use crate::conformance::assert_same_kills;

#[test]
fn isolated_children_and_source_inspection_see_the_same_mutants_as_a_plain_build() {
    let project = Project::from_fixture("python/processes");
    let fast = project
        .run_and_read_case("fast", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(fast.tests.names_with_outcome(Outcome::Pass).count(), 4);
    let plain = project
        .run_and_read_case("plain", &["mutate", "--plain"])
        .kills
        .unwrap();
    assert_same_kills(&fast, &plain);
    let functions = ["get_code", "get_name", "is_high"];
    for (mutant, cells) in list_kills(&fast) {
        assert!(
            !functions.contains(&mutant.function) || cells.len() == 1,
            "{mutant:?}"
        );
    }
}

#[test]
fn a_thread_that_an_import_starts_runs_during_the_tests() {
    let project = Project::from_fixture("python/background");
    project.edit("spool.py", "number * number", "number + number");
    let outcomes = locate_fault(&project).0.outcomes.unwrap();
    assert!(outcomes.iter().eq(run_pytest(&project, "python3").iter()));
    assert_eq!(outcomes.names_with_outcome(Outcome::Pass).count(), 1);
}

#[test]
fn a_temporary_directory_that_an_import_creates_exists_in_every_test() {
    let project = Project::from_fixture("python/imports");
    let tests = "\
import os, tempfile, pytest, units
DIRECTORY = tempfile.mkdtemp()
@pytest.mark.parametrize('metres', [1, 2, 3])
def test_directory(metres):
    assert os.path.isdir(DIRECTORY) and units.format_length(metres) != '3 m'
";
    project.write("tests/test_directory.py", tests);
    let outcomes = locate_fault(&project).0.outcomes.unwrap();
    assert!(outcomes.iter().eq(run_pytest(&project, "python3").iter()));
}
