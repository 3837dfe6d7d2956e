mod build_time;
mod build_timeouts;
mod harnesses;

use std::collections::BTreeSet;

use faultlens_core::case::{CellStatus, Observation, Outcome};
use faultlens_core::{Analysis, Level, Query, Silent};
use faultlens_tests::{Project, list_kills};

use crate::conformance::{Fixtures, assert_same_kills, check_hostile_mutants};

pub const FIXTURES: Fixtures = Fixtures {
    language: "c",
    source: "grades.c",
    fault: (">= pass_mark", "> pass_mark"),
    rewrite: (
        "sum += clamp(scores[at]);",
        "sum = sum +\n clamp(scores[at]);",
    ),
    new_test: ["tests/edge.sh", "", "exec tests/check passes"],
};

conformance_tests!(FIXTURES);

#[test]
fn root_s_mutants_are_confined_too() {
    check_hostile_mutants(&FIXTURES, "0");
}

/// The test edits, builds and runs by itself, with no part of the runner.
#[test]
fn each_row_equals_editing_the_source_building_and_running_every_test() {
    let project = Project::from_fixture("c/constructs");
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    let settings: toml::Table =
        String::from_utf8_lossy(&project.read_files("project")["faultlens.toml"])
            .parse()
            .unwrap();
    let tests = settings["test"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| [&test["run"], &test["output"]].map(|value| value.as_str().unwrap()));
    let tests: Vec<[&str; 2]> = tests.collect();
    assert_eq!(
        matrix.tests.names_with_outcome(Outcome::Pass).count(),
        tests.len()
    );

    let sources = project.read_files("project");
    let rows = list_kills(&matrix);
    for (mutant, cells) in &rows {
        let source = String::from_utf8_lossy(&sources[mutant.file]);
        let lines_before = source
            .split_inclusive('\n')
            .take(mutant.line.unwrap() as usize - 1);
        let (before, rest) = source.split_at(
            lines_before.map(str::len).sum::<usize>() + mutant.column.unwrap() as usize - 1,
        );
        project.write(
            mutant.file,
            [
                before,
                mutant.replacement,
                rest.strip_prefix(mutant.original).unwrap(),
            ]
            .concat(),
        );
        project.run_command(
            true,
            project.create_command("make").args([
                "CFLAGS=-w -Wno-int-conversion",
                "-W",
                mutant.file,
            ]),
        );
        let fails = |[command, expected]: &&[&str; 2]| {
            let output = project
                .create_command("timeout")
                .arg("5")
                .args(command.split(' '))
                .output()
                .unwrap();
            !output.status.success() || output.stdout.trim_ascii_end() != expected.as_bytes()
        };
        let killers: BTreeSet<&str> = tests
            .iter()
            .filter(fails)
            .map(|[command, _]| *command)
            .collect();
        assert_eq!(killers, cells.keys().copied().collect(), "{mutant:?}");
        project.write(mutant.file, &*source);
    }
    let operators: BTreeSet<_> = rows.iter().map(|(mutant, _)| mutant.operator).collect();
    assert_eq!(
        operators,
        [
            "AOR", "COR", "LOR", "LVR", "ORU", "ROR", "RVR", "SOR", "STD"
        ]
        .into()
    );
    assert!(
        rows.iter().all(|(mutant, _)| mutant.original != "100"),
        "code under a false #ifdef has a mutant"
    );
}

#[test]
fn clang_gives_the_matrix_that_gcc_does() {
    let project = Project::from_fixture("c/constructs");
    let [gcc, clang] = ["gcc", "clang"].map(|compiler| {
        project
            .run_and_read_case(
                compiler,
                &["mutate", "--build", &format!("make CC={compiler}")],
            )
            .kills
            .unwrap()
    });
    assert_same_kills(&gcc, &clang);
}

/// FLEX's worked example, really run: a variant that the paper overlooks is kept too.
#[test]
fn flex_lifts_the_overflow_from_sixth_to_fourth() {
    let case = Project::from_fixture("c/flex").run_and_read_case("case", &["locate"]);
    let analysis = Analysis::new(case);
    let fault = |technique| {
        let ranking = analysis
            .rank(
                &Query {
                    level: Level::Line,
                    ..Query::of(technique)
                },
                &Silent,
            )
            .unwrap();
        let rows = ranking.entries.iter().map(|entry| ranking.row(entry));
        let row = rows
            .into_iter()
            .find(|row| row.location.line == Some(7))
            .unwrap();
        (row.rank, format!("{:.4}", row.score))
    };
    assert_eq!(fault("ochiai"), (6, "0.5774".to_owned()));
    assert_eq!(fault("flex-ochiai"), (4, "0.5477".to_owned()));
}

#[test]
fn recording_everything_adds_the_similarity_of_traces() {
    let project = Project::from_fixture("c/flex");
    let variants = project
        .run_and_read_case("case", &["locate", "--record-all"])
        .variants
        .unwrap();
    let flipped = variants
        .variants
        .iter()
        .find(|variant| variant.condition == "a == 0 && b == 0" && variant.forced);
    // Of the calls `main` and `share`, the flip leaves the first.
    assert!(
        matches!(flipped.unwrap().observation, Observation::Failing(runs) if runs.similarity == Some(0.5))
    );
    project.run(&[
        "rank",
        "../case",
        "--technique",
        "flex-ochiai",
        "--similarity",
        "0.5",
        "--sigma",
        "0.1",
    ]);
}

#[test]
fn a_cmake_project_needs_no_settings() {
    let project = Project::from_fixture("c/cmake");
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(
        matrix
            .tests
            .names_with_outcome(Outcome::Pass)
            .collect::<Vec<_>>(),
        ["static function", "printed"]
    );
    let rows = list_kills(&matrix);
    let killers = |original, replacement| {
        let row = rows
            .iter()
            .find(|(mutant, _)| (mutant.original, mutant.replacement) == (original, replacement));
        row.unwrap().1.keys().copied().collect::<Vec<_>>()
    };
    assert_eq!(
        killers("number % 2 == 0", "0"),
        ["printed", "static function"]
    );
    assert_eq!(killers("3", "4"), ["printed"]);

    // CMake 4 rejects this version by default.
    project.edit("CMakeLists.txt", "VERSION 4.4", "VERSION 3.1");
    let old = project.run_and_read_case("old", &["mutate"]).kills.unwrap();
    assert_eq!(
        old.tests.get_outcome_by_name("printed"),
        Some(Outcome::Pass)
    );
}

#[test]
fn what_does_not_compile_or_link_is_dropped_and_the_rest_kept() {
    let matrix = Project::from_fixture("c/rejected")
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    let originals: BTreeSet<_> = list_kills(&matrix)
        .iter()
        .map(|(mutant, _)| mutant.original)
        .collect();
    assert!(
        originals.contains("same + 1") && originals.contains("optional(count) != 1"),
        "{originals:?}"
    );
    assert!(!originals.contains("a == b") && !originals.contains("1 + 1"));
}

#[test]
fn a_crash_under_a_script_differs_from_a_failed_check_and_records_its_stack() {
    let project = Project::from_fixture("c/basic");
    project.write("tests/total.sh", "tests/check total || exit 1");
    project.edit(
        "grades.c",
        "return score;",
        "return score == 30 ? *(volatile int *)0 : score;",
    );
    let case = project.run_and_read_case("case", &["locate"]);
    let stack: Vec<_> = case
        .stacks
        .iter()
        .map(|frame| (&*frame.test, &*frame.location.function, frame.location.line))
        .collect();
    assert_eq!(
        stack,
        [
            ("tests/total.sh", "clamp", Some(8)),
            ("tests/total.sh", "total", Some(16))
        ]
    );
    project.run(&[
        "rank",
        "../case",
        "--technique",
        "flex-ochiai",
        "--oracle",
        "stack",
    ]);

    project.edit("grades.c", "== 30", "== 29");
    let matrix = project
        .run_and_read_case("other", &["mutate"])
        .kills
        .unwrap();
    let rows = list_kills(&matrix);
    let mark = |original, replacement| {
        let row = rows
            .iter()
            .find(|(mutant, _)| (mutant.original, mutant.replacement) == (original, replacement));
        row.unwrap().1["tests/total.sh"]
    };
    assert_eq!(
        (mark("29", "30"), mark("sum", "0")),
        (CellStatus::Crash, CellStatus::Check)
    );
}

#[test]
fn tests_that_compile_the_program_themselves_need_no_build() {
    let project = Project::from_fixture("c/flex");
    std::fs::remove_file(project.root().join("faultlens.toml")).unwrap();
    project.write(
        "t/sum.sh",
        "cc -o /tmp/scale scale.c && test $(/tmp/scale 4 2 1) = 7",
    );
    let coverage = project
        .run_and_read_case("case", &["locate", "--tests", "t/*.sh"])
        .coverage
        .unwrap();
    assert!(coverage.lines.iter().any(|line| &*line.function == "share"));
}

#[test]
fn a_build_that_cannot_be_repeated_or_misses_changes_is_run_from_scratch() {
    let project = Project::from_fixture("c/basic");
    let expected = project.run_and_read_case("case", &["mutate"]).kills;
    for build in ["mkdir made && make", "test -e tests/check || make"] {
        assert_eq!(
            project
                .run_and_read_case("case", &["mutate", "--build", build])
                .kills,
            expected
        );
    }
}

#[test]
fn the_next_build_system_is_tried_after_a_failed_build() {
    let project = Project::from_fixture("c/basic");
    project.write(
        "CMakeLists.txt",
        "file(REMOVE vendor/pad.c)\nmessage(FATAL_ERROR broken)",
    );
    assert_eq!(
        project
            .run_and_read_case("case", &["mutate"])
            .kills
            .unwrap()
            .tests
            .names_with_outcome(Outcome::Pass)
            .count(),
        4
    );
}

#[test]
fn a_source_saved_on_windows_in_latin_1_gives_the_same_matrix() {
    let project = Project::from_fixture("c/constructs");
    let clean = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    for (path, text) in project
        .read_files("project")
        .iter()
        .filter(|(path, _)| path.ends_with(['c', 'h']))
    {
        let text = String::from_utf8_lossy(text).replace('\n', "\r\n");
        project.write(
            path,
            [b"\xef\xbb\xbf", text.as_bytes(), b"/* caf\xe9 */"].concat(),
        );
    }
    assert_eq!(
        project
            .run_and_read_case("case", &["mutate"])
            .kills
            .unwrap(),
        clean
    );
}

#[test]
fn a_file_keeps_its_name_and_line_numbers() {
    let project = Project::from_fixture("c/flex");
    project.write("scale.c", "#include <stdio.h>\n#if 0\n#else\nint main(void) { printf(\"%s %d\", __FILE__, __LINE__); }\n#endif");
    project.write(
        "faultlens.toml",
        "test = [{ run = './a.out', output = 'scale.c 4' }]",
    );
    let case = project.run_and_read_case("case", &["mutate", "--build", "gcc scale.c"]);
    assert_eq!(list_kills(&case.kills.unwrap())[0].1.len(), 1);
}

#[test]
fn a_statement_covers_its_later_lines_and_a_condition_those_that_it_evaluates() {
    let project = Project::from_fixture("c/flex");
    let lines = [
        "int main(int count) {",
        "if (count > 5 &&",
        "count < 9) {}",
        "return count +",
        "2",
        "; }",
    ];
    project.write("scale.c", lines.join("\n"));
    project.write(
        "faultlens.toml",
        "build = 'gcc scale.c'\ntest = [{ run = './a.out' }]",
    );
    let coverage = project
        .run_and_read_case("case", &["locate"])
        .coverage
        .unwrap();
    let rows = coverage.lines.iter().zip(coverage.cells.row_patterns());
    let covered: Vec<_> = rows
        .map(|(location, &row)| (location.line.unwrap(), coverage.cells.kill_count(row)))
        .collect();
    assert_eq!(covered, [(2, 1), (3, 0), (4, 1), (5, 1)]);
}

#[test]
fn a_program_s_cases_are_tests_of_their_own_unless_it_is_kept_whole() {
    let project = Project::from_fixture("c/cmake");
    let cases = "#include \"../steps.c\"
        static int failures;
        #define RUN_TEST(test) failures += !test()
        static int even(void) { return next(8) == 4; }
        static int odd(void) { return next(3) == 10; }
        int main(void) { RUN_TEST(even); RUN_TEST(odd); return failures; }";
    project.write("tests/inside.c", cases);
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    let rows = list_kills(&matrix);
    let (_, tripled) = rows
        .iter()
        .find(|(mutant, _)| mutant.original == "3")
        .unwrap();
    assert!(tripled.keys().eq(&["printed", "static function::odd"]));

    project.write("faultlens.toml", "whole-programs = true");
    let matrix = project
        .run_and_read_case("whole", &["mutate"])
        .kills
        .unwrap();
    assert!(matrix.tests.get("static function").is_some());
}
