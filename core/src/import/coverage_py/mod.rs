//! coverage.py's JSON report, made with `--show-contexts`.

mod contexts;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Deserialize;

use super::builders::{CoverageBuilder, get_or_add_test};
use super::spans::FunctionSpans;
use super::{CaseImporter, FilePrefix, ImportFormat};
use crate::Result;
use crate::case::Outcome;
use crate::error::InputErrorKind::MissingData;
use crate::format::csv_reader::normalize_separators;
use crate::format::name;
use contexts::{ContextParser, has_only_first_tests};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "coverage.py",
    provided_table: name::COVERAGE,
    is_one_per_case: true,
    detect: |file_prefix| {
        file_prefix.first_line().starts_with('{')
            && ["\"executed_lines\"", "\"show_contexts\""]
                .iter()
                .any(|key| file_prefix.text.contains(key))
    },
    read,
};

#[derive(Deserialize)]
struct CoverageReport {
    #[serde(default)]
    meta: ReportMetadata,
    files: BTreeMap<String, FileCoverage>,
    /// Lists of names by outcome, which the FLOSS tool adds.
    #[serde(default)]
    tests: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
struct ReportMetadata {
    version: Option<String>,
}

#[derive(Deserialize)]
struct FileCoverage {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    #[serde(default)]
    excluded_lines: BTreeSet<u32>,
    /// A negative line is a function's exit.
    #[serde(default)]
    executed_branches: Vec<[i64; 2]>,
    #[serde(default)]
    contexts: BTreeMap<u32, Vec<String>>,
    /// Since coverage.py 7.6. The module's own lines have an empty name.
    #[serde(default)]
    functions: BTreeMap<String, FunctionCoverage>,
}

#[derive(Deserialize)]
struct FunctionCoverage {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
}

const RECOMMENDED_COMMANDS: &str = "run `COVERAGE_CORE=ctrace pytest --cov --cov-context=test`, then `coverage json --show-contexts`";

impl ReportMetadata {
    /// The `sysmon` core came with coverage.py 7.4.
    fn may_use_sysmon(&self) -> bool {
        let parse_version = |version: &String| {
            Vec::from_iter(
                version
                    .split('.')
                    .map_while(|part| part.parse::<u32>().ok()),
            )
        };
        self.version
            .as_ref()
            .is_none_or(|version| parse_version(version) >= vec![7, 4])
    }
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let file_prefix = importer.require_single_file(file_prefixes, "coverage")?;
    let report: CoverageReport = importer.files.read_json(&file_prefix.path)?;
    let mut coverage = CoverageBuilder::default();
    for (list, outcome) in [
        ("failed", Outcome::Fail),
        ("passed", Outcome::Pass),
        ("skipped", Outcome::Skip),
    ] {
        for name in report.tests.get(list).into_iter().flatten() {
            let test = get_or_add_test(&mut coverage.tests, name)
                .map_err(|error| importer.create_file_error(file_prefix, error))?;
            coverage.tests.set_outcome(test, outcome);
        }
    }
    importer.embedded_outcomes = Some(coverage.tests.clone()).filter(|tests| !tests.is_empty());
    let parser = ContextParser::new(&report);
    let tests_by_file: Vec<_> = report
        .files
        .values()
        .map(|file| parser.list_tests(file))
        .collect();
    if tests_by_file
        .iter()
        .flatten()
        .all(|(_, tests)| tests.is_empty())
    {
        return Err(importer.create_file_error(
            file_prefix,
            MissingData.with_message(format!(
                "the report does not say which test covers a line; {RECOMMENDED_COMMANDS}"
            )),
        ));
    }
    // With `dynamic_context`, which gives no phases, coverage.py avoids that core by itself.
    if parser.has_phases
        && report.meta.may_use_sysmon()
        && has_only_first_tests(&report, &tests_by_file)
    {
        return Err(importer.create_file_error(file_prefix, MissingData.with_message(format!(
            "each line seems to have only the first test that ran it, as coverage.py records by default from Python 3.14; {RECOMMENDED_COMMANDS}. \
             If the tests really share no line, replace --cov-context by `dynamic_context = test_function` under [run] in .coveragerc"
        ))));
    }
    for ((path, file), tests_by_line) in report.files.iter().zip(&tests_by_file) {
        let path = normalize_separators(path);
        let regions = file.functions.iter().flat_map(|(name, region)| {
            region
                .executed_lines
                .iter()
                .chain(&region.missing_lines)
                .map(move |line| (line, if name.is_empty() { "<module>" } else { name }))
        });
        let functions: HashMap<_, _> = regions.collect();
        let function_spans = FunctionSpans::new(
            importer
                .case
                .sources
                .get(&*path)
                .map_or(Vec::new(), |source| {
                    (importer.parse_functions)(&path, source)
                }),
        );
        for (line, tests) in tests_by_line {
            let location_id = coverage.add_line(
                &path,
                functions
                    .get(line)
                    .copied()
                    .unwrap_or_else(|| function_spans.find_function(*line)),
                Some(*line),
            );
            for name in tests {
                let test = get_or_add_test(&mut coverage.tests, name)
                    .map_err(|error| importer.create_file_error(file_prefix, error))?;
                coverage.mark_covered(location_id, test);
            }
        }
    }
    importer.set_coverage(file_prefix, coverage.finish())
}
