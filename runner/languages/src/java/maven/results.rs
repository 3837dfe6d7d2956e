//! Matching the entries of Surefire's reports to the tests of the uninstrumented build.

use std::collections::{BTreeMap, HashMap};

use faultlens_adapter::test_command::TestResult;
use faultlens_core::case::Outcome;

use super::reports::{EntryScope, ReportEntry};
use crate::java::discovery::{self, INITIALIZATION_ERROR, JavaTest};

/// The method names under which Surefire reports the failure of a whole class.
const CLASS_FAILURE_NAMES: [&str; 3] = [INITIALIZATION_ERROR, "executionError", "classMethod"];

/// The results for `entries` in their order, under the names of `tests` where they have one.
pub(crate) fn match_entries(tests: &[&JavaTest], entries: &[ReportEntry]) -> Vec<TestResult> {
    let mut matches = find_exact_matches(tests, entries);
    match_unstable_names(tests, entries, &mut matches);
    let mut results: Vec<TestResult> = Vec::new();
    let mut result_indices: Vec<Option<usize>> = vec![None; tests.len()];
    for (entry, mut candidates) in entries.iter().zip(matches) {
        let is_failure = entry.outcome == Outcome::Fail;
        if candidates.is_empty() && entry.unsupported_reason.is_none() {
            let is_related = |&index: &usize| is_related(tests[index], entry);
            candidates = (0..tests.len()).filter(is_related).collect();
        }
        if is_failure && candidates.len() > 1 {
            candidates = attribute_failure(tests, &candidates, &result_indices);
        }
        if candidates.is_empty() {
            let name = match entry.scope == EntryScope::Test || entry.name.contains("::") {
                true => entry.name.clone(),
                false => format!("{}::{INITIALIZATION_ERROR}", entry.name),
            };
            results.push(TestResult {
                unsupported_reason: entry.unsupported_reason.clone(),
                ..TestResult::new(name, entry.outcome)
            });
        }
        for test_index in candidates {
            let result_index = *result_indices[test_index].get_or_insert_with(|| {
                results.push(TestResult::new(&tests[test_index].name, entry.outcome));
                results.len() - 1
            });
            // A test that also runs in a suite fails if either run does.
            let result = &mut results[result_index];
            if is_failure || result.outcome == Outcome::Skip {
                result.outcome = entry.outcome;
            }
        }
    }
    results
}

/// The id by which to match the entry. JUnit 3 and 4 tests are matched by name.
fn get_platform_id(entry: &ReportEntry) -> Option<&str> {
    let id = discovery::strip_suites(&entry.unique_id);
    (!id.is_empty() && !id.starts_with("[engine:junit-vintage]")).then_some(id)
}

/// For each entry, the indices of the tests with its id or name.
fn find_exact_matches(tests: &[&JavaTest], entries: &[ReportEntry]) -> Vec<Vec<usize>> {
    let mut indices: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, test) in tests.iter().enumerate() {
        for key in test.get_platform_id().into_iter().chain([&*test.base_name]) {
            indices.entry(key).or_default().push(index);
        }
    }
    let find_tests = |entry: &ReportEntry| {
        let key = get_platform_id(entry).unwrap_or(&entry.name);
        let test_indices = indices
            .get(key)
            .filter(|_| entry.unsupported_reason.is_none());
        test_indices.cloned().unwrap_or_default()
    };
    entries.iter().map(find_tests).collect()
}

/// A JUnit 4 parameterised test's name in the report may hold a random value or an identity hash
/// code, or be truncated. Such cases are matched by their order within their method.
fn match_unstable_names(tests: &[&JavaTest], entries: &[ReportEntry], matches: &mut [Vec<usize>]) {
    let mut is_matched = vec![false; tests.len()];
    for &index in matches.iter().flatten() {
        is_matched[index] = true;
    }
    let mut methods = BTreeMap::<_, (Vec<usize>, Vec<usize>)>::new();
    for (index, test) in tests.iter().enumerate() {
        let is_unmatched = !is_matched[index] && test.get_platform_id().is_none();
        if let Some(method) = test.get_method().filter(|_| is_unmatched) {
            methods.entry(method).or_default().0.push(index);
        }
    }
    for (index, entry) in entries.iter().enumerate() {
        let is_unmatched = matches[index].is_empty() && entry.unsupported_reason.is_none();
        if let Some(method) = discovery::parse_method(&entry.name).filter(|_| is_unmatched) {
            methods.entry(method).or_default().1.push(index);
        }
    }
    for (test_indices, entry_indices) in methods.into_values() {
        for (position, &entry_index) in entry_indices.iter().enumerate() {
            matches[entry_index] = match test_indices.len() == entry_indices.len() {
                true => vec![test_indices[position]],
                false => test_indices.clone(),
            };
        }
    }
}

/// Whether `entry` is a container of `test`, or one of its cases that discovery did not list.
fn is_related(test: &JavaTest, entry: &ReportEntry) -> bool {
    if let Some((test_id, entry_id)) = test.get_platform_id().zip(get_platform_id(entry)) {
        return discovery::is_descendant(test_id, entry_id)
            || discovery::is_descendant(entry_id, test_id);
    }
    let class = match entry.name.split_once("::") {
        Some((class, method)) if CLASS_FAILURE_NAMES.contains(&method) => class,
        Some(_) => return false,
        None => &entry.name,
    };
    test.class == class || test.base_name.split("::").next() == Some(class)
}

/// Selects the tests to which one reported failure of several `candidates` belongs: those that
/// also failed in test discovery, else those that it kept from running, else the last that ran.
fn attribute_failure(
    tests: &[&JavaTest],
    candidates: &[usize],
    result_indices: &[Option<usize>],
) -> Vec<usize> {
    let select = |predicate: &dyn Fn(Outcome, bool) -> bool| -> Vec<usize> {
        let is_selected = |&index: &usize| {
            let has_result = result_indices[index].is_some();
            predicate(
                tests[index].discovery_result.status.to_outcome(),
                has_result,
            )
        };
        candidates.iter().copied().filter(is_selected).collect()
    };
    let last_run = candidates
        .iter()
        .max_by_key(|&&candidate| result_indices[candidate]);
    let selections = [
        select(&|outcome, _| outcome == Outcome::Fail),
        select(&|outcome, has_result| outcome == Outcome::Pass && !has_result),
        Vec::from_iter(last_run.copied()),
    ];
    let mut selections = selections.into_iter();
    selections
        .find(|selection| !selection.is_empty())
        .unwrap_or_default()
}
