//! The newest syntax of each language, which is often ahead of its parser.

use std::collections::BTreeSet;

use faultlens_core::case::Outcome;
use faultlens_tests::{Project, list_kills, read_case};

use crate::conformance::assert_sample_has_same_kills;

/// Exactly `functions` have mutants, each of `originals` has a killed mutant, and a
/// `sample` of the mutants equals rebuilds.
fn check_syntax(language: &str, sample: &str, functions: &[&str], originals: &[&str]) {
    let project = Project::from_fixture(&format!("{language}/modern"));
    let messages = project.run(&["mutate", "--out", "../all"]).1;
    if language == "java" {
        assert!(!messages.contains("not ranked"), "{messages}");
    }
    let matrix = read_case(&project.get_sibling_path("all")).kills.unwrap();
    assert!(matrix.tests.iter().all(|test| test.1 == Outcome::Pass));
    let rows = list_kills(&matrix);
    let mutated_functions: BTreeSet<_> = rows.iter().map(|(mutant, _)| mutant.function).collect();
    assert_eq!(Vec::from_iter(mutated_functions), functions, "{messages}");
    for original in originals {
        let mut killed = rows.iter().filter(|(_, killers)| !killers.is_empty());
        assert!(killed.any(|row| row.0.original == *original), "{original}");
    }
    let plain = project.run_and_read_case("plain", &["mutate", "--plain", "--sample", sample]);
    assert_sample_has_same_kills(&matrix, &plain.kills.unwrap());
}

#[test]
fn c_23() {
    let originals = [
        "kilos * 1'000",
        "1'000",
        "0b10",
        "more * 2",
        "counts[0] += one",
        "is_small == false",
    ];
    let functions = ["counted", "digit", "doubled", "found", "grams", "main"];
    check_syntax("c", "0.4", &functions, &originals);
}

#[test]
fn java_25_with_junit_6() {
    let originals = [
        "kilos < 5",
        "kilos * 2",
        "kilos > 10",
        "kilos < 3",
        "count++;",
    ];
    let functions = [
        "Parcels$Heavy.<init>(int)",
        "Parcels.count(List)",
        "Parcels.isLight(Object)",
        "Parcels.postage(Item)",
    ];
    check_syntax("java", "0.2", &functions, &originals);
}

#[test]
fn python_3_15() {
    let originals = [
        "20",
        "len(shelf) > 1",
        "prices",
        "3",
        "default is MISSING",
        "other < 0",
    ];
    let functions = [
        "<module>", "label", "merged", "size", "step", "stock", "taxed",
    ];
    check_syntax("python", "0.5", &functions, &originals);
}

#[test]
fn rust_1_100() {
    let originals = [
        "to - from",
        "port > 1023",
        "rest.len() == 1",
        "*value < limits[0]",
    ];
    let functions = ["certain", "distance", "port", "small"];
    check_syntax("rust", "0.4", &functions, &originals);
}
