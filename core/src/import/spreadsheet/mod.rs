//! Rewrites hand-typed tables in the case format's layout.
//!
//! Rows keep their numbers and invalid cells stay, so the format's readers report them.

mod grid;
mod outcomes;
mod roles;
mod table;

use std::io::Read;
use std::sync::Arc;

use super::outcomes::NAMES;
use super::{FORMATS, FilePrefix, InputKind, detect_kind, scores, tables, transposed};
use crate::case::Suite;
use crate::error::InputErrorKind::Malformed;
use crate::error::{InputError, quote_input};
use crate::format::{is_grid_cell, name};
use crate::{Error, Files, Result};
use grid::SpreadsheetGrid;
use roles::{HeadingRole, STATEMENT_PREFIXES, parse_numbered_label, rename_heading};
use table::{SpreadsheetTable, clear_row, is_blank, list_filled, transpose};

/// A larger file was written by a program, and is read as it is.
const MAX_BYTES: usize = 2 << 20;

/// Hints from the file's name and its detected format.
#[derive(Clone, Copy)]
struct TableHints {
    is_named_kills: bool,
    is_named_coverage: bool,
    /// It is a table of scores, unless it has columns for several tests.
    has_scores: bool,
}

/// The result of normalising one table.
#[derive(Default)]
pub struct NormalizedTable {
    /// The table as CSV, if it had to be changed.
    pub rewritten: Option<Arc<Vec<u8>>>,
    /// From a grid's row of outcomes.
    pub outcomes: Option<Suite>,
    /// Each interpretation that the user should check, without the file's name.
    pub notes: Vec<String>,
}

/// Returns the default value for a file that is not a hand-typed grid or table of outcomes.
pub fn normalize(files: &Files, file_prefix: &FilePrefix) -> Result<NormalizedTable> {
    let format = match detect_kind(file_prefix) {
        Some(InputKind::Native(name::FEATURES))
            if tables::detect_by_name(file_prefix).is_some() =>
        {
            None
        }
        Some(InputKind::Native(table)) => Some(table),
        Some(InputKind::Foreign(index)) => Some(FORMATS[index].name),
        None => file_prefix.is_named_as_table().then_some(NAMES.name),
    };
    let editable_formats = [
        name::KILL_MATRIX,
        name::CHANGE_MATRIX,
        name::COVERAGE,
        name::TESTS,
        name::FEATURES,
        transposed::FORMAT.name,
        scores::FORMAT.name,
        NAMES.name,
    ];
    let has_tool_heading = ["killed_by", "covered_by", "testtype", "bug"]
        .iter()
        .any(|name| file_prefix.has_headings(&[name]));
    if has_tool_heading || !format.is_some_and(|format| editable_formats.contains(&format)) {
        return Ok(NormalizedTable::default());
    }
    // The file's own reader reports a failure to read it.
    let text = files.stream_text(&file_prefix.path, |stream| {
        let mut text = String::new();
        let size = stream.take(MAX_BYTES as u64).read_to_string(&mut text);
        Ok(size.is_ok_and(|size| size < MAX_BYTES).then_some(text))
    });
    let Some(mut table) = text
        .ok()
        .flatten()
        .and_then(|text| SpreadsheetTable::parse(&text))
    else {
        return Ok(NormalizedTable::default());
    };
    let name = file_prefix.file_name().to_lowercase();
    let hints = TableHints {
        is_named_kills: name.contains("kill") || name.contains("muta"),
        is_named_coverage: name.contains("cov"),
        has_scores: format == Some(scores::FORMAT.name),
    };
    let normalized = normalize_table(&mut table, hints)
        .map_err(|error| Error::in_file(&files.get_display_path(&file_prefix.path), error))?;
    Ok(normalized.unwrap_or_default())
}

fn normalize_table(
    table: &mut SpreadsheetTable,
    hints: TableHints,
) -> Result<Option<NormalizedTable>, InputError> {
    let Some(header) = table.find_header() else {
        return Ok(None);
    };
    let original = table.rows.clone();
    let mut header = table.join_header_rows(header);
    let corner = table.find_corner(header);
    let footer = remove_footer(&mut table.rows[header..]);
    let second_header = find_second_header(&mut table.rows[header..]);
    let normalized = if has_function_row(&table.rows[header..], corner) {
        let mut rows = transpose(&table.rows[header..]);
        let original_corner = std::mem::replace(&mut rows[corner][0], "mutant".into());
        let normalized = normalize_grid(&mut rows, corner, 0, hints)?;
        rows[corner][0] = original_corner;
        rename_heading(&mut rows[corner][0], "test");
        table.rows.splice(header.., transpose(&rows));
        normalized
    } else if is_transposed_coverage(&table.rows[header..], corner, hints)
        && !table.has_truncated_rows(header)
    {
        table.replace_rows(transpose(&table.rows[header..]));
        header = corner;
        table.rows[header][0] = "statement".into();
        normalize_grid(&mut table.rows, header, 0, hints)?
    } else if let Some(notes) = outcomes::normalize_table(&mut table.rows[header..], corner) {
        Some(NormalizedTable {
            notes,
            ..NormalizedTable::default()
        })
    } else {
        normalize_grid(&mut table.rows, header, corner, hints)?
    };
    let Some(mut normalized) = normalized else {
        return Ok(None);
    };
    if let Some(heading) = second_header {
        return Err(Malformed.with_message(format!(
            "a second table starts at the heading {}; put each table in a sheet or file of its own",
            quote_input(&heading)
        )));
    }
    normalized.notes.extend(footer.map(|text| {
        format!(
            "the text under the table, from {}, is not used",
            quote_input(&text)
        )
    }));
    if table.rows != original {
        table.rows[..header]
            .iter_mut()
            .for_each(|row| clear_row(row));
        normalized.rewritten = Some(Arc::new(table.to_csv()));
    }
    Ok(Some(normalized))
}

fn normalize_grid(
    rows: &mut [Vec<String>],
    header: usize,
    corner: usize,
    hints: TableHints,
) -> Result<Option<NormalizedTable>, InputError> {
    SpreadsheetGrid::new(rows, header, corner, hints)
        .map(|grid| grid.normalize(hints))
        .transpose()
}

/// Clears a legend: the last rows of one phrase each, after an empty row. Returns its first text.
fn remove_footer(rows: &mut [Vec<String>]) -> Option<String> {
    let is_data = |row: &Vec<String>| {
        let mut cells = list_filled(row);
        cells.next().is_some_and(|(_, text)| !text.contains(' ')) || cells.next().is_some()
    };
    let end = rows.iter().rposition(is_data)? + 1;
    let start = end + rows[end..].iter().position(|row| is_blank(row))?;
    let (_, text) = rows[start..]
        .iter()
        .find_map(|row| list_filled(row).next())?;
    let text = text.to_owned();
    rows[start..].iter_mut().for_each(|row| clear_row(row));
    Some(text)
}

/// Clears repeats of the header, `rows[0]`. Returns the first heading of any other header.
fn find_second_header(rows: &mut [Vec<String>]) -> Option<String> {
    let (header, body) = rows.split_first_mut()?;
    for row in body.iter_mut().filter(|row| *row == header) {
        clear_row(row);
    }
    let is_header = |row: &&Vec<String>| {
        let roles: Vec<_> = list_filled(row)
            .take(2)
            .map(|(_, text)| HeadingRole::from_heading(text))
            .collect();
        matches!(
            roles[..],
            [HeadingRole::Test, HeadingRole::Outcome]
                | [
                    HeadingRole::Mutant | HeadingRole::File,
                    HeadingRole::Function | HeadingRole::Line
                ]
        )
    };
    let (_, heading) = list_filled(body.iter().find(is_header)?).next()?;
    Some(heading.into())
}

/// Whether the mutants are the columns, and a row gives their functions.
fn has_function_row(rows: &[Vec<String>], corner: usize) -> bool {
    let is_function = |text: &String| HeadingRole::from_heading(text) == HeadingRole::Function;
    let is_function_row = |row: &Vec<String>| {
        is_function(&row[corner])
            && list_filled(&row[corner + 1..])
                .any(|(_, text)| !is_grid_cell(text) && !outcomes::is_outcome_word(text))
    };
    !rows[0].iter().any(is_function) && rows[1..].iter().any(is_function_row)
}

/// Whether each row is a test, and each column a statement that it may cover.
fn is_transposed_coverage(rows: &[Vec<String>], corner: usize, hints: TableHints) -> bool {
    let statements: Vec<_> = list_filled(&rows[0])
        .filter(|(_, text)| HeadingRole::from_heading(text) == HeadingRole::Other)
        .collect();
    let role = HeadingRole::from_heading(&rows[0][corner]);
    let is_numbered = statements
        .iter()
        .all(|(_, text)| parse_numbered_label(text, STATEMENT_PREFIXES).is_some());
    statements.len() > 1
        && (role == HeadingRole::Test && hints.is_named_coverage
            || matches!(role, HeadingRole::Test | HeadingRole::Index) && is_numbered)
        && rows[1..].iter().all(|row| {
            HeadingRole::from_heading(&row[corner]) == HeadingRole::Total
                || statements
                    .iter()
                    .all(|&(column, _)| is_grid_cell(row[column].trim()))
        })
}
