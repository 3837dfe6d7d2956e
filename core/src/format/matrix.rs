//! The kill matrix and the change matrix.

use std::io;

use super::cells::{CellsReader, CellsWriter, MatrixLayout};
use super::output::{CsvWriter, OptionalCell};
use crate::error::InputErrorKind::Duplicate;

use super::csv_reader::{CsvReader, RowBatch, normalize_heading};
use super::{Files, MatrixForm, name};
use crate::Result;
use crate::case::{Mutant, MutantMatrix, MutantTable};

pub const KILLS: MatrixLayout = MatrixLayout {
    matrix_file: name::KILL_MATRIX,
    tests_file: name::KILL_TESTS,
    list_column: "killed_by",
};
pub const NEW_KILLS: MatrixLayout = MatrixLayout {
    matrix_file: name::NEW_KILL_MATRIX,
    tests_file: name::NEW_KILL_TESTS,
    list_column: "killed_by",
};
pub const CHANGES: MatrixLayout = MatrixLayout {
    matrix_file: name::CHANGE_MATRIX,
    tests_file: name::CHANGE_TESTS,
    list_column: "killed_by",
};

pub fn read(files: &Files, layout: &'static MatrixLayout) -> Result<Option<MutantMatrix>> {
    let matrix = files.read_table(layout.matrix_file, &["mutant"], |csv| {
        read_rows(files, csv, layout)
    })?;
    if let Some(duplicate) = matrix
        .as_ref()
        .and_then(|matrix| matrix.mutants.find_duplicate())
    {
        // Row numbers are not stored, so read the file again to find the duplicate's row.
        files.read_table(layout.matrix_file, &["mutant"], |mut csv| {
            let (name, mut rows) = (csv.claim_required_column("mutant")?, 0..);
            csv.for_each_row(|row| match rows.next() == Some(duplicate.index()) {
                true => Err(row.create_cell_error(
                    Duplicate,
                    name,
                    "is given twice, and would count twice",
                )),
                false => Ok(()),
            })
        })?;
    }
    Ok(matrix)
}

fn read_rows(
    files: &Files,
    mut csv: CsvReader,
    layout: &'static MatrixLayout,
) -> Result<MutantMatrix> {
    let name = csv.claim_required_column("mutant")?;
    csv.require_column("function")?;
    let location_columns = csv.claim_location_columns()?;
    let [column, operator, original, replacement] =
        ["column", "operator", "original", "replacement"]
            .map(|heading| csv.claim_optional_column(heading));
    let reader = CellsReader::new(files, &mut csv, layout)?;
    let read_batch = |batch: RowBatch| {
        let (mut mutants, mut cells) = (MutantTable::default(), reader.start_batch());
        batch.for_each_row(|row| {
            let (file, function, line) = row.parse_location_parts(location_columns)?;
            if function.is_empty()
                && line.is_none()
                && ["outcome", "total"].contains(&&*normalize_heading(row.get_text(name)))
            {
                return Err(row.create_value_error(
                    name,
                    "is not a mutant; remove the row, and put any outcomes in tests.csv",
                ));
            }
            mutants.push(Mutant {
                name: row.get_required_text(name).map(|_| row.get_text(name))?,
                file: &file,
                function,
                line,
                column: row.parse_integer(column)?,
                operator: row.get_text(operator),
                original: row.get_raw_text(original),
                replacement: row.get_raw_text(replacement),
            });
            cells.push(row)
        })?;
        Ok((mutants, cells.finish()))
    };
    let (mut mutants, mut cells) = (MutantTable::default(), reader.start_batch().finish());
    // Each batch stores an offset per test, so it must be large relative to the test count.
    csv.read_in_batches(
        (256 * reader.tests.len()).clamp(1 << 21, 1 << 25),
        read_batch,
        |batch| {
            mutants.append(batch.0);
            cells.append(batch.1);
        },
    )?;
    Ok(MutantMatrix {
        tests: reader.tests,
        mutants,
        cells,
    })
}

pub fn write(
    out: &mut CsvWriter,
    matrix: &MutantMatrix,
    layout: &MatrixLayout,
    form: MatrixForm,
) -> io::Result<()> {
    let cells = CellsWriter::new(&matrix.cells, form);
    out.write_cells(&[
        &"mutant",
        &"file",
        &"function",
        &"line",
        &"column",
        &"operator",
        &"original",
        &"replacement",
    ])?;
    cells.write_header(out, layout, &matrix.tests)?;
    matrix.mutants.ids().try_for_each(|id| {
        let Mutant {
            name,
            file,
            function,
            line,
            column,
            operator,
            original,
            replacement,
        } = matrix.mutants.get(id);
        out.write_cells(&[
            &name,
            &file,
            &function,
            &OptionalCell(line),
            &OptionalCell(column),
            &operator,
            &original,
            &replacement,
        ])?;
        cells.write_row(out, matrix.get_pattern(id))
    })
}
