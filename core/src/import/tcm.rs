//! TCM: `#tests`, `#uuts` and a sparse `#matrix` in one file.

use super::builders::{CoverageBuilder, add_test};
use super::{CaseImporter, FilePrefix, ImportFormat, scores};
use crate::case::{Outcome, TestId};
use crate::error::InputErrorKind::{InvalidValue, Truncated};
use crate::error::quote_input;
use crate::format::name;
use crate::{Location, Result};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "TCM",
    provided_table: name::COVERAGE,
    is_one_per_case: true,
    detect: |file_prefix| {
        file_prefix.first_line().starts_with('#')
            && file_prefix.lines().any(|line| line == "#tests")
    },
    read,
};

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let file_prefix = importer.require_single_file(file_prefixes, "coverage")?;
    let (mut coverage, mut units, mut faults) = (
        CoverageBuilder::default(),
        Vec::new(),
        Vec::<Location>::new(),
    );
    let (mut section, mut row_count) = (String::new(), 0);
    importer.files.for_each_line(&file_prefix.path, |line| {
        let line = line.trim();
        match section.as_str() {
            _ if ["#metadata", "#tests", "#uuts", "#groups", "#matrix"].contains(&line) => {
                section = line.into()
            }
            // A test that covers nothing has an empty row.
            "#matrix" if row_count < coverage.tests.len() => {
                let mut numbers = line.split_ascii_whitespace();
                while let Some(unit) = numbers.next() {
                    let location_id = unit
                        .parse()
                        .ok()
                        .and_then(|index: usize| units.get(index))
                        .ok_or_else(|| {
                            InvalidValue.with_message(format!(
                                "{} is not the index of a unit",
                                quote_input(unit)
                            ))
                        })?;
                    if numbers.next().ok_or_else(|| {
                        Truncated
                            .with_message("the last unit has no count, so the row is truncated")
                    })? != "0"
                    {
                        coverage.mark_covered(*location_id, TestId::new(row_count));
                    }
                }
                row_count += 1;
            }
            _ if line.is_empty() => {}
            "#matrix" => return Err("the matrix has more rows than there are tests".into()),
            "#tests" => {
                let outcomes = [
                    (" PASSED", Outcome::Pass),
                    (" FAILED", Outcome::Fail),
                    (" ERROR", Outcome::Fail),
                ];
                let first_match = outcomes
                    .into_iter()
                    .filter_map(|(word, outcome)| Some((line.find(word)?, outcome)))
                    .min();
                let (end, outcome) = first_match.ok_or_else(|| {
                    InvalidValue.with_message("a test is not PASSED, FAILED or ERROR")
                })?;
                add_test(&mut coverage.tests, &line[..end], outcome)?;
            }
            "#uuts" => {
                let (unit, is_faulty) = line
                    .split_once(" | ")
                    .map_or((line, false), |(unit, _)| (unit, true));
                let unit = scores::parse_location(unit);
                units.push(coverage.add_line(&unit.file, &unit.function, unit.line));
                faults.extend(is_faulty.then_some(unit));
            }
            _ => {}
        }
        Ok(())
    })?;
    if row_count < coverage.tests.len() {
        return Err(importer.create_file_error(
            file_prefix,
            Truncated.with_message(format!(
                "the matrix has {row_count} rows for {} tests, so the file is truncated",
                coverage.tests.len()
            )),
        ));
    }
    if importer.case.faults.is_empty() {
        importer.case.faults = faults;
    }
    importer.embedded_outcomes = Some(coverage.tests.clone());
    importer.set_coverage(file_prefix, coverage.finish())
}
