use faultlens_core::case::{Observation, Variant};

use super::edit_program;
use super::fake_project::{FakeProject, create_pool};
use crate::flex::VariantRunner;

fn run_variants(project: &FakeProject) -> Vec<Variant> {
    let variant_runner = VariantRunner {
        instrumentation_map: &project.program.instrumentation_map,
        baseline: &project.baseline,
        suite: project.baseline.suite.clone(),
        record_all: true,
        deadline: None,
    };
    variant_runner
        .run_variants(&mut create_pool(&project.program))
        .unwrap()
        .variants
}

/// `test_large` fails, with the predicate true. It would pass with the predicate false.
fn create_failing_project() -> FakeProject {
    FakeProject::new(&edit_program("scale 9 20", "scale 9 10"))
}

#[test]
fn predicate_with_one_value_in_failing_tests_has_a_variant_for_each_side() {
    let [passing, failing] = &run_variants(&create_failing_project())[..] else {
        panic!("expected two variants");
    };
    assert_eq!((passing.forced, passing.run_count), (true, 1));
    assert!(matches!(&passing.observation, Observation::Passing(runs) if runs.broken_count == 1));
    assert!(matches!(passing.coverage[..], [(_, 1)]));
    assert_eq!((failing.forced, failing.run_count), (false, 1));
    assert!(matches!(&failing.observation, Observation::Failing(runs) if runs.repaired_count == 1));
    assert!(matches!(failing.coverage[..], [(_, -1)]));
}

#[test]
fn predicate_with_both_values_or_none_in_failing_tests_has_no_variant() {
    for (old, new) in [("offset 0", "offset 1"), ("shift 1 8", "shift 1 0")] {
        assert!(
            run_variants(&FakeProject::new(&edit_program(old, new))).is_empty(),
            "{new}"
        );
    }
}

#[test]
fn passing_side_is_omitted_if_no_passing_test_takes_the_other_value() {
    let text = edit_program("scale 9 20", "scale 9 10").replace("scale 1 2", "scale 6 14");
    let variants = run_variants(&FakeProject::new(&text));
    assert!(matches!(&variants[..], [variant] if !variant.forced));
}

#[test]
fn predicate_is_forced_only_to_a_value_that_it_allows() {
    let mut project = create_failing_project();
    project.program.instrumentation_map.predicates[0].only_forcible_value = Some(false);
    assert!(matches!(&run_variants(&project)[..], [variant] if !variant.forced));
}
