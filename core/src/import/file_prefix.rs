//! The start of a file, for format detection.

use std::io::Read;
use std::sync::Arc;

use super::spreadsheet;
use crate::format::csv_reader::{CsvHeader, HEADER_SEARCH_BYTES};
use crate::format::{encoding, split_path};
use crate::{Error, Files, Result};

const TEXT_TABLE_EXTENSIONS: [&str; 2] = ["csv", "tsv"];

/// The path and the first 16 KiB of a file, from which its format is detected.
pub struct FilePrefix {
    pub path: String,
    /// For a hand-typed spreadsheet, this is the start of the normalised CSV.
    pub text: String,
    pub spreadsheet: spreadsheet::NormalizedTable,
}

impl FilePrefix {
    /// In WASM, also replaces a file in another encoding with its UTF-8 text.
    pub fn read(files: &mut Files, path: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        // Ignore read errors: the file matches no format, or its reader reports the error with a
        // row.
        let is_transcoded = files.read(path, |stream| {
            let result = encoding::transcode(stream).and_then(|(text, is_transcoded)| {
                text.take(HEADER_SEARCH_BYTES as u64)
                    .read_to_end(&mut bytes)
                    .and(Ok(is_transcoded))
            });
            Ok(result.unwrap_or(false))
        })?;
        if is_transcoded && !bytes.contains(&0) && cfg!(target_family = "wasm") {
            let mut utf8_bytes = Vec::new();
            let stored = files.read_bytes(path)?;
            encoding::transcode(stored.as_slice())
                .and_then(|(mut text, _)| text.read_to_end(&mut utf8_bytes))
                .map_err(|error| Error::file(&files.get_display_path(path), error))?;
            files.set(path, Some(Arc::new(utf8_bytes)));
        }
        let mut file_prefix = Self {
            path: path.into(),
            text: String::from_utf8_lossy(&bytes).into(),
            spreadsheet: spreadsheet::NormalizedTable::default(),
        };
        file_prefix.spreadsheet = spreadsheet::normalize(files, &file_prefix)?;
        if let Some(csv) = &file_prefix.spreadsheet.rewritten {
            file_prefix.text =
                String::from_utf8_lossy(&csv[..csv.len().min(HEADER_SEARCH_BYTES)]).into();
        }
        Ok(file_prefix)
    }

    pub fn file_name(&self) -> &str {
        split_path(&self.path).1
    }

    /// The file name up to its first dot.
    pub fn stem(&self) -> &str {
        self.file_name().split('.').next().unwrap_or_default()
    }

    /// The non-blank lines, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text
            .split(['\r', '\n'])
            .map(str::trim)
            .filter(|line| !line.is_empty())
    }

    pub fn first_line(&self) -> &str {
        self.lines().next().unwrap_or_default()
    }

    /// The normalised headings, if the file is a table whose header has one of `keys`.
    pub fn find_headings(&self, keys: &[&str]) -> Option<Vec<String>> {
        let is_markup = self.first_line().starts_with(['<', '{', '[']);
        CsvHeader::find(self.text.as_bytes(), keys)
            .filter(|_| !is_markup)
            .map(|header| header.headings)
    }

    pub fn has_headings(&self, keys: &[&str]) -> bool {
        self.find_headings(keys).is_some_and(|headings| {
            keys.iter()
                .all(|key| headings.iter().any(|heading| heading == key))
        })
    }

    /// In lower case, and before any `.gz`.
    pub fn get_extension(&self) -> Option<String> {
        let file = self.file_name().to_ascii_lowercase();
        let (_, extension) = file.trim_end_matches(".gz").rsplit_once('.')?;
        Some(extension.into())
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        self.get_extension()
            .is_some_and(|extension| extensions.contains(&&*extension))
    }

    /// Whether its name is that of a text table, or of a workbook's sheet.
    pub fn is_named_as_table(&self) -> bool {
        let file = self.file_name().to_ascii_lowercase();
        self.has_extension(&TEXT_TABLE_EXTENSIONS)
            || [".xlsx ", ".xlsm "]
                .iter()
                .any(|extension| file.contains(extension))
    }
}
