//! The sparse matrix behind kills and coverage.
//!
//! Equal rows of one batch are stored once, as a *pattern*. Patterns are stored by column, because
//! a ranking reads only the failing tests' columns, and in blocks, so that an entry fits in two
//! bytes.

mod builder;

pub use builder::SparseMatrixBuilder;

use super::TestId;

id!(
    /// The index of a distinct row of a [`SparseMatrix`].
    PatternId
);

/// The value of a non-empty cell. Coverage uses `Check` for "covered".
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum CellStatus {
    /// Killed by a failed check.
    Check,
    /// Killed by a crash or an unexpected exception.
    Crash,
    /// Killed by a time or memory limit.
    Limit,
    /// Not run.
    Unknown,
}

impl CellStatus {
    const fn from_bits(bits: u32) -> Self {
        [Self::Check, Self::Crash, Self::Limit, Self::Unknown][(bits & 3) as usize]
    }

    pub fn is_kill(self) -> bool {
        self != Self::Unknown
    }
}

/// A non-empty cell of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u32);

impl Cell {
    pub const fn new(test: TestId, status: CellStatus) -> Self {
        Self((test.index() as u32) << 2 | status as u32)
    }

    pub const fn test(self) -> TestId {
        TestId::new((self.0 >> 2) as usize)
    }

    pub const fn status(self) -> CellStatus {
        CellStatus::from_bits(self.0)
    }
}

/// The cells of consecutive patterns, in compressed sparse column form.
#[derive(Clone, Debug)]
struct PatternBlock {
    first_pattern: usize,
    /// For each test, the offset of its first entry in `entries`; then the total length.
    column_offsets: Box<[u32]>,
    entries: Box<[u16]>,
}

impl PatternBlock {
    fn get_column(&self, test: usize) -> &[u16] {
        &self.entries[self.column_offsets[test] as usize..self.column_offsets[test + 1] as usize]
    }
}

#[derive(Clone, Copy, Debug)]
struct PatternTotals {
    kill_count: u32,
    unknown_count: u32,
    is_partial: bool,
}

/// A sparse matrix with a row for each mutant or line, and a column for each test.
#[derive(Clone, Debug, Default)]
pub struct SparseMatrix {
    test_count: usize,
    row_patterns: Vec<PatternId>,
    totals: Vec<PatternTotals>,
    blocks: Vec<PatternBlock>,
}

impl SparseMatrix {
    pub fn test_count(&self) -> usize {
        self.test_count
    }

    /// Appends the rows of `other`, which must have the same tests.
    pub fn append(&mut self, other: Self) {
        let pattern_offset = self.totals.len();
        self.row_patterns.extend(
            other
                .row_patterns
                .iter()
                .map(|pattern| PatternId::new(pattern_offset + pattern.index())),
        );
        self.totals.extend(other.totals);
        self.blocks
            .extend(other.blocks.into_iter().map(|block| PatternBlock {
                first_pattern: pattern_offset + block.first_pattern,
                ..block
            }));
    }

    /// The pattern of each row, in row order.
    pub fn row_patterns(&self) -> &[PatternId] {
        &self.row_patterns
    }

    pub fn patterns(&self) -> impl ExactSizeIterator<Item = PatternId> + use<> {
        (0..self.totals.len()).map(PatternId::new)
    }

    pub fn kill_count(&self, pattern: PatternId) -> u32 {
        self.totals[pattern.index()].kill_count
    }

    /// The number of cells with an explicit [`CellStatus::Unknown`].
    pub fn unknown_count(&self, pattern: PatternId) -> u32 {
        self.totals[pattern.index()].unknown_count
    }

    /// Whether every cell of the row that is not a kill is unknown.
    pub fn is_partial_row(&self, pattern: PatternId) -> bool {
        self.totals[pattern.index()].is_partial
    }

    /// A test's non-empty cells, in order of pattern.
    pub fn column(&self, test: TestId) -> impl Iterator<Item = (PatternId, CellStatus)> {
        self.blocks.iter().flat_map(move |block| {
            block.get_column(test.index()).iter().map(|&entry| {
                (
                    PatternId::new(block.first_pattern + usize::from(entry >> 2)),
                    CellStatus::from_bits(entry.into()),
                )
            })
        })
    }

    /// The cells of `pattern`, ordered by test. For many patterns, use [`Self::to_row_major`].
    pub fn get_row(&self, pattern: PatternId) -> Vec<Cell> {
        let block = &self.blocks[self
            .blocks
            .partition_point(|block| block.first_pattern <= pattern.index())
            - 1];
        let offset = (pattern.index() - block.first_pattern) as u16;
        let find_cell = |test| {
            let column = block.get_column(test);
            let index = column
                .binary_search_by_key(&offset, |entry| entry >> 2)
                .ok()?;
            Some(Cell::new(
                TestId::new(test),
                CellStatus::from_bits(column[index].into()),
            ))
        };
        (0..self.test_count).filter_map(find_cell).collect()
    }

    /// A matrix with one row for each of `patterns`, and only the cells whose status passes
    /// `is_retained`. `rows` is this matrix's [`Self::to_row_major`].
    pub fn select_rows(
        &self,
        rows: &RowMajorCells,
        patterns: impl Iterator<Item = PatternId>,
        is_retained: impl Fn(CellStatus) -> bool,
    ) -> Self {
        let mut builder = SparseMatrixBuilder::new(self.test_count);
        for pattern in patterns {
            let Ok(()) = builder.push_with_digest(pattern.index() as u128, |row| {
                row.extend(
                    rows.get(pattern)
                        .iter()
                        .filter(|cell| is_retained(cell.status())),
                );
                Ok::<_, std::convert::Infallible>(self.is_partial_row(pattern))
            });
        }
        builder.finish()
    }

    /// Copies the matrix into row-major order, which takes 4 bytes per non-empty cell.
    pub fn to_row_major(&self) -> RowMajorCells {
        let mut row_offsets = vec![0];
        for totals in &self.totals {
            row_offsets.push(
                row_offsets[row_offsets.len() - 1]
                    + (totals.kill_count + totals.unknown_count) as usize,
            );
        }
        let mut next = row_offsets.clone();
        let mut cells = vec![Cell(0); row_offsets[self.totals.len()]];
        for block in &self.blocks {
            for test in 0..self.test_count {
                for &entry in block.get_column(test) {
                    let next = &mut next[block.first_pattern + usize::from(entry >> 2)];
                    cells[*next] =
                        Cell::new(TestId::new(test), CellStatus::from_bits(entry.into()));
                    *next += 1;
                }
            }
        }
        RowMajorCells { row_offsets, cells }
    }
}

impl PartialEq for SparseMatrix {
    fn eq(&self, other: &Self) -> bool {
        let (own_rows, other_rows) = (self.to_row_major(), other.to_row_major());
        let is_equal_row = |(&a, &b)| {
            own_rows.get(a) == other_rows.get(b)
                && self.is_partial_row(a) == other.is_partial_row(b)
        };
        self.test_count == other.test_count
            && self.row_patterns.len() == other.row_patterns.len()
            && self
                .row_patterns
                .iter()
                .zip(&other.row_patterns)
                .all(is_equal_row)
    }
}

/// The non-empty cells of every pattern, ordered by test.
pub struct RowMajorCells {
    row_offsets: Vec<usize>,
    cells: Vec<Cell>,
}

impl RowMajorCells {
    pub fn get(&self, pattern: PatternId) -> &[Cell] {
        &self.cells[self.row_offsets[pattern.index()]..self.row_offsets[pattern.index() + 1]]
    }
}
