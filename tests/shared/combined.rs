//! The trained techniques on the Defects4J study, held out.

use faultlens_tests::{Project, get_repository_root};

use crate::get_shared_path;

/// A technique's acc@1, and the notes that describe its cross-validation.
fn count_top_ranks(technique: &str, options: &[&str]) -> (usize, String) {
    let study = get_shared_path("defects4j");
    let command = [
        "evaluate",
        study.to_str().unwrap(),
        "--per-fault",
        "--format=csv",
        "--technique",
        technique,
    ];
    let (rows, notes) = Project::create_empty().run(&[&command, options].concat());
    (
        rows.lines()
            .filter(|row| row.split(',').nth(3) == Some("1"))
            .count(),
        notes,
    )
}

#[test]
#[ignore = "reads ../shared"]
fn combined_beats_the_best_published_model_on_projects_that_it_has_not_seen() {
    const MLP_FP: usize = 164;
    let (top_rank_count, notes) = count_top_ranks("combined", &["--common-candidates"]);
    assert!(top_rank_count > MLP_FP, "{top_rank_count}");
    assert!(notes.contains("each of 5 projects"), "{notes}");
}

#[test]
#[ignore = "reads ../shared"]
fn fluccs_reaches_its_published_accuracy() {
    let (top_rank_count, notes) = count_top_ranks("fluccs", &[]);
    assert!(top_rank_count >= 47, "{top_rank_count}");
    assert!(notes.contains("10 folds over 94 faults"), "{notes}");
}

#[test]
#[ignore = "reads ../shared"]
fn learn_reproduces_the_shipped_models() {
    let project = Project::create_empty();
    project.run(&[
        "learn",
        get_shared_path("defects4j").to_str().unwrap(),
        (get_repository_root()
            .join("public/examples/real-regressions")
            .to_str())
        .unwrap(),
        "--out",
        "model.toml",
    ]);
    let [learned, shipped] = [
        project.root().join("model.toml"),
        get_repository_root().join("core/models/shipped.toml"),
    ]
    .map(|path| std::fs::read_to_string(path).unwrap());
    assert!(learned == shipped, "run scripts/make-models");
}
