//! GZoltar: `spectra` and `matrix`, or the newer spectra.csv, matrix.txt and tests.csv.

use super::builders::{CoverageBuilder, add_test};
use super::{CaseImporter, FilePrefix, ImportFormat, java};
use crate::Result;
use crate::case::{Outcome, Suite, TestId};
use crate::error::InputErrorKind::{Inconsistent, InvalidValue, MissingData, Truncated};
use crate::error::{InputError, quote_input};
use crate::format::name;

pub const FORMAT: ImportFormat = ImportFormat {
    name: "GZoltar",
    provided_table: name::COVERAGE,
    is_one_per_case: true,
    detect: |file_prefix| {
        is_spectra(file_prefix) || is_matrix(file_prefix) || is_tests(file_prefix)
    },
    read,
};

fn is_spectra(file_prefix: &FilePrefix) -> bool {
    let mut lines = file_prefix
        .lines()
        .skip(usize::from(file_prefix.first_line() == "name"))
        .take(3)
        .peekable();
    // A list of faulty lines has the same syntax, but is much shorter than a program.
    let is_whole_program = file_prefix.first_line() == "name"
        || file_prefix.stem().contains("spectra")
        || file_prefix.lines().count() > 100;
    is_whole_program
        && lines.peek().is_some()
        && lines.all(|line| {
            line.contains('#')
                && java::parse_location(line)
                    .is_some_and(|location| location.line.is_some() || line.ends_with(')'))
        })
}

fn is_matrix(file_prefix: &FilePrefix) -> bool {
    let line = file_prefix.first_line();
    line.len() > 2
        && line
            .split(' ')
            .all(|cell| matches!(cell, "0" | "1" | "+" | "-"))
}

fn is_tests(file_prefix: &FilePrefix) -> bool {
    file_prefix.first_line().starts_with("name,outcome,runtime")
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let filter_files = |is_match: fn(&FilePrefix) -> bool| {
        file_prefixes
            .iter()
            .copied()
            .filter(|file_prefix| is_match(file_prefix))
            .collect::<Vec<_>>()
    };
    let find_file = |description: &str, is_match| match &filter_files(is_match)[..] {
        [] => Err(importer.create_file_error(
            file_prefixes[0],
            MissingData.with_message(format!("GZoltar's {description} file is missing")),
        )),
        matches => importer.require_single_file(matches, description),
    };
    let (spectra, matrix) = (
        find_file("spectra", is_spectra)?,
        find_file("matrix", is_matrix)?,
    );
    let named_tests = (!filter_files(is_tests).is_empty())
        .then(|| read_tests(importer, find_file("tests", is_tests)?))
        .transpose()?;

    let mut coverage = CoverageBuilder::default();
    let mut lines = Vec::new();
    importer.files.for_each_line(&spectra.path, |text| {
        if !matches!(text.trim(), "" | "name") {
            let location = java::parse_location(text.trim()).ok_or_else(|| {
                InvalidValue.with_message(format!(
                    "{} is not a class, method or line",
                    quote_input(text)
                ))
            })?;
            lines.push(coverage.add_line(&location.file, &location.function, location.line));
        }
        Ok(())
    })?;
    importer.files.for_each_line(&matrix.path, |text| {
        let Some((cells, sign)) = text.trim().rsplit_once(' ') else {
            return if text.trim().is_empty() {
                Ok(())
            } else {
                Err(Truncated.with_message("the row is truncated"))
            };
        };
        let outcome = match sign {
            "+" => Outcome::Pass,
            "-" => Outcome::Fail,
            _ => {
                return Err(
                    Truncated.with_message("the row does not end in + or -, so it is truncated")
                );
            }
        };
        let row = TestId::new(coverage.tests.len());
        let name = match &named_tests {
            Some(tests) if row.index() >= tests.len() || tests.outcome(row) != outcome => {
                return Err(create_mismatch_error("the tests file"));
            }
            Some(tests) => tests.name(row).into(),
            None => format!("test {}", row.index() + 1),
        };
        let test = add_test(&mut coverage.tests, &name, outcome)?;
        if cells.len() + 1 != 2 * lines.len() {
            return Err(create_mismatch_error("the spectra file"));
        }
        for (cell, &line) in cells.as_bytes().chunks(2).zip(&lines) {
            match cell {
                b"0 " | b"0" => {}
                b"1 " | b"1" => coverage.mark_covered(line, test),
                _ => return Err(InvalidValue.with_message("a cell is neither 0 nor 1")),
            }
        }
        Ok(())
    })?;
    if named_tests.is_some_and(|tests| tests.len() != coverage.tests.len()) {
        return Err(importer.create_file_error(
            matrix,
            Inconsistent.with_message(
                "it has fewer rows than the tests file, so it is truncated or from another run",
            ),
        ));
    }
    importer.embedded_outcomes = Some(coverage.tests.clone());
    importer.set_coverage(matrix, coverage.finish())
}

fn create_mismatch_error(file: &str) -> InputError {
    Inconsistent.with_message(format!(
        "the row does not agree with {file}; are the two from one run?"
    ))
}

/// Not CSV: names and stack traces hold commas, and are not quoted.
fn read_tests(importer: &CaseImporter, file_prefix: &FilePrefix) -> Result<Suite> {
    let mut tests = Suite::default();
    importer.files.for_each_line(&file_prefix.path, |line| {
        let outcomes = [(",PASS,", Outcome::Pass), (",FAIL,", Outcome::Fail)];
        // Any other line is the header, or continues a stack trace.
        match outcomes
            .into_iter()
            .filter_map(|(word, outcome)| Some((line.find(word)?, outcome)))
            .min()
        {
            Some((end, outcome)) => add_test(&mut tests, &line[..end], outcome).map(drop),
            None => Ok(()),
        }
    })?;
    Ok(tests)
}
