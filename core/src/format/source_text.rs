//! Conversion between byte offsets and the positions of a mutation-testing report.

use serde::{Deserialize, Serialize};

/// Both fields are 1-based. `column` counts UTF-16 code units, as JavaScript does.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

/// A source file with the offset of each line.
pub(crate) struct SourceText<'a> {
    text: &'a str,
    line_offsets: Vec<usize>,
}

impl<'a> SourceText<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            line_offsets: std::iter::once(0)
                .chain(text.match_indices('\n').map(|(index, _)| index + 1))
                .collect(),
        }
    }

    fn get_line_offset(&self, line: u32) -> Option<usize> {
        self.line_offsets
            .get((line as usize).checked_sub(1)?)
            .copied()
    }

    fn find_offset(&self, position: Position) -> Option<usize> {
        let (start, mut utf16_column) = (self.get_line_offset(position.line)?, 1);
        let mut characters = self.text[start..]
            .char_indices()
            .chain([(self.text.len() - start, '\n')]);
        let (index, _) = characters.find(|(_, c)| {
            let is_reached = utf16_column >= position.column || *c == '\n';
            utf16_column += c.len_utf16() as u32;
            is_reached
        })?;
        Some(start + index)
    }

    pub fn get_byte_column(&self, position: Position) -> Option<u32> {
        Some((self.find_offset(position)? - self.get_line_offset(position.line)?) as u32 + 1)
    }

    pub fn get_range(&self, start: Position, end: Position) -> Option<&'a str> {
        self.text
            .get(self.find_offset(start)?..self.find_offset(end)?)
    }

    pub(super) fn get_position(&self, line: u32, byte_column: u32) -> Position {
        let before = self
            .get_line_offset(line)
            .and_then(|start| self.text.get(start..start + byte_column as usize - 1));
        Position {
            line,
            column: before.map_or(byte_column, |before| count_utf16_units(before) + 1),
        }
    }
}

pub(super) fn count_utf16_units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
