mod surefire;

use std::collections::BTreeSet;
use std::fs;

use faultlens_core::case::{CellStatus, MutantMatrix, Outcome};
use faultlens_tests::{Project, list_kills};

use crate::conformance::{Fixtures, assert_same_kills, assert_sample_has_same_kills};

const FIXTURES: Fixtures = Fixtures {
    language: "java",
    source: "src/main/java/Grades.java",
    fault: (">= passMark", "> passMark"),
    rewrite: ("sum += score;", "sum = sum +\n score;"),
    new_test: [
        "src/test/java/GradesTest.java",
        "public void passes",
        "public void edge() {\n        assertTrue(Grades.passes(50));\n    }\n\n    @Test\n    public void passes",
    ],
};

conformance_tests!(FIXTURES);

fn find_killers<'a>(
    matrix: &'a MutantMatrix,
    original: &str,
    replacement: &str,
) -> Vec<(&'a str, CellStatus)> {
    let mut rows = list_kills(matrix).into_iter();
    let row =
        rows.find(|(mutant, _)| (mutant.original, mutant.replacement) == (original, replacement));
    row.unwrap()
        .1
        .into_iter()
        .map(|(test, mark)| (test.rsplit("::").next().unwrap(), mark))
        .collect()
}

#[test]
fn every_function_has_mutants_and_each_cell_starts_with_new_static_state() {
    let project = Project::from_fixture("java/constructs");
    let messages = project
        .run(&["mutate", "--jobs", "1", "--out", "../case"])
        .1;
    assert!(!messages.contains("rejects"), "{messages}");
    let matrix = faultlens_tests::read_case(&project.get_sibling_path("case"))
        .kills
        .unwrap();
    assert_eq!(matrix.tests.names_with_outcome(Outcome::Pass).count(), 10);

    let plain = project.run_and_read_case("plain", &["mutate", "--plain", "--sample", "0.1"]);
    assert_sample_has_same_kills(&matrix, &plain.kills.unwrap());

    let rows = list_kills(&matrix);
    let operators: BTreeSet<_> = rows.iter().map(|(mutant, _)| mutant.operator).collect();
    assert_eq!(operators.len(), 9, "{operators:?}");
    let functions: BTreeSet<_> = rows.iter().map(|(mutant, _)| mutant.function).collect();
    let named = [
        "Numbers.<init>(Comparable)",
        "Numbers.mix(int,long,Integer)",
        "Numbers.mix(float,char)",
        "Numbers.join(Entry)",
        "Numbers$1.getAsInt()",
        "Shape.<clinit>()",
        "Shape$Square.<init>(int)",
        "Shape$Dot$1.size()",
    ];
    assert!(
        named.iter().all(|name| functions.contains(name)) && functions.len() == 21,
        "{functions:?}"
    );

    assert_eq!(
        find_killers(&matrix, "issued++;", "{}"),
        [("tickets", CellStatus::Check)]
    );
    assert_eq!(find_killers(&matrix, "angry", "true"), []);
    assert_eq!(
        find_killers(&matrix, "\"cm\"", "\"\""),
        [("records", CellStatus::Check)]
    );
    let users = ["reflection", "surroundings", "tickets", "ticketsAgain"];
    assert_eq!(
        find_killers(&matrix, "\"7\"", "\"\""),
        users.map(|test| (test, CellStatus::Crash))
    );
}

#[test]
fn modules_run_with_surefire_s_settings_and_under_its_names() {
    let project = Project::from_fixture("java/modules");
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    let across = [
        ("testCount", CellStatus::Check),
        ("counts(String, int)[2]", CellStatus::Check),
        ("made()[1]", CellStatus::Check),
        ("settings", CellStatus::Check),
    ];
    assert_eq!(
        find_killers(&matrix, "text.isEmpty()", "text.isEmpty() || true"),
        across
    );

    project.edit(
        "words/src/main/java/words/Words.java",
        "text.trim()",
        "text.substring(2)",
    );
    let case = project.run_and_read_case("case", &["locate"]);
    let stack: Vec<_> = case
        .stacks
        .iter()
        .map(|frame| (&*frame.location.function, frame.location.line))
        .collect();
    assert_eq!(stack, [("Words.initial(String)", Some(14))]);

    assert_eq!(
        surefire::run_maven(&project, &["words", "report"]),
        surefire::get_outcomes(&case.outcomes.unwrap())
    );
}

#[test]
fn child_jvms_get_mutants_and_the_jvm_s_caches_hide_none() {
    let project = Project::from_fixture("java/caches");
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(matrix.tests.names_with_outcome(Outcome::Pass).count(), 5);
    let expected = [
        ("\"s\"", &["annotationDefault", "patternSwitch"][..]),
        ("\"l\"", &["childJvm", "classAnnotation"]),
        ("\"Sizes\"", &["resourceBundle"]),
    ];
    for (original, tests) in expected {
        let find_killers = find_killers(&matrix, original, "\"\"").into_iter();
        assert_eq!(Vec::from_iter(find_killers.map(|(test, _)| test)), tests);
    }
    let plain = project.run_and_read_case("plain", &["mutate", "--plain"]);
    assert_same_kills(&matrix, &plain.kills.unwrap());
}

#[test]
fn a_gradle_project_is_told_that_gradle_is_not_supported() {
    let project = Project::create_empty();
    project.write("build.gradle.kts", "plugins { java }");
    project.write("src/main/java/Main.java", "class Main {}");
    let message = project.run_expecting_failure(&["locate"]);
    assert!(message.contains("Gradle is not supported"), "{message}");
}

/// The `basic` fixture with JUnit's jars in `lib`, and without its pom.
fn create_project_without_pom() -> Project {
    let project = Project::from_fixture("java/basic");
    let copy = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies";
    project.run_command(
        true,
        project
            .create_command("mvn")
            .args(["-B", "-q", copy, "-DoutputDirectory=lib"]),
    );
    fs::remove_file(project.root().join("pom.xml")).unwrap();
    project
}

#[test]
fn an_edit_to_a_method_that_only_the_build_runs_invalidates_the_journal() {
    let project = create_project_without_pom();
    let build = "javac -d out src/main/java/*.java && java -cp out Generator > out/Scores.java \
                 && javac -cp 'out:lib/*' -d out out/Scores.java src/test/java/ScoreTest.java";
    project.write(
        "faultlens.toml",
        format!("build = \"{build}\"\nclass-path = ['out', 'lib/*.jar']"),
    );
    let generator = "src/main/java/Generator.java";
    project.write(
        generator,
        r#"class Generator {
            static void main() {
                IO.println("class Scores { static int good = 50; }");
            }
        }"#,
    );
    project.write(
        "src/test/java/ScoreTest.java",
        "public class ScoreTest {
            @org.junit.Test public void passes() { assert Grades.passes(Scores.good); }
        }",
    );
    let before = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    project.edit(generator, "50", "90");
    let refreshed = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    let fresh = project
        .run_and_read_case("fresh", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(list_kills(&refreshed), list_kills(&fresh));
    let count_kills = |matrix| {
        list_kills(matrix)
            .iter()
            .map(|row| row.1.len())
            .sum::<usize>()
    };
    assert!(count_kills(&refreshed) < count_kills(&before));
}

#[test]
fn a_configured_class_path_is_used_and_an_oversized_method_keeps_its_coverage() {
    let project = create_project_without_pom();
    assert!(
        project
            .run_expecting_failure(&["mutate"])
            .contains("class-path")
    );

    project.write("faultlens.toml", "build = \"javac -cp 'lib/*' -d out src/*/java/*.java\"\nclass-path = [\"out\", \"lib/*.jar\"]");
    project.edit(
        FIXTURES.source,
        "int sum = 0;",
        &format!("int sum = 0;\n{}", "sum = sum * 3 + 2;\n".repeat(1500)),
    );
    let case = project.run_and_read_case("case", &["locate"]);
    assert!(case.coverage.unwrap().lines.len() > 1500);
}

#[test]
fn a_garbage_collector_set_in_the_environment_is_kept() {
    let project = Project::from_fixture("java/basic");
    let settings = "jobs = 1\nenv = { JAVA_TOOL_OPTIONS = '-XX:+UseParallelGC' }";
    project.write("faultlens.toml", settings);
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    assert!(
        list_kills(&matrix)
            .iter()
            .any(|(_, cells)| !cells.is_empty())
    );
}
