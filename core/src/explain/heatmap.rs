//! The kill matrix as a heat map: a row for each mutant, grouped by function, and a column for each
//! test, the failing ones first. A tile's size depends on the screen, not on the matrix.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::argsort_descending;
use crate::analysis::{Inquiry, RankingEntry};
use crate::case::{CellStatus, MutantId, MutantMatrix, Outcome, RowMajorCells, TestId};
use crate::format::name;
use crate::{Analysis, Error, Level, Location, Query, Result, Silent};

/// The maximum number of bins along one side of a tile.
pub const MAX_TILE_BINS: u32 = 1024;
/// The maximum number of bins for the failing tests, which are in every tile.
const MAX_FAILING_BINS: usize = 16;

/// `bins` consecutive bins of `step` rows or columns each, from `start` on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BinRange {
    pub start: u32,
    pub step: u32,
    pub bins: u32,
}

impl BinRange {
    pub fn end(self) -> u32 {
        self.start
            .saturating_add(self.step.saturating_mul(self.bins))
    }

    /// The items in each bin. Bins past the end are empty.
    fn split<T>(self, items: &[T]) -> impl Iterator<Item = &[T]> {
        let chunks = items
            .get(self.start as usize..)
            .unwrap_or_default()
            .chunks(self.step.max(1) as usize);
        chunks
            .chain(std::iter::repeat(&[][..]))
            .take(self.bins as usize)
    }
}

/// A bin of cells in one byte: 0 if all are known misses, otherwise a fraction in the high 6 bits
/// and a status in the low 2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinShade(pub u8);

impl BinShade {
    const STATUSES: [CellStatus; 4] = [
        CellStatus::Check,
        CellStatus::Crash,
        CellStatus::Limit,
        CellStatus::Unknown,
    ];
    const MAX_LEVEL: u64 = 63;

    /// Rounded up, so that one kill among thousands of cells stays visible.
    fn from_counts([check, crash, limit, unknown]: [u64; 4], cell_count: u64) -> Self {
        let (status, count) = match check + crash + limit {
            0 => (CellStatus::Unknown, unknown),
            kills if crash == kills => (CellStatus::Crash, kills),
            kills if limit == kills => (CellStatus::Limit, kills),
            kills => (CellStatus::Check, kills),
        };
        Self(if count == 0 {
            0
        } else {
            ((count * Self::MAX_LEVEL).div_ceil(cell_count) as u8) << 2 | status as u8
        })
    }

    /// The kind of the bin's kills (`Check` if they are mixed), or `Unknown` if it has only those.
    pub fn mark(self) -> Option<CellStatus> {
        (self.0 != 0).then(|| Self::STATUSES[usize::from(self.0 & 3)])
    }

    /// The fraction of the bin's cells that are kills or, if none is, unknown.
    pub fn fraction(self) -> f64 {
        f64::from(self.0 >> 2) / Self::MAX_LEVEL as f64
    }
}

/// One function's rows.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionRows {
    pub start: u32,
    pub location: Location,
    pub entry: Option<RankingEntry>,
}

pub struct MatrixHeatmap {
    pub matrix: Arc<MutantMatrix>,
    pub mutants: Vec<MutantId>,
    pub groups: Vec<FunctionRows>,
    pub failing: Vec<TestId>,
    pub other_tests: Vec<TestId>,
    rows: Arc<RowMajorCells>,
}

impl MatrixHeatmap {
    /// `entries` rank the functions, and are empty without a failure. Functions are in their order
    /// if `sort_by_rank`, otherwise by file and name.
    pub fn new(
        analysis: &Analysis,
        query: &Query,
        entries: &[RankingEntry],
        sort_by_rank: bool,
    ) -> Result<Self> {
        let query = Query {
            level: Level::Function,
            ..query.clone()
        };
        analysis.inquire(&query, &Silent, |inquiry| {
            Self::from_inquiry(inquiry, entries, sort_by_rank)
        })
    }

    fn from_inquiry(
        inquiry: &Inquiry,
        entries: &[RankingEntry],
        sort_by_rank: bool,
    ) -> Result<Self> {
        let (matrix, functions) = (inquiry.get_kill_matrix()?.clone(), inquiry.elements());
        let locations = inquiry.analysis.get_mutant_locations();
        // One more than there are functions, for the mutants that are in none.
        let mut function_mutants = vec![Vec::new(); functions.len() + 1];
        let function_by_location = functions.find_all(locations);
        for mutant in matrix.mutants.ids() {
            let function = function_by_location[matrix.mutants.location_id(mutant).index()];
            function_mutants[function.map_or(functions.len(), |function| function.index())]
                .push(mutant);
        }
        let mut ranked = vec![None; function_mutants.len()];
        entries
            .iter()
            .for_each(|entry| ranked[entry.element.index()] = Some(*entry));
        let get_priority = |entry: &Option<RankingEntry>| {
            -f64::from(
                entry
                    .filter(|_| sort_by_rank)
                    .map_or(u32::MAX, |entry| entry.rank),
            )
        };

        let (mut mutants, mut groups) = (Vec::new(), Vec::new());
        for function in argsort_descending(&ranked.iter().map(get_priority).collect::<Vec<_>>()) {
            let get_location =
                |mutant: &MutantId| &locations[matrix.mutants.location_id(*mutant).index()];
            let function_mutants = &function_mutants[function];
            let Some(first) = function_mutants.first() else {
                continue;
            };
            let location = match function < functions.len() {
                true => Location {
                    line: None,
                    ..get_location(first).clone()
                },
                false => Location::default(),
            };
            groups.push(FunctionRows {
                start: mutants.len() as u32,
                location,
                entry: ranked[function],
            });
            let lines: Vec<_> = function_mutants
                .iter()
                .map(|mutant| -f64::from(get_location(mutant).line.unwrap_or(0)))
                .collect();
            mutants.extend(
                argsort_descending(&lines)
                    .into_iter()
                    .map(|index| function_mutants[index]),
            );
        }

        let outcomes = inquiry
            .observed_outcomes()
            .and_then(|observed| observed.align_to(&matrix.tests, name::KILL_MATRIX));
        let is_failing = |test: &TestId| {
            outcomes
                .as_ref()
                .is_ok_and(|aligned| aligned.outcomes[test.index()] == Outcome::Fail)
        };
        let (failing, other_tests) = matrix.tests.ids().partition(is_failing);
        let rows = inquiry
            .analysis
            .cache
            .get_or_try_insert_with(name::KILL_MATRIX, || Ok(matrix.cells.to_row_major()))?;
        Ok(Self {
            matrix,
            mutants,
            groups,
            failing,
            other_tests,
            rows,
        })
    }

    /// The group that a row is in.
    pub fn find_group(&self, row: u32) -> usize {
        self.groups
            .partition_point(|group| group.start <= row)
            .saturating_sub(1)
    }

    /// How the failing tests are binned.
    pub fn get_failing_bins(&self) -> BinRange {
        let step = self.failing.len().div_ceil(MAX_FAILING_BINS).max(1);
        BinRange {
            start: 0,
            step: step as u32,
            bins: self.failing.len().div_ceil(step) as u32,
        }
    }

    pub fn get_status(&self, mutant: MutantId, test: TestId) -> Option<CellStatus> {
        let pattern = self.matrix.get_pattern(mutant);
        let cell = self
            .rows
            .get(pattern)
            .iter()
            .find(|cell| cell.test() == test);
        cell.map(|cell| cell.status()).or(self
            .matrix
            .cells
            .is_partial_row(pattern)
            .then_some(CellStatus::Unknown))
    }

    /// A [`BinShade`] for each bin, row by row: the failing tests' bins, then those of `columns`.
    pub fn render_tile(&self, rows: BinRange, columns: BinRange) -> Result<Vec<u8>> {
        if rows.bins.max(columns.bins) > MAX_TILE_BINS {
            return Err(Error::Request(format!(
                "a tile has at most {MAX_TILE_BINS} bins a side"
            )));
        }
        let bins: Vec<_> = self
            .get_failing_bins()
            .split(&self.failing)
            .chain(columns.split(&self.other_tests))
            .collect();
        // Tests outside the tile are counted in a dummy bin, which avoids a branch for each cell.
        let mut bin_by_test = vec![bins.len() as u16; self.matrix.tests.len()];
        for (bin, tests) in bins.iter().enumerate() {
            tests
                .iter()
                .for_each(|test| bin_by_test[test.index()] = bin as u16);
        }
        let mut shades = Vec::with_capacity(bins.len() * rows.bins as usize);
        let mut counts = vec![[0u64; 4]; bins.len() + 1];
        for mutants in rows.split(&self.mutants) {
            counts.fill([0; 4]);
            let mut partial_row_count = 0;
            for &mutant in mutants {
                let pattern = self.matrix.get_pattern(mutant);
                partial_row_count += u64::from(self.matrix.cells.is_partial_row(pattern));
                for cell in self.rows.get(pattern) {
                    counts[usize::from(bin_by_test[cell.test().index()])]
                        [cell.status() as usize] += 1;
                }
            }
            for (&[check, crash, limit, unknown], tests) in counts.iter().zip(&bins) {
                // Unknown cells show only in a bin with no kill, where every cell of a partial row
                // is unknown.
                let (tests, rows) = (tests.len() as u64, mutants.len() as u64);
                shades.push(
                    BinShade::from_counts(
                        [check, crash, limit, unknown + partial_row_count * tests],
                        tests * rows,
                    )
                    .0,
                );
            }
        }
        Ok(shades)
    }
}
