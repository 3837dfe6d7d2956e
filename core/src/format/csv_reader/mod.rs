//! The crate's only CSV reader. It accepts title rows, heading aliases and three delimiters.

mod header;
mod records;
mod row;

use std::io::{Cursor, Read};

pub use header::{CsvHeader, is_reserved, normalize_heading};
pub use records::{parse_rows, write_row};
pub use row::{CsvRow, normalize_separators, parse_boolean, strip_zero_fraction};

use super::Files;
use super::encoding::LineEndingReader;
use crate::error::InputErrorKind::{MissingColumn, MissingData};
use crate::error::{InputError, format_name_list};
use crate::{Error, Result, parallel};
use records::{Chunk, ChunkReader, CsvRecord};

/// The number of leading bytes that are searched for the header.
pub const HEADER_SEARCH_BYTES: usize = 1 << 14;
/// Small enough to stay in the CPU cache while it is parsed.
const CHUNK_BYTES: usize = 1 << 17;

/// A column's index, if the table has it. A cell of an absent column is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CsvColumn(Option<usize>);

impl CsvColumn {
    pub fn exists(self) -> bool {
        self.0.is_some()
    }
}

#[derive(Clone, Copy)]
pub struct LocationColumns {
    file: CsvColumn,
    function: CsvColumn,
    line: CsvColumn,
}

/// The file name, delimiter and header that all rows of a table share.
struct TableSchema<'a> {
    file: &'a str,
    delimiter: u8,
    /// The headings verbatim, without trailing empty ones.
    header: Vec<String>,
}

/// Consecutive rows that can be parsed independently of the others.
pub struct RowBatch<'a> {
    schema: &'a TableSchema<'a>,
    chunk: Chunk,
}

impl RowBatch<'_> {
    /// Visits each row that is not blank.
    pub fn for_each_row(&self, mut visit: impl FnMut(CsvRow) -> Result<()>) -> Result<()> {
        let (schema, is_blank) = (self.schema, |cell: &str| cell.trim().is_empty());
        self.chunk
            .for_each_record(schema.file, schema.delimiter, |record| {
                let (row, cell_count, column_count) = (
                    CsvRow { schema, record },
                    record.iter().len(),
                    schema.header.len(),
                );
                if record.iter().all(is_blank) {
                    return Ok(());
                }
                if cell_count < column_count
                    || (cell_count > column_count
                        && !record.iter().skip(column_count).all(is_blank))
                {
                    let hint = "look for a truncated row, a stray quote or an unquoted separator";
                    return Err(row.create_error(format!(
                        "the row has {cell_count} cells and the header {column_count}; {hint}"
                    )));
                }
                visit(row)
            })
    }
}

pub struct CsvReader<'a> {
    schema: TableSchema<'a>,
    chunks: ChunkReader<'a>,
    header_row: u64,
    /// The normalised heading of each column; `None` once the column is claimed.
    unclaimed_headings: Vec<Option<String>>,
}

impl Files {
    /// Calls `read` on the table called `name`, if it exists. Its header is the first row that has
    /// one of `keys`.
    pub(crate) fn read_table<T>(
        &self,
        name: &str,
        keys: &[&str],
        read: impl FnOnce(CsvReader) -> Result<T>,
    ) -> Result<Option<T>> {
        self.find(name)?
            .map(|path| self.read_table_at_path(path, keys, read))
            .transpose()
    }

    pub(crate) fn read_table_at_path<T>(
        &self,
        path: &str,
        keys: &[&str],
        read: impl FnOnce(CsvReader) -> Result<T>,
    ) -> Result<T> {
        self.stream_text(path, |text| {
            read(CsvReader::open(&self.get_display_path(path), text, keys)?)
        })
    }
}

impl<'a> CsvReader<'a> {
    fn open(file: &'a str, text: &'a mut dyn Read, keys: &[&str]) -> Result<Self> {
        let mut prefix = Vec::with_capacity(HEADER_SEARCH_BYTES);
        text.take(HEADER_SEARCH_BYTES as u64)
            .read_to_end(&mut prefix)
            .map_err(|error| Error::file(file, error))?;
        let Some(CsvHeader {
            offset,
            preceding_line_count,
            delimiter,
            ..
        }) = CsvHeader::find(&prefix, keys)
        else {
            let error = match prefix.trim_ascii() {
                [] => MissingData.with_message("the file is empty"),
                _ => MissingColumn.with_message(format!("the header has no `{}` column", keys[0])),
            };
            return Err(Error::in_row(file, 1, error));
        };
        let prefix = prefix.split_off(offset);
        let stream = Box::new(LineEndingReader::new(
            &prefix.clone(),
            Cursor::new(prefix).chain(text),
        ));
        let mut chunks = ChunkReader {
            file,
            stream,
            remainder: Vec::new(),
            line_count: preceding_line_count,
        };
        let mut header = Vec::<String>::new();
        if let Some(chunk) = chunks.read_first_row(HEADER_SEARCH_BYTES)? {
            chunk.for_each_record(file, delimiter, |record| {
                header.extend(record.iter().map(Into::into));
                Ok(())
            })?;
        }
        header.truncate(
            header
                .iter()
                .rposition(|text| !text.trim().is_empty())
                .map_or(0, |last| last + 1),
        );
        let unclaimed_headings = header
            .iter()
            .map(|text| Some(normalize_heading(text)))
            .collect();
        Ok(Self {
            schema: TableSchema {
                file,
                delimiter,
                header,
            },
            chunks,
            header_row: preceding_line_count + 1,
            unclaimed_headings,
        })
    }

    pub fn claim_optional_column(&mut self, name: &str) -> CsvColumn {
        let index = self
            .unclaimed_headings
            .iter()
            .position(|heading| heading.as_deref() == Some(name));
        CsvColumn(index.inspect(|&index| self.unclaimed_headings[index] = None))
    }

    pub fn require_column(&self, name: &str) -> Result<()> {
        if self
            .unclaimed_headings
            .iter()
            .flatten()
            .any(|heading| heading == name)
        {
            return Ok(());
        }
        Err(self.create_header_error(MissingColumn.with_message(format!(
            "the header has no `{name}` column, only {}",
            format_name_list(&self.schema.header)
        ))))
    }

    pub fn claim_required_column(&mut self, name: &str) -> Result<CsvColumn> {
        self.require_column(name)?;
        Ok(self.claim_optional_column(name))
    }

    pub fn claim_location_columns(&mut self) -> Result<LocationColumns> {
        let [file, function, line] =
            ["file", "function", "line"].map(|name| self.claim_optional_column(name));
        if !(file.exists() || line.exists() || function.exists()) {
            self.require_column("function")?;
        }
        Ok(LocationColumns {
            file,
            function,
            line,
        })
    }

    /// The unclaimed columns with their verbatim headings, except empty ones and those starting
    /// with `@`.
    pub fn list_unclaimed_columns(&self) -> Vec<(CsvColumn, String)> {
        let columns = self
            .unclaimed_headings
            .iter()
            .zip(&self.schema.header)
            .enumerate();
        let data = columns
            .filter(|(_, (name, _))| name.as_ref().is_some_and(|name| !is_reserved(name, &[])));
        data.map(|(index, (_, verbatim))| (CsvColumn(Some(index)), verbatim.clone()))
            .collect()
    }

    pub fn create_header_error(&self, error: impl Into<InputError>) -> Error {
        Error::in_row(self.schema.file, self.header_row, error)
    }

    pub fn map_rows<T>(&mut self, mut read: impl FnMut(CsvRow) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.for_each_row(|row| read(row).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// Visits each row that is not blank.
    pub fn for_each_row(&mut self, mut visit: impl FnMut(CsvRow) -> Result<()>) -> Result<()> {
        while let Some(chunk) = self.chunks.read_chunk(CHUNK_BYTES)? {
            RowBatch {
                schema: &self.schema,
                chunk,
            }
            .for_each_row(&mut visit)?;
        }
        Ok(())
    }

    /// Calls `read` in parallel on batches of about `batch_bytes`, and `merge` on the results in
    /// order.
    pub fn read_in_batches<T: Send>(
        &mut self,
        batch_bytes: usize,
        read: impl Fn(RowBatch) -> Result<T> + Sync,
        mut merge: impl FnMut(T),
    ) -> Result<()> {
        let chunks = std::iter::from_fn(|| self.chunks.read_chunk(batch_bytes).transpose());
        parallel::map_and_merge_in_order(
            chunks,
            |chunk| {
                read(RowBatch {
                    schema: &self.schema,
                    chunk: chunk?,
                })
            },
            |batch| batch.map(&mut merge),
        )
    }
}
