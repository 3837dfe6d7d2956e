//! A training set, with equal rows and equal columns stored once.
//!
//! Its order depends only on test names and kills, so a matrix trains to the same weights however
//! its file is sorted or laid out.

use foldhash::HashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::case::{PatternId, SparseMatrix, Suite, TestId};
use crate::technique::simfl::MutantDataset;

/// A mutant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sample {
    pub class: u32,
    pub row: u32,
}

/// A test that kills some sample. Any other test carries no information, and has no weights.
pub(crate) struct TestInput {
    pub test: TestId,
    /// Shared by the tests that kill the same samples.
    pub feature: u32,
}

pub(crate) struct TrainingSet {
    /// In order of class.
    pub samples: Vec<Sample>,
    pub class_count: usize,
    /// In order of name.
    pub inputs: Vec<TestInput>,
    /// How many tests there are, inputs or not.
    pub test_count: usize,
    /// For each feature, the rows that have it.
    pub columns: Vec<Vec<u32>>,
    pub row_count: usize,
    /// The number of mutants excluded because a cell is unknown, which must not be learnt as a
    /// pass.
    pub excluded_count: usize,
    digest: Xxh3Default,
}

/// A pattern's cells among the tests.
#[derive(Clone, Copy, Default)]
struct PatternSummary {
    /// The sum of its killers' hashes.
    key: u128,
    kills: u32,
    has_unknown: bool,
}

impl TrainingSet {
    pub(crate) fn new(
        suite: &Suite,
        cells: &SparseMatrix,
        dataset: &MutantDataset,
        mut tests: Vec<TestId>,
    ) -> Self {
        tests.sort_unstable_by_key(|&test| suite.name(test));
        let mut digest = Xxh3Default::new();
        let mut summaries = vec![PatternSummary::default(); cells.patterns().len()];
        for &test in &tests {
            let hash = xxh3_128(suite.name(test).as_bytes());
            digest.update(&hash.to_le_bytes());
            cells.column(test).for_each(|(pattern, status)| {
                let summary = &mut summaries[pattern.index()];
                summary.key = summary.key.wrapping_add(hash);
                summary.kills += 1;
                summary.has_unknown |= !status.is_kill();
            });
        }
        let is_known = |pattern: PatternId| {
            let summary = &summaries[pattern.index()];
            !summary.has_unknown
                && (!cells.is_partial_row(pattern) || summary.kills as usize == tests.len())
        };
        let iter_known_mutants =
            || (dataset.mutants.iter()).filter(|mutant| is_known(mutant.pattern));

        let mut is_used = vec![false; summaries.len()];
        iter_known_mutants().for_each(|mutant| is_used[mutant.pattern.index()] = true);
        let mut used_patterns: Vec<_> = (0..summaries.len())
            .filter(|&index| is_used[index])
            .collect();
        used_patterns.sort_unstable_by_key(|&pattern| summaries[pattern].key);
        let mut row_by_pattern = vec![0; summaries.len()];
        // One pattern represents each row, and holds the row's hash.
        let mut hashes = vec![None; summaries.len()];
        let mut row_count = 0;
        for equal_patterns in used_patterns.chunk_by(|&a, &b| summaries[a].key == summaries[b].key)
        {
            let key = summaries[equal_patterns[0]].key.to_le_bytes();
            digest.update(&key);
            hashes[equal_patterns[0]] = Some(xxh3_128(&key));
            equal_patterns
                .iter()
                .for_each(|&pattern| row_by_pattern[pattern] = row_count);
            row_count += 1;
        }
        let mut samples: Vec<_> = iter_known_mutants()
            .map(|mutant| Sample {
                class: mutant.class,
                row: row_by_pattern[mutant.pattern.index()],
            })
            .collect();
        samples.sort_unstable_by_key(|&sample| sample.to_u64());

        let (mut inputs, mut columns) = (Vec::new(), Vec::new());
        let mut features = HashMap::default();
        for &test in &tests {
            let (mut column, mut key) = (Vec::new(), 0u128);
            cells.column(test).for_each(|(pattern, _)| {
                if let Some(hash) = hashes[pattern.index()] {
                    column.push(row_by_pattern[pattern.index()]);
                    key = key.wrapping_add(hash);
                }
            });
            if !column.is_empty() {
                let feature = *features.entry(key).or_insert_with(|| {
                    columns.push(column);
                    columns.len() as u32 - 1
                });
                inputs.push(TestInput { test, feature });
            }
        }
        Self {
            excluded_count: dataset.mutants.len() - samples.len(),
            samples,
            class_count: dataset.elements.len(),
            inputs,
            test_count: tests.len(),
            columns,
            row_count: row_count as usize,
            digest,
        }
    }

    /// For each row, its features in order.
    pub(crate) fn list_features_by_row(&self) -> Vec<Vec<u32>> {
        let mut lengths = vec![0; self.row_count];
        (self.columns.iter().flatten()).for_each(|&row| lengths[row as usize] += 1);
        let mut rows: Vec<_> = lengths.into_iter().map(Vec::with_capacity).collect();
        for (feature, column) in (0..).zip(&self.columns) {
            (column.iter()).for_each(|&row| rows[row as usize].push(feature));
        }
        rows
    }

    /// A hash of the training data and `settings`.
    pub(crate) fn compute_fingerprint(&self, settings: &[u64]) -> u128 {
        let sizes = [
            self.test_count,
            self.row_count,
            self.class_count,
            self.samples.len(),
        ];
        let words = (self.samples.iter().map(|sample| sample.to_u64()))
            .chain(sizes.map(|size| size as u64))
            .chain(settings.iter().copied());
        let mut digest = self.digest.clone();
        digest.update(
            words
                .map(u64::to_le_bytes)
                .collect::<Vec<_>>()
                .as_flattened(),
        );
        digest.digest128()
    }
}

impl Sample {
    fn to_u64(self) -> u64 {
        u64::from(self.class) << 32 | u64::from(self.row)
    }
}
