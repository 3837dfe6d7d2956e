//! Imports the files of one case.

use std::sync::Arc;

use super::grouping::CaseGroup;
use super::tables::ID_TABLES;
use super::{FORMATS, FilePrefix, FunctionParser, InputKind, functions, outcome_merge};
use crate::case::{Coverage, MutantMatrix, Suite};
use crate::error::{InputError, format_name_list, quote_input};
use crate::format::{CasePart, MatrixForm, matches_file_name, name};
use crate::{Case, Error, Files, Result};

pub struct CaseImporter<'a> {
    pub files: &'a Files,
    pub parse_functions: FunctionParser<'a>,
    /// The content of the native tables, plus what has been imported so far.
    pub case: Case,
    /// The tables that are already in the case format, under their canonical names.
    pub native_files: Files,
    /// Outcomes from a test report.
    pub reported_outcomes: Option<Suite>,
    /// Names from a list of failing tests.
    pub failing_names: Vec<String>,
    /// Outcomes that came with coverage or a matrix. The two fields above take precedence.
    pub embedded_outcomes: Option<Suite>,
    pub notes: Vec<String>,
}

impl<'a> CaseImporter<'a> {
    pub fn new(files: &'a Files, parse_functions: FunctionParser<'a>, native_files: Files) -> Self {
        Self {
            files,
            parse_functions,
            case: Case::default(),
            native_files,
            reported_outcomes: None,
            failing_names: Vec::new(),
            embedded_outcomes: None,
            notes: Vec::new(),
        }
    }

    /// Writes the case of `group` to `output_files`, and returns the notes for the user.
    pub fn run(
        files: &'a Files,
        group: &CaseGroup,
        parse_functions: FunctionParser<'a>,
        output_files: &mut Files,
    ) -> Result<Vec<String>> {
        let mut importer = Self::new(
            files,
            parse_functions,
            output_files.get_subtree(&group.directory),
        );
        let mut foreign = Vec::new();
        for same_kind_files in group.detected.chunk_by(|a, b| a.0 == b.0) {
            let file_prefixes: Vec<_> = same_kind_files
                .iter()
                .map(|(_, file_prefix)| file_prefix)
                .collect();
            match same_kind_files[0].0 {
                InputKind::Native(table) => importer.add_native_table(table, &file_prefixes)?,
                InputKind::Foreign(index) => foreign.push((&FORMATS[index], file_prefixes)),
            }
        }
        foreign.retain(|(format, file_prefixes)| {
            let is_present = importer.has_table(format.provided_table);
            if is_present {
                importer.note_ignored_files(file_prefixes, format.provided_table);
            }
            !is_present
        });
        for (_, file_prefix) in &group.detected {
            importer.add_spreadsheet_result(file_prefix);
        }
        if !foreign.is_empty() || importer.embedded_outcomes.is_some() {
            importer.case = Case::read_parts(&importer.native_files, &CasePart::ALL)?;
            foreign.iter().try_for_each(|(format, file_prefixes)| {
                (format.read)(&mut importer, file_prefixes)
            })?;
            functions::reconcile_locations(&mut importer);
            outcome_merge::merge_outcomes(&mut importer);
            for output in importer.case.outputs(MatrixForm::List) {
                let table = ID_TABLES
                    .iter()
                    .find(|(_, id_table)| *id_table == output.path)
                    .map_or(output.path.as_str(), |(matrix, _)| matrix);
                if !importer.has_table(table) {
                    let bytes = output
                        .to_bytes()
                        .map_err(|error| Error::file(&output.path, error))?;
                    output_files.set(
                        &format!("{}/{}", group.directory, output.path),
                        Some(Arc::new(bytes)),
                    );
                }
            }
        }
        for path in importer
            .native_files
            .paths()
            .filter(|path| !path.contains('/'))
        {
            output_files.link(
                &format!("{}/{path}", group.directory),
                &importer.native_files,
                path,
            );
        }
        Ok(importer.notes)
    }

    fn add_spreadsheet_result(&mut self, file_prefix: &FilePrefix) {
        let mut notes = file_prefix.spreadsheet.notes.clone();
        match &file_prefix.spreadsheet.outcomes {
            Some(_) if self.has_table(name::TESTS) => notes.push(format!(
                "{} takes precedence over its outcomes",
                quote_input(&self.native_files.get_display_path(name::TESTS))
            )),
            Some(outcomes) => self.embedded_outcomes = Some(outcomes.clone()),
            None => {}
        }
        let display_path = self.files.get_display_path(&file_prefix.path);
        self.notes
            .extend(notes.iter().map(|note| format!("{display_path}: {note}")));
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.native_files
            .paths()
            .any(|path| matches_file_name(path, table))
    }

    /// The tests of the kill matrix and of the coverage.
    pub fn list_suites(&self) -> impl Iterator<Item = &Suite> {
        let kills = self.case.kills.iter().map(|kills| &kills.tests);
        kills.chain(self.case.coverage.iter().map(|coverage| &coverage.tests))
    }

    /// Notes that `file_prefixes` are ignored because the case already has `table`.
    pub fn note_ignored_files(&mut self, file_prefixes: &[&FilePrefix], table: &str) {
        let display_paths: Vec<_> = file_prefixes
            .iter()
            .map(|file_prefix| self.files.get_display_path(&file_prefix.path))
            .collect();
        self.notes.push(format!(
            "{table} takes precedence over {}",
            format_name_list(&display_paths)
        ));
    }

    /// Adds one of `file_prefixes` as the native `table`. A file with that name takes precedence.
    pub fn add_native_table(&mut self, table: &str, file_prefixes: &[&FilePrefix]) -> Result<()> {
        let (named, others): (Vec<&FilePrefix>, Vec<_>) = file_prefixes
            .iter()
            .partition(|file_prefix| matches_file_name(file_prefix.file_name(), table));
        if named.is_empty() && !self.has_table(table) {
            let file_prefix = self.require_single_file(&others, table)?;
            self.native_files.link(table, self.files, &file_prefix.path);
            // These headings also fit tables that were meant as coverage or outcomes.
            if [name::FEATURES, name::KILL_TESTS].contains(&table) {
                let display_path = quote_input(&self.files.get_display_path(&file_prefix.path));
                self.notes
                    .push(format!("{display_path} is read as {table}"));
            }
            return Ok(());
        }
        if !named.is_empty() {
            let file_prefix = self.require_single_file(&named, table)?;
            self.native_files
                .link(file_prefix.file_name(), self.files, &file_prefix.path);
        }
        if !others.is_empty() {
            self.note_ignored_files(&others, table);
        }
        Ok(())
    }

    /// Fails unless `file_prefixes` has exactly one file. `description` names it in the error.
    pub fn require_single_file<'p>(
        &self,
        file_prefixes: &[&'p FilePrefix],
        description: &str,
    ) -> Result<&'p FilePrefix> {
        match file_prefixes {
            [file_prefix] => Ok(file_prefix),
            _ => {
                let display_paths: Vec<_> = file_prefixes
                    .iter()
                    .map(|file_prefix| self.files.get_display_path(&file_prefix.path))
                    .collect();
                Err(Error::Request(format!(
                    "{} could each be the case's {description}; give one at a time",
                    format_name_list(&display_paths)
                )))
            }
        }
    }

    pub fn create_file_error(
        &self,
        file_prefix: &FilePrefix,
        error: impl Into<InputError>,
    ) -> Error {
        Error::in_file(&self.files.get_display_path(&file_prefix.path), error)
    }

    pub fn set_kills(&mut self, file_prefix: &FilePrefix, kills: MutantMatrix) -> Result<()> {
        let earlier = self.case.kills.replace(Arc::new(kills));
        earlier.map_or(Ok(()), |_| {
            Err(self.create_conflict_error(file_prefix, "kill matrix"))
        })
    }

    pub fn set_coverage(&mut self, file_prefix: &FilePrefix, coverage: Coverage) -> Result<()> {
        let earlier = self.case.coverage.replace(Arc::new(coverage));
        earlier.map_or(Ok(()), |_| {
            Err(self.create_conflict_error(file_prefix, "coverage"))
        })
    }

    fn create_conflict_error(&self, file_prefix: &FilePrefix, description: &str) -> Error {
        Error::Request(format!(
            "{} and another file both hold a {description}; give one of them",
            quote_input(&self.files.get_display_path(&file_prefix.path))
        ))
    }

    /// Notes that a report may list only each mutant's first killing tests. `remedy` says how to
    /// get all.
    pub fn note_first_killers(&mut self, remedy: &str) {
        self.notes.push(format!(
            "the report may hold only each mutant's first killers, so its other cells are unknown and SIMFL's models that need them are withheld; {remedy}"
        ));
    }
}
