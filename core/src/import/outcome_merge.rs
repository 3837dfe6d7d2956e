//! Merges the test outcomes from all imported files into tests.csv.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::CaseImporter;
use crate::case::{Coverage, NameMatch, Outcome, Suite};
use crate::format::name;

/// Sets the case's outcomes. A test report takes precedence over a list of failing tests, and both
/// over the outcomes that came with coverage.
pub fn merge_outcomes(importer: &mut CaseImporter) {
    if importer.case.outcomes.is_some() {
        return;
    }
    let failing: Suite = importer
        .failing_names
        .iter()
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(|name| (name, Outcome::Fail))
        .collect();
    let mut tests = importer.reported_outcomes.take().unwrap_or_default();
    restore_lcov_names(importer, [&tests, &failing]);
    add_missing(&mut tests, &failing);
    add_missing(
        &mut tests,
        &importer.embedded_outcomes.take().unwrap_or_default(),
    );
    if !failing.is_empty() {
        importer.list_suites().for_each(|others| {
            add_missing(
                &mut tests,
                &others
                    .iter()
                    .map(|(name, _)| (name, Outcome::Pass))
                    .collect(),
            )
        });
    }
    importer.case.outcomes = (!tests.is_empty()).then(|| Arc::new(tests));
}

/// Adds the tests of `others` that no name in `tests` matches.
fn add_missing(tests: &mut Suite, others: &Suite) {
    let matched = tests.iter().flat_map(|(name, _)| match others.find(name) {
        NameMatch::Unique(test) => vec![test],
        NameMatch::Ambiguous(several) => several,
        NameMatch::NotFound => Vec::new(),
    });
    let matched: HashSet<_> = matched.collect();
    for test in others.ids().filter(|test| !matched.contains(test)) {
        tests.push(others.name(test), others.outcome(test));
    }
}

/// Restores the coverage's test names, in which lcov replaced each non-alphanumeric character with
/// `_`.
fn restore_lcov_names(importer: &mut CaseImporter, suites: [&Suite; 2]) {
    let Some(coverage) = importer
        .case
        .coverage
        .as_ref()
        .filter(|_| !importer.has_table(name::COVERAGE))
    else {
        return;
    };
    let sanitize_name = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let names = suites
        .into_iter()
        .flat_map(Suite::iter)
        .map(|(name, _)| name)
        .filter(|name| coverage.tests.get(name).is_none());
    let originals: HashMap<_, _> = names.map(|name| (sanitize_name(name), name)).collect();
    if coverage
        .tests
        .iter()
        .any(|(name, _)| originals.contains_key(name))
    {
        let tests = coverage
            .tests
            .iter()
            .map(|(name, outcome)| (originals.get(name).copied().unwrap_or(name), outcome))
            .collect();
        importer.case.coverage = Some(Arc::new(Coverage {
            tests,
            ..Coverage::clone(coverage)
        }));
    }
}
