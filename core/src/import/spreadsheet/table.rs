//! A small table in memory, and the position of its header.

use super::outcomes::is_outcome_word;
use super::roles::HeadingRole;
use crate::format::csv_reader::{parse_rows, write_row};
use crate::format::is_grid_cell;

/// Bounds the memory of a table whose rows are padded to the widest.
const MAX_CELLS: usize = 1 << 21;
/// Rows in which the header and the delimiter are sought.
const MAX_TITLE_ROWS: usize = 30;

pub type TextRows = Vec<Vec<String>>;

pub struct SpreadsheetTable {
    /// All of one length. Empty lines are kept, so that messages give the user's row numbers.
    pub rows: TextRows,
    /// The number of cells appended to each row. They are not written back, so a truncated row is
    /// still rejected.
    padding: Vec<usize>,
    delimiter: u8,
}

impl SpreadsheetTable {
    pub fn parse(text: &str) -> Option<Self> {
        let lines = || text.split(['\r', '\n']).take(2 * MAX_TITLE_ROWS);
        let delimiter = ['\t', ';', ','].into_iter().max_by_key(|&delimiter| {
            let counts = lines().map(|line| line.matches(delimiter).count());
            let line_count = counts.clone().filter(|&count| count > 0).count();
            (line_count, counts.sum::<usize>())
        })? as u8;
        let mut rows = parse_rows(text, delimiter).ok()?;
        let width = rows.iter().map(Vec::len).max()?;
        if width < 2 || width.saturating_mul(rows.len()) > MAX_CELLS {
            return None;
        }
        let padding = rows.iter().map(|row| width - row.len()).collect();
        for row in &mut rows {
            row.resize(width, String::new());
        }
        Some(Self {
            rows,
            padding,
            delimiter,
        })
    }

    /// The same table with `rows`, none of which is truncated.
    pub fn replace_rows(&mut self, rows: TextRows) {
        self.padding = vec![0; rows.len()];
        self.rows = rows;
    }

    pub fn has_truncated_rows(&self, header: usize) -> bool {
        (header..self.rows.len())
            .any(|row| self.padding[row] > self.padding[header] && !is_blank(&self.rows[row]))
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let mut csv = Vec::new();
        for (row, padding) in self.rows.iter().zip(&self.padding) {
            let last_filled = row.iter().rposition(|cell| !cell.trim().is_empty());
            let length = last_filled.map_or(0, |last| (row.len() - padding).max(last + 1));
            write_row(&mut csv, &row[..length], self.delimiter);
        }
        csv
    }

    /// The first row that names what the rows describe or, without one, the first of full width.
    pub fn find_header(&self) -> Option<usize> {
        let rows = &self.rows[..self.rows.len().min(MAX_TITLE_ROWS)];
        let has_key = |row: &Vec<String>| {
            let is_key = |role: HeadingRole| role.is_row_key() || role == HeadingRole::Test;
            list_filled(row).any(|(_, cell)| is_key(HeadingRole::from_heading(cell)))
                && list_filled(row)
                    .filter(|(_, cell)| !is_grid_cell(cell))
                    .count()
                    > 1
        };
        if let Some(header) = rows.iter().position(has_key) {
            let has_mutant_ids = header > 0 && is_id_row(&rows[header - 1], &rows[header]);
            return Some(header - usize::from(has_mutant_ids));
        }
        let width = rows.iter().map(|row| list_filled(row).count()).max()?;
        rows.iter().position(|row| {
            list_filled(row).count() + 1 >= width.max(2)
                && list_filled(row).last().map(|(column, _)| column + 1) >= Some(width)
                && list_filled(row)
                    .filter(|(_, cell)| is_outcome_word(cell))
                    .count()
                    < 2
        })
    }

    /// The first column that has any text from the header down.
    pub fn find_corner(&self, header: usize) -> usize {
        let first_cells = self.rows[header..]
            .iter()
            .filter_map(|row| list_filled(row).next());
        first_cells.map(|(column, _)| column).min().unwrap_or(0)
    }

    /// Joins a header of two rows, whose first has a group heading such as `Tests` over the names
    /// in the second. Returns the header's index.
    pub fn join_header_rows(&mut self, header: usize) -> usize {
        let Some([upper, lower]) = self.rows.get_mut(header..header + 2) else {
            return header;
        };
        let keys: Vec<_> = list_filled(upper)
            .filter(|(_, cell)| HeadingRole::from_heading(cell).is_row_key())
            .map(|(column, _)| column)
            .collect();
        let is_continued = !keys.is_empty()
            && !is_blank(lower)
            && lower != upper
            && keys
                .iter()
                .all(|&key| lower[key].trim().is_empty() || lower[key] == upper[key])
            && list_filled(lower).all(|(_, cell)| !is_grid_cell(cell) && !is_outcome_word(cell));
        if !is_continued {
            return header;
        }
        for (upper_cell, lower_cell) in upper.iter_mut().zip(lower) {
            let text = std::mem::take(upper_cell);
            if lower_cell.trim().is_empty() {
                *lower_cell = text;
            }
        }
        header + 1
    }
}

/// Whether `upper` holds a distinct id over each function of `lower`, with an empty corner.
fn is_id_row(upper: &[String], lower: &[String]) -> bool {
    let Some((corner, label)) = list_filled(lower).next() else {
        return false;
    };
    let ids: std::collections::BTreeSet<_> = list_filled(upper).map(|(_, cell)| cell).collect();
    HeadingRole::from_heading(label) == HeadingRole::Function
        && HeadingRole::from_heading(&upper[corner]) == HeadingRole::Index
        && ids.len() + 1 >= list_filled(lower).count().max(3)
        && !ids.iter().any(|id| is_outcome_word(id))
}

/// A row's non-empty cells, trimmed, with their columns.
pub fn list_filled(row: &[String]) -> impl Iterator<Item = (usize, &str)> {
    let cells = row.iter().map(|cell| cell.trim()).enumerate();
    cells.filter(|(_, cell)| !cell.is_empty())
}

pub fn is_blank(row: &[String]) -> bool {
    list_filled(row).next().is_none()
}

pub fn clear_row(row: &mut [String]) {
    row.iter_mut().for_each(String::clear);
}

pub fn transpose(rows: &[Vec<String>]) -> TextRows {
    let width = rows.first().map_or(0, Vec::len);
    (0..width)
        .map(|column| rows.iter().map(|row| row[column].clone()).collect())
        .collect()
}
