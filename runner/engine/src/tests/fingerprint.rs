use super::fake_language::SOURCE_PATH;
use super::fake_project::FakeProject;
use super::{PROGRAM, edit_program};
use crate::fingerprint::Fingerprint;

fn compute_fingerprint(text: &str) -> Fingerprint {
    FakeProject::new(text).compute_fingerprint()
}

fn list_changed_indices(before: &[u64], after: &[u64]) -> Vec<usize> {
    (0..before.len())
        .filter(|&index| before[index] != after[index])
        .collect()
}

#[test]
fn body_edit_changes_only_the_function_and_the_tests_that_enter_it() {
    let before = compute_fingerprint(PROGRAM);
    let after = compute_fingerprint(&edit_program("mul 2", "mul 2\n    add 0"));
    assert_eq!(after.find_global_change(&before), None);
    assert_eq!(
        list_changed_indices(&before.functions, &after.functions),
        [1]
    );
    assert_eq!(list_changed_indices(&before.tests, &after.tests), [1]);
}

#[test]
fn test_edit_changes_only_that_test() {
    let before = compute_fingerprint(PROGRAM);
    let after = compute_fingerprint(&edit_program("shift 1 8", "shift 2 9"));
    assert_eq!(after.find_global_change(&before), None);
    assert_eq!(before.functions, after.functions);
    assert_eq!(list_changed_indices(&before.tests, &after.tests), [2]);
}

#[test]
fn edit_outside_a_body_is_a_global_change() {
    let before = compute_fingerprint(PROGRAM);
    for (old, new) in [("offset 0", "offset 1"), ("unused(x)", "renamed(x)")] {
        let after = compute_fingerprint(&edit_program(old, new));
        assert_eq!(
            after.find_global_change(&before),
            Some(SOURCE_PATH),
            "{new}"
        );
    }
}

#[test]
fn body_edit_is_global_if_a_test_reads_the_file_or_the_build_runs_the_function() {
    let setups: [fn(&mut FakeProject); 2] = [
        |project| {
            project
                .inputs
                .files_read_by_tests
                .extend([SOURCE_PATH.into()])
        },
        |project| {
            let instrumentation_map = &mut project.program.instrumentation_map;
            instrumentation_map
                .build_time_functions
                .extend(instrumentation_map.lines.last().map(|line| line.function));
        },
    ];
    for setup in setups {
        let [before, after] = [PROGRAM, &edit_program("add 9", "add 8")].map(|text| {
            let mut project = FakeProject::new(text);
            setup(&mut project);
            project.compute_fingerprint()
        });
        assert_eq!(after.find_global_change(&before), Some(SOURCE_PATH));
    }
}
