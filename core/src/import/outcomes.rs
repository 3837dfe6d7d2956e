//! Imports test outcomes from JUnit reports and from lists of names.

use super::unused::{UNKNOWN_HEADINGS, describe_unused};
use super::{CaseImporter, FilePrefix, ImportFormat, faults};
use crate::Result;
use crate::case::NameMatch;
use crate::format::test_log::{describe_unmatched_lines, find_failing_tests, has_failure_line};
use crate::format::{junit, name};

pub const JUNIT: ImportFormat = ImportFormat {
    name: "JUnit XML",
    provided_table: name::TESTS,
    is_one_per_case: false,
    detect: |file_prefix| {
        file_prefix.first_line().starts_with('<') && file_prefix.text.contains("<testsuite")
    },
    read: |importer, file_prefixes| {
        let (files, tests) = (
            importer.files,
            importer.reported_outcomes.get_or_insert_default(),
        );
        file_prefixes.iter().try_for_each(|file_prefix| {
            files.read(&file_prefix.path, |stream| {
                junit::read(&files.get_display_path(&file_prefix.path), stream, tests)
            })
        })
    },
};

/// Defects4J's trigger_tests and failing_tests: each name after `--- `, then its stack trace.
pub const TRIGGERS: ImportFormat = ImportFormat {
    name: "Defects4J's failing tests",
    provided_table: name::TESTS,
    is_one_per_case: false,
    detect: |file_prefix| {
        file_prefix.first_line().starts_with("--- ")
            && !file_prefix
                .lines()
                .nth(1)
                .is_some_and(|line| line.starts_with("+++ "))
    },
    read: |importer, file_prefixes| {
        file_prefixes.iter().try_for_each(|file_prefix| {
            importer.files.for_each_line(&file_prefix.path, |line| {
                importer
                    .failing_names
                    .extend(line.strip_prefix("--- ").map(|name| name.trim().into()));
                Ok(())
            })
        })
    },
};

/// One name per line. The case's tables decide whether they are failing tests, faulty methods or
/// unrelated text.
pub const NAMES: ImportFormat = ImportFormat {
    name: "a list of names",
    provided_table: "",
    is_one_per_case: false,
    detect: |file_prefix| {
        let is_prose = [
            "readme",
            "license",
            "licence",
            "notice",
            "changelog",
            "copying",
        ]
        .iter()
        .any(|name| file_prefix.stem().eq_ignore_ascii_case(name));
        let is_list = file_prefix
            .file_name()
            .rsplit_once('.')
            .is_none_or(|(_, extension)| {
                ["txt", "lst", "list", "csv", "tests", "methods", "gz"].contains(&extension)
            });
        // pytest's cache holds names of tests as JSON, in files with no extension.
        let is_json = matches!(file_prefix.first_line(), "{" | "[" | "{}" | "[]");
        is_list
            && !is_prose
            && !is_json
            && !file_prefix.text.contains('\0')
            && !file_prefix.first_line().is_empty()
    },
    read: read_names,
};

fn read_names(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let (mut tables, mut lists) = (Vec::new(), Vec::new());
    for file_prefix in file_prefixes {
        let text = importer.files.read_text(&file_prefix.path)?;
        let names: Vec<_> = text
            .split(['\r', '\n'])
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        let stem = file_prefix.stem().to_ascii_lowercase();
        let tests = || importer.list_suites().max_by_key(|tests| tests.len());
        let known_count = names
            .iter()
            .filter(|name| {
                importer
                    .list_suites()
                    .any(|tests| tests.find(name) != NameMatch::NotFound)
            })
            .count();
        // A list of all tests, or of the relevant ones, does not say which fail.
        let is_full_test_list = ["all", "relevant", "pass"]
            .iter()
            .any(|word| stem.contains(word))
            || tests().is_some_and(|tests| names.len() >= tests.len().max(2));
        let is_named_as_failures = ["fail", "trigger"].iter().any(|word| stem.contains(word));
        if is_named_as_failures || (2 * known_count >= names.len().max(1) && !is_full_test_list) {
            if importer.has_table(name::TESTS) {
                importer.note_ignored_files(&[file_prefix], name::TESTS);
            }
            if has_failure_line(&text) && importer.list_suites().next().is_some() {
                let failing = find_failing_tests(&text, &importer.case.list_tests());
                importer.failing_names.extend(failing.names);
                let unmatched = Some(failing.unmatched_lines).filter(|lines| !lines.is_empty());
                importer
                    .notes
                    .extend(unmatched.as_deref().map(describe_unmatched_lines));
            } else {
                importer
                    .failing_names
                    .extend(names.iter().map(|&name| name.into()));
            }
        } else if (importer.has_table(name::FAULTS) || !faults::read_methods(importer, &names))
            && file_prefix.get_extension().is_some()
        {
            let is_table =
                file_prefix.is_named_as_table() && file_prefix.text.contains([',', ';', '\t']);
            let unused = if is_table { &mut tables } else { &mut lists };
            unused.push(importer.files.get_display_path(&file_prefix.path));
        }
    }
    importer
        .notes
        .extend(describe_unused(&tables, UNKNOWN_HEADINGS));
    importer.notes.extend(describe_unused(
        &lists,
        "a list must name some of the case's tests, which fail, or its faulty functions",
    ));
    Ok(())
}
