//! Decodes input files to UTF-8. Every text reader uses this module.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Files;
use crate::error::InputError;
use crate::error::InputErrorKind::{LimitExceeded, Other};
use crate::{Error, Result, limits};

/// The number of leading bytes from which the encoding is detected.
const SAMPLE_BYTES: u64 = 1 << 18;

/// Returns `stream` as UTF-8, and whether another encoding was detected.
pub fn transcode<'a>(mut stream: impl Read + 'a) -> io::Result<(impl Read + 'a, bool)> {
    let mut sample = Vec::with_capacity(1 << 14);
    (&mut stream).take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, (sample.len() as u64) < SAMPLE_BYTES);
    let encoding = Some(detector.guess(None, Utf8Detection::Allow))
        .filter(|encoding| encoding.name() != "UTF-8");
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true);
    Ok((
        decoder.build(Cursor::new(sample).chain(stream)),
        encoding.is_some(),
    ))
}

/// Returns `stream` as UTF-8. In WASM it only strips the byte-order mark: the encoding tables would
/// be a quarter of the app's size, so only the importer has them, and it stores UTF-8.
pub fn decode<'a>(stream: impl Read + 'a) -> io::Result<impl Read + 'a> {
    #[cfg(not(target_family = "wasm"))]
    return transcode(stream).map(|(text, _)| text);
    #[cfg(target_family = "wasm")]
    {
        let mut stream = BufReader::new(stream);
        let byte_order_mark = "\u{feff}".as_bytes();
        if stream.fill_buf()?.starts_with(byte_order_mark) {
            stream.consume(byte_order_mark.len());
        }
        Ok(stream)
    }
}

/// A reader that converts bare `\r` line endings to `\n`, and fails after
/// [`limits::MAX_FILE_BYTES`].
pub struct LineEndingReader<R> {
    stream: R,
    byte_count: u64,
    uses_carriage_returns: bool,
}

impl<R> LineEndingReader<R> {
    /// Detects the line ending from `prefix`, the start of `stream`. Excel for Macintosh writes a
    /// bare `\r`.
    pub fn new(prefix: &[u8], stream: R) -> Self {
        let ending =
            memchr::memchr2(b'\r', b'\n', prefix).and_then(|index| prefix.get(index..index + 2));
        Self {
            stream,
            byte_count: 0,
            uses_carriage_returns: ending
                .is_some_and(|ending| ending[0] == b'\r' && ending[1] != b'\n'),
        }
    }
}

impl<R: Read> Read for LineEndingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        if self.uses_carriage_returns {
            buffer[..count]
                .iter_mut()
                .filter(|byte| **byte == b'\r')
                .for_each(|byte| *byte = b'\n');
        }
        self.byte_count += count as u64;
        if self.byte_count > limits::MAX_FILE_BYTES {
            return Err(io::Error::other(format!(
                "the file exceeds the limit of {} GiB",
                limits::MAX_FILE_BYTES >> 30
            )));
        }
        Ok(count)
    }
}

impl Files {
    /// Streams a file as UTF-8.
    pub(crate) fn stream_text<T>(
        &self,
        path: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        self.read(path, |stream| {
            read(
                &mut decode(stream)
                    .map_err(|error| Error::file(&self.get_display_path(path), error))?,
            )
        })
    }

    pub(crate) fn read_text(&self, path: &str) -> Result<String> {
        let display_path = self.get_display_path(path);
        String::from_utf8(
            self.stream_text(path, super::files::create_bounded_reader(&display_path))?,
        )
        .map_err(|error| Error::file(&display_path, error))
    }

    pub(crate) fn read_json<T: serde::de::DeserializeOwned>(&self, path: &str) -> Result<T> {
        let to_row_error = |error: serde_json::Error| {
            Error::in_row(
                &self.get_display_path(path),
                error.line() as u64,
                error.to_string(),
            )
        };
        serde_json::from_str(&self.read_text(path)?).map_err(to_row_error)
    }

    /// Calls `visit` on each line, without its line ending. Adds the file and row to any error.
    pub(crate) fn for_each_line(
        &self,
        path: &str,
        mut visit: impl FnMut(&str) -> Result<(), InputError>,
    ) -> Result<()> {
        self.stream_text(path, |stream| {
            let mut prefix = Vec::new();
            stream
                .take(1 << 14)
                .read_to_end(&mut prefix)
                .map_err(|error| Error::file(&self.get_display_path(path), error))?;
            let lines = LineEndingReader::new(&prefix, prefix.as_slice().chain(stream));
            let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, lines), String::new());
            for row in 1.. {
                line.clear();
                let result = match (&mut reader)
                    .take(limits::MAX_ROW_BYTES)
                    .read_line(&mut line)
                {
                    Ok(0) => break,
                    Ok(size) if size as u64 == limits::MAX_ROW_BYTES => Err(LimitExceeded
                        .with_message(format!("the row exceeds the limit of {} MiB", size >> 20))),
                    Ok(_) => visit(line.trim_end_matches(['\r', '\n'])),
                    Err(error) => Err(Other.with_message(error)),
                };
                result.map_err(|error| Error::in_row(&self.get_display_path(path), row, error))?;
            }
            Ok(())
        })
    }
}
