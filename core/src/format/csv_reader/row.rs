//! One row's cells, as text, numbers and locations.

use std::borrow::Cow;
use std::str::FromStr;

use super::{CsvColumn, CsvRecord, LocationColumns, TableSchema};
use crate::error::InputErrorKind::{InvalidValue, MissingData};
use crate::error::{InputError, InputErrorKind, quote_input};
use crate::text::is_one_of;
use crate::{Error, Location, Result};

#[derive(Clone, Copy)]
pub struct CsvRow<'a> {
    pub(super) schema: &'a TableSchema<'a>,
    pub(super) record: &'a CsvRecord<'a>,
}

impl<'a> CsvRow<'a> {
    #[cold]
    pub fn create_error(self, error: impl Into<InputError>) -> Error {
        Error::in_row(self.schema.file, self.record.line_number(), error)
    }

    fn quote_heading(self, column: CsvColumn) -> String {
        quote_input(
            column
                .0
                .map_or("", |index| self.schema.header[index].trim()),
        )
    }

    #[cold]
    pub fn create_value_error(self, column: CsvColumn, problem: &str) -> Error {
        self.create_cell_error(InvalidValue, column, problem)
    }

    /// An error with the message "`value` in column `name` {problem}".
    #[cold]
    pub fn create_cell_error(
        self,
        kind: InputErrorKind,
        column: CsvColumn,
        problem: &str,
    ) -> Error {
        self.create_error(kind.with_message(format!(
            "{} in column {} {problem}",
            quote_input(self.get_text(column)),
            self.quote_heading(column)
        )))
    }

    /// The cell's text, untrimmed.
    #[inline]
    pub fn get_raw_text(self, column: CsvColumn) -> &'a str {
        column
            .0
            .and_then(|index| self.record.get(index))
            .unwrap_or_default()
    }

    #[inline]
    pub fn get_text(self, column: CsvColumn) -> &'a str {
        let text = self.get_raw_text(column).trim_ascii();
        // Spreadsheets and web pages leave no-break spaces around cells.
        let is_ascii = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii);
        if is_ascii(text.as_bytes().first()) && is_ascii(text.as_bytes().last()) {
            text
        } else {
            text.trim()
        }
    }

    /// The cell's untrimmed text. Fails if it is blank.
    #[inline]
    pub fn get_required_text(self, column: CsvColumn) -> Result<&'a str> {
        self.require_value(
            column,
            Ok((!self.get_text(column).is_empty()).then(|| self.get_raw_text(column))),
        )
    }

    /// Fails if `value`, which was parsed from `column`, is `None`.
    #[inline]
    pub fn require_value<T>(self, column: CsvColumn, value: Result<Option<T>>) -> Result<T> {
        value?.ok_or_else(|| {
            self.create_error(
                MissingData.with_message(format!("column {} is empty", self.quote_heading(column))),
            )
        })
    }

    #[inline]
    fn parse_cell<T>(
        self,
        column: CsvColumn,
        problem: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        match self.get_text(column) {
            "" => Ok(None),
            text => parse(text)
                .map(Some)
                .ok_or_else(|| self.create_value_error(column, problem)),
        }
    }

    /// Also accepts `12.0`, which pandas writes in a column with missing values.
    #[inline]
    pub fn parse_integer(self, column: CsvColumn) -> Result<Option<u32>> {
        self.parse_cell(column, "is not a whole number", |text| {
            text.parse()
                .ok()
                .or_else(|| strip_zero_fraction(text)?.parse().ok())
        })
    }

    /// Accepts a decimal comma, unless it could be a thousands separator, as in `1,234`.
    pub fn parse_float(self, column: CsvColumn) -> Result<Option<f64>> {
        self.parse_cell(column, "is not a number; write it as 1234.5", |text| {
            let parse_decimal_comma = || {
                let (integer_part, fraction) = text.split_once(',')?;
                let is_unambiguous =
                    fraction.len() != 3 || integer_part.trim_start_matches('-') == "0";
                is_unambiguous.then(|| format!("{integer_part}.{fraction}").parse().ok())?
            };
            text.parse()
                .ok()
                .or_else(parse_decimal_comma)
                .filter(|number: &f64| !number.is_nan())
        })
    }

    pub fn parse_flag(self, column: CsvColumn) -> Result<Option<bool>> {
        self.parse_cell(column, "is neither 1 nor 0", parse_boolean)
    }

    pub fn parse_keyword<T: FromStr<Err = String>>(self, column: CsvColumn) -> Result<T> {
        self.get_text(column)
            .parse()
            .map_err(|message| self.create_error(InvalidValue.with_message(message)))
    }

    /// File, function and line, without allocating.
    #[inline]
    pub fn parse_location_parts(
        self,
        columns: LocationColumns,
    ) -> Result<(Cow<'a, str>, &'a str, Option<u32>)> {
        Ok((
            normalize_separators(self.get_text(columns.file)),
            self.get_text(columns.function),
            self.parse_integer(columns.line)?,
        ))
    }

    pub fn parse_location(self, columns: LocationColumns) -> Result<Location> {
        match self.parse_location_parts(columns)? {
            (file, "", None) if file.is_empty() => Err(self
                .create_error(MissingData.with_message("the row names no file, function or line"))),
            (file, function, line) => Ok(Location::new(&file, function, line)),
        }
    }
}

#[inline]
pub fn normalize_separators(path: &str) -> Cow<'_, str> {
    match memchr::memchr(b'\\', path.as_bytes()) {
        Some(_) => path.replace('\\', "/").into(),
        None => path.into(),
    }
}

/// Turns `12.0` and `12,00` into `12`. `12,000` gives `None`, since it may be twelve thousand.
pub fn strip_zero_fraction(text: &str) -> Option<&str> {
    text.split_once(['.', ','])
        .filter(|(_, fraction)| matches!(*fraction, "0" | "00"))
        .map(|(integer_part, _)| integer_part)
}

/// Parses the spellings of a Boolean that people and spreadsheets use.
pub fn parse_boolean(text: &str) -> Option<bool> {
    let text = strip_zero_fraction(text).unwrap_or(text);
    (is_one_of(text, &["1", "true", "yes", "y", "x"]).then_some(true))
        .or_else(|| is_one_of(text, &["0", "false", "no", "n", "-"]).then_some(false))
}
