//! The list form's test ids.

use foldhash::HashMap;

use crate::Result;
use crate::case::{Cell, CellStatus, Suite, TestId};
use crate::error::InputErrorKind::Duplicate;
use crate::format::csv_reader::{CsvReader, strip_zero_fraction};
use crate::format::suite;

/// Maps the ids in a list-form matrix to tests.
#[derive(Default)]
pub struct TestIdMap {
    /// Indexed by id. Nearly all ids are small integers, and this avoids hashing them.
    by_number: Vec<Option<TestId>>,
    by_text: HashMap<String, TestId>,
}

const MAX_ID_DIGITS: usize = 7;

/// Accepts `12.0`, which a spreadsheet may write for a cell with a single id.
fn parse_numeric_id(id: &str) -> Option<usize> {
    let id = strip_zero_fraction(id).unwrap_or(id);
    (id.len() <= MAX_ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| id.parse().ok())?
}

impl TestIdMap {
    pub fn read(mut csv: CsvReader) -> Result<(Suite, Self)> {
        let id = csv.claim_required_column("id")?;
        let mut ids = Self::default();
        let tests = suite::read_rows(&mut csv, |row, test| {
            match ids.insert(row.get_required_text(id)?.trim(), test) {
                None => Ok(()),
                Some(_) => Err(row.create_cell_error(Duplicate, id, "is given twice")),
            }
        })?;
        Ok((tests, ids))
    }

    fn insert(&mut self, id: &str, test: TestId) -> Option<TestId> {
        let Some(number) = parse_numeric_id(id) else {
            return self.by_text.insert(id.into(), test);
        };
        self.by_number
            .resize(self.by_number.len().max(number + 1), None);
        self.by_number[number].replace(test)
    }

    /// Maps each id's test through `map_test`, and drops the ids for which it returns `None`.
    pub fn remap_tests(self, map_test: impl Fn(TestId) -> Option<TestId>) -> Self {
        Self {
            by_number: self
                .by_number
                .into_iter()
                .map(|test| map_test(test?))
                .collect(),
            by_text: self
                .by_text
                .into_iter()
                .filter_map(|(id, test)| Some((id, map_test(test)?)))
                .collect(),
        }
    }

    pub fn get(&self, id: &str) -> Option<TestId> {
        match parse_numeric_id(id) {
            Some(number) => *self.by_number.get(number)?,
            None => self.by_text.get(id).copied(),
        }
    }

    /// Appends the kills in `list` to `cells`. The error is the first word that is not a test id.
    pub fn parse_kill_list<'a>(
        &self,
        mut list: &'a str,
        cells: &mut Vec<Cell>,
    ) -> Result<(), &'a str> {
        while !list.is_empty() {
            if let Some((cell, length)) = self.parse_kill_fast(list.as_bytes()) {
                cells.push(cell);
                list = &list[length..];
                continue;
            }
            let word;
            (word, list) = list.split_once(char::is_whitespace).unwrap_or((list, ""));
            if !word.is_empty() {
                cells.push(self.parse_kill(word).ok_or(word)?);
            }
        }
        Ok(())
    }

    /// Fast path for a numeric id, an optional `c` or `t`, and a space, parsed from 8 bytes at
    /// once. Nearly all of a large matrix has this form. Returns the cell and the number of bytes
    /// consumed.
    #[inline]
    fn parse_kill_fast(&self, list: &[u8]) -> Option<(Cell, usize)> {
        const ONE_PER_BYTE: u64 = 0x0101_0101_0101_0101;
        let bytes = list.first_chunk().copied().unwrap_or_else(|| {
            std::array::from_fn(|index| list.get(index).copied().unwrap_or(b' '))
        });
        let values = u64::from_le_bytes(bytes) ^ (ONE_PER_BYTE * u64::from(b'0'));
        let digit_count = ((values.wrapping_add(ONE_PER_BYTE * 0x76) | values)
            & (ONE_PER_BYTE * 0x80))
            .trailing_zeros() as usize
            / 8;
        let (status, length) = match *bytes.get(digit_count..).filter(|_| digit_count > 0)? {
            [b' ', ..] => (CellStatus::Check, digit_count + 1),
            [b'c', b' ', ..] if self.by_text.is_empty() => (CellStatus::Crash, digit_count + 2),
            [b't', b' ', ..] if self.by_text.is_empty() => (CellStatus::Limit, digit_count + 2),
            _ => return None,
        };
        // Combines adjacent digits into pairs, then groups of four, then all eight.
        let mut number = values << (64 - 8 * digit_count);
        number = (number * 10 + (number >> 8)) & 0x00ff_00ff_00ff_00ff;
        number = (number * 100 + (number >> 16)) & 0x0000_ffff_0000_ffff;
        number = (number.wrapping_mul(10_000) + (number >> 32)) & 0xffff_ffff;
        Some((
            Cell::new((*self.by_number.get(number as usize)?)?, status),
            length.min(list.len()),
        ))
    }

    #[cold]
    fn parse_kill(&self, word: &str) -> Option<Cell> {
        let parse_suffixed = |suffix: [char; 2], status| {
            Some(Cell::new(self.get(word.strip_suffix(suffix)?)?, status))
        };
        (self
            .get(word)
            .map(|test| Cell::new(test, CellStatus::Check)))
        .or_else(|| parse_suffixed(['c', 'C'], CellStatus::Crash))
        .or_else(|| parse_suffixed(['t', 'T'], CellStatus::Limit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_path_matches_slow_path_for_ids_of_every_length() {
        let numbers = [0, 7, 10, 99, 305, 7927, 65_536, 999_999, 1_234_567];
        let mut ids = TestIdMap::default();
        for (test, number) in numbers.iter().enumerate() {
            ids.insert(&number.to_string(), TestId::new(test));
        }
        let words: Vec<_> = numbers
            .iter()
            .flat_map(|number| ["c", "t", ""].map(|reason| format!("{number}{reason}")))
            .collect();
        for count in 0..=words.len() {
            let mut cells = Vec::new();
            ids.parse_kill_list(&words[..count].join(" "), &mut cells)
                .unwrap();
            assert_eq!(
                cells,
                words[..count]
                    .iter()
                    .map(|word| ids.parse_kill(word).unwrap())
                    .collect::<Vec<_>>()
            );
        }
        assert_eq!(ids.parse_kill_list("7 \t10 8 7", &mut Vec::new()), Err("8"));
        assert_eq!(ids.parse_kill_list("7é 10", &mut Vec::new()), Err("7é"));
    }
}
