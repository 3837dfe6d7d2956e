//! Matrices from formats that give their cells in any order.

use crate::case::{
    Cell, CellStatus, Coverage, LocationId, LocationTable, Mutant, MutantId, MutantMatrix,
    MutantTable, Outcome, SparseMatrixBuilder, Suite, TestId,
};
use crate::error::InputError;
use crate::error::InputErrorKind::{LimitExceeded, MissingData};
use crate::limits;

/// The test of this name, added if it is new.
pub fn get_or_add_test(tests: &mut Suite, name: &str) -> Result<TestId, InputError> {
    tests
        .get(name)
        .map_or_else(|| add_test(tests, name, Outcome::Pass), Ok)
}

pub fn add_test(tests: &mut Suite, name: &str, outcome: Outcome) -> Result<TestId, InputError> {
    if tests.len() == limits::MAX_TESTS {
        return Err(LimitExceeded.with_message(format!(
            "the file exceeds the limit of {} tests",
            limits::MAX_TESTS
        )));
    }
    if name.trim().is_empty() {
        return Err(MissingData.with_message("a test has no name"));
    }
    Ok(tests.push(name, outcome))
}

#[derive(Default)]
pub struct KillMatrixBuilder {
    pub tests: Suite,
    pub mutants: MutantTable,
    /// Each mutant's cells, and whether its row is partial.
    rows: Vec<(Vec<Cell>, bool)>,
}

impl KillMatrixBuilder {
    pub fn add_mutant(&mut self, mutant: Mutant) -> MutantId {
        self.rows.push((Vec::new(), false));
        self.mutants.push(mutant)
    }

    pub fn set_cell(&mut self, mutant: MutantId, test: TestId, status: CellStatus) {
        self.rows[mutant.index()].0.push(Cell::new(test, status));
    }

    /// Makes all the mutant's cells but its kills unknown.
    pub fn mark_row_partial(&mut self, mutant: MutantId) {
        self.rows[mutant.index()].1 = true;
    }

    pub fn finish(self) -> MutantMatrix {
        let mut cells = SparseMatrixBuilder::new(self.tests.len());
        self.rows
            .into_iter()
            .for_each(|(kills, is_partial)| cells.push(&kills, is_partial));
        MutantMatrix {
            tests: self.tests,
            mutants: self.mutants,
            cells: cells.finish(),
        }
    }
}

/// Builds coverage. A line that is added twice gets the union of its tests.
#[derive(Default)]
pub struct CoverageBuilder {
    /// With their outcomes, if the format has them.
    pub tests: Suite,
    locations: LocationTable,
    rows: Vec<Vec<Cell>>,
}

impl CoverageBuilder {
    pub fn add_line(&mut self, file: &str, function: &str, line: Option<u32>) -> LocationId {
        let location_id = self.locations.intern(file, function, line);
        self.rows
            .resize(self.locations.as_slice().len(), Vec::new());
        location_id
    }

    pub fn mark_covered(&mut self, line: LocationId, test: TestId) {
        self.rows[line.index()].push(Cell::new(test, CellStatus::Check));
    }

    pub fn finish(self) -> Coverage {
        let mut cells = SparseMatrixBuilder::new(self.tests.len());
        self.rows
            .into_iter()
            .for_each(|row| cells.push(&row, false));
        let tests = self
            .tests
            .iter()
            .map(|(name, _)| (name, Outcome::Pass))
            .collect();
        Coverage {
            tests,
            lines: self.locations.as_slice().to_vec(),
            cells: cells.finish(),
        }
    }
}
