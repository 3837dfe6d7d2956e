//! Faultlens's outcomes against those of CTest, Meson, automake and make.

use std::collections::BTreeMap;
use std::fs;

use faultlens_core::Case;
use faultlens_core::case::Outcome;
use faultlens_tests::Project;

type Outcomes = BTreeMap<String, Outcome>;

const LOCATE: [&str; 3] = ["locate", "--no-flex", "--jobs=1"];

/// The fixture with `build_file` as its only build system.
fn create_project(build_file: &str) -> Project {
    let project = Project::from_fixture("c/harnesses");
    for file in ["CMakeLists.txt", "meson.build", "configure.ac"] {
        if file != build_file {
            fs::remove_file(project.root().join(file)).unwrap();
        }
    }
    project
}

/// Returns the script's standard output.
fn run_script(project: &Project, expects_success: bool, script: &str) -> String {
    let mut command = project.create_command("sh");
    project
        .run_command(expects_success, command.args(["-c", script]))
        .0
}

fn get_outcomes(case: &Case) -> Outcomes {
    let tests = case.outcomes.as_ref().unwrap().iter();
    tests
        .map(|(name, outcome)| (name.to_owned(), outcome))
        .collect()
}

fn collect_outcomes<const N: usize>(outcomes: [(&str, Outcome); N]) -> Outcomes {
    outcomes
        .map(|(name, outcome)| (name.to_owned(), outcome))
        .into()
}

/// Faultlens lists the tests of `skip-tests` as skipped.
fn assert_skips(project: &Project, test_name: &str, mut expected: Outcomes) {
    project.write("faultlens.toml", format!("skip-tests = '{test_name}'"));
    assert!(expected.insert(test_name.into(), Outcome::Skip).is_some());
    assert_eq!(
        get_outcomes(&project.run_and_read_case("skipping", &LOCATE)),
        expected
    );
}

#[test]
fn every_ctest_property_gives_the_outcome_of_ctest() {
    let project = create_project("CMakeLists.txt");
    let case = project.run_and_read_case("case", &LOCATE);
    let script = "{ cmake -B build && cmake --build build; } >&2 && ctest --test-dir build";
    let output = run_script(&project, false, script);
    let parse_line = |line: &str| {
        let (name, status) = line
            .split_once(" Test ")?
            .1
            .split_once(": ")?
            .1
            .split_once(' ')?;
        let outcome = match status {
            _ if status.contains("Disabled") => return None,
            _ if status.contains("Passed") => Outcome::Pass,
            _ if status.contains("Skipped") => Outcome::Skip,
            _ => Outcome::Fail,
        };
        Some((name.to_owned(), outcome))
    };
    let mut expected: Outcomes = output.lines().filter_map(parse_line).collect();
    assert_eq!(expected.len(), 25, "{output}");
    assert_eq!(get_outcomes(&case), expected);

    // A header that C++ includes is left out, and the C file is not.
    let coverage = case.coverage.unwrap();
    assert!(coverage.lines.iter().all(|line| &*line.file == "length.c"));
    assert!(coverage.tests.get("compare-output").is_some());

    // The settings of the user's build directory apply.
    run_script(&project, true, "cmake -B build -DLENGTH_FASTEST=ON");
    expected.insert("optional".into(), Outcome::Fail);
    assert_skips(&project, "fail-pattern", expected);
}

#[test]
fn every_meson_keyword_and_setup_gives_the_outcome_of_meson_test() {
    let project = create_project("meson.build");
    let script =
        "meson setup --buildtype=release build >&2 && meson test -C build --num-processes=1";
    let output = run_script(&project, false, script);
    let parse_line = |line: &str| {
        let (counter, rest) = line.trim_start().split_once(' ')?;
        counter.split_once('/')?.0.parse::<u32>().ok()?;
        let words: Vec<_> = rest.split_whitespace().collect();
        let status_index = words.iter().position(|word| {
            word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase())
        })?;
        let name = match words[status_index - 1].trim_start_matches("length:") {
            "convert" => format!("{} / convert", words[0].trim_start_matches("length:")),
            name => name.to_owned(),
        };
        let outcome = match words[status_index] {
            "OK" | "EXPECTEDFAIL" => Outcome::Pass,
            "SKIP" => Outcome::Skip,
            _ => Outcome::Fail,
        };
        Some((name, outcome))
    };
    let expected: Outcomes = output.lines().filter_map(parse_line).collect();
    assert_eq!(expected.len(), 22, "{output}");
    assert_eq!(
        get_outcomes(&project.run_and_read_case("case", &LOCATE)),
        expected
    );
    assert_skips(&project, "large / convert", expected);
}

#[test]
fn every_automake_harness_gives_the_outcomes_of_make_check() {
    let project = create_project("configure.ac");
    run_script(&project, true, "autoreconf -i && ./configure");
    let case = project.run_and_read_case("case", &LOCATE);
    let output = run_script(&project, false, "make -k check");
    let mut expected = collect_outcomes([("check-local", Outcome::Pass)]);
    let mut directory = "";
    for line in output.lines() {
        directory = line.strip_prefix("Making check in ").unwrap_or(directory);
        let (status, rest) = line.split_once(": ").unwrap_or_default();
        let outcome = match status.trim_start_matches("unterminated") {
            "PASS" | "XFAIL" => Outcome::Pass,
            "SKIP" => Outcome::Skip,
            "FAIL" | "XPASS" | "ERROR" => Outcome::Fail,
            _ => continue,
        };
        // The fixture's failing TAP test fails last.
        let name = rest.split(' ').next().unwrap();
        expected.insert(format!("{directory}/{name}"), outcome);
    }
    assert_eq!(expected.len(), 13, "{output}");
    assert_eq!(get_outcomes(&case), expected);
    run_script(&project, true, "make clean");
    assert_skips(&project, "tests/hard-error.sh", expected);
}

#[test]
fn a_test_is_started_as_the_make_target_starts_it() {
    let project = create_project("");
    project.write("tests/environment.sh", "test \"$UNIT\" = inch");
    fs::remove_file(project.root().join("tests/yards.sh")).unwrap();
    // `tests/yards` runs, and fails, while the default goal and the prerequisites of `check` are made.
    let makefile = "export UNIT = inch
all: length.o check
check: tests/feet tests/print tests/unused run-yards
\tcd tests && ./feet feet && test -f probe.c
\ttests/print print | grep '^36 '
run-yards: tests/yards
\ttests/yards yards
tests/feet tests/print tests/unused tests/yards: tests/probe.c length.o
\t$(CC) -o $@ $^
";
    project.write("Makefile", makefile);
    let case = project.run_and_read_case("case", &LOCATE);
    let expected = [
        ("tests/feet", Outcome::Pass),
        ("tests/print", Outcome::Pass),
        ("tests/yards", Outcome::Fail),
    ];
    assert_eq!(get_outcomes(&case), collect_outcomes(expected));
    let coverage = case.coverage.unwrap();
    assert!(
        coverage
            .lines
            .iter()
            .any(|line| &*line.function == "convert_yards")
    );
    run_script(&project, false, "make check");

    // The programs pass, and another command of the target fails.
    project.edit("length.c", "yards + 3", "yards * 3");
    run_script(&project, true, "make check");
    project.edit("Makefile", "run-yards:", "\tfalse\nrun-yards:");
    let messages = project.run_expecting_failure(&LOCATE);
    assert!(
        messages.contains("make check") && !messages.contains("no test fails"),
        "{messages}"
    );
}

#[test]
fn a_make_target_that_only_builds_the_tests_is_not_a_test_command() {
    let project = Project::create_empty();
    project.write("sign.c", "int get_sign(int value) { return value >= 0; }");
    project.write(
        "test.c",
        "int get_sign(int);\nint main(void) { return get_sign(0); }",
    );
    project.write("Makefile", "test: test.o sign.o\n");
    let outcomes = get_outcomes(&project.run_and_read_case("case", &LOCATE));
    assert_eq!(outcomes, collect_outcomes([("test", Outcome::Fail)]));
    run_script(&project, true, "make test && ! ./test");
}

#[test]
fn the_cases_of_a_failing_program_have_their_outcomes_in_the_whole_program() {
    let project = create_project("");
    // Only a target that is built on request has the program.
    let cmake_lists = "cmake_minimum_required(VERSION 4.4)
        project(length C)
        enable_testing()
        add_executable(cases EXCLUDE_FROM_ALL tests/cases.c length.c)
        add_test(NAME cases COMMAND cases)";
    project.write("CMakeLists.txt", cmake_lists);
    let outcomes = get_outcomes(&project.run_and_read_case("case", &LOCATE));
    let failing_tests = outcomes
        .iter()
        .filter(|(_, outcome)| **outcome == Outcome::Fail);
    assert!(
        failing_tests
            .map(|(name, _)| name)
            .eq(["cases::needs_empty_table", "cases::yards"]),
        "{outcomes:?}"
    );
    // The program's exit code is its count of failures.
    run_script(
        &project,
        true,
        "cc tests/cases.c length.c && { ./a.out; test $? = 2; }",
    );
}
