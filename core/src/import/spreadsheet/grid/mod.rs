//! Rewrites a hand-typed grid, which has a column for each test, as a kill matrix or as coverage.

mod detection;
mod locations;
mod summaries;

use super::roles::{HeadingRole, rename_heading};
use super::table::{is_blank, list_filled};
use super::{NormalizedTable, TableHints};
use crate::error::InputError;

pub struct SpreadsheetGrid<'a> {
    rows: &'a mut [Vec<String>],
    header_row: usize,
    corner_column: usize,
    roles: Vec<HeadingRole>,
    normalized: NormalizedTable,
}

impl<'a> SpreadsheetGrid<'a> {
    /// `None` if the table is not a grid.
    pub fn new(
        rows: &'a mut [Vec<String>],
        header_row: usize,
        corner_column: usize,
        hints: TableHints,
    ) -> Option<Self> {
        let roles =
            rows[header_row].iter().enumerate().map(
                |(column, text)| match HeadingRole::from_heading(text) {
                    HeadingRole::Index if column != corner_column && text.trim().is_empty() => {
                        HeadingRole::Reserved
                    }
                    role => role,
                },
            );
        let mut grid = Self {
            roles: roles.collect(),
            rows,
            header_row,
            corner_column,
            normalized: NormalizedTable::default(),
        };
        grid.resolve_roles(hints);
        grid.is_grid(hints).then_some(grid)
    }

    pub fn normalize(mut self, hints: TableHints) -> Result<NormalizedTable, InputError> {
        self.extract_summary_rows()?;
        self.remove_summary_columns();
        let is_kill_matrix = self.choose_table(hints);
        self.convert_statements();
        self.fill_down(HeadingRole::Function);
        self.fill_down(HeadingRole::File);
        for (column, role) in self.roles.iter().enumerate() {
            match role.get_heading() {
                Some(name) => rename_heading(&mut self.rows[self.header_row][column], name),
                None if matches!(
                    role,
                    HeadingRole::Index | HeadingRole::Score | HeadingRole::Comment
                ) =>
                {
                    self.rows.iter_mut().for_each(|row| row[column].clear())
                }
                _ => {}
            }
        }
        // The importer recognises a kill matrix by `mutant`, and coverage by `line`.
        if is_kill_matrix && self.find_column(HeadingRole::Mutant).is_none() {
            self.prepend_column("mutant", |number| number.to_string());
        } else if !is_kill_matrix
            && self.find_column(HeadingRole::Line).is_none()
            && !hints.is_named_coverage
        {
            self.prepend_column("line", |_| String::new());
        }
        Ok(self.normalized)
    }

    fn find_column(&self, role: HeadingRole) -> Option<usize> {
        self.roles.iter().position(|&other| other == role)
    }

    fn list_test_columns(&self) -> Vec<usize> {
        let columns = 0..self.roles.len();
        columns
            .filter(|&column| self.roles[column] == HeadingRole::Other)
            .collect()
    }

    fn list_body_rows(&self) -> Vec<usize> {
        let rows = self.header_row + 1..self.rows.len();
        rows.filter(|&row| !is_blank(&self.rows[row])).collect()
    }

    /// The body's rows, except those whose first key may label totals or outcomes.
    fn list_data_rows(&self) -> Vec<usize> {
        let mut rows = self.list_body_rows();
        rows.retain(|&row| self.find_summary_label(row).is_none());
        rows
    }

    fn get_cells(&self, rows: &[usize], column: usize) -> Vec<&str> {
        let cells = rows.iter().map(|&row| self.rows[row][column].trim());
        cells.collect()
    }

    fn find_summary_label(&self, row: usize) -> Option<(usize, &str, HeadingRole)> {
        let (column, label) = self.list_keys(row).next()?;
        let role = HeadingRole::from_heading(label);
        let is_summary = role == HeadingRole::Total || role.is_outcome();
        is_summary.then_some((column, label, role))
    }

    /// A row's non-empty cells in the columns that say what it describes.
    fn list_keys(&self, row: usize) -> impl Iterator<Item = (usize, &str)> {
        list_filled(&self.rows[row]).filter(|&(column, _)| {
            let role = self.roles[column];
            role.is_row_key() || column == self.corner_column && role != HeadingRole::Other
        })
    }

    fn prepend_column(&mut self, name: &str, get_cell: impl Fn(usize) -> String) {
        let body = self.list_body_rows();
        for row in self.rows.iter_mut() {
            row.insert(0, String::new());
        }
        self.rows[self.header_row][0] = name.into();
        for (number, row) in (1..).zip(body) {
            self.rows[row][0] = get_cell(number);
        }
    }
}
