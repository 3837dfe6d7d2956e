//! Reads and writes coverage.csv.

use std::io;

use super::cells::{CellsReader, CellsWriter, MatrixLayout};
use super::output::CsvWriter;
use super::{Files, MatrixForm, name};
use crate::Result;
use crate::case::{Coverage, LocationTable};
use crate::error::InputErrorKind::{Duplicate, MissingData};

const LAYOUT: MatrixLayout = MatrixLayout {
    matrix_file: name::COVERAGE,
    tests_file: name::COVERAGE_TESTS,
    list_column: "covered_by",
};

pub fn read(files: &Files) -> Result<Option<Coverage>> {
    files.read_table(LAYOUT.matrix_file, &["line", "function"], |mut csv| {
        let location_columns = csv.claim_location_columns()?;
        let reader = CellsReader::new(files, &mut csv, &LAYOUT)?;
        let mut cells = reader.start_batch();
        let mut locations = LocationTable::default();
        csv.for_each_row(|row| {
            let (file, function, line) = row.parse_location_parts(location_columns)?;
            if function.is_empty() && line.is_none() {
                return Err(row.create_error(
                    MissingData.with_message("the row names neither a line nor a function"),
                ));
            }
            let known_count = locations.as_slice().len();
            if locations.intern(&file, function, line).index() < known_count {
                return Err(row.create_error(
                    Duplicate.with_message("an earlier row has the same file, function and line"),
                ));
            }
            cells.push(row)
        })?;
        let cells = cells.finish();
        Ok(Coverage {
            tests: reader.tests,
            lines: locations.as_slice().to_vec(),
            cells,
        })
    })
}

pub fn write(out: &mut CsvWriter, coverage: &Coverage, form: MatrixForm) -> io::Result<()> {
    let cells = CellsWriter::new(&coverage.cells, form);
    out.write_location_header()?;
    cells.write_header(out, &LAYOUT, &coverage.tests)?;
    coverage
        .lines
        .iter()
        .zip(coverage.cells.row_patterns())
        .try_for_each(|(line, &pattern)| {
            out.write_location(line)?;
            cells.write_row(out, pattern)
        })
}
