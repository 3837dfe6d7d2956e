//! Choosing a matrix's mutants, and the tests to run on each.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use faultlens_adapter::config::Sampling;
use faultlens_adapter::instrumentation_map::{BuildStatus, InstrumentationMap, MutantId};
use faultlens_core::case::Outcome;

use crate::baseline::Baseline;
use crate::row::{MatrixRow, RowAction};
use crate::sampling;

/// The `K`th of `N` parts of the mutants, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            let shard = Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            };
            (1..=shard.count).contains(&shard.index).then_some(shard)
        };
        parse().ok_or("expected K/N with K from 1 to N, such as 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub sample: Option<f64>,
    pub sampling: Sampling,
    pub seed: u64,
    pub shard: Option<Shard>,
    /// Whether failing tests are run too, for a change matrix.
    pub faulty: bool,
    /// Run only the mutants that can fail one of these tests.
    pub reached_by: Option<Vec<String>>,
}

impl Selection {
    /// Adds the rows that an earlier run finished to this run's, and drops the other unsampled ones.
    /// Shards must all have the same rows, so they stay within the sample. Returns whether any row
    /// outside the sample was kept.
    pub fn keep_finished_rows(
        &self,
        rows: &mut Vec<MatrixRow>,
        is_finished: impl Fn(&MatrixRow) -> bool,
    ) -> bool {
        let mut exceeds_sample = false;
        for row in rows.iter_mut().filter(|row| is_finished(row)) {
            let is_unsampled = row.action == RowAction::Unsampled;
            if !is_unsampled || self.shard.is_none() {
                exceeds_sample |= is_unsampled;
                row.action = RowAction::Run;
            }
        }
        rows.retain(|row| row.action != RowAction::Unsampled);
        exceeds_sample
    }
}

/// Returns the matrix's rows, sorted by source position.
pub fn select_rows(
    instrumentation_map: &InstrumentationMap,
    baseline: &Baseline,
    selection: &Selection,
) -> Result<Vec<MatrixRow>> {
    let mut reached = vec![false; instrumentation_map.mutants.len()];
    let mut tests = vec![Vec::new(); instrumentation_map.mutants.len()];
    for test in baseline.suite.ids() {
        let trace = &baseline.get_run(test).trace;
        trace
            .reached_mutants
            .iter()
            .for_each(|mutant| reached[mutant.index()] = true);
        let affecting_mutants = match baseline.suite.outcome(test) {
            Outcome::Pass => &trace.infected_mutants[..],
            // A failing test may have crashed between reaching a mutant and comparing its value.
            Outcome::Fail if selection.faulty => &trace.reached_mutants,
            _ => &[],
        };
        affecting_mutants
            .iter()
            .for_each(|mutant| tests[mutant.index()].push(test));
    }

    let mutants = (0..)
        .map(MutantId)
        .zip(instrumentation_map.compute_mutant_names())
        .zip(tests);
    let mut rows: Vec<MatrixRow> = mutants
        .map(|((mutant, name), tests)| MatrixRow {
            mutant,
            name,
            tests,
            action: RowAction::Run,
        })
        .collect();
    rows.retain(|row| match instrumentation_map[row.mutant].build_status {
        BuildStatus::Built => true,
        BuildStatus::Unconfirmed => reached[row.mutant.index()],
        BuildStatus::Dropped => false,
    });
    ensure!(
        !rows.is_empty(),
        "no mutants: no mutation operator applies to the code to be ranked"
    );
    if let Some(rate) = selection.sample {
        sampling::mark_unsampled(
            selection.sampling,
            &mut rows,
            instrumentation_map,
            rate,
            selection.seed,
        );
        ensure!(
            rows.iter().any(|row| row.action == RowAction::Run),
            "no mutants are left at a sample rate of {rate}; raise it"
        );
    }
    rows.sort_by_key(|row| row.get_sort_key(instrumentation_map));
    if let Some(names) = &selection.reached_by {
        let tests: Vec<_> = names
            .iter()
            .filter_map(|name| baseline.suite.get(name))
            .collect();
        let is_reached = |row: &MatrixRow| tests.iter().any(|test| row.tests.contains(test));
        for row in (rows.iter_mut()).filter(|row| row.action == RowAction::Run && !is_reached(row))
        {
            row.action = RowAction::Skip;
        }
    }
    if let Some(Shard { index, count }) = selection.shard {
        // Adjacent mutants have similar costs, so round-robin assignment balances the shards.
        let other_rows = rows
            .iter_mut()
            .filter(|row| row.action != RowAction::Unsampled)
            .enumerate()
            .filter(|(row_index, _)| row_index % count != index - 1);
        other_rows.for_each(|(_, row)| row.action = RowAction::OtherShard);
    }
    Ok(rows)
}
