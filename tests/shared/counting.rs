use std::collections::BTreeSet;

use faultlens_tests::Project;

use crate::get_shared_path;

#[test]
#[ignore = "reads ../shared"]
fn the_counting_models_give_the_expected_rank_for_every_fault() {
    let models = "em-f,em-fp,pm-mul-f,pm-mul-fp,pm-add-f,pm-add-fp";
    let study = get_shared_path("defects4j");
    let (actual, _) = Project::create_empty().run(&[
        "evaluate",
        study.to_str().unwrap(),
        "--technique",
        models,
        "--per-fault",
        "--format",
        "csv",
    ]);
    let actual: BTreeSet<_> = actual
        .lines()
        .filter_map(|row| row.strip_suffix(",computed"))
        .collect();
    let expected =
        std::fs::read_to_string(get_shared_path("expected/defects4j-ranks.csv")).unwrap();
    let expected: BTreeSet<_> = expected
        .lines()
        .filter(|row| row.contains(",em-") || row.contains(",pm-"))
        .collect();
    assert_eq!(expected.len(), 6 * 219);
    assert_eq!(actual, expected);
}
