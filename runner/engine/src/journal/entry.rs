//! A journal's results for one row, and which of them remain valid after a change.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use faultlens_core::case::{Cell, CellStatus, Signature, TestId};
use serde::{Deserialize, Serialize};

use crate::fingerprint::Fingerprint;

/// [`super::merge_journals`] relies on `mutant` being the first field and `pending` the last.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JournalEntry {
    pub mutant: String,
    pub marks: BTreeMap<CellStatus, BTreeSet<TestId>>,
    pub signatures: BTreeMap<TestId, Signature>,
    /// By function id: the tests that enter the function only under this mutant.
    #[serde(rename = "strays")]
    pub mutant_only_calls: BTreeMap<u32, BTreeSet<TestId>>,
    /// The tests that remain to be run.
    pub pending: Vec<TestId>,
}

impl JournalEntry {
    pub fn to_cells(&self) -> Vec<Cell> {
        let marks = self.marks.iter();
        marks
            .flat_map(|(&status, tests)| tests.iter().map(move |&test| Cell::new(test, status)))
            .collect()
    }
}

/// Maps the index of each unchanged test and function in a previous run to its current index.
pub struct IndexMapping {
    tests: Vec<Option<usize>>,
    functions: Vec<Option<usize>>,
    /// By current test index.
    is_unchanged: Vec<bool>,
}

impl IndexMapping {
    pub fn new(previous: &Fingerprint, current: &Fingerprint) -> Self {
        let map_indices = |previous: &[u64], current: &[u64]| -> Vec<_> {
            let indices: HashMap<_, _> = current.iter().zip(0..).collect();
            previous
                .iter()
                .map(|digest| indices.get(digest).copied())
                .collect()
        };
        let tests = map_indices(&previous.tests, &current.tests);
        let mut is_unchanged = vec![false; current.tests.len()];
        for &test in tests.iter().flatten() {
            is_unchanged[test] = true;
        }
        Self {
            tests,
            functions: map_indices(&previous.functions, &current.functions),
            is_unchanged,
        }
    }

    /// Returns the results of `previous` that remain valid, with current ids. `tests` are those
    /// that the mutant can now affect; each one without a valid result becomes pending.
    pub fn retain_valid_results(&self, previous: &JournalEntry, tests: &[TestId]) -> JournalEntry {
        let map_test = |test: &TestId| self.tests.get(test.index())?.map(TestId::new);
        let map_function = |function: &u32| *self.functions.get(*function as usize)?;
        let changed_calls = previous
            .mutant_only_calls
            .iter()
            .filter(|(id, _)| map_function(id).is_none());
        let invalid_tests = changed_calls
            .flat_map(|(_, tests)| tests)
            .chain(&previous.pending);
        let invalid_tests: BTreeSet<_> = invalid_tests.filter_map(map_test).collect();
        let is_valid =
            |test: &TestId| self.is_unchanged[test.index()] && !invalid_tests.contains(test);
        let map_valid_test = |test: &TestId| {
            map_test(test).filter(|test| is_valid(test) && tests.binary_search(test).is_ok())
        };
        let map_valid_tests = |tests: &BTreeSet<TestId>| {
            let valid_tests: BTreeSet<_> = tests.iter().filter_map(map_valid_test).collect();
            Some(valid_tests).filter(|tests| !tests.is_empty())
        };
        JournalEntry {
            mutant: previous.mutant.clone(),
            marks: (previous.marks.iter())
                .filter_map(|(&status, tests)| Some((status, map_valid_tests(tests)?)))
                .collect(),
            signatures: (previous.signatures.iter())
                .filter_map(|(test, &signature)| Some((map_valid_test(test)?, signature)))
                .collect(),
            mutant_only_calls: (previous.mutant_only_calls.iter())
                .filter_map(|(id, tests)| Some((map_function(id)? as u32, map_valid_tests(tests)?)))
                .collect(),
            pending: tests
                .iter()
                .copied()
                .filter(|test| !is_valid(test))
                .collect(),
        }
    }
}
