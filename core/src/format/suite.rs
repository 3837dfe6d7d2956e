//! Tables of tests: tests.csv, and the files that name a matrix's ids.

use std::io;

use super::cells::{is_cross, is_tick};
use super::csv_reader::{CsvReader, CsvRow};
use super::output::CsvWriter;
use crate::case::{Outcome, Suite, TestId};
use crate::error::InputErrorKind::{Duplicate, LimitExceeded};
use crate::text::is_one_of;
use crate::{Result, limits};

/// Parses the spellings of an outcome that people and tools use.
pub fn parse_outcome_word(text: &str) -> Option<Outcome> {
    if is_one_of(text, &["pass", "passed", "passing", "p", "ok", "success"]) || is_tick(text) {
        Some(Outcome::Pass)
    } else if is_one_of(
        text,
        &[
            "fail", "failed", "failing", "f", "failure", "error", "not ok",
        ],
    ) || is_cross(text)
    {
        Some(Outcome::Fail)
    } else {
        is_one_of(text, &["skip", "skipped", "ignored"]).then_some(Outcome::Skip)
    }
}

/// Reads the `test` column and the optional `outcome` column, and calls `visit_row` for each row.
pub fn read_rows(
    csv: &mut CsvReader,
    mut visit_row: impl FnMut(CsvRow, TestId) -> Result<()>,
) -> Result<Suite> {
    let (name, outcome_column) = (
        csv.claim_required_column("test")?,
        csv.claim_optional_column("outcome"),
    );
    let mut tests = Suite::default();
    csv.for_each_row(|row| {
        if tests.len() == limits::MAX_TESTS {
            return Err(row.create_error(LimitExceeded.with_message(format!(
                "the table exceeds the limit of {} tests",
                limits::MAX_TESTS
            ))));
        }
        let outcome = if outcome_column.exists() {
            parse_outcome_word(row.get_required_text(outcome_column)?.trim())
        } else {
            Some(Outcome::Pass)
        };
        let outcome = outcome
            .ok_or_else(|| row.create_value_error(outcome_column, "is not pass, fail or skip"))?;
        let test = tests.push(row.get_required_text(name)?, outcome);
        if tests.name(test).len() != row.get_raw_text(name).len() {
            return Err(row.create_cell_error(
                Duplicate,
                name,
                "is given twice; a test's name must be unique",
            ));
        }
        visit_row(row, test)
    })?;
    Ok(tests)
}

pub fn read_outcomes(mut csv: CsvReader) -> Result<Suite> {
    csv.require_column("outcome")?;
    read_rows(&mut csv, |_, _| Ok(()))
}

pub fn write_outcomes(out: &mut CsvWriter, tests: &Suite) -> io::Result<()> {
    out.write_row(&[&"test", &"outcome"])?;
    tests
        .iter()
        .try_for_each(|(name, outcome)| out.write_row(&[&name, &outcome]))
}

pub fn write_ids(out: &mut CsvWriter, tests: &Suite, with_outcomes: bool) -> io::Result<()> {
    let width = if with_outcomes { 3 } else { 2 };
    out.write_row(&[&"id" as &dyn std::fmt::Display, &"test", &"outcome"][..width])?;
    (1..)
        .zip(tests.iter())
        .try_for_each(|(id, (name, outcome))| {
            out.write_row(&[&id as &dyn std::fmt::Display, &name, &outcome][..width])
        })
}
