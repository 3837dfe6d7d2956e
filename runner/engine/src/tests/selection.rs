use std::collections::BTreeSet;

use faultlens_adapter::config::Sampling;

use super::fake_project::FakeProject;
use super::{PROGRAM, edit_program};
use crate::row::RowAction;
use crate::selection::{Selection, Shard};

fn list_selected_mutants(text: &str, selection: &Selection) -> BTreeSet<String> {
    let rows = FakeProject::new(text).select_rows(selection).into_iter();
    rows.filter(|row| row.action == RowAction::Run)
        .map(|row| row.name)
        .collect()
}

fn create_sample(rate: f64, seed: u64) -> Selection {
    Selection {
        sample: Some(rate),
        seed,
        ..Selection::default()
    }
}

#[test]
fn shards_partition_the_sample_evenly() {
    for selection in [Selection::default(), create_sample(0.7, 0)] {
        let shards = [1, 2, 3].map(|index| {
            let shard = Some(Shard { index, count: 3 });
            list_selected_mutants(
                PROGRAM,
                &Selection {
                    shard,
                    ..selection.clone()
                },
            )
        });
        let mut mutants: Vec<_> = shards.iter().flatten().cloned().collect();
        mutants.sort();
        assert_eq!(
            mutants,
            Vec::from_iter(list_selected_mutants(PROGRAM, &selection))
        );
        assert!(shards[0].len() - shards[2].len() <= 1);
    }
}

#[test]
fn uniform_sample_depends_only_on_mutant_id_rate_and_seed() {
    let sample = list_selected_mutants(PROGRAM, &create_sample(0.5, 0));
    assert!(sample.is_subset(&list_selected_mutants(PROGRAM, &create_sample(0.8, 0))));
    assert_ne!(
        sample,
        list_selected_mutants(PROGRAM, &create_sample(0.5, 1))
    );
    let extended = edit_program("offset 0", "offset 0\ndef extra(x):\n    mul 5");
    assert!(sample.is_subset(&list_selected_mutants(&extended, &create_sample(0.5, 0))));
}

#[test]
fn specific_sample_prefers_mutants_that_affect_one_test() {
    let selection = Selection {
        sampling: Sampling::Specific,
        ..create_sample(0.3, 0)
    };
    let rows = FakeProject::new(PROGRAM).select_rows(&selection);
    let sampled_rows = rows.iter().filter(|row| row.action == RowAction::Run);
    assert_eq!(
        Vec::from_iter(sampled_rows.map(|row| row.tests.len())),
        [1, 1, 1]
    );
}

#[test]
fn reached_by_skips_mutants_that_cannot_affect_the_tests() {
    let selection = Selection {
        reached_by: Some(vec!["test_shift".into()]),
        ..Selection::default()
    };
    let project = FakeProject::new(PROGRAM);
    for row in project.select_rows(&selection) {
        let function = project
            .program
            .instrumentation_map
            .to_case_mutant(row.mutant, "")
            .function;
        let expected = if function == "shift" {
            RowAction::Run
        } else {
            RowAction::Skip
        };
        assert_eq!(row.action, expected);
    }
}

#[test]
fn sample_keeps_the_rows_that_an_earlier_run_finished() {
    let (directory, project) = (tempfile::tempdir().unwrap(), FakeProject::new(PROGRAM));
    let path = directory.path().join("journal");
    let complete = project.run_matrix(&path);
    assert_eq!(
        project.run_selection(&path, &create_sample(0.5, 0)).kills,
        complete.kills
    );
}
