//! Code that runs during the build or at compile time.

use std::collections::BTreeSet;

use faultlens_tests::{Project, list_kills};

use crate::conformance::assert_same_kills;

#[test]
fn mutants_that_affect_the_build_are_left_out_and_the_rest_equal_rebuilds() {
    let project = Project::from_fixture("rust/generated");
    let fast = project
        .run_and_read_case("fast", &["mutate"])
        .kills
        .unwrap();
    let functions: BTreeSet<_> = (list_kills(&fast).iter())
        .map(|(mutant, _)| mutant.function)
        .collect();
    assert_eq!(functions, ["exceeds_limit"].into());
    let plain = project
        .run_and_read_case("plain", &["mutate", "--plain"])
        .kills
        .unwrap();
    assert_same_kills(&fast, &plain);
}
