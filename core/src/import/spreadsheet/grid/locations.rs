//! Rewrites a grid's location columns: statement labels, merged cells and ditto marks.

use super::SpreadsheetGrid;
use crate::error::quote_input;
use crate::import::spreadsheet::roles::{HeadingRole, STATEMENT_PREFIXES, parse_numbered_label};

/// Cells that mean "as above".
const DITTO_MARKS: [&str; 5] = ["\"", "''", "〃", "”", "ditto"];

impl SpreadsheetGrid<'_> {
    /// Numbered statements are lines. Other labels are functions, unless the grid has those too.
    pub(super) fn convert_statements(&mut self) {
        let rows = self.list_body_rows();
        let is_number = |cell: &&str| cell.starts_with(|c: char| c.is_ascii_digit());
        if let Some(line) = self.find_column(HeadingRole::Line)
            && self.find_column(HeadingRole::Statement).is_none()
            && let cells = self.get_cells(&rows, line)
            && !cells.iter().any(is_number)
            && !cells.contains(&"")
        {
            self.roles[line] = HeadingRole::Statement;
        }
        let Some(column) = self.find_column(HeadingRole::Statement) else {
            return;
        };
        let labels = self.get_cells(&rows, column);
        let has_functions = self.find_column(HeadingRole::Function).is_some();
        self.roles[column] = if self.find_column(HeadingRole::Line).is_some() {
            HeadingRole::Comment
        } else if labels.iter().all(|label| label.parse::<u32>().is_ok()) {
            HeadingRole::Line
        } else if !has_functions {
            HeadingRole::Function
        } else {
            let parse = |label: &&str| parse_numbered_label(label, STATEMENT_PREFIXES);
            let numbers: Option<Vec<_>> = labels.iter().map(parse).collect();
            let numbers = numbers.unwrap_or_else(|| {
                let note = "it has no line numbers, so its statements are numbered from 1";
                self.normalized.notes.push(note.into());
                (1..).take(rows.len()).collect()
            });
            for (&row, number) in rows.iter().zip(numbers) {
                self.rows[row][column] = number.to_string();
            }
            HeadingRole::Line
        };
    }

    /// Merged cells are exported as one value and then empty cells. In the case format an empty
    /// function means code outside functions, so it is filled only if no name is ever repeated.
    pub(super) fn fill_down(&mut self, role: HeadingRole) {
        let Some(column) = self.find_column(role) else {
            return;
        };
        let rows = self.list_body_rows();
        let cells = self.get_cells(&rows, column);
        let is_ditto = |cell: &str| DITTO_MARKS.contains(&cell);
        let files = match self
            .find_column(HeadingRole::File)
            .filter(|_| role == HeadingRole::Function)
        {
            Some(file) => self.get_cells(&rows, file),
            None => vec![""; rows.len()],
        };
        let has_gaps = (0..rows.len()).any(|row| cells[row].is_empty() && files[row].is_empty());
        let is_repeated = |pair: &[&str]| !pair[0].is_empty() && pair[0] == pair[1];
        let fills_gaps = has_gaps && !cells[0].is_empty() && !cells.windows(2).any(is_repeated);
        let (mut previous, mut filled) = ("", Vec::new());
        for (index, &cell) in cells.iter().enumerate() {
            if is_ditto(cell) || fills_gaps && cell.is_empty() && files[index].is_empty() {
                filled.push((rows[index], previous.to_owned()));
            } else {
                previous = cell;
            }
        }
        let name = quote_input(self.rows[self.header_row][column].trim());
        if fills_gaps {
            let note = format!("each empty {name} cell is read as the one before it");
            self.normalized.notes.push(note);
        } else if role == HeadingRole::Function
            && cells.contains(&"")
            && cells.iter().any(|cell| !cell.is_empty())
            && (has_gaps || !cells.windows(2).any(is_repeated))
        {
            self.normalized.notes.push(format!(
                "an empty {name} cell means code outside any function; if it means the one before it, fill it in"
            ));
        }
        for (row, text) in filled {
            self.rows[row][column] = text;
        }
    }
}
