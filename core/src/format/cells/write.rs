use super::MatrixLayout;
use crate::case::{CellStatus, PatternId, RowMajorCells, SparseMatrix, Suite};
use crate::error::quote_input;
use crate::format::MatrixForm;
use crate::format::csv_reader::is_reserved;
use crate::format::output::CsvWriter;

/// Writes the last columns of a matrix: `unknown` if it is needed, then the tests.
pub struct CellsWriter<'a> {
    cells: &'a SparseMatrix,
    rows: RowMajorCells,
    form: MatrixForm,
    has_unknown: bool,
}

impl<'a> CellsWriter<'a> {
    pub fn new(cells: &'a SparseMatrix, form: MatrixForm) -> Self {
        let needs_column = |pattern| {
            cells.is_partial_row(pattern)
                || (form == MatrixForm::List && cells.unknown_count(pattern) > 0)
        };
        Self {
            cells,
            rows: cells.to_row_major(),
            form,
            has_unknown: cells.patterns().any(needs_column),
        }
    }

    pub fn write_header(
        &self,
        out: &mut CsvWriter,
        layout: &MatrixLayout,
        tests: &Suite,
    ) -> std::io::Result<()> {
        if self.has_unknown {
            out.write_cell("unknown")?;
        }
        match self.form {
            MatrixForm::List => out.write_cell(layout.list_column)?,
            MatrixForm::Grid => {
                for (name, _) in tests.iter() {
                    if is_reserved(name, &[layout.list_column, "unknown"]) {
                        let message = format!(
                            "test {} has a name that is reserved in the header of a grid; use the list form",
                            quote_input(name)
                        );
                        return Err(std::io::Error::other(message));
                    }
                    out.write_cell(name)?;
                }
            }
        }
        out.end_row()
    }

    pub fn write_row(&self, out: &mut CsvWriter, pattern: PatternId) -> std::io::Result<()> {
        let cells = self.rows.get(pattern);
        let get_suffix = |status| match status {
            CellStatus::Check | CellStatus::Unknown => "",
            CellStatus::Crash => "c",
            CellStatus::Limit => "t",
        };
        let format_ids = |is_kill: bool| {
            let selected = cells
                .iter()
                .filter(move |cell| cell.status().is_kill() == is_kill);
            selected
                .map(|cell| format!("{}{}", cell.test().index() + 1, get_suffix(cell.status())))
                .collect::<Vec<_>>()
                .join(" ")
        };
        match (
            self.has_unknown,
            self.cells.is_partial_row(pattern),
            self.form,
        ) {
            (false, ..) => {}
            (true, true, _) => out.write_cell("*")?,
            (true, false, MatrixForm::List) => out.write_cell(format_ids(false))?,
            (true, false, MatrixForm::Grid) => out.write_cell("")?,
        }
        if self.form == MatrixForm::List {
            out.write_cell(format_ids(true))?;
        } else {
            let mut cells = cells.iter().peekable();
            for test in 0..self.cells.test_count() {
                match cells
                    .next_if(|cell| cell.test().index() == test)
                    .map(|cell| cell.status())
                {
                    None if self.cells.is_partial_row(pattern) => out.write_cell("?")?,
                    None => out.write_cell("0")?,
                    Some(CellStatus::Unknown) => out.write_cell("?")?,
                    Some(status) => out.write_cell(format_args!("1{}", get_suffix(status)))?,
                }
            }
        }
        out.end_row()
    }
}
