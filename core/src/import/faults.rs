//! Fault locations from lists of faulty lines or methods.

use super::functions::FunctionIndex;
use super::{CaseImporter, FilePrefix, ImportFormat, java, scores};
use crate::error::format_name_list;
use crate::format::name;
use crate::{Location, Result};

/// `path#line#code` as in Defects4J's buggy-lines files, or `path:line`.
pub const LINES: ImportFormat = ImportFormat {
    name: "a list of faulty lines",
    provided_table: name::FAULTS,
    is_one_per_case: false,
    detect: |file_prefix| {
        file_prefix.lines().next().is_some()
            && file_prefix
                .lines()
                .take(5)
                .all(|line| parse_faulty_line(line).is_some())
            && !file_prefix.path.ends_with(".candidates")
    },
    read: read_lines,
};

fn parse_faulty_line(text: &str) -> Option<Location> {
    let end = text
        .match_indices('#')
        .nth(1)
        .map_or(text.len(), |(end, _)| end);
    let location = scores::parse_location(&text[..end]);
    (location.line.is_some() && location.file.contains('.') && !location.file.contains([' ', ',']))
        .then_some(location)
}

fn read_lines(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let mut lines = Vec::new();
    for file_prefix in file_prefixes {
        importer.files.for_each_line(&file_prefix.path, |text| {
            if !text.trim().is_empty() {
                lines.push(
                    parse_faulty_line(text.trim())
                        .ok_or("this is not `path#line` or `path:line`")?,
                );
            }
            Ok(())
        })?;
    }
    let functions = FunctionIndex::new(&importer.case);
    let faults: Vec<_> = lines
        .iter()
        .map(|line| functions.resolve_line(line, line.line))
        .collect();
    add_faults(importer, faults);
    Ok(())
}

/// Adds `names` as faulty methods if each parses as a Java method or is a function of the case.
/// Returns whether they were added.
pub fn read_methods(importer: &mut CaseImporter, names: &[&str]) -> bool {
    let functions = FunctionIndex::new(&importer.case);
    let method = |name: &&str| {
        let unqualified = Location::new("", name, None);
        if functions.find_matches(&unqualified).is_empty() {
            java::parse_location(name).filter(|method| !method.function.is_empty())
        } else {
            Some(unqualified)
        }
    };
    let methods: Vec<_> = names
        .iter()
        .map(method)
        .collect::<Option<_>>()
        .unwrap_or_default();
    // Test names also parse as methods, but their files are not in the matrix or the coverage.
    let are_measured = methods
        .iter()
        .any(|method| method.file.is_empty() || functions.find_file(&method.file).is_some());
    if are_measured {
        let resolve_method = |method: &Location| {
            Some(functions.find_matches(method))
                .filter(|matches| !matches.is_empty())
                .unwrap_or_else(|| vec![method.clone()])
        };
        let faults: Vec<_> = methods.iter().flat_map(resolve_method).collect();
        add_faults(importer, faults);
    }
    are_measured
}

/// Adds all `faults`, with a note on those that match no function of the case.
pub fn add_faults(importer: &mut CaseImporter, faults: Vec<Location>) {
    let functions = FunctionIndex::new(&importer.case);
    let unmatched: Vec<_> = faults
        .iter()
        .filter(|fault| functions.find_matches(fault).is_empty())
        .map(Location::to_string)
        .collect();
    if !unmatched.is_empty() {
        importer.notes.push(format!(
            "fault locations that match no function in the kill matrix or the coverage: {}",
            format_name_list(&unmatched)
        ));
    }
    importer.case.faults.extend(faults);
    importer.case.faults.sort();
    importer.case.faults.dedup();
}
