//! Builds a case from files that are added in several steps.
//!
//! Formats refer to each other: a list of failing tests needs the matrix for the passing ones. So
//! each addition converts all of the case's inputs again, and their order makes no difference. A
//! newer input replaces an older one that provides the same table.

mod conversion;
mod input;

pub use conversion::Conversion;

use super::tables::find_part_name;
use super::{FilePrefix, InputKind, detect_kind, grouping, workbook};
use crate::format::{matches_file_name, name};
use crate::{Error, Files, Result};
use input::{ADDED, InputFile, STORED};

/// A second one of these tables starts a separate case, unless the user chooses otherwise.
const PRIMARY_TABLES: [&str; 2] = [name::KILL_MATRIX, name::COVERAGE];

/// Files that make up a case or a part of one, each with the table that it provides.
#[derive(Clone, Default)]
pub struct CaseInputs(Vec<InputFile>);

impl CaseInputs {
    /// Recognises files as the user gave them.
    pub fn from_files(files: &Files) -> Result<Self> {
        let root = match files.find_case_directories()[..] {
            [root] if !root.is_empty() => format!("{root}/"),
            _ => String::new(),
        };
        let (mut unpacked, mut inputs) = (files.clone(), Vec::new());
        let mut candidates = grouping::list_paths_to_inspect(files);
        for path in files.paths() {
            let relative = path.strip_prefix(&root);
            if relative.is_some_and(|relative| {
                find_part_name(relative).is_some_and(|name| !name.ends_with(".csv"))
            }) {
                inputs.push(InputFile::new(files, path, relative, None));
            }
        }
        candidates.retain(|path| {
            let part = path.strip_prefix(&root).and_then(find_part_name);
            part.is_none_or(|name| name.ends_with(".csv"))
        });
        for path in candidates {
            for path in workbook::unpack(&mut unpacked, path)? {
                let file_prefix = FilePrefix::read(&mut unpacked, &path)?;
                let kind = detect_kind(&file_prefix);
                let is_verbatim = file_prefix.spreadsheet.rewritten.is_none()
                    && file_prefix.spreadsheet.outcomes.is_none();
                let is_canonical = |relative: &str| matches!(kind, Some(InputKind::Native(table)) if matches_file_name(relative, table));
                let native_path = path
                    .strip_prefix(&root)
                    .filter(|relative| is_verbatim && is_canonical(relative));
                inputs.push(InputFile::new(&unpacked, &path, native_path, kind));
            }
        }
        Ok(Self(inputs))
    }

    /// `native` holds a case's files except the generated ones. `foreign_inputs` comes from its
    /// last [`Conversion`].
    pub fn from_case(native: &Files, foreign_inputs: &Files) -> Result<Self> {
        let (mut foreign_inputs, mut inputs) = (foreign_inputs.clone(), Vec::new());
        for path in native.paths() {
            let table = find_part_name(path).filter(|name| name.ends_with(".csv"));
            inputs.push(InputFile::new(
                native,
                path,
                Some(path),
                table.map(InputKind::Native),
            ));
        }
        for path in Vec::from_iter(foreign_inputs.paths().map(String::from)) {
            let kind = detect_kind(&FilePrefix::read(&mut foreign_inputs, &path)?);
            inputs.push(InputFile::new(&foreign_inputs, &path, None, kind));
        }
        Ok(Self(inputs))
    }

    fn provides(&self, tables: &[&str]) -> bool {
        self.0.iter().any(|input| tables.contains(&input.table))
    }

    /// Whether these hold a kill matrix or coverage.
    pub fn has_primary_table(&self) -> bool {
        self.provides(&PRIMARY_TABLES)
    }

    /// Whether these hold a study's ranks, or the files of several faults.
    pub fn is_study(&self) -> bool {
        let to_detected = |input: &InputFile| {
            let file_prefix = FilePrefix {
                path: input.path.clone(),
                text: String::new(),
                spreadsheet: Default::default(),
            };
            Some((input.kind?, file_prefix))
        };
        let mut detected: Vec<_> = self.0.iter().filter_map(to_detected).collect();
        detected.sort_by_key(|(kind, _)| *kind);
        self.provides(&[name::RANKS])
            || grouping::group_by_case(&self.to_files(), &detected).0.len() > 1
    }

    /// Whether these would replace the kill matrix or the coverage of `case`. `is_directory` says
    /// that they came in a directory; with either table, that is a case if it replaces anything.
    pub fn is_separate_from(&self, case: &Self, is_directory: bool) -> Result<bool> {
        let mut all_inputs = case.clone();
        all_inputs.append(self, ADDED);
        let superseded = all_inputs.remove_superseded()?;
        let is_complete = is_directory && self.has_primary_table() && !superseded.0.is_empty();
        Ok(superseded.has_primary_table() || is_complete)
    }

    /// Each file under the path from which [`Self::from_files`] recognises it again.
    pub fn to_files(&self) -> Files {
        let mut files = Files::default();
        for input in &self.0 {
            files.link(&input.path, &input.file, &input.path);
        }
        files
    }

    fn append(&mut self, newer: &Self, generation: u8) {
        let set_generation = |input: &InputFile| InputFile {
            generation,
            ..input.clone()
        };
        self.0.extend(newer.0.iter().map(set_generation));
    }

    /// Returns the inputs that it removed.
    fn remove_superseded(&mut self) -> Result<Self> {
        let newer: Vec<_> = (self.0.iter())
            .filter(|input| input.generation > STORED && input.is_used())
            .collect();
        let (mut retained, mut removed) = (Vec::new(), Vec::new());
        for input in &self.0 {
            let is_superseded = (newer.iter()).try_fold(false, |is_superseded, other| {
                Ok::<_, Error>(is_superseded || other.supersedes(input)?)
            })?;
            match is_superseded {
                true => removed.push(input.clone()),
                false => retained.push(input.clone()),
            }
        }
        self.0 = retained;
        Ok(Self(removed))
    }
}
