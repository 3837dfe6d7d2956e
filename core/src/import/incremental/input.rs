//! One input file of a case, and the rules by which a newer input replaces it.

use std::sync::Arc;

use crate::case::Suite;
use crate::format::{CasePart, matches_file_name, name, split_path};
use crate::import::tables::ID_TABLES;
use crate::import::{FORMATS, InputKind, convert, gzoltar, major, outcomes, tap};
use crate::{Case, Files, Result};

#[derive(Clone)]
pub(super) struct InputFile {
    /// Holds only this file, at `path`.
    pub file: Files,
    /// Relative to the case if `is_native`, else as the user gave it.
    pub path: String,
    /// Whether it is a file of the case format, under its canonical name.
    pub is_native: bool,
    /// `None` for source files, case.toml, and files in no known format.
    pub kind: Option<InputKind>,
    /// The table that it provides. Empty if none, and for a list of names until `resolve_lists`.
    pub table: &'static str,
    /// Inputs of a higher generation are newer.
    pub generation: u8,
}

pub(super) const STORED: u8 = 0;
pub(super) const DEFERRED: u8 = 1;
pub(super) const ADDED: u8 = 2;

impl InputFile {
    pub(super) fn new(
        files: &Files,
        source_path: &str,
        native_path: Option<&str>,
        kind: Option<InputKind>,
    ) -> Self {
        let (path, mut file) = (native_path.unwrap_or(source_path), Files::default());
        file.link(path, files, source_path);
        Self {
            file,
            path: path.into(),
            is_native: native_path.is_some(),
            kind,
            table: match kind {
                Some(InputKind::Native(table)) => table,
                Some(InputKind::Foreign(index)) => FORMATS[index].provided_table,
                None => "",
            },
            generation: STORED,
        }
    }

    pub(super) fn has_format(&self, names: &[&str]) -> bool {
        matches!(self.kind, Some(InputKind::Foreign(index)) if names.contains(&FORMATS[index].name))
    }

    pub(super) fn is_list(&self) -> bool {
        self.has_format(&[outcomes::NAMES.name])
    }

    pub(super) fn is_used(&self) -> bool {
        self.is_native || !self.table.is_empty()
    }

    fn read_outcomes(&self) -> Result<Arc<Suite>> {
        let files = convert(&self.file, &|_, _| Vec::new())?.files;
        Ok(Case::read_parts(&files, &[CasePart::Failing])?
            .outcomes
            .unwrap_or_default())
    }

    pub(super) fn supersedes(&self, older: &Self) -> Result<bool> {
        if self.generation <= older.generation || !self.is_used() {
            return Ok(false);
        }
        if self.is_native == older.is_native && matches_file_name(&self.path, &older.path) {
            return Ok(true);
        }
        // A converted matrix comes with its own table of test ids.
        if self.table != older.table || self.table.is_empty() {
            let is_converted = matches!(self.kind, Some(InputKind::Foreign(_)));
            return Ok(is_converted && ID_TABLES.contains(&(self.table, older.table)));
        }
        Ok(match self.kind.filter(|_| self.kind == older.kind) {
            // Reports with no test in common are parts of one run.
            Some(_) if self.has_format(&[outcomes::JUNIT.name, tap::FORMAT.name]) => {
                self.read_outcomes()?.intersects(&*older.read_outcomes()?)
            }
            Some(_) if self.has_format(&[major::FORMAT.name, gzoltar::FORMAT.name]) => {
                split_path(&self.path).0 != split_path(&older.path).0
                    && [self, older].iter().all(|input| input.path.contains('/'))
            }
            Some(InputKind::Foreign(index)) => {
                FORMATS[index].is_one_per_case || self.table == name::TESTS
            }
            _ => true,
        })
    }
}
