//! Decides whether a table is a grid, the role of each column, and which matrix the grid holds.

use std::collections::BTreeSet;

use super::SpreadsheetGrid;
use crate::format::csv_reader::normalize_heading;
use crate::format::is_grid_cell;
use crate::import::spreadsheet::TableHints;
use crate::import::spreadsheet::roles::{
    HeadingRole, MUTANT_PREFIXES, STATEMENT_PREFIXES, parse_numbered_label,
};

impl SpreadsheetGrid<'_> {
    /// A test may be named `lines` or `comment`, so a column of grid cells is a test unless it has
    /// the format's own heading. Of two columns with one role, the exact or the first keeps it.
    pub(super) fn resolve_roles(&mut self, hints: TableHints) {
        let rows = self.list_data_rows();
        let is_exact = |grid: &Self, column: usize| {
            grid.roles[column].get_heading()
                == Some(&normalize_heading(&grid.rows[grid.header_row][column]))
        };
        for column in self.corner_column + 1..self.roles.len() {
            let cells = self.get_cells(&rows, column);
            let keeps_role = match self.roles[column] {
                HeadingRole::Other
                | HeadingRole::Reserved
                | HeadingRole::Total
                | HeadingRole::Outcome => true,
                HeadingRole::Score if hints.has_scores => true,
                HeadingRole::Comment if cells.iter().all(|cell| cell.is_empty()) => true,
                _ => is_exact(self, column) || !cells.iter().all(|cell| is_grid_cell(cell)),
            };
            if !keeps_role {
                self.roles[column] = HeadingRole::Other;
            }
        }
        for column in 0..self.roles.len() {
            let role = self.roles[column];
            let has_precedence = |other: usize| {
                self.roles[other] == role && (other < column || is_exact(self, other))
            };
            if role.is_row_key()
                && !is_exact(self, column)
                && (0..self.roles.len()).any(has_precedence)
            {
                self.roles[column] = HeadingRole::Comment;
            }
        }
    }

    /// Up to 20% of the cells may be invalid, so that the CSV reader reports them with their row.
    pub(super) fn is_grid(&self, hints: TableHints) -> bool {
        let (rows, tests) = (self.list_data_rows(), self.list_test_columns());
        let cells = tests
            .iter()
            .flat_map(|&column| self.get_cells(&rows, column));
        let valid_count = cells.filter(|cell| is_grid_cell(cell)).count();
        let has_row_keys = self.roles.iter().any(|role| role.is_row_key());
        let is_test_name = |label: &&str| {
            parse_numbered_label(label, &["t", "tc"]).is_some()
                || label.to_lowercase().starts_with("test")
        };
        let has_row_labels = self.roles[self.corner_column] == HeadingRole::Index
            && tests.len() > 1
            && !self
                .get_cells(&rows, self.corner_column)
                .iter()
                .all(is_test_name);
        self.find_column(HeadingRole::Mutant).is_some()
            || (has_row_keys || has_row_labels)
                && tests.len() > usize::from(hints.has_scores)
                && 5 * valid_count >= (4 * rows.len() * tests.len()).max(1)
    }

    /// Gives the corner column its role. Returns whether the grid is a kill matrix.
    pub(super) fn choose_table(&mut self, hints: TableHints) -> bool {
        if self.find_column(HeadingRole::Mutant).is_some() {
            return true;
        }
        let rows = self.list_body_rows();
        let has_index = self.roles[self.corner_column] == HeadingRole::Index;
        let ids = self.get_cells(&rows, self.corner_column);
        let are_ids = |prefixes| {
            let is_id = |id: &&str| parse_numbered_label(id, prefixes).is_some();
            has_index && ids.iter().all(is_id)
        };
        let (has_mutant_ids, has_statement_ids) =
            (are_ids(MUTANT_PREFIXES), are_ids(STATEMENT_PREFIXES));
        let has_lines = self
            .find_column(HeadingRole::Line)
            .or(self.find_column(HeadingRole::Statement))
            .is_some();
        let function = self.find_column(HeadingRole::Function);
        let is_kill_matrix = match function {
            _ if hints.is_named_coverage || has_statement_ids => false,
            _ if has_mutant_ids => true,
            _ if hints.is_named_kills && (has_index || function.is_some()) => true,
            _ if has_lines => false,
            _ => {
                let is_kill_matrix = function.is_some_and(|function| {
                    let names = self.get_cells(&rows, function);
                    has_index || BTreeSet::from_iter(&names).len() < names.len()
                });
                self.normalized.notes.push(match is_kill_matrix {
                    true => "it has no `mutant` column, and is read as a kill matrix; if it is coverage, put `coverage` in the file's name",
                    false => "it is read as coverage; if it is a kill matrix, give it the columns `mutant` and `function`",
                }.into());
                is_kill_matrix
            }
        };
        if has_index && is_kill_matrix {
            self.roles[self.corner_column] = HeadingRole::Mutant;
        } else if has_index && !has_lines && (has_statement_ids || function.is_none()) {
            self.roles[self.corner_column] = HeadingRole::Statement;
        }
        is_kill_matrix
    }
}
