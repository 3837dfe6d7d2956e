//! Parses hand-typed outcomes: a table of tests, or one row of a grid.

use super::roles::{HeadingRole, rename_heading};
use super::table::{clear_row, list_filled};
use crate::case::Outcome;
use crate::error::format_name_list;
use crate::format::csv_reader::{normalize_heading, parse_boolean};
use crate::format::{is_cross, is_grid_cell, is_tick, parse_outcome_word};

/// Whether a cell is an outcome in letters. Ticks and crosses are also a grid's cells.
pub fn is_outcome_word(text: &str) -> bool {
    parse_outcome_word(text).is_some() && !is_tick(text) && !is_cross(text)
}

/// The outcome that a cell gives under a heading with `role`.
pub fn parse_outcome(role: HeadingRole, text: &str) -> Option<Outcome> {
    let from_failure = |has_failed| match has_failed {
        true => Outcome::Fail,
        false => Outcome::Pass,
    };
    match role {
        HeadingRole::Failed if text.is_empty() => Some(Outcome::Pass),
        HeadingRole::Failed if is_tick(text) => Some(Outcome::Fail),
        HeadingRole::Failed => {
            parse_outcome_word(text).or_else(|| parse_boolean(text).map(from_failure))
        }
        // Under `Passed`, an `x` may be a mark or a cross.
        HeadingRole::Passed if text.eq_ignore_ascii_case("x") => None,
        HeadingRole::Passed => {
            parse_outcome_word(text).or_else(|| parse_boolean(text).map(|flag| from_failure(!flag)))
        }
        _ => parse_outcome_word(text),
    }
}

/// Rewrites a table of tests and outcomes, whose header is `rows[0]`. Returns its notes, or `None`
/// if it is another kind of table.
pub fn normalize_table(rows: &mut [Vec<String>], corner: usize) -> Option<Vec<String>> {
    let (header, body) = rows.split_first_mut()?;
    let roles: Vec<_> = header
        .iter()
        .map(|text| HeadingRole::from_heading(text))
        .collect();
    let find = |role| roles.iter().position(|&other| other == role);
    let find_exact = |name| {
        let mut headings = header.iter();
        headings.position(|text| normalize_heading(text) == name)
    };
    if find(HeadingRole::Mutant)
        .or(find(HeadingRole::Function))
        .is_some()
    {
        return None;
    }
    let name_column = find_exact("test")
        .or(find(HeadingRole::Test))
        .or((roles[corner] == HeadingRole::Index).then_some(corner))?;
    let outcome_column = find_exact("outcome").or([
        HeadingRole::Outcome,
        HeadingRole::Failed,
        HeadingRole::Passed,
    ]
    .into_iter()
    .find_map(find))?;
    let parse = |row: &[String]| parse_outcome(roles[outcome_column], row[outcome_column].trim());
    let is_total = |row: &[String]| {
        HeadingRole::from_heading(&row[name_column]) == HeadingRole::Total
            && !is_outcome_word(row[outcome_column].trim())
    };
    let is_test = |row: &[String]| !row[name_column].trim().is_empty() && !is_total(row);
    let tests = || body.iter().filter(|row| is_test(row));
    // If under half of the outcomes parse, this is another table. Otherwise the reader reports
    // invalid ones.
    if 2 * tests().filter_map(|row| parse(row)).count() < tests().count().max(1) {
        return None;
    }
    let unused: Vec<_> = list_filled(header)
        .filter(|&(column, _)| {
            roles[column] == HeadingRole::Other
                && tests().all(|row| is_grid_cell(row[column].trim()))
                && tests().any(|row| !row[column].trim().is_empty())
        })
        .map(|(_, heading)| heading.to_owned())
        .collect();
    for row in body {
        if is_total(row) {
            clear_row(row);
        } else if let Some(parsed) = parse(row).filter(|_| is_test(row))
            && roles[outcome_column] != HeadingRole::Outcome
        {
            row[outcome_column] = parsed.to_string();
        }
    }
    rename_heading(&mut header[name_column], "test");
    rename_heading(&mut header[outcome_column], "outcome");
    let note = format!(
        "only its outcomes are read, and not the columns {}; if they are coverage, put `coverage` in the file's name",
        format_name_list(&unused)
    );
    Some(Vec::from_iter((unused.len() > 1).then_some(note)))
}
