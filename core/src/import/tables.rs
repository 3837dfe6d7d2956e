//! Detects native tables by their name or their header.

use super::FilePrefix;
use crate::format::{CasePart, matches_file_name, name};

const KEY_HEADINGS: [&str; 7] = [
    "mutant", "test", "variant", "changes", "line", "function", "file",
];

/// Each importable matrix, with the table that maps its test ids to names.
pub const ID_TABLES: [(&str, &str); 2] = [
    (name::KILL_MATRIX, name::KILL_TESTS),
    (name::COVERAGE, name::COVERAGE_TESTS),
];

/// The file or directory of the case format that `path`, relative to a case, is or lies in.
pub fn find_part_name(path: &str) -> Option<&'static str> {
    let top = path.split('/').next()?;
    let names = CasePart::ALL.iter().flat_map(|part| part.file_names());
    let mut names = names.chain(&[name::MANIFEST, name::EARLIER]).copied();
    names.find(|name| matches_file_name(top, name))
}

/// The table whose canonical name the file has.
pub fn detect_by_name(file_prefix: &FilePrefix) -> Option<&'static str> {
    let mut names = CasePart::ALL
        .iter()
        .flat_map(|part| part.file_names())
        .copied();
    names.find(|name| name.ends_with(".csv") && matches_file_name(file_prefix.file_name(), name))
}

/// Detects a table by its headings. The file name only decides between tables with the same
/// columns.
pub fn detect_by_header(file_prefix: &FilePrefix) -> Option<&'static str> {
    let headings = file_prefix.find_headings(&KEY_HEADINGS)?;
    let has_heading = |expected: &str| headings.iter().any(|heading| heading == expected);
    let file_name_contains = |word| file_prefix.file_name().to_ascii_lowercase().contains(word);
    let has_only_location_columns = headings.iter().all(|heading| {
        ["file", "function", "line", ""].contains(&&**heading) || heading.starts_with('@')
    });
    Some(match () {
        () if has_heading("mutant") && file_name_contains("change") => name::CHANGE_MATRIX,
        () if has_heading("mutant") => name::KILL_MATRIX,
        () if has_heading("variant") => name::VARIANTS,
        () if has_heading("changes") && has_heading("line") => name::VARIANTS_LINES,
        () if has_heading("test") && has_heading("depth") => name::STACKS,
        () if has_heading("test") && has_heading("id") && file_name_contains("change") => {
            name::CHANGE_TESTS
        }
        () if has_heading("test") && has_heading("id") && file_name_contains("cov") => {
            name::COVERAGE_TESTS
        }
        () if has_heading("test") && has_heading("id") => name::KILL_TESTS,
        () if has_heading("test") && file_name_contains("variant") => name::VARIANTS_TESTS,
        () if has_heading("test") => has_heading("outcome").then_some(name::TESTS)?,
        () if has_heading("technique") && has_heading("score") => name::SCORES,
        () if has_only_location_columns
            || file_name_contains("fault") && !file_name_contains("faultlens") =>
        {
            name::FAULTS
        }
        () if has_heading("covered_by") || has_heading("line") => name::COVERAGE,
        () if has_heading("function") && file_name_contains("cov") => name::COVERAGE,
        () => has_heading("function").then_some(name::FEATURES)?,
    })
}
