//! Samples and prioritises mutants.

use std::collections::HashMap;

use faultlens_adapter::config::Sampling;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::row::{MatrixRow, RowAction};

pub fn mark_unsampled(
    sampling: Sampling,
    rows: &mut Vec<MatrixRow>,
    instrumentation_map: &InstrumentationMap,
    rate: f64,
    seed: u64,
) {
    let sample_size = match sampling {
        Sampling::Uniform => {
            rows.sort_by_cached_key(|row| compute_sampling_key(row, seed));
            rows.partition_point(|row| {
                compute_sampling_key(row, seed) as f64 <= rate * u64::MAX as f64
            })
        }
        Sampling::Specific => {
            sort_by_priority(rows, instrumentation_map, seed);
            (rate * rows.len() as f64).round() as usize
        }
    };
    for row in &mut rows[sample_size..] {
        row.action = RowAction::Unsampled;
    }
}

/// Hashes only the mutant's id, so that adding or removing other mutants does not change its membership.
fn compute_sampling_key(row: &MatrixRow, seed: u64) -> u64 {
    xxh3_64_with_seed(row.name.as_bytes(), seed)
}

/// A real fault fails few tests, so mutants that can affect few tests come first.
/// Of a function's mutants that can affect the same tests, the nth counts as affecting n times as many.
pub fn sort_by_priority(
    rows: &mut Vec<MatrixRow>,
    instrumentation_map: &InstrumentationMap,
    seed: u64,
) {
    rows.sort_by_cached_key(|row| compute_sampling_key(row, seed));
    let mut duplicate_counts = HashMap::<_, usize>::new();
    let mut priorities = Vec::new();
    for row in rows.iter() {
        let (function, test_count) = (instrumentation_map[row.mutant].function, row.tests.len());
        let count = duplicate_counts.entry((function, &row.tests)).or_default();
        *count += 1;
        priorities.push((test_count == 0, *count * test_count));
    }
    let mut prioritized_rows: Vec<_> = priorities.into_iter().zip(rows.drain(..)).collect();
    prioritized_rows.sort_by_key(|(priority, _)| *priority);
    rows.extend(prioritized_rows.into_iter().map(|(_, row)| row));
}
