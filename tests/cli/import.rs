//! Real reports from PIT, StrykerJS, lcov, Node, prove and coverage.py; see
//! scripts/make-import-fixtures.

use std::collections::BTreeSet;

use faultlens_core::Case;
use faultlens_core::case::CellStatus;
use faultlens_tests::{Project, list_kills, read_case};

use crate::assert_fails;

/// Runs `rank`, and returns its first data row and its stderr.
fn get_top_row(project: &Project, arguments: &[&str]) -> (String, String) {
    let (ranking, messages) = project.run(&[&["rank", "--format", "csv"], arguments].concat());
    (ranking.lines().nth(1).unwrap().into(), messages)
}

fn import_case(paths: &[&str]) -> Case {
    let project = Project::from_fixture("imports");
    project.run(&[&["import", "--out", "../case"], paths].concat());
    read_case(&project.get_sibling_path("case"))
}

fn list_outcomes(case: &Case) -> Vec<String> {
    let tests = case.outcomes.as_ref().unwrap().iter();
    tests
        .map(|(name, outcome)| format!("{name}: {outcome}"))
        .collect()
}

#[test]
fn pit_and_surefire_agree_on_junit_6_test_names() {
    let case = import_case(&["jupiter"]);
    let [from_pit, from_surefire] = [
        &case.kills.as_ref().unwrap().tests,
        case.outcomes.as_ref().unwrap(),
    ]
    .map(|tests| BTreeSet::from_iter(tests.iter().map(|(name, _)| name)));
    assert_eq!(from_pit, from_surefire);
    assert_eq!(from_pit.len(), 9);
}

#[test]
fn each_known_cell_of_a_stryker_run_with_bail_equals_that_of_the_full_run() {
    let [partial, full] =
        ["stryker-bail.json", "stryker.json"].map(|path| import_case(&[path]).kills.unwrap());
    let (mut unknown_count, mut known_count) = (0, 0);
    for ((id, (mutant, cells)), (full_mutant, full_cells)) in partial
        .mutants
        .ids()
        .zip(list_kills(&partial))
        .zip(list_kills(&full))
    {
        assert_eq!(mutant, full_mutant);
        for (test, _) in partial.tests.iter() {
            let is_partial = partial.cells.is_partial_row(partial.get_pattern(id));
            match cells.get(test) {
                Some(CellStatus::Unknown) => unknown_count += 1,
                None if is_partial => unknown_count += 1,
                cell => {
                    assert_eq!(cell, full_cells.get(test), "{mutant:?} {test}");
                    known_count += 1;
                }
            }
        }
    }
    assert!(unknown_count > 0 && known_count > 0);
}

#[test]
fn node_junit_and_tap_reports_give_the_same_outcomes() {
    let expected = [
        "cost is right: pass",
        "cost is right #2: fail",
        "coupons apply: skip",
        "emptiness is right: pass",
        "refunds #1: skip",
    ];
    assert_eq!(list_outcomes(&import_case(&["node/run.tap"])), expected);
    let from_junit = list_outcomes(&import_case(&["node/run.junit"]));
    assert!(
        from_junit
            .iter()
            .map(|line| line.replace("::", " "))
            .eq(expected),
        "{from_junit:?}"
    );
}

#[test]
fn verbose_prove_output_gives_outcomes_per_script() {
    let expected = [
        "cost.t::loads: pass",
        "tax even: pass",
        "tax odd: fail",
        "coupons: skip",
        "empty.t::loads: fail",
        "2: pass",
    ];
    assert_eq!(list_outcomes(&import_case(&["prove.log"])), expected);
}

#[test]
fn node_lcov_attributes_lines_after_a_callback_to_the_enclosing_function() {
    for paths in [
        &["node/coverage"][..],
        &["node/coverage", "subjects/node/basket.mjs"],
    ] {
        let coverage = import_case(paths).coverage.unwrap();
        let get_function = |line: usize| &*coverage.lines[line - 1].function;
        assert_eq!(
            [1, 6, 7, 9].map(get_function),
            ["getCost", "getCost", "", "isEmpty"],
            "{paths:?}"
        );
        assert_eq!(get_function(5), "getCost", "{paths:?}");
    }
}

#[test]
fn coverage_py_ctrace_report_finds_the_fault_and_sysmon_report_is_rejected() {
    let project = Project::from_fixture("imports");
    let (row, messages) = get_top_row(
        &project,
        &[
            "python/recipe.json",
            "python/junit.xml",
            "--technique",
            "ochiai",
        ],
    );
    assert!(
        row.starts_with("1,basket.py,add_tax,,") && messages.is_empty(),
        "{row} {messages}"
    );
    for report in ["python/sysmon.json", "python/sysmon-branch.json"] {
        assert_fails(
            &project,
            &["rank", report, "python/junit.xml"],
            &["COVERAGE_CORE=ctrace"],
        );
    }
}

#[test]
fn a_full_pit_matrix_finds_the_method_that_its_failing_tests_share() {
    let project = Project::from_fixture("imports");
    let failing = [
        "--failing",
        "shop.TillTest#discount[a|b]",
        "--failing",
        "shop.TillTest#largeOrder[a|b]",
    ];
    let (row, messages) = get_top_row(
        &project,
        &[&["mutations.xml", "--technique", "em-fp"], &failing[..]].concat(),
    );
    assert!(
        row.starts_with("1,shop/Till.java,Till.discount(int),,") && messages.is_empty(),
        "{row} {messages}"
    );
    project.run(&["import", "mutations.xml", "--out", "../case"]);
    assert_eq!(
        read_case(&project.get_sibling_path("case"))
            .kills
            .unwrap()
            .tests
            .len(),
        4
    );
}

#[test]
fn a_stryker_report_without_bail_ranks_lines() {
    let project = Project::from_fixture("imports");
    let failing = [
        "--failing",
        "till shipping",
        "--failing",
        "till small order",
        "--failing",
        "till large order",
    ];
    let (row, messages) = get_top_row(
        &project,
        &[&["stryker.json", "--technique", "em-fp"], &failing[..]].concat(),
    );
    assert!(
        row.starts_with("1,till.js,,2,") && messages.is_empty(),
        "{row} {messages}"
    );
    project.run(&["import", "stryker.json", "--out", "../case"]);
    let kills = read_case(&project.get_sibling_path("case")).kills.unwrap();
    assert!(
        kills
            .mutants
            .ids()
            .any(|id| kills.mutants.get(id).original == "3 * Math.ceil(items / 5)")
    );
}

#[test]
fn per_test_lcov_with_tap_finds_the_faulty_line() {
    let project = Project::from_fixture("imports");
    let (row, _) = get_top_row(
        &project,
        &[
            "till.info",
            "till.tap",
            "--technique",
            "ochiai",
            "--level",
            "line",
        ],
    );
    assert_eq!(row, "1,till.c,discount,6,1");
}

#[test]
fn workbook_sheets_import_as_a_case() {
    assert_eq!(
        get_top_row(
            &Project::from_fixture("imports"),
            &["till.xlsx", "--technique", "em-fp"]
        )
        .0,
        "1,,discount,,1"
    );
}

#[test]
fn functions_are_parsed_from_the_source_in_a_report() {
    let project = Project::create_empty();
    let mutant = r#"{"id": "1", "status": "Killed", "killedBy": ["t"], "location": {"start": {"line": 3, "column": 1}, "end": {"line": 3, "column": 2}}}"#;
    let sources = [
        (
            "a.c",
            r"int zero(void) { return 0; }\nint one(void) {\nreturn 1;\n}\n",
            "one",
        ),
        (
            "a.rs",
            r"fn zero() {}\nimpl A { fn one() -> u8 {\n1\n}}\n",
            "A::one",
        ),
        ("a.py", r"def zero(): pass\ndef one():\n return 1\n", "one"),
        (
            "A.java",
            r"class A { void zero() {}\nint one(int a) {\nreturn 1;\n}}\n",
            "A.one(int)",
        ),
    ];
    for (file, source, function) in sources {
        project.write("mull.json", format!(r#"{{"schemaVersion": "1", "files": {{"{file}": {{"source": "{source}", "mutants": [{mutant}]}}}}}}"#));
        let (row, _) = get_top_row(
            &project,
            &["mull.json", "--technique", "pm-add-f", "--failing", "t"],
        );
        assert_eq!(row, format!("1,{file},{function},,1"));
    }
}

#[test]
fn import_rejects_a_nonempty_output_directory() {
    let project = Project::from_fixture("imports");
    assert_fails(
        &project,
        &["import", "mutations.xml", "--out", "subjects"],
        &["subjects", "--out"],
    );
}
