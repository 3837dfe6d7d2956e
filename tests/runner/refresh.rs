//! Incremental `mutate` after an edit. `conformance_tests!` runs the public ones in each language.

use faultlens_tests::{Project, get_binary_path, list_kills};

use crate::conformance::Fixtures;

/// Refreshes `case`, compares it with a fresh one, and returns the number of cells that each run executed.
pub fn refresh_and_compare(project: &Project) -> [u32; 2] {
    let count_executed_cells = |arguments: &[&str]| {
        let messages = project.run(arguments).1;
        let (before, _) = messages.split_once(" cells needed a run").unwrap();
        before.rsplit(' ').next().unwrap().parse().unwrap()
    };
    let counts = [
        count_executed_cells(&["mutate", "--out", "../case"]),
        count_executed_cells(&["mutate", "--out", "../new", "--fresh"]),
    ];
    let [refreshed, fresh] = ["case", "new"].map(|name| {
        let files = project.read_files(name).into_iter();
        Vec::from_iter(files.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())))
    });
    assert_eq!(refreshed, fresh);
    counts
}

fn add_test(project: &Project, fixtures: &Fixtures) {
    match fixtures.new_test {
        [file, "", text] => project.write(file, text),
        [file, old, new] => project.edit(file, old, new),
    }
}

pub fn a_refreshed_matrix_equals_a_new_one(fixtures: &Fixtures) {
    let project = fixtures.create_project("basic");
    project.run_and_read_case("case", &["mutate"]);
    project.write("__pycache__/old.pyc", "");
    project.write("cache/CACHEDIR.TAG", "");
    project.edit(fixtures.source, fixtures.rewrite.0, fixtures.rewrite.1);
    let [executed_count, total_count] = refresh_and_compare(&project);
    assert!(
        0 < executed_count && executed_count < total_count,
        "{executed_count} of {total_count}"
    );
    add_test(&project, fixtures);
    refresh_and_compare(&project);
}

pub fn a_new_failing_test_gets_its_column(fixtures: &Fixtures) {
    let project = fixtures.create_project("basic");
    let before = project.run_and_read_case("case", &["mutate"]).kills;
    add_test(&project, fixtures);
    let whole = project
        .run_and_read_case("whole", &["mutate"])
        .kills
        .unwrap();
    project.edit(fixtures.source, fixtures.fault.0, fixtures.fault.1);
    let case = project.run_and_read_case("case", &["locate"]);
    assert_eq!(case.kills, before);
    let widened = before.unwrap().with_new_columns(&case.new_kills.unwrap());
    assert_eq!(list_kills(&widened.unwrap()), list_kills(&whole));
}

#[test]
fn documentation_invalidates_no_cell_and_data_or_a_setting_invalidates_all() {
    let project = Project::from_fixture("python/basic");
    project.run_and_read_case("case", &["mutate"]);
    project.write("README.md", "Grades");
    assert_eq!(refresh_and_compare(&project)[0], 0);
    for (file, text) in [("marks.txt", "50"), ("faultlens.toml", "env = { A = 'b' }")] {
        project.write(file, text);
        let [executed_count, total_count] = refresh_and_compare(&project);
        assert_eq!(executed_count, total_count);
    }
}

#[test]
fn a_new_build_of_faultlens_reuses_no_cell() {
    let project = Project::from_fixture("c/basic");
    let rebuilt = project.get_sibling_path("faultlens");
    let script = r#"cp "$0" "$1" && echo >> "$1" && "$1" mutate --out ../case"#;
    let mut command = project.create_command("sh");
    project.run_command(
        true,
        command
            .args(["-c", script])
            .arg(get_binary_path())
            .arg(rebuilt),
    );
    let [executed_count, total_count] = refresh_and_compare(&project);
    assert_eq!(executed_count, total_count);
}

#[test]
fn a_sample_or_a_shard_keeps_finished_rows() {
    let project = Project::from_fixture("c/basic");
    let whole = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    for option in ["--sample=0.2", "--shard=1/2"] {
        let matrix = project
            .run_and_read_case("case", &["mutate", option])
            .kills
            .unwrap();
        assert_eq!(list_kills(&matrix), list_kills(&whole));
    }
    project.run_and_read_case("case", &["mutate", "--sample=0.5", "--shard=2/2"]);
    assert_eq!(refresh_and_compare(&project)[0], 0);
}

#[test]
fn a_program_built_in_the_tree_invalidates_no_cell() {
    let project = Project::from_fixture("c/basic");
    project.run_and_read_case("case", &["mutate"]);
    project.run_command(true, &mut project.create_command("make"));
    assert_eq!(refresh_and_compare(&project)[0], 0);
}

#[test]
fn a_cell_is_run_again_if_only_its_mutant_leads_into_the_changed_function() {
    let project = Project::create_empty();
    let program = "def spare():\n    return 1\n\n\ndef pick(odd):\n    if odd:\n        return spare()\n    return 1\n";
    project.write("pick.py", program);
    let test = "from pick import pick\n\n\ndef test_even():\n    assert pick(False) == 1\n";
    project.write("test_pick.py", test);
    let before = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    project.edit("pick.py", "return 1", "return 2");
    refresh_and_compare(&project);
    let after = faultlens_tests::read_case(&project.get_sibling_path("case"))
        .kills
        .unwrap();
    let killers = [&before, &after].map(|matrix| {
        let mut rows = list_kills(matrix).into_iter();
        let forced = rows.find(|(mutant, _)| mutant.replacement == "True");
        forced.unwrap().1.len()
    });
    assert_eq!(killers, [0, 1]);
}
