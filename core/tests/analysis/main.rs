//! Checks core against the papers' tables, and against direct implementations on random cases.

mod combined;
mod flex;
mod format;
mod import;
mod learning;
mod provenance;
mod random;
mod serde_names;
mod simfl;
mod spectrum;
mod study;
mod tables;
mod test_log;

use faultlens_core::{Analysis, Case, Files, Observed, Query, Ranking, Result, Silent};

fn build_files(contents: &[(&str, &str)]) -> Files {
    let mut case_files = Files::default();
    for (path, text) in contents {
        case_files.add_bytes(path, *text).unwrap();
    }
    case_files
}

fn read_case(contents: &[(&str, &str)]) -> Case {
    Case::read(&build_files(contents)).unwrap()
}

fn build_failing_query(technique: &str, tests: &[&str]) -> Query {
    Query {
        observed: Observed::Failing(tests.iter().map(|&test| test.into()).collect()),
        ..Query::of(technique)
    }
}

fn rank_case(input: &Case, query: &Query) -> Result<Ranking> {
    Analysis::new(input.clone()).rank(query, &Silent)
}

/// Each candidate's score, by function.
fn collect_scores(ranking: &Ranking) -> std::collections::BTreeMap<String, f64> {
    ranking
        .entries
        .iter()
        .map(|entry| {
            (
                ranking.elements[entry.element].function.to_string(),
                entry.score,
            )
        })
        .collect()
}

fn is_close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() < 1e-9
}
