//! Removes a grid's rows and columns of totals, and extracts its row of outcomes.

use super::SpreadsheetGrid;
use crate::case::{Outcome, Suite};
use crate::error::InputErrorKind::{Duplicate, InvalidValue};
use crate::error::{InputError, quote_input};
use crate::format::{is_grid_cell, is_marked_cell};
use crate::import::spreadsheet::outcomes::{is_outcome_word, parse_outcome};
use crate::import::spreadsheet::roles::HeadingRole;
use crate::import::spreadsheet::table::clear_row;

impl SpreadsheetGrid<'_> {
    /// The only row with outcomes in words, among several of grid cells, if it has a label of its
    /// own and no location. The label may be any text.
    fn find_sole_outcome_row(&self, tests: &[usize]) -> Option<usize> {
        let has_words = |&row: &usize| {
            let mut cells = tests.iter().map(|&test| self.rows[row][test].trim());
            cells.any(is_outcome_word)
        };
        let (with_words, others): (Vec<_>, Vec<_>) =
            self.list_body_rows().into_iter().partition(has_words);
        let is_complete = |&row: &usize| {
            tests
                .iter()
                .all(|&test| is_outcome_word(self.rows[row][test].trim()))
        };
        let has_digits =
            |&row: &usize| tests.iter().any(|&test| self.rows[row][test].trim() == "1");
        match with_words[..] {
            [row] if others.iter().any(has_digits) && self.list_keys(row).count() == 1 => {
                Some(row).filter(is_complete)
            }
            _ => None,
        }
    }

    /// Removes rows of totals, and takes a row of outcomes from above or below the header.
    pub(super) fn extract_summary_rows(&mut self) -> Result<(), InputError> {
        let (tests, data_rows) = (self.list_test_columns(), self.list_data_rows());
        let sole_outcome_row = self.find_sole_outcome_row(&tests);
        let header = self.header_row;
        for row in (0..self.rows.len()).filter(|&row| row != header) {
            let label = self.find_summary_label(row);
            // A row of totals may also sum up the line numbers.
            let is_other_key = |(column, cell): (usize, &str)| match label {
                Some((label_column, label, _)) => {
                    cell != label
                        && (self.roles[label_column], self.roles[column])
                            != (HeadingRole::Mutant, HeadingRole::Line)
                }
                None => sole_outcome_row != Some(row),
            };
            let has_key = self.list_keys(row).any(is_other_key);
            let cells: Vec<_> = tests
                .iter()
                .map(|&test| self.rows[row][test].trim())
                .collect();
            if has_key || cells.iter().all(|cell| cell.is_empty()) {
                continue;
            }
            let has_words = cells.iter().any(|cell| is_outcome_word(cell));
            // In a column of functions, `total` and `result` may be functions.
            let is_function = label.is_some_and(|(column, ..)| {
                self.roles[column] == HeadingRole::Function
                    && self.find_column(HeadingRole::Mutant).is_none()
            }) && cells.iter().all(|cell| is_grid_cell(cell));
            match label {
                Some((_, label, HeadingRole::Total)) => {
                    let is_sum = |(&test, cell): (&usize, &&str)| {
                        is_count_of(cell, &self.get_cells(&data_rows, test))
                    };
                    if is_function && !(data_rows.len() > 1 && tests.iter().zip(&cells).all(is_sum))
                    {
                        continue;
                    }
                    let note = format!(
                        "the row {} holds totals, and is not used",
                        quote_input(label)
                    );
                    self.normalized.notes.push(note);
                }
                _ if is_function && !has_words || label.is_none() && !has_words => continue,
                _ => {
                    let role = label.map_or(HeadingRole::Outcome, |(.., role)| role);
                    let outcomes = self.parse_outcome_row(role, &tests, &cells)?;
                    if self.normalized.outcomes.replace(outcomes).is_some() {
                        return Err(Duplicate.with_message("it has two rows of outcomes; keep one"));
                    }
                }
            }
            clear_row(&mut self.rows[row]);
        }
        Ok(())
    }

    fn parse_outcome_row(
        &self,
        role: HeadingRole,
        tests: &[usize],
        cells: &[&str],
    ) -> Result<Suite, InputError> {
        let marks_only_failures = cells
            .iter()
            .all(|cell| cell.is_empty() || parse_outcome(role, cell) == Some(Outcome::Fail));
        let parse = |(&test, &cell): (&usize, &&str)| {
            let name = &self.rows[self.header_row][test];
            let implied = (marks_only_failures && cell.is_empty()).then_some(Outcome::Pass);
            let outcome = parse_outcome(role, cell).or(implied).ok_or_else(|| {
                InvalidValue.with_message(format!(
                    "in the row of outcomes, {} in column {} is not pass, fail or skip",
                    quote_input(cell),
                    quote_input(name.trim())
                ))
            })?;
            Ok((name, outcome))
        };
        tests.iter().zip(cells).map(parse).collect()
    }

    /// A column headed `Total` or `Killed` is a test unless it summarises the others.
    pub(super) fn remove_summary_columns(&mut self) {
        let (rows, tests) = (self.list_body_rows(), self.list_test_columns());
        for column in 0..self.roles.len() {
            if !matches!(
                self.roles[column],
                HeadingRole::Total | HeadingRole::Outcome
            ) {
                continue;
            }
            let cells = self.get_cells(&rows, column);
            let is_any_of_row = |(&row, cell): (&usize, &&str)| {
                let mut others = tests.iter().map(|&test| self.rows[row][test].trim());
                is_marked_cell(cell) == others.any(is_marked_cell)
            };
            let is_summary = match tests.len() {
                _ if !cells.iter().all(|cell| is_grid_cell(cell)) => true,
                0 => cells.iter().any(|cell| cell.eq_ignore_ascii_case("killed")),
                1 => false,
                _ => {
                    tests.iter().all(|&test| test < column)
                        == tests.iter().any(|&test| test < column)
                        && rows.iter().zip(&cells).all(is_any_of_row)
                }
            };
            if is_summary {
                self.roles[column] = HeadingRole::Comment;
                self.normalized.notes.push(format!(
                    "the column {} summarises the test columns, and is not used",
                    quote_input(self.rows[self.header_row][column].trim())
                ));
            }
        }
    }
}

fn is_count_of(total: &str, cells: &[&str]) -> bool {
    total.parse() == Ok(cells.iter().filter(|cell| is_marked_cell(cell)).count())
}
