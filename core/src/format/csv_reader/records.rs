//! Splits CSV text into chunks of complete rows, and rows into cells.

use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr_iter};
use simd_csv::ZeroCopyReaderBuilder;

use crate::error::InputError;
use crate::error::InputErrorKind::{LimitExceeded, Other};
use crate::format::encoding::LineEndingReader;
use crate::{Error, Result, limits};

fn count_byte(byte: u8, text: &[u8]) -> usize {
    memchr_iter(byte, text).count()
}

/// The bytes of complete rows, which can be parsed independently.
pub struct Chunk {
    bytes: Vec<u8>,
    preceding_line_count: u64,
}

pub struct ChunkReader<'a> {
    pub file: &'a str,
    pub stream: Box<dyn Read + 'a>,
    /// The bytes that were read after the last complete row.
    pub remainder: Vec<u8>,
    pub line_count: u64,
}

impl ChunkReader<'_> {
    /// The next rows, in about `chunk_bytes` bytes.
    pub fn read_chunk(&mut self, chunk_bytes: usize) -> Result<Option<Chunk>> {
        let create_error = |row, error: InputError| Error::in_row(self.file, row, error);
        let mut bytes = std::mem::take(&mut self.remainder);
        loop {
            let requested_count = chunk_bytes.max(bytes.len());
            bytes.reserve_exact(requested_count);
            let read_count = (&mut self.stream)
                .take(requested_count as u64)
                .read_to_end(&mut bytes)
                .map_err(|error| {
                    create_error(
                        self.line_count + count_byte(b'\n', &bytes) as u64 + 1,
                        Other.with_message(format!(
                            "the file cannot be read beyond this row: {error}"
                        )),
                    )
                })?;
            if let Some(end) = if read_count < requested_count {
                Some(bytes.len())
            } else {
                find_last_row_end(&bytes)
            } {
                self.remainder = bytes.split_off(end);
                break;
            }
            if bytes.len() as u64 > limits::MAX_ROW_BYTES {
                let error = LimitExceeded.with_message(format!(
                    "the row exceeds the limit of {} MiB, or a quote is not closed",
                    limits::MAX_ROW_BYTES >> 20
                ));
                return Err(create_error(self.line_count + 1, error));
            }
        }
        let preceding_line_count = self.line_count;
        self.line_count += count_byte(b'\n', &bytes) as u64;
        if self.line_count > limits::MAX_ROWS as u64 {
            return Err(create_error(
                limits::MAX_ROWS as u64 + 1,
                LimitExceeded.with_message(format!(
                    "the table exceeds the limit of {} rows",
                    limits::MAX_ROWS
                )),
            ));
        }
        Ok((!bytes.is_empty()).then_some(Chunk {
            bytes,
            preceding_line_count,
        }))
    }

    /// Reads only the next row, and leaves the following ones in `remainder`.
    pub fn read_first_row(&mut self, chunk_bytes: usize) -> Result<Option<Chunk>> {
        let Some(mut chunk) = self.read_chunk(chunk_bytes)? else {
            return Ok(None);
        };
        let (mut quote_count, mut scan_start) = (0, 0);
        let is_outside_quotes = |&newline: &usize| {
            quote_count += count_byte(
                b'"',
                &chunk.bytes[std::mem::replace(&mut scan_start, newline)..newline],
            );
            quote_count % 2 == 0
        };
        if let Some(newline) = memchr_iter(b'\n', &chunk.bytes).find(is_outside_quotes) {
            self.remainder
                .splice(0..0, chunk.bytes.drain(newline + 1..));
            self.line_count = chunk.preceding_line_count + count_byte(b'\n', &chunk.bytes) as u64;
        }
        Ok(Some(chunk))
    }
}

/// The end of the last complete row. A newline ends a row if an even number of quotes precede it.
fn find_last_row_end(bytes: &[u8]) -> Option<usize> {
    let (mut quote_count, mut scan_end) = (count_byte(b'"', bytes), bytes.len());
    let is_outside_quotes = |&newline: &usize| {
        quote_count -= count_byte(
            b'"',
            &bytes[newline..std::mem::replace(&mut scan_end, newline)],
        );
        quote_count % 2 == 0
    };
    memrchr_iter(b'\n', bytes)
        .find(is_outside_quotes)
        .map(|newline| newline + 1)
}

/// All cells of a small table. An empty line gives an empty row.
pub fn parse_rows(text: &str, delimiter: u8) -> Result<Vec<Vec<String>>> {
    let mut bytes = Vec::new();
    LineEndingReader::new(text.as_bytes(), text.as_bytes())
        .read_to_end(&mut bytes)
        .map_err(|error| Error::Request(error.to_string()))?;
    let chunk = Chunk {
        bytes,
        preceding_line_count: 0,
    };
    let (mut rows, mut offset, mut own_line_count) = (Vec::new(), 0, 0);
    chunk.for_each_record("", delimiter, |record| {
        let line_count = count_byte(b'\n', &chunk.bytes[offset..record.start]);
        rows.resize(
            rows.len() + line_count.saturating_sub(own_line_count),
            Vec::new(),
        );
        offset = record.start;
        let newlines = record.iter().map(|cell| count_byte(b'\n', cell.as_bytes()));
        own_line_count = 1 + newlines.sum::<usize>();
        rows.push(record.iter().map(String::from).collect());
        Ok(())
    })?;
    Ok(rows)
}

/// Appends a row that [`parse_rows`] reads back. No cells give an empty line.
pub fn write_row(csv: &mut Vec<u8>, cells: &[impl AsRef<str>], delimiter: u8) {
    for (index, cell) in cells.iter().map(AsRef::as_ref).enumerate() {
        csv.extend((index > 0).then_some(delimiter));
        if cell.contains([delimiter.into(), '"', '\r', '\n']) {
            csv.extend(format!("\"{}\"", cell.replace('"', "\"\"")).bytes());
        } else {
            csv.extend(cell.bytes());
        }
    }
    csv.push(b'\n');
}

pub struct CsvRecord<'a> {
    chunk: &'a Chunk,
    text: &'a str,
    start: usize,
    /// Each cell's byte range in `text`. A range beyond the end of `text` refers to `unescaped`.
    cells: Vec<Range<usize>>,
    unescaped: String,
}

impl Chunk {
    fn get_line_number(&self, offset: usize) -> u64 {
        self.preceding_line_count + count_byte(b'\n', &self.bytes[..offset]) as u64 + 1
    }

    pub fn for_each_record(
        &self,
        file: &str,
        delimiter: u8,
        mut visit: impl FnMut(&CsvRecord) -> Result<()>,
    ) -> Result<()> {
        let create_error =
            |offset, message: &str| Error::in_row(file, self.get_line_number(offset), message);
        let text = str::from_utf8(&self.bytes).map_err(|utf8_error| {
            create_error(
                utf8_error.valid_up_to(),
                "the row is not valid UTF-8, unlike the rows before it; save the file as CSV UTF-8",
            )
        })?;
        // The parser skips a byte-order mark silently, which would shift the offsets computed here.
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut reader = ZeroCopyReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.bytes[start..]);
        let mut record = CsvRecord {
            chunk: self,
            text,
            start,
            cells: Vec::new(),
            unescaped: String::new(),
        };
        let mut quote_offsets = memchr_iter(b'"', &self.bytes).peekable();
        while let Some(raw) = reader
            .read_byte_record()
            .map_err(|error| create_error(start, &error.to_string()))?
        {
            start += self.bytes[start..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte))
                .count();
            record.start = start;
            record.unescaped.clear();
            record.cells.clear();
            record.cells.extend(raw.iter().map(|cell| {
                start += cell.len() + 1;
                start - cell.len() - 1..start - 1
            }));
            start -= 1;
            let mut index = 0;
            while let Some(first_quote) = quote_offsets.next_if(|&quote| quote < start) {
                index += record.cells[index..]
                    .iter()
                    .take_while(|cell| cell.end <= first_quote)
                    .count();
                let end = record.cells[index].end;
                let quote_count =
                    1 + std::iter::from_fn(|| quote_offsets.next_if(|&quote| quote < end)).count();
                record
                    .unquote(index, quote_count)
                    .map_err(|message| create_error(first_quote, message))?;
                index += 1;
            }
            visit(&record)?;
        }
        Ok(())
    }
}

impl CsvRecord<'_> {
    /// The 1-based line number. It scans the chunk, so use it only for error messages.
    pub fn line_number(&self) -> u64 {
        self.chunk.get_line_number(self.start)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&str> {
        let (Range { start, end }, text_length) = (self.cells.get(index)?.clone(), self.text.len());
        if end <= text_length {
            self.text.get(start..end)
        } else {
            self.unescaped.get(start - text_length..end - text_length)
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.cells.len()).map(|index| self.get(index).unwrap_or_default())
    }

    /// Unquotes cell `index`, which contains `quote_count` quotes. Spaces outside the quotes are
    /// ignored.
    fn unquote(&mut self, index: usize, quote_count: usize) -> Result<(), &'static str> {
        let Range { start, end } = self.cells[index];
        let cell = &self.text[start..end];
        match cell
            .trim_ascii()
            .strip_prefix('"')
            .and_then(|cell| cell.strip_suffix('"'))
        {
            Some(content) if quote_count == 2 => {
                let start = end - cell.trim_ascii_start().len() + 1;
                self.cells[index] = start..start + content.len();
            }
            Some(content) if 2 + 2 * content.matches("\"\"").count() == quote_count => {
                let start = self.text.len() + self.unescaped.len();
                self.unescaped += &content.replace("\"\"", "\"");
                self.cells[index] = start..self.text.len() + self.unescaped.len();
            }
            _ if quote_count % 2 == 1 || memchr(b'\n', cell.as_bytes()).is_some() => {
                return Err(
                    "a quote is not closed; put the cell in quotes, and double each quote inside it",
                );
            }
            // Quotes inside an unquoted cell, as in `puts("a")`, are literal.
            _ => {}
        }
        Ok(())
    }
}
