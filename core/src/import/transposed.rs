//! A kill matrix as a grid with a row for each test. Rows named `function`, `file`, `line` and
//! `operator` describe the mutants.

use super::builders::{KillMatrixBuilder, add_test};
use super::{CaseImporter, FilePrefix, ImportFormat};
use crate::Result;
use crate::case::{Mutant, Outcome, Suite};
use crate::error::InputErrorKind::{InvalidValue, MissingData};
use crate::format::csv_reader::{CsvReader, CsvRow, normalize_heading, normalize_separators};
use crate::format::{GridCellParser, name, parse_outcome_word};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "a grid with tests as rows",
    provided_table: name::KILL_MATRIX,
    is_one_per_case: true,
    detect: is_transposed_grid,
    read,
};

const MUTANT_ROW_LABELS: [&str; 4] = ["file", "function", "line", "operator"];
/// Headings of columns that describe the test, and are not mutants.
const TEST_HEADINGS: [&str; 4] = ["outcome", "bug", "testtype", "type"];

fn is_transposed_grid(file_prefix: &FilePrefix) -> bool {
    let Some(headings) = file_prefix.find_headings(&["test"]) else {
        return false;
    };
    let is_mutant = |heading: &&String| heading.ends_with(|c: char| c.is_ascii_digit());
    let has_functions = file_prefix.lines().skip(1).any(|line| {
        line.split([',', ';', '\t'])
            .take(2)
            .any(|cell| normalize_heading(cell.trim_matches('"')) == "function")
    });
    !headings
        .iter()
        .any(|heading| ["mutant", "function", "id"].contains(&&**heading))
        && (has_functions || 2 * headings.iter().filter(is_mutant).count() >= headings.len().max(3))
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let file_prefix = importer.require_single_file(file_prefixes, "kill matrix")?;
    let (kills, outcomes) =
        importer
            .files
            .read_table_at_path(&file_prefix.path, &["test"], read_grid)?;
    importer.embedded_outcomes = outcomes.or(importer.embedded_outcomes.take());
    importer.set_kills(file_prefix, kills.finish())
}

fn read_grid(mut csv: CsvReader) -> Result<(KillMatrixBuilder, Option<Suite>)> {
    let test = csv.claim_required_column("test")?;
    let [outcome_column, bug_column, ..] =
        TEST_HEADINGS.map(|name| csv.claim_optional_column(name));
    let columns = csv.list_unclaimed_columns();
    let (mut kills, mut outcomes, mut grid) = (
        KillMatrixBuilder::default(),
        Suite::default(),
        GridCellParser::new(false),
    );
    let mut descriptions = vec![[const { String::new() }; 4]; columns.len()];
    let mut cells = Vec::new();
    let parse_row_outcome = |row: CsvRow| match row.parse_flag(bug_column)? {
        Some(true) => Ok(Outcome::Fail),
        _ if !outcome_column.exists() => Ok(Outcome::Pass),
        _ => parse_outcome_word(row.get_text(outcome_column))
            .ok_or_else(|| row.create_value_error(outcome_column, "is not pass, fail or skip")),
    };
    csv.for_each_row(|row| {
        let label = if matches!(row.get_text(test), "" | "-") {
            "operator".into()
        } else {
            normalize_heading(row.get_text(test))
        };
        if let Some(index) = MUTANT_ROW_LABELS.iter().position(|name| *name == label) {
            descriptions
                .iter_mut()
                .zip(&columns)
                .for_each(|(texts, (column, _))| texts[index] = row.get_text(*column).into());
            return Ok(());
        }
        let id = add_test(&mut kills.tests, row.get_text(test), Outcome::Pass)
            .map_err(|error| row.create_error(error))?;
        outcomes.push(kills.tests.name(id), parse_row_outcome(row)?);
        for (mutant, (column, _)) in columns.iter().enumerate() {
            cells.extend(
                grid.parse_cell(row, *column)?
                    .map(|status| (mutant, id, status)),
            );
        }
        Ok(())
    })?;
    if descriptions
        .iter()
        .all(|[file, function, line, _]| [file, function, line].iter().all(|text| text.is_empty()))
    {
        return Err(csv.create_header_error(MissingData.with_message("the grid has tests as rows, but does not say where its mutants are; add a row named `function`")));
    }
    let mut mutants = Vec::new();
    for ((_, name), [file, function, line, operator]) in columns.iter().zip(&descriptions) {
        let create_line_error = |_| {
            csv.create_header_error(InvalidValue.with_message(format!(
                "the line of mutant `{}` is not a whole number",
                name.trim()
            )))
        };
        let line = (!line.is_empty())
            .then(|| line.parse())
            .transpose()
            .map_err(create_line_error)?;
        mutants.push(kills.add_mutant(Mutant {
            name: name.trim(),
            file: &normalize_separators(file),
            function,
            line,
            operator,
            ..Mutant::default()
        }));
    }
    cells
        .into_iter()
        .for_each(|(mutant, test, status)| kills.set_cell(mutants[mutant], test, status));
    Ok((
        kills,
        (outcome_column.exists() || bug_column.exists()).then_some(outcomes),
    ))
}
