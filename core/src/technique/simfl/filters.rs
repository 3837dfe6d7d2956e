//! Two filters on a kill matrix, from the SIMFL authors' later papers.

use std::sync::Arc;

use super::Filters;
use crate::analysis::{Evidence, Inquiry};
use crate::case::{Cell, CellStatus, MutantMatrix, PatternId, SparseMatrix};
use crate::{Error, Result};

/// A kill matrix with `filters` applied.
pub(crate) struct FilteredMatrix {
    pub filters: Filters,
    pub matrix: Arc<MutantMatrix>,
    check_cells: Option<SparseMatrix>,
    is_subsumed: Option<Vec<bool>>,
}

impl FilteredMatrix {
    pub(crate) fn get_cached(inquiry: &Inquiry) -> Result<Arc<Self>> {
        let (matrix, filters) = (inquiry.get_kill_matrix()?, inquiry.settings.filters);
        if filters.checks_only && !inquiry.settings.uses_evidence(Evidence::Reasons) {
            return Err(Error::Request(
                "counting only failed checks needs `reasons`, which was left out".into(),
            ));
        }
        inquiry.analysis.cache.get_or_try_insert_with(filters, || {
            let check_cells = filters.checks_only.then(|| keep_check_kills(&matrix.cells));
            let is_subsumed = filters
                .subsumption
                .then(|| find_subsumed(check_cells.as_ref().unwrap_or(&matrix.cells)));
            Ok(Self {
                filters,
                matrix: matrix.clone(),
                check_cells,
                is_subsumed,
            })
        })
    }

    pub(crate) fn cells(&self) -> &SparseMatrix {
        self.check_cells.as_ref().unwrap_or(&self.matrix.cells)
    }

    pub(crate) fn is_kept(&self, pattern: PatternId) -> bool {
        self.is_subsumed
            .as_ref()
            .is_none_or(|is_subsumed| !is_subsumed[pattern.index()])
    }
}

fn keep_check_kills(cells: &SparseMatrix) -> SparseMatrix {
    let is_kept = |status| matches!(status, CellStatus::Check | CellStatus::Unknown);
    cells.select_rows(
        &cells.to_row_major(),
        cells.row_patterns().iter().copied(),
        is_kept,
    )
}

/// Whether each pattern is subsumed. Equal rows are all kept, since keeping one would favour its
/// element arbitrarily. A row with unknown cells subsumes none, since it may have more killers.
fn find_subsumed(cells: &SparseMatrix) -> Vec<bool> {
    let rows = cells.to_row_major();
    let iter_killers = |pattern| {
        rows.get(pattern)
            .iter()
            .filter(|cell| cell.status().is_kill())
            .map(|cell: &Cell| cell.test().index())
    };
    let mut kill_counts = vec![0u32; cells.test_count()];
    cells
        .patterns()
        .flat_map(iter_killers)
        .for_each(|test| kill_counts[test] += 1);
    let mut patterns: Vec<_> = cells.patterns().collect();
    patterns.sort_by_key(|&pattern| cells.kill_count(pattern));

    // Minimal rows, each indexed by its rarest killer, which every superset of it also has.
    let mut minimal_rows = vec![Vec::<PatternId>::new(); cells.test_count()];
    let mut last_killed = vec![None; cells.test_count()];
    let mut is_subsumed = vec![false; patterns.len()];
    for pattern in patterns {
        iter_killers(pattern).for_each(|test| last_killed[test] = Some(pattern));
        let is_strict_subset = |&other: &PatternId| {
            cells.kill_count(other) < cells.kill_count(pattern)
                && iter_killers(other).all(|test| last_killed[test] == Some(pattern))
        };
        if iter_killers(pattern).any(|test| minimal_rows[test].iter().any(is_strict_subset)) {
            is_subsumed[pattern.index()] = true;
        } else if !cells.is_partial_row(pattern)
            && cells.unknown_count(pattern) == 0
            && let Some(rarest) = iter_killers(pattern).min_by_key(|&test| kill_counts[test])
        {
            minimal_rows[rarest].push(pattern);
        }
    }
    is_subsumed
}
