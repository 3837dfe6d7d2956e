//! What the engine does for every language, tried on C.

use std::collections::BTreeSet;

use faultlens_core::case::{MutantMatrix, Outcome};
use faultlens_tests::{Project, list_kills, read_case};

use crate::c::FIXTURES;
use crate::conformance::create_namespace_command;

fn list_mutant_names(matrix: &MutantMatrix) -> BTreeSet<String> {
    list_kills(matrix)
        .iter()
        .map(|(mutant, _)| mutant.name.to_owned())
        .collect()
}

pub fn commit_all(project: &Project) {
    let script = "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.org commit -qm Change";
    project.run_command(true, project.create_command("sh").args(["-c", script]));
}

#[test]
fn shards_split_the_rows_and_a_sample_keeps_some() {
    let project = Project::from_fixture("c/basic");
    let whole = project
        .run_and_read_case("whole", &["mutate"])
        .kills
        .unwrap();
    let shards = ["1/2", "2/2"].map(|shard| {
        project
            .run_and_read_case("shard", &["mutate", "--fresh", "--shard", shard])
            .kills
            .unwrap()
    });
    let rows = shards.each_ref().map(|shard| list_kills(shard));
    for (mutant, row) in whole.mutants.ids().zip(list_kills(&whole)) {
        let owning_shards: Vec<_> = (0..2)
            .filter(|&shard| {
                !shards[shard]
                    .cells
                    .is_partial_row(shards[shard].get_pattern(mutant))
            })
            .collect();
        assert!(matches!(owning_shards[..], [shard] if rows[shard][mutant.index()] == row));
    }

    let [one, again, other] = ["1", "1", "2"].map(|seed| {
        list_mutant_names(
            &project
                .run_and_read_case(
                    "sample",
                    &["mutate", "--fresh", "--sample", "0.5", "--seed", seed],
                )
                .kills
                .unwrap(),
        )
    });
    assert!(
        one == again
            && one != other
            && one.is_subset(&list_mutant_names(&whole))
            && one.len() < whole.mutants.len()
    );
}

#[test]
fn a_mutant_keeps_its_id_when_another_function_changes() {
    let project = Project::from_fixture("c/basic");
    let before = list_mutant_names(
        &project
            .run_and_read_case("case", &["mutate"])
            .kills
            .unwrap(),
    );
    project.edit(
        "grades.c",
        "int clamp(",
        "int half(int score) {\n    return score > 100;\n}\n\nint clamp(",
    );
    let after = list_mutant_names(
        &project
            .run_and_read_case("case", &["mutate"])
            .kills
            .unwrap(),
    );
    assert!(before.is_subset(&after) && before.len() < after.len());
}

#[test]
fn an_earlier_revision_is_mutated_under_the_current_tests() {
    let project = Project::from_fixture("c/basic");
    commit_all(&project);
    let original = project.read_files("project")["grades.c"].clone();
    project.edit("grades.c", FIXTURES.fault.0, FIXTURES.fault.1);
    project.write("tests/newer.sh", "tests/check passes");
    project.write("tests/future.sh", "grep -q ' > pass_mark' grades.c");
    commit_all(&project);

    let case = project.run_and_read_case("case", &["mutate", "--revision", "HEAD~1"]);
    assert_eq!(*case.reference_sources["grades.c"], original);
    assert_eq!(case.manifest.unwrap().reference.unwrap().behind, Some(1));
    let matrix = case.kills.unwrap();
    assert_eq!(
        matrix
            .tests
            .names_with_outcome(Outcome::Fail)
            .collect::<Vec<_>>(),
        ["tests/future.sh"]
    );
    assert!(
        list_kills(&matrix)
            .iter()
            .any(|(_, cells)| cells.contains_key("tests/newer.sh"))
    );
    assert!(
        project
            .run_expecting_failure(&["mutate", "--revision", "nonsense"])
            .contains("not a revision")
    );
}

#[test]
fn features_follow_the_source_and_its_history() {
    let project = Project::from_fixture("c/basic");
    let features = |function: &str| -> Vec<String> {
        let features = project
            .run_and_read_case("case", &["locate"])
            .features
            .unwrap();
        let row = features
            .functions
            .iter()
            .position(|location| &*location.function == function)
            .unwrap();
        features
            .columns
            .iter()
            .map(|column| format!("{}={}", column.name, column.values[row].unwrap()))
            .collect()
    };
    project.edit("grades.c", FIXTURES.fault.0, FIXTURES.fault.1);
    let code_features = ["num_args=2", "num_vars=2", "b_length=34", "loc=6"];
    assert_eq!(features("total"), code_features);

    commit_all(&project);
    project.edit("grades.c", "int sum = 0;", "long sum = 0;");
    commit_all(&project);
    for _ in 0..2 {
        project.edit(
            "grades.c",
            "static int pass_mark;",
            "/* Moves the rest down. */\nstatic int pass_mark;",
        );
        commit_all(&project);
    }
    project.edit("grades.c", "at++", "++at");
    // Four lines are four commits old, one is three, and one is not committed.
    let history_features = [
        "min_age=0",
        "max_age=4",
        &format!("mean_age={}", 19.0 / 6.0),
        "churn=0.75",
    ];
    assert_eq!(
        features("total"),
        [history_features, code_features].concat()
    );
}

#[test]
fn a_test_s_writes_never_reach_the_next_test() {
    let project = Project::from_fixture("c/basic");
    project.write("data/deep/kept", "kept");
    let script = "set -e; tests/check total
        test $(cat data/deep/kept) = kept; test -x tests/check; test ! -e made; test ! -e /tmp/made-by-a-test
        rm -r data; mkdir data made; chmod -x tests/check; echo >> grades.c";
    project.write(
        "tests/rough.sh",
        format!("{script}\ntouch /tmp/made-by-a-test"),
    );
    let confined = project
        .run_and_read_case("confined", &["mutate"])
        .kills
        .unwrap();
    assert!(
        list_kills(&confined)
            .iter()
            .all(|(_, cells)| cells.contains_key("tests/rough.sh")
                == cells.contains_key("tests/total.sh"))
    );

    project.write("tests/rough.sh", script);
    let unconfined = project
        .run_and_read_case("unconfined", &["mutate", "--no-sandbox"])
        .kills
        .unwrap();
    crate::conformance::assert_same_kills(&confined, &unconfined);
}

#[test]
fn a_test_has_loopback_alone_and_cannot_write_elsewhere() {
    let project = Project::from_fixture("c/basic");
    let outside_directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let script = format!(
        "grep -q 127.0.0.1 /proc/net/fib_trie && test $(readlink /proc/self/ns/net) != '{}'",
        std::fs::read_link("/proc/self/ns/net").unwrap().display()
    );
    project.write("tests/network.sh", script);
    project.write(
        "tests/write.sh",
        format!("touch '{}/made'; true", outside_directory.path().display()),
    );
    let matrix = project
        .run_and_read_case("case", &["mutate", "--sample", "0.2"])
        .kills
        .unwrap();
    assert_eq!(matrix.tests.names_with_outcome(Outcome::Pass).count(), 6);
    assert!(!outside_directory.path().join("made").exists());
}

#[test]
fn a_test_that_only_exceeds_its_quota_is_named_and_left_out() {
    let project = Project::from_fixture("c/basic");
    project.write(
        "faultlens.toml",
        "limits = { memory-mb = 50, disk-mb = 5, processes = 10 }",
    );
    project.write(
        "tests/processes.sh",
        "for child in $(seq 30); do sleep 3 & done; wait",
    );
    project.write(
        "tests/memory.sh",
        "(head -c 200000000 /dev/zero; sleep 3) | tail -c 200000000",
    );
    project.write(
        "tests/disk.sh",
        "for file in a b c; do head -c 4000000 /dev/zero > $file || exit; done",
    );
    let (_, messages) = project.run(&["mutate", "--sample", "0.2", "--out", "../case"]);
    assert!(messages.contains("`limits`"), "{messages}");
    let matrix = read_case(&project.get_sibling_path("case")).kills.unwrap();
    let stopped: Vec<_> = matrix.tests.names_with_outcome(Outcome::Skip).collect();
    assert_eq!(
        stopped,
        ["tests/disk.sh", "tests/memory.sh", "tests/processes.sh"]
    );
}

#[test]
fn where_nothing_can_confine_mutants_the_run_is_refused() {
    let project = Project::from_fixture("c/basic");
    // The limit is that of the new user namespace alone.
    let script = r#"echo 0 > /proc/sys/user/max_pid_namespaces; exec "$0" mutate"#;
    assert!(
        project
            .run_command(false, &mut create_namespace_command(&project, "0", script))
            .1
            .contains("--no-sandbox")
    );
}

#[test]
fn invalid_settings_are_reported_with_their_cause() {
    let project = Project::from_fixture("c/basic");
    assert!(
        project
            .run_expecting_failure(&["mutate", "--tests", "checks/*.sh"])
            .contains("no file matches `checks/*.sh`")
    );
    assert!(
        project
            .run_expecting_failure(&["mutate", "--sample", "7"])
            .contains("sample rate")
    );
    assert!(
        project
            .run_expecting_failure(&["mutate", "--shard", "3/2"])
            .contains("K/N")
    );
    project.write("faultlens.toml", "exclude = '*.c'");
    assert!(
        project
            .run_expecting_failure(&["mutate"])
            .contains("no mutants")
    );
    project.write("faultlens.toml", "\nbiuld = 'make'");
    let message = project.run_expecting_failure(&["mutate"]);
    assert!(
        message.contains("line 2") && message.contains("biuld"),
        "{message}"
    );
}
