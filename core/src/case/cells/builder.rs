//! Builds a sparse matrix row by row.

use foldhash::HashMap;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Cell, PatternBlock, PatternId, PatternTotals, SparseMatrix};

/// A block entry has 14 bits for the pattern and 2 for the status.
const MAX_BLOCK_PATTERNS: usize = 1 << 14;
/// Bounds the builder's buffer when rows are dense.
const MAX_BLOCK_CELLS: usize = 1 << 20;

/// Deduplicates rows as they are pushed, so memory use is proportional to the distinct rows.
pub struct SparseMatrixBuilder {
    matrix: SparseMatrix,
    patterns_by_digest: HashMap<u128, PatternId>,
    /// The cells of the patterns from `first_pending_pattern` on, which are not in a block yet.
    pending_cells: Vec<Cell>,
    first_pending_pattern: usize,
    row_buffer: Vec<Cell>,
}

impl SparseMatrixBuilder {
    pub fn new(test_count: usize) -> Self {
        let matrix = SparseMatrix {
            test_count,
            ..SparseMatrix::default()
        };
        Self {
            matrix,
            patterns_by_digest: HashMap::default(),
            pending_cells: Vec::new(),
            first_pending_pattern: 0,
            row_buffer: Vec::new(),
        }
    }

    /// Adds a row; `cells` may be in any order. `is_partial` makes every cell but the kills
    /// unknown.
    pub fn push(&mut self, cells: &[Cell], is_partial: bool) {
        let mut digest = Xxh3Default::new();
        digest.update(&[is_partial.into()]);
        cells
            .iter()
            .for_each(|cell| digest.update(&cell.0.to_le_bytes()));
        let Ok(()) = self.push_with_digest(digest.digest128(), |row| {
            row.extend_from_slice(cells);
            Ok::<_, std::convert::Infallible>(is_partial)
        });
    }

    /// Adds a row that `digest` identifies. For a new digest, `fill_row` writes the cells and
    /// returns whether the row is partial.
    pub(crate) fn push_with_digest<E>(
        &mut self,
        digest: u128,
        fill_row: impl FnOnce(&mut Vec<Cell>) -> Result<bool, E>,
    ) -> Result<(), E> {
        let pattern = match self.patterns_by_digest.get(&digest) {
            Some(&pattern) => pattern,
            None => {
                self.row_buffer.clear();
                let is_partial = fill_row(&mut self.row_buffer)?;
                let pattern = self.store_row(is_partial);
                self.patterns_by_digest.insert(digest, pattern);
                pattern
            }
        };
        self.matrix.row_patterns.push(pattern);
        Ok(())
    }

    fn store_row(&mut self, is_partial: bool) -> PatternId {
        let row = &mut self.row_buffer;
        if !row.is_sorted_by(|a, b| a.test() < b.test()) {
            // Kills sort before `Unknown`, so a test that is listed as both counts as a kill.
            row.sort_unstable();
            row.dedup_by_key(|cell| cell.test());
        }
        if is_partial {
            row.retain(|cell| cell.status().is_kill());
        }
        let kill_count = row.iter().filter(|cell| cell.status().is_kill()).count() as u32;
        self.matrix.totals.push(PatternTotals {
            kill_count,
            unknown_count: row.len() as u32 - kill_count,
            is_partial,
        });
        self.pending_cells.extend_from_slice(row);
        let pattern_count = self.matrix.totals.len();
        if pattern_count - self.first_pending_pattern == MAX_BLOCK_PATTERNS
            || self.pending_cells.len() >= MAX_BLOCK_CELLS.max(16 * self.matrix.test_count)
        {
            self.flush_block();
        }
        PatternId::new(pattern_count - 1)
    }

    /// Turns the pending rows into a block, by counting sort.
    fn flush_block(&mut self) {
        let mut column_offsets = vec![0u32; self.matrix.test_count + 1];
        for cell in &self.pending_cells {
            column_offsets[cell.test().index() + 1] += 1;
        }
        for test in 0..self.matrix.test_count {
            column_offsets[test + 1] += column_offsets[test];
        }
        let mut next = column_offsets.clone();
        let mut entries = vec![0u16; self.pending_cells.len()];
        let mut rest = self.pending_cells.as_slice();
        for (offset, totals) in self.matrix.totals[self.first_pending_pattern..]
            .iter()
            .enumerate()
        {
            let row;
            (row, rest) = rest.split_at((totals.kill_count + totals.unknown_count) as usize);
            for cell in row {
                let next = &mut next[cell.test().index()];
                entries[*next as usize] = (offset as u16) << 2 | cell.status() as u16;
                *next += 1;
            }
        }
        self.matrix.blocks.push(PatternBlock {
            first_pattern: self.first_pending_pattern,
            column_offsets: column_offsets.into(),
            entries: entries.into(),
        });
        self.pending_cells.clear();
        self.first_pending_pattern = self.matrix.totals.len();
    }

    pub fn finish(mut self) -> SparseMatrix {
        if self.first_pending_pattern < self.matrix.totals.len() {
            self.flush_block();
        }
        self.matrix
    }
}
