//! Inputs that are ignored: tools' caches silently, and tables with a note.

use super::FilePrefix;
use crate::Files;
use crate::error::format_name_list;
use crate::format::name;

const CACHE_DIRECTORIES: [&str; 8] = [
    "node_modules",
    "__pycache__",
    "site-packages",
    ".git",
    ".hypothesis",
    ".nox",
    ".tox",
    ".venv",
];

const UNSUPPORTED_WORKBOOK_EXTENSIONS: [&str; 4] = ["ods", "fods", "numbers", "xlsb"];

/// Whether `path` lies in a tool's cache or another hidden directory. A hidden directory at the top
/// may be one that the user chose, and a case's source text is kept whole.
pub fn is_in_cache(path: &str) -> bool {
    let directories = crate::format::split_path(path).0.split('/').enumerate();
    directories
        .take_while(|(_, directory)| ![name::SOURCES, name::REFERENCE_SOURCES].contains(directory))
        .any(|(depth, directory)| {
            CACHE_DIRECTORIES.contains(&directory)
                || directory.starts_with('.') && (depth > 0 || directory.contains("cache"))
        })
}

/// Returns notes on the tables among `file_prefixes`, which are in no known format, and the other
/// paths.
pub fn describe_unknown(files: &Files, file_prefixes: &[FilePrefix]) -> (Vec<String>, Vec<String>) {
    let (mut tables, mut workbooks, mut other_paths) = (Vec::new(), Vec::new(), Vec::new());
    for file_prefix in file_prefixes {
        if file_prefix.has_extension(&UNSUPPORTED_WORKBOOK_EXTENSIONS) {
            workbooks.push(files.get_display_path(&file_prefix.path));
        } else if file_prefix.is_named_as_table() && !file_prefix.first_line().is_empty() {
            tables.push(files.get_display_path(&file_prefix.path));
        } else {
            other_paths.push(file_prefix.path.clone());
        }
    }
    let notes = [
        describe_unused(&tables, UNKNOWN_HEADINGS),
        describe_unused(&workbooks, "save it as .xlsx or CSV"),
    ];
    (notes.into_iter().flatten().collect(), other_paths)
}

pub const UNKNOWN_HEADINGS: &str = "a kill matrix needs the headings `mutant` and `function`, coverage `line` or `function`, and outcomes `test` and `outcome`";

pub fn describe_unused(labels: &[String], reason: &str) -> Option<String> {
    (!labels.is_empty()).then(|| format!("not used: {}; {reason}", format_name_list(labels)))
}
