//! `faultlens train`, and what `rank` and `export` do with the file that it leaves.

use std::fs;

use faultlens_tests::{Project, read_case};

use crate::assert_fails;

const MATRIX: &str = "mutant,function,line,t1,t2,t3\n\
                      1,parse,1,1,0,0\n2,parse,2,1,1,0\n3,print,5,0,1,1\n4,print,6,0,0,1\n";

fn create_project() -> Project {
    let project = Project::create_empty();
    project.write("faultlens-out/kill-matrix.csv", MATRIX);
    project
}

fn rank_with_mlp(project: &Project, case: &str) -> (String, String) {
    let options = [
        "--technique",
        "mlp-fp",
        "--failing",
        "t3",
        "--format",
        "csv",
    ];
    project.run(&[&["rank", case][..], &options].concat())
}

#[test]
fn saved_model_is_exported_and_reused_until_the_matrix_changes() {
    let project = create_project();
    let unsaved = rank_with_mlp(&project, "faultlens-out");
    project.run(&["train"]);
    project.run(&["train", "--level", "line", "--technique", "lr-fp"]);
    project.run(&["train"]);
    assert_eq!(
        read_case(&project.root().join("faultlens-out"))
            .models
            .len(),
        3
    );
    project.run(&["export", "--form", "grid", "--out", "copy"]);
    assert_eq!(read_case(&project.root().join("copy")).models.len(), 3);
    assert_eq!(rank_with_mlp(&project, "copy"), unsaved);

    project.edit("faultlens-out/kill-matrix.csv", "6,0,0,1", "6,1,0,1");
    let (ranks, notes) = rank_with_mlp(&project, "faultlens-out");
    assert!(
        ranks != unsaved.0 && notes.contains("trained anew"),
        "{notes}"
    );
}

#[test]
fn train_replaces_a_corrupted_model_file_and_requires_a_directory() {
    let project = create_project();
    project.write("faultlens-out/models.bin", "rubbish");
    assert_fails(&project, &["rank", "--failing", "t1"], &["models.bin"]);
    project.run(&["train"]);
    assert_eq!(rank_with_mlp(&project, "faultlens-out").1, "");

    let matrix = "faultlens-out/kill-matrix.csv";
    assert_fails(
        &project,
        &["train", matrix],
        &[matrix, "`faultlens export`"],
    );
    assert_eq!(
        fs::read_to_string(project.root().join(matrix)).unwrap(),
        MATRIX
    );
}
