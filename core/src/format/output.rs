//! Output files: plain, gzipped or zipped.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::Location;

type ContentWriter<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// A file whose content is generated on demand, so that a large one is never held in memory.
pub struct GeneratedFile<'a> {
    /// Relative and `/`-separated.
    pub path: String,
    write_content: ContentWriter<'a>,
}

impl<'a> GeneratedFile<'a> {
    pub fn new(
        path: impl Into<String>,
        write_content: impl Fn(&mut dyn Write) -> io::Result<()> + 'a,
    ) -> Self {
        Self {
            path: path.into(),
            write_content: Box::new(write_content),
        }
    }

    pub(crate) fn from_csv_rows(
        path: &str,
        write_rows: impl Fn(&mut CsvWriter) -> io::Result<()> + 'a,
    ) -> Self {
        Self::new(path, move |out| {
            let mut writer = CsvWriter {
                csv: csv::Writer::from_writer(out),
                cell_buffer: String::new(),
            };
            write_rows(&mut writer)?;
            writer.csv.flush()
        })
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.write_content)(out)
    }

    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes)?;
        Ok(bytes)
    }

    pub fn into_gzipped(self) -> Self {
        Self::new(format!("{}.gz", self.path), move |out| {
            let mut encoder = GzEncoder::new(out, Compression::default());
            self.write_to(&mut encoder)?;
            encoder.try_finish()
        })
    }

    /// Prefixes the path with `directory`, which may be empty.
    pub fn into_directory(self, directory: &str) -> Self {
        Self {
            path: format!("{directory}/{}", self.path)
                .trim_start_matches('/')
                .into(),
            ..self
        }
    }
}

/// Packs `outputs` into a zip. The bytes are deterministic.
pub fn create_zip(outputs: &[GeneratedFile]) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for output in outputs {
        archive.start_file(
            output.path.as_str(),
            SimpleFileOptions::default().large_file(true),
        )?;
        output.write_to(&mut archive)?;
    }
    Ok(archive.finish()?.into_inner())
}

/// Writes CSV cells verbatim: nothing is trimmed, and formulas are not escaped.
pub(crate) struct CsvWriter<'a> {
    csv: csv::Writer<&'a mut dyn Write>,
    cell_buffer: String,
}

impl CsvWriter<'_> {
    pub fn write_cell(&mut self, value: impl Display) -> io::Result<()> {
        self.cell_buffer.clear();
        write!(self.cell_buffer, "{value}").map_err(io::Error::other)?;
        Ok(self.csv.write_field(&self.cell_buffer)?)
    }

    pub fn write_cells(&mut self, values: &[&dyn Display]) -> io::Result<()> {
        values.iter().try_for_each(|value| self.write_cell(value))
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        Ok(self.csv.write_record(None::<&[u8]>)?)
    }

    /// Writes `values` and ends the row.
    pub fn write_row(&mut self, values: &[&dyn Display]) -> io::Result<()> {
        self.write_cells(values)?;
        self.end_row()
    }

    pub fn write_location_header(&mut self) -> io::Result<()> {
        self.write_cells(&[&"file", &"function", &"line"])
    }

    pub fn write_location(&mut self, location: &Location) -> io::Result<()> {
        self.write_cells(&[
            &location.file,
            &location.function,
            &OptionalCell(location.line),
        ])
    }
}

/// Displays the value, or nothing for `None`.
pub(crate) struct OptionalCell<T>(pub Option<T>);

impl<T: Display> Display for OptionalCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |value| value.fmt(f))
    }
}
