//! The multiplicative models, as sums of logarithms because the products overflow. The sums are in
//! fixed point, so they do not depend on the order of their terms, and a term can be subtracted
//! exactly.

use super::{KillMatrixQuery, MutantDataset};
use crate::Result;
use crate::case::{CellStatus, Outcome, TestId};

const EPSILON: f64 = 0.001;
const SCALE: f64 = (1u64 << 58) as f64;

/// ln(n + ε) for each count that a class can reach.
struct LogTable(Vec<i64>);

impl LogTable {
    fn new(dataset: &MutantDataset) -> Self {
        let max_count = dataset.class_sizes.iter().copied().max().unwrap_or(0);
        Self(
            (0..=max_count)
                .map(|count| (libm::log(f64::from(count) + EPSILON) * SCALE) as i64)
                .collect(),
        )
    }

    fn get(&self, count: u32) -> i128 {
        self.0[count as usize].into()
    }
}

/// Equation 6.
pub(crate) fn pm_mul_f(query: &KillMatrixQuery, dataset: &MutantDataset) -> Result<Vec<f64>> {
    Ok(sum_failing_terms(query, dataset, &LogTable::new(dataset))
        .into_iter()
        .map(|sum| sum as f64 / SCALE)
        .collect())
}

/// Equation 8. It caches the sum as if every executed test passed, and then replaces the terms of
/// the failing tests.
pub(crate) fn pm_mul_fp(query: &KillMatrixQuery, dataset: &MutantDataset) -> Result<Vec<f64>> {
    struct AllPassingSums(Vec<i128>);
    let log_table = LogTable::new(dataset);
    let executed_tests = query
        .matrix
        .tests
        .ids()
        .filter(|test| query.outcomes.outcomes[test.index()] != Outcome::Skip);
    let all_passing = dataset
        .cache
        .get_or_try_insert_with(query.is_executed.clone(), || {
            Ok(AllPassingSums(sum_passing_terms(
                query,
                dataset,
                &log_table,
                executed_tests,
            )))
        })?;
    let replaced = sum_passing_terms(
        query,
        dataset,
        &log_table,
        query.outcomes.failing.iter().copied(),
    );
    let failing = sum_failing_terms(query, dataset, &log_table);
    Ok((0..dataset.elements.len())
        .map(|class| (all_passing.0[class] - replaced[class] + failing[class]) as f64 / SCALE)
        .collect())
}

/// Σ ln(mutants that the test kills + ε), over the failing tests.
fn sum_failing_terms(query: &KillMatrixQuery, dataset: &MutantDataset, ln: &LogTable) -> Vec<i128> {
    let failing = &query.outcomes.failing;
    let mut sums = vec![failing.len() as i128 * ln.get(0); dataset.elements.len()];
    dataset.count_by_test(
        query.cells(),
        failing.iter().copied(),
        |_, status| status.is_kill(),
        |class, killed| {
            sums[class] += ln.get(killed) - ln.get(0);
        },
    );
    sums
}

/// Σ ln(mutants that the test is known to miss + ε), over `tests`.
fn sum_passing_terms(
    query: &KillMatrixQuery,
    dataset: &MutantDataset,
    ln: &LogTable,
    tests: impl Iterator<Item = TestId>,
) -> Vec<i128> {
    let (cells, tests) = (query.cells(), tests.collect::<Vec<_>>());
    let mut complete_row_counts = vec![0; dataset.elements.len()];
    dataset.mutants.iter().for_each(|mutant| {
        complete_row_counts[mutant.class as usize] +=
            u32::from(!cells.is_partial_row(mutant.pattern))
    });
    let mut sums: Vec<_> = complete_row_counts
        .iter()
        .map(|&count| tests.len() as i128 * ln.get(count))
        .collect();
    dataset.count_by_test(
        cells,
        tests.into_iter(),
        |pattern, _: CellStatus| !cells.is_partial_row(pattern),
        |class, marked_count| {
            sums[class] += ln.get(complete_row_counts[class] - marked_count)
                - ln.get(complete_row_counts[class]);
        },
    );
    sums
}
