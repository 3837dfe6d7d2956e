//! Files stored in format 1, which every later version must read without loss. Never regenerate
//! them.

use faultlens_tests::{Project, read_case};

use crate::assert_fails;

fn create_project() -> Project {
    Project::from_fixture("stored/format-1")
}

#[test]
fn format_1_case_and_study_round_trip() {
    let project = create_project();
    for name in ["case", "study"] {
        project.run(&["export", name, "--out", &format!("../{name}")]);
        assert_eq!(
            project.read_files(name),
            project.read_files(&format!("project/{name}"))
        );
    }
    assert_eq!(read_case(&project.get_sibling_path("case")).models.len(), 2);
}

#[test]
fn format_1_files_give_the_stored_rankings() {
    let project = create_project();
    let stored = project.read_files("project/expected");
    let commands = [
        ("soft.csv", "rank case --technique soft --level line"),
        ("flex.csv", "rank case --technique flex-ochiai --level line"),
        ("muse.csv", "rank case --technique muse"),
        ("mlp.csv", "rank case --technique mlp-fp"),
        (
            "fluccs.csv",
            "rank case --technique fluccs --model model.toml",
        ),
        ("combined.csv", "rank case --model model.toml"),
        (
            "study.csv",
            "evaluate study --per-fault --technique soft,ochiai",
        ),
    ];
    let strip_scores = |table: &str| -> Vec<String> {
        let take_first_columns = |row: &str| Vec::from_iter(row.split(',').take(4)).join(",");
        table.lines().map(take_first_columns).collect()
    };
    for (file, command) in commands {
        let arguments: Vec<_> = command.split(' ').chain(["--format=csv"]).collect();
        let actual = project.run(&arguments).0;
        assert_eq!(
            strip_scores(&actual),
            strip_scores(&String::from_utf8_lossy(&stored[file])),
            "{command}"
        );
    }
}

#[test]
fn newer_format_is_rejected_in_models_cases_and_studies() {
    let project = create_project();
    let commands = [
        ("model.toml", &["rank", "case", "--model", "model.toml"][..]),
        ("case/case.toml", &["rank", "case"]),
        ("study/grades/edge/case.toml", &["evaluate", "study"]),
    ];
    for (file, command) in commands {
        project.edit(file, "format = 1", "format = 1000");
        assert_fails(&project, command, &["format 1000"]);
    }
}
