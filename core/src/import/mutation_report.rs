//! The mutation-testing report schema of Stryker, Mull and Infection, versions 1 and 2.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::builders::{KillMatrixBuilder, add_test};
use super::spans::FunctionSpans;
use super::{CaseImporter, FilePrefix, ImportFormat};
use crate::Result;
use crate::case::{CellStatus, Mutant, Outcome, TestId};
use crate::error::InputError;
use crate::error::InputErrorKind::MissingData;
use crate::format::csv_reader::normalize_separators;
use crate::format::name;
use crate::format::source_text::{Position, SourceText};
use crate::format::test_results::{TestResults, split_into_scope};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "a mutation-testing report",
    provided_table: name::KILL_MATRIX,
    is_one_per_case: true,
    // The keys may be in any order, and a long `source` may push the others beyond the file prefix.
    detect: |file_prefix| {
        let has_key = |key: &str| file_prefix.text.contains(&format!("\"{key}\""));
        file_prefix.first_line().starts_with('{')
            && !has_key("$id")
            && (has_key("schemaVersion")
                || has_key("mutatorName")
                || has_key("testFiles")
                || has_key("files") && has_key("source"))
    },
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MutationReport {
    files: BTreeMap<String, ReportedFile>,
    #[serde(default)]
    test_files: BTreeMap<String, TestFile>,
    project_root: Option<String>,
    #[serde(default)]
    config: Value,
    #[serde(default)]
    framework: Value,
}

#[derive(Deserialize)]
struct ReportedFile {
    #[serde(default)]
    language: String,
    #[serde(default)]
    source: String,
    mutants: Vec<ReportedMutant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReportedMutant {
    /// Text in the schema, and a number in some reports.
    id: Value,
    #[serde(default)]
    mutator_name: String,
    replacement: Option<String>,
    location: ReportedRange,
    status: String,
    killed_by: Option<Vec<Value>>,
    covered_by: Option<Vec<Value>>,
    /// It runs when the program loads, so tests that do not cover it may kill it.
    #[serde(rename = "static")]
    is_static: Option<bool>,
    /// Only in Faultlens's exports: exactly the tests that were not run.
    unknown_tests: Option<Vec<Value>>,
}

impl ReportedMutant {
    fn get_killers(&self) -> &[Value] {
        self.killed_by.as_deref().unwrap_or_default()
    }

    /// The tests that may not have been run, killers among them. `None` means all tests.
    ///
    /// Several killers do not prove a full run, since a run that stops early finishes the tests in
    /// progress. Nor does `testsCompleted`: StrykerJS may run every test and still list only the
    /// first killer.
    fn list_unproven_tests(&self, is_bail_disabled: bool) -> Option<&[Value]> {
        let killers = self.get_killers();
        match self.status.as_str() {
            _ if self.unknown_tests.is_some() => self.unknown_tests.as_deref(),
            "Survived" | "NoCoverage" => Some(&[]),
            "Killed" if killers.is_empty() => None,
            "Killed" if is_bail_disabled => Some(&[]),
            "Killed" if self.is_static != Some(true) => {
                let covering = self.covered_by.as_deref()?;
                let ids: BTreeSet<_> = covering.iter().map(format_id).collect();
                let is_covering = |killer| ids.contains(&format_id(killer));
                killers.iter().all(is_covering).then_some(covering)
            }
            _ => None,
        }
    }
}

#[derive(Deserialize)]
struct ReportedRange {
    start: Position,
    end: Position,
}

#[derive(Deserialize)]
struct TestFile {
    tests: Vec<ReportTestCase>,
}

#[derive(Deserialize)]
struct ReportTestCase {
    id: Value,
    name: String,
}

fn format_id(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), Into::into)
}

impl MutationReport {
    fn has_killers(&self) -> bool {
        let mut mutants = self.files.values().flat_map(|file| &file.mutants);
        mutants.any(|mutant| !mutant.get_killers().is_empty())
    }

    /// How to get a report that proves a full matrix from the tool that made this one.
    fn get_remedy(&self) -> String {
        const DECLARATION: &str = r#"the report does not record that, so then add `"config": {"disableBail": true}` to it"#;
        // Stryker.NET does not name itself.
        let is_csharp = self.files.values().any(|file| file.language == "cs");
        match self.framework["name"].as_str() {
            Some("StrykerJS") => "run `stryker run --disableBail`".into(),
            Some("Faultlens") => "export a case that has a full matrix".into(),
            Some("cargo-mutants") => {
                format!("run `cargo mutants -- --no-fail-fast`; {DECLARATION}")
            }
            _ if is_csharp => format!("run `dotnet stryker --disable-bail`; {DECLARATION}"),
            _ => format!("make the tool run every test after a failure; {DECLARATION}"),
        }
    }

    /// Adds the tests of `testFiles`, and returns them by the report's ids.
    fn add_tests(
        &self,
        kills: &mut KillMatrixBuilder,
    ) -> Result<HashMap<String, TestId>, InputError> {
        let (mut results, mut ids) = (TestResults::default(), HashMap::default());
        for (path, file) in &self.test_files {
            let scope = split_into_scope(&self.to_relative_path(path));
            for test in &file.tests {
                let id = TestId::new(ids.len());
                if *ids.entry(format_id(&test.id)).or_insert(id) == id {
                    results.push(&scope, &test.name, Outcome::Pass);
                }
            }
        }
        for (name, outcome) in results.into_suite().iter() {
            add_test(&mut kills.tests, name, outcome)?;
        }
        Ok(ids)
    }

    /// Makes `path` relative to the project root, and removes `..` components and drive letters.
    fn to_relative_path(&self, path: &str) -> String {
        let (path, root) = (
            normalize_separators(path),
            normalize_separators(self.project_root.as_deref().unwrap_or_default()),
        );
        let relative_path = path
            .strip_prefix(root.trim_end_matches('/'))
            .filter(|rest| root.contains(':') || root.starts_with('/') && rest.starts_with('/'));
        let parts = relative_path
            .unwrap_or(&path)
            .split('/')
            .filter(|part| !matches!(*part, "" | "." | "..") && !part.ends_with(':'));
        parts.collect::<Vec<_>>().join("/")
    }
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let file_prefix = importer.require_single_file(file_prefixes, "kill matrix")?;
    let report: MutationReport = importer.files.read_json(&file_prefix.path)?;
    if !report.has_killers() {
        return Err(importer.create_file_error(file_prefix, MissingData.with_message("the report does not say which tests kill its mutants (`killedBy`), so it holds no kill matrix; run the tool with per-test results")));
    }
    let mut kills = KillMatrixBuilder::default();
    let mut tests = report
        .add_tests(&mut kills)
        .map_err(|error| importer.create_file_error(file_prefix, error))?;
    let is_bail_disabled = report.config["disableBail"] == true;
    let mut may_have_bailed = false;
    for (path, file) in &report.files {
        let (path, source) = (report.to_relative_path(path), SourceText::new(&file.source));
        let functions =
            FunctionSpans::new((importer.parse_functions)(&path, file.source.as_bytes()));
        for reported in &file.mutants {
            let ReportedRange { start, end } = reported.location;
            let mutant = kills.add_mutant(Mutant {
                name: &format_id(&reported.id),
                file: &path,
                function: functions.find_function(start.line),
                line: Some(start.line),
                column: source.get_byte_column(start),
                operator: &reported.mutator_name,
                original: source.get_range(start, end).unwrap_or_default(),
                replacement: reported.replacement.as_deref().unwrap_or_default(),
            });
            let killers = reported.get_killers();
            let unproven = reported.list_unproven_tests(is_bail_disabled);
            may_have_bailed |= reported.status == "Killed"
                && !is_bail_disabled
                && unproven.is_none_or(|unproven| unproven.len() > killers.len());
            let kill_status = if reported.status == "Timeout" {
                CellStatus::Limit
            } else {
                CellStatus::Check
            };
            // A test that is both a killer and unknown counts as a killer.
            for (ids, status) in [
                (killers, kill_status),
                (unproven.unwrap_or_default(), CellStatus::Unknown),
            ] {
                for id in ids.iter().map(format_id) {
                    // Without `testFiles`, a test's id serves as its name.
                    if !tests.contains_key(&id) {
                        let test = add_test(&mut kills.tests, &id, Outcome::Pass);
                        tests.insert(
                            id.clone(),
                            test.map_err(|error| importer.create_file_error(file_prefix, error))?,
                        );
                    }
                    kills.set_cell(mutant, tests[&id], status);
                }
            }
            if unproven.is_none() {
                kills.mark_row_partial(mutant);
            }
        }
        if !file.source.is_empty() {
            importer
                .case
                .reference_sources
                .insert(path, file.source.as_bytes().into());
        }
    }
    if may_have_bailed {
        importer.note_first_killers(&report.get_remedy());
    }
    importer.set_kills(file_prefix, kills.finish())
}
