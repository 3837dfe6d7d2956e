//! Reads and writes a matrix's test columns, in the grid form and the list form.

mod grid;
mod ids;
mod write;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

pub use grid::{GridCellParser, is_cross, is_grid_cell, is_marked_cell, is_tick};
pub use write::CellsWriter;

use super::csv_reader::{CsvColumn, CsvReader, CsvRow};
use super::{Files, name};
use crate::case::{Cell, CellStatus, Outcome, SparseMatrix, SparseMatrixBuilder, Suite};
use crate::error::InputErrorKind::{
    Duplicate, Inconsistent, LimitExceeded, MissingColumn, MissingData,
};
use crate::error::quote_input;
use crate::{Result, limits};
use ids::TestIdMap;

/// The file and column names of one kind of matrix.
pub struct MatrixLayout {
    pub matrix_file: &'static str,
    pub tests_file: &'static str,
    pub list_column: &'static str,
}

enum TestColumns {
    List(CsvColumn),
    Grid(Vec<CsvColumn>),
}

pub struct CellsReader {
    layout: &'static MatrixLayout,
    pub tests: Suite,
    ids: TestIdMap,
    test_columns: TestColumns,
    unknown_column: CsvColumn,
}

/// Accumulates the cells of consecutive rows.
pub struct CellBatchBuilder<'a> {
    reader: &'a CellsReader,
    builder: SparseMatrixBuilder,
    grid_parser: GridCellParser,
}

impl CellsReader {
    /// Claims all remaining columns of `csv`, so call it after the other columns are claimed.
    pub fn new(files: &Files, csv: &mut CsvReader, layout: &'static MatrixLayout) -> Result<Self> {
        let listed_tests = files.read_table(layout.tests_file, &["test"], TestIdMap::read)?;
        let (list, unknown_column) = (
            csv.claim_optional_column(layout.list_column),
            csv.claim_optional_column("unknown"),
        );
        let (tests, ids, test_columns) = if list.exists() {
            let (tests, ids) = listed_tests.ok_or_else(|| {
                csv.create_header_error(MissingData.with_message(format!(
                    "`{}` holds test ids, but {}, which names them, is missing",
                    layout.list_column, layout.tests_file
                )))
            })?;
            (tests, ids, TestColumns::List(list))
        } else {
            let (listed_tests, ids) = listed_tests.unwrap_or_default();
            let (columns, tests) = read_grid_tests(csv, layout, &listed_tests)?;
            let ids = ids.remap_tests(|test| tests.get(listed_tests.name(test)));
            (tests, ids, TestColumns::Grid(columns))
        };
        Ok(Self {
            layout,
            tests,
            ids,
            test_columns,
            unknown_column,
        })
    }

    pub fn start_batch(&self) -> CellBatchBuilder<'_> {
        CellBatchBuilder {
            reader: self,
            builder: SparseMatrixBuilder::new(self.tests.len()),
            grid_parser: GridCellParser::new(self.layout.matrix_file == name::COVERAGE),
        }
    }
}

impl CellBatchBuilder<'_> {
    pub fn push(&mut self, row: CsvRow) -> Result<()> {
        let CellsReader {
            layout,
            tests,
            ids,
            test_columns,
            unknown_column,
        } = self.reader;
        let unknown = row.get_text(*unknown_column);
        let create_id_error = |word: &str| {
            row.create_error(Inconsistent.with_message(format!(
                "{} is not a test id in {}; are the two files from one run?",
                quote_input(word),
                layout.tests_file
            )))
        };
        let add_unknown = |cells: &mut Vec<Cell>| {
            for word in unknown.split_whitespace().filter(|_| unknown != "*") {
                cells.push(Cell::new(
                    ids.get(word).ok_or_else(|| create_id_error(word))?,
                    CellStatus::Unknown,
                ));
            }
            Ok(unknown == "*")
        };
        match test_columns {
            TestColumns::List(column) => {
                let list = row.get_raw_text(*column);
                let digest = xxh3_128(list.as_bytes()) ^ u128::from(xxh3_64(unknown.as_bytes()));
                self.builder.push_with_digest(digest, |cells| {
                    ids.parse_kill_list(list, cells).map_err(create_id_error)?;
                    add_unknown(cells)
                })
            }
            TestColumns::Grid(columns) => {
                let mut cells = Vec::new();
                for (test, &column) in tests.ids().zip(columns) {
                    if let Some(status) = self.grid_parser.parse_cell(row, column)? {
                        cells.push(Cell::new(test, status));
                    }
                }
                let is_partial = add_unknown(&mut cells)?;
                self.builder.push(&cells, is_partial);
                Ok(())
            }
        }
    }

    pub fn finish(self) -> SparseMatrix {
        self.builder.finish()
    }
}

fn read_grid_tests(
    csv: &CsvReader,
    layout: &MatrixLayout,
    listed_tests: &Suite,
) -> Result<(Vec<CsvColumn>, Suite)> {
    let (columns, names): (Vec<_>, Vec<_>) = csv.list_unclaimed_columns().into_iter().unzip();
    if names.is_empty() {
        return Err(csv.create_header_error(MissingColumn.with_message(format!(
            "the header has neither `{}` nor a column for each test",
            layout.list_column
        ))));
    }
    if names.len() > limits::MAX_TESTS {
        return Err(csv.create_header_error(LimitExceeded.with_message(format!(
            "the table exceeds the limit of {} tests",
            limits::MAX_TESTS
        ))));
    }
    let mut tests = Suite::default();
    for name in names {
        if tests.get(&name).is_some() {
            return Err(csv.create_header_error(
                Duplicate.with_message(format!("test {} names two columns", quote_input(&name))),
            ));
        }
        tests.push(
            &name,
            listed_tests
                .get(&name)
                .map_or(Outcome::Pass, |test| listed_tests.outcome(test)),
        );
    }
    Ok((columns, tests))
}
