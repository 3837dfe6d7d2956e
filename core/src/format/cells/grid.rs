//! Parses the cells of the grid form, including hand-typed notations.

use crate::Result;
use crate::case::CellStatus;
use crate::format::csv_reader::{CsvColumn, CsvRow, parse_boolean};
use crate::text::is_one_of;

pub fn is_tick(text: &str) -> bool {
    matches!(
        text.trim_end_matches('\u{fe0f}'),
        "✓" | "✔" | "✅" | "☑" | "•" | "●"
    )
}

pub fn is_cross(text: &str) -> bool {
    matches!(
        text.trim_end_matches('\u{fe0f}'),
        "✗" | "✘" | "✕" | "✖" | "❌" | "×"
    )
}

const KILLED_WORDS: [&str; 3] = ["killed", "fail", "failed"];
const SURVIVED_WORDS: [&str; 4] = ["survived", "live", "pass", "passed"];

/// Whether a kill matrix reads `text` as killed.
pub fn is_marked_cell(text: &str) -> bool {
    matches!(text, "1c" | "1t")
        || parse_boolean(text) == Some(true)
        || is_tick(text)
        || is_cross(text)
        || is_one_of(text, &KILLED_WORDS)
}

/// Whether `text` is a valid cell of a kill matrix.
pub fn is_grid_cell(text: &str) -> bool {
    matches!(text, "" | "0" | "1" | "?")
        || is_marked_cell(text)
        || parse_boolean(text).is_some()
        || is_one_of(text, &SURVIVED_WORDS)
}

/// Parses a grid's cells. In coverage, a tick means "covered" and a cross does not. In a kill
/// matrix either can mean "killed" (the SIMFL paper ticks passing tests), so a matrix that uses
/// both is rejected as ambiguous.
pub struct GridCellParser {
    is_coverage: bool,
    has_tick: bool,
    has_cross: bool,
}

impl GridCellParser {
    pub fn new(is_coverage: bool) -> Self {
        Self {
            is_coverage,
            has_tick: false,
            has_cross: false,
        }
    }

    #[inline]
    pub fn parse_cell(&mut self, row: CsvRow, column: CsvColumn) -> Result<Option<CellStatus>> {
        match row.get_raw_text(column) {
            "0" | "" => Ok(None),
            _ => self.parse_nonempty_cell(row, column),
        }
    }

    fn parse_nonempty_cell(
        &mut self,
        row: CsvRow,
        column: CsvColumn,
    ) -> Result<Option<CellStatus>> {
        let text = row.get_text(column);
        let is_marked = match text {
            "1" => {
                self.has_tick = true;
                true
            }
            "" => false,
            "?" => return Ok(Some(CellStatus::Unknown)),
            "1c" => return Ok(Some(CellStatus::Crash)),
            "1t" => return Ok(Some(CellStatus::Limit)),
            _ if is_tick(text) => {
                self.has_tick = true;
                true
            }
            _ if is_cross(text) => {
                self.has_cross = true;
                !self.is_coverage
            }
            _ if !self.is_coverage && is_one_of(text, &KILLED_WORDS) => true,
            _ if !self.is_coverage && is_one_of(text, &SURVIVED_WORDS) => false,
            _ => parse_boolean(text).ok_or_else(|| {
                row.create_value_error(
                    column,
                    "is not 1, 0 or ?; start the column's name with @ if it is not a test",
                )
            })?,
        };
        if self.has_tick && self.has_cross && !self.is_coverage {
            return Err(row.create_value_error(column, "is ambiguous: with both ticks and crosses, either could mean killed; write 1 for killed and 0 for not"));
        }
        Ok(is_marked.then_some(CellStatus::Check))
    }
}
