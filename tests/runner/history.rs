//! Commands that work from a project's commits: studies of its fixes, and red builds.

use faultlens_core::Location;
use faultlens_core::case::CellStatus;
use faultlens_tests::{Project, list_kills, read_case};

use crate::c::FIXTURES;
use crate::engine::commit_all;

#[test]
fn reverted_fixes_form_a_study_with_one_matrix_and_no_leaked_fault_location() {
    let project = Project::from_fixture("c/basic");
    project.edit("grades.c", FIXTURES.fault.0, FIXTURES.fault.1);
    commit_all(&project);
    project.edit("grades.c", FIXTURES.fault.1, FIXTURES.fault.0);
    // Part of the fix, and not reverted.
    project.write("tests/edge.sh", "tests/check passes");
    commit_all(&project);
    let patch = |old: &str, new: &str| {
        format!(
            "--- a/grades.c\n+++ b/grades.c\n@@ -15,3 +15,3 @@\n     for (int at = 0; at < count; at++)\n-{old}\n+{new}\n     return sum;\n"
        )
    };
    let sum = "        sum += clamp(scores[at]);";
    std::fs::write(
        project.get_sibling_path("sum.patch"),
        patch("        sum = clamp(scores[at]);", sum),
    )
    .unwrap();
    std::fs::write(
        project.get_sibling_path("tidy.patch"),
        patch("  sum += clamp(scores[at]) + 0;", sum),
    )
    .unwrap();

    let before = project.read_files("project");
    project.run(&[
        "study", "add", "../study", "--fix", "HEAD", "--name", "edge",
    ]);
    let messages = project
        .run(&["study", "add", "../study", "--fix", "../sum.patch"])
        .1;
    assert!(!messages.contains("mutants,"), "{messages}");
    for (fix, expected_message) in [
        ("../tidy.patch", "no test newly fails"),
        ("../sum.patch", "exists"),
        ("nonsense", "no file"),
    ] {
        assert!(
            project
                .run_expecting_failure(&["study", "add", "../study", "--fix", fix])
                .contains(expected_message)
        );
    }
    assert_eq!(project.read_files("project"), before);

    for (name, function, line) in [("edge", "passes", 11), ("sum", "total", 16)] {
        let case = read_case(&project.get_sibling_path(&format!("study/project/{name}")));
        assert_eq!(
            case.faults,
            [Location::new("grades.c", function, Some(line))]
        );
        assert!(case.kills.is_none() && case.variants.is_some());
        assert!(
            case.features
                .unwrap()
                .columns
                .iter()
                .all(|column| !column.name.contains("age"))
        );
        let rank = [
            "rank",
            &format!("../study/project/{name}"),
            "--format",
            "json",
        ];
        let without_changes = [&rank[..], &["--without", "changes"]].concat();
        assert_eq!(project.run(&rank).0, project.run(&without_changes).0);
    }
    let ranks = project
        .run(&[
            "evaluate",
            "../study",
            "--technique",
            "soft",
            "--per-fault",
            "--format",
            "csv",
        ])
        .0;
    assert!(
        ranks.contains("project,edge,soft,") && ranks.contains("project,sum,soft,1,"),
        "{ranks}"
    );

    project.run(&["export", "../study", "--no-source", "--out", "../bare"]);
    for (path, bytes) in project.read_files("bare") {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("scores[at]"),
            "{path}"
        );
    }
    let [whole, bare] = ["../study", "../bare"].map(|study| {
        project
            .run(&["evaluate", study, "--per-fault", "--level=line"])
            .0
    });
    assert_eq!(whole, bare);
}

#[test]
fn a_red_build_gets_a_matrix_of_the_last_green_commit_where_its_tests_reach() {
    let project = Project::from_fixture("c/basic");
    commit_all(&project);
    let whole = project
        .run_and_read_case("whole", &["mutate"])
        .kills
        .unwrap();
    project.edit("grades.c", FIXTURES.fault.0, FIXTURES.fault.1);
    commit_all(&project);
    project.edit(
        "grades.c",
        "static int pass_mark;",
        "\nstatic int pass_mark;",
    );
    commit_all(&project);

    assert!(
        project
            .run(&["locate", "--out", "../case"])
            .1
            .contains("--last-green")
    );
    let messages = project.run(&["mutate", "--last-green", "--out=../case"]).1;
    let mut git = project.create_command("git");
    let culprit = project
        .run_command(true, git.args(["rev-parse", "HEAD~1"]))
        .0;
    let expected = format!(
        "The tests broke with:
    {culprit:.10} Change
"
    );
    assert!(messages.contains(&expected), "{messages}");
    let case = read_case(&project.get_sibling_path("case"));
    assert_eq!(case.manifest.unwrap().reference.unwrap().behind, Some(2));
    let matrix = case.kills.unwrap();
    for ((mutant, part), (_, all)) in list_kills(&matrix).into_iter().zip(list_kills(&whole)) {
        match mutant.function {
            "total" => assert!(all.keys().all(|test| part[test] == CellStatus::Unknown)),
            _ => assert_eq!(part.get("tests/passes.sh"), all.get("tests/passes.sh")),
        }
    }
    assert!(
        project
            .run_expecting_failure(&["mutate", "--last-green", "--out", "../whole"])
            .contains("has a kill matrix")
    );

    let files = ["--sarif", "../ranking.sarif", "--summary", "../summary.md"];
    project.run(&[&["locate", "--out", "../case"][..], &files].concat());
    let read = |name| std::fs::read_to_string(project.get_sibling_path(name)).unwrap();
    let summary = read("summary.md");
    assert!(
        summary.contains("| passes |") && summary.contains("2 commits old"),
        "{summary}"
    );
    let log: serde_json::Value = serde_json::from_str(&read("ranking.sarif")).unwrap();
    let location = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "grades.c");
    assert_eq!(location["region"]["startLine"], 12);
}
