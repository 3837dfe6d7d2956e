//! Converts other tools' files, and native tables under other names, into a case or a study.
//!
//! Formats are detected by content. To add one, write a module with an `ImportFormat` and list it
//! in `FORMATS`.

mod builders;
mod case_importer;
mod coverage_py;
mod faults;
mod file_prefix;
mod functions;
mod grouping;
mod gzoltar;
mod incremental;
mod java;
mod lcov;
mod major;
mod mutation_report;
mod outcome_merge;
mod outcomes;
mod patch;
mod pit;
mod ranks;
mod scores;
mod spans;
mod spreadsheet;
mod tables;
mod tap;
mod tcm;
mod transposed;
mod unused;
mod workbook;

use std::ops::RangeInclusive;

use crate::format::name;
use crate::{Files, Result};
use case_importer::CaseImporter;
use file_prefix::FilePrefix;
pub use incremental::{CaseInputs, Conversion};

/// In detection and import order: a later format may depend on the tables of an earlier one.
const FORMATS: &[ImportFormat] = &[
    major::FORMAT,
    transposed::FORMAT,
    pit::FORMAT,
    coverage_py::FORMAT,
    mutation_report::FORMAT,
    gzoltar::FORMAT,
    tcm::FORMAT,
    lcov::FORMAT,
    outcomes::JUNIT,
    tap::FORMAT,
    outcomes::TRIGGERS,
    ranks::FORMAT,
    scores::FORMAT,
    patch::FORMAT,
    faults::LINES,
    outcomes::NAMES,
];

struct ImportFormat {
    name: &'static str,
    /// The native table that it provides. If the case has that table, the format's files are
    /// ignored.
    provided_table: &'static str,
    /// Whether such files in two directories belong to two faults.
    is_one_per_case: bool,
    detect: fn(&FilePrefix) -> bool,
    /// Reads all of one case's files in the format.
    read: fn(&mut CaseImporter, &[&FilePrefix]) -> Result<()>,
}

/// The detected format of a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InputKind {
    /// A table of the case format, with its canonical name.
    Native(&'static str),
    /// An index into [`FORMATS`].
    Foreign(usize),
}

fn detect_kind(file_prefix: &FilePrefix) -> Option<InputKind> {
    // A file with a canonical name may still have another tool's layout, and GZoltar has a
    // tests.csv.
    let named_table = tables::detect_by_name(file_prefix);
    let is_candidate = |format: &ImportFormat| {
        named_table.is_none_or(|table| {
            format.provided_table == table
                || (table, format.name) == (name::TESTS, gzoltar::FORMAT.name)
        })
    };
    match FORMATS
        .iter()
        .position(|format| is_candidate(format) && (format.detect)(file_prefix))
    {
        Some(index) if FORMATS[index].name != outcomes::NAMES.name => {
            Some(InputKind::Foreign(index))
        }
        // Nearly any text could be a list of names.
        names => named_table
            .or_else(|| tables::detect_by_header(file_prefix))
            .map(InputKind::Native)
            .or(names.map(InputKind::Foreign)),
    }
}

/// Given a path and its source, returns each function's name and lines; none for an unsupported
/// language.
pub type FunctionParser<'a> = &'a dyn Fn(&str, &[u8]) -> Vec<(String, RangeInclusive<u32>)>;

pub struct ImportResult {
    /// A case or a study in the native format.
    pub files: Files,
    /// Messages on input that was ignored, unmatched or incomplete.
    pub notes: Vec<String>,
    /// The files in no known format, except tables, which `notes` reports.
    pub unrecognized_paths: Vec<String>,
}

/// Converts `files` to the native format. A native case or study is returned unchanged.
pub fn convert(files: &Files, parse_functions: FunctionParser) -> Result<ImportResult> {
    let mut files = files.clone();
    for path in Vec::from_iter(
        files
            .paths()
            .filter(|path| unused::is_in_cache(path))
            .map(String::from),
    ) {
        files.set(&path, None);
    }
    let (mut detected, mut unknown) = (Vec::new(), Vec::new());
    for path in grouping::list_paths_to_inspect(&files) {
        for path in workbook::unpack(&mut files, path)? {
            let file_prefix = FilePrefix::read(&mut files, &path)?;
            if let Some(csv) = &file_prefix.spreadsheet.rewritten {
                files.replace_content(&path, csv.clone());
            }
            match detect_kind(&file_prefix) {
                Some(kind) => detected.push((kind, file_prefix)),
                None => unknown.push(file_prefix),
            }
        }
    }
    detected.sort_by_key(|(kind, _)| *kind);
    let (groups, ungrouped) = grouping::group_by_case(&files, &detected);
    let (mut notes, unrecognized_paths) = unused::describe_unknown(&files, &unknown);
    notes.extend(unused::describe_unused(
        &ungrouped,
        "the path names no fault that has a kill matrix or coverage",
    ));
    let mut imported = ImportResult {
        files: files.clone(),
        notes,
        unrecognized_paths,
    };
    // Remove the detected inputs, whose names could be mistaken for native tables. Lists of names
    // stay, so that the error for a missing case can list them.
    detected
        .iter()
        .filter(
            |(kind, _)| !matches!(kind, InputKind::Foreign(index) if FORMATS[*index].provided_table.is_empty()),
        )
        .for_each(|(_, file_prefix)| imported.files.set(&file_prefix.path, None));
    for group in &groups {
        let notes = CaseImporter::run(&files, group, parse_functions, &mut imported.files)?;
        let note_prefix = if groups.len() > 1 && !group.directory.is_empty() {
            format!("{}: ", group.directory)
        } else {
            String::new()
        };
        imported
            .notes
            .extend(notes.iter().map(|note| format!("{note_prefix}{note}")));
    }
    Ok(imported)
}
