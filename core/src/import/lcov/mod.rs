//! LCOV tracefiles: one with a `TN:` for each test, or one file for each test.

mod functions;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::builders::{CoverageBuilder, get_or_add_test};
use super::spans::FunctionSpans;
use super::{CaseImporter, FilePrefix, ImportFormat};
use crate::Result;
use crate::case::TestId;
use crate::error::InputErrorKind::{InvalidValue, MissingData, Truncated};
use crate::error::{InputError, format_name_list};
use crate::format::csv_reader::normalize_separators;
use crate::format::test_results::trim_common_parts;
use crate::format::{name, split_path};
use functions::TracedFile;

pub const FORMAT: ImportFormat = ImportFormat {
    name: "LCOV",
    provided_table: name::COVERAGE,
    is_one_per_case: false,
    detect: |file_prefix| {
        file_prefix
            .lines()
            .find(|line| !line.starts_with('#'))
            .is_some_and(|line| line.starts_with("TN:") || line.starts_with("SF:"))
    },
    read,
};

/// Languages in which a function seldom lies inside another.
const FLAT_EXTENSIONS: [&str; 2] = [".c", ".h"];

/// One source file under one test.
#[derive(Default)]
struct LcovRecord {
    file: String,
    functions: Vec<RecordedFunction>,
    /// Positions in `functions` by `FNL` index, or by name for those that have no `FNDA` yet.
    indices: HashMap<String, Vec<usize>>,
    lines: BTreeMap<u32, bool>,
}

struct RecordedFunction {
    name: String,
    first_line: u32,
    last_line: Option<u32>,
    is_called: Option<bool>,
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let mut coverage = CoverageBuilder::default();
    let mut source_files = BTreeMap::<String, TracedFile>::new();
    for (file_prefix, default_name) in file_prefixes.iter().zip(list_default_names(file_prefixes)) {
        let (mut name, mut current) = (default_name.clone(), None::<LcovRecord>);
        importer.files.for_each_line(&file_prefix.path, |line| {
            let (key, value) = line.trim().split_once(':').unwrap_or((line.trim(), ""));
            match (key, &mut current) {
                ("TN", _) if value.is_empty() => name.clone_from(&default_name),
                ("TN", _) => name = value.into(),
                ("SF", None) => {
                    current = Some(LcovRecord {
                        file: normalize_separators(value).into(),
                        ..LcovRecord::default()
                    })
                }
                ("SF", Some(_)) => {
                    return Err("the record before this one has no end_of_record".into());
                }
                ("DA", None) => return Err("DA comes before any SF".into()),
                ("end_of_record", Some(record)) => {
                    let test = get_or_add_test(&mut coverage.tests, &name)?;
                    record.add_to(source_files.entry(record.file.clone()).or_default(), test);
                    current = None;
                }
                (_, Some(record)) => record.read_field(key, value)?,
                (_, None) => {}
            }
            Ok(())
        })?;
        if current.is_some() {
            return Err(importer.create_file_error(
                file_prefix,
                Truncated
                    .with_message("the last record has no end_of_record, so the file is truncated"),
            ));
        }
    }
    if coverage.tests.len() < 2 {
        return Err(importer.create_file_error(file_prefixes[0], MissingData.with_message("it has no per-test coverage; capture each test separately, with `lcov --test-name` or to a file of its own")));
    }
    add_lines(importer, &source_files, &mut coverage);
    let mut coverage = coverage.finish();
    strip_shared_root(&mut coverage.lines);
    importer.set_coverage(file_prefixes[0], coverage)
}

impl LcovRecord {
    fn read_field(&mut self, key: &str, value: &str) -> Result<(), InputError> {
        let parse_line = |text: &str| {
            text.trim().parse::<u32>().map_err(|_| {
                InvalidValue.with_message(format!("{key} does not start with a line number"))
            })
        };
        let is_positive = |count: &str| match count.trim().parse::<f64>() {
            Ok(count) => Ok(count > 0.0),
            Err(_) => Err(MissingData.with_message(format!("{key} has no count"))),
        };
        let (first, rest) = value.split_once(',').unwrap_or((value, ""));
        let (second, third) = rest.split_once(',').unwrap_or((rest, ""));
        match key {
            "FN" => {
                let last_line = second.parse().ok().filter(|_| !third.is_empty());
                let name = if last_line.is_some() { third } else { rest };
                self.push_function(name, name, parse_line(first)?, last_line);
            }
            "FNL" => self.push_function(first, "", parse_line(second)?, third.parse().ok()),
            // Functions of one name have their counts in the same order.
            "FNDA" => {
                if let Some(indices) = self
                    .indices
                    .get_mut(rest)
                    .filter(|indices| !indices.is_empty())
                {
                    self.functions[indices.remove(0)].is_called = is_positive(first).ok();
                }
            }
            "FNA" => {
                let index = self.indices.get(first).and_then(|indices| indices.last());
                let function = &mut self.functions[*index.ok_or("FNA has no FNL")?];
                function.is_called = function.is_called.max(is_positive(second).ok());
                function.name = if third.is_empty() { rest } else { third }.into();
            }
            "DA" => *self.lines.entry(parse_line(first)?).or_default() |= is_positive(second)?,
            _ => {}
        }
        Ok(())
    }

    fn push_function(&mut self, key: &str, name: &str, first_line: u32, last_line: Option<u32>) {
        let indices = self.indices.entry(key.into()).or_default();
        indices.push(self.functions.len());
        self.functions.push(RecordedFunction {
            name: name.into(),
            first_line,
            last_line,
            is_called: None,
        });
    }

    fn add_to(&self, file: &mut TracedFile, test: TestId) {
        file.tests.insert(test);
        let mut first_lines = BTreeSet::new();
        for recorded in &self.functions {
            let function = file.functions.entry(recorded.first_line).or_default();
            if function.name.is_empty() {
                function.name.clone_from(&recorded.name);
            }
            function.last_line = function.last_line.max(recorded.last_line);
            function.record_count += usize::from(first_lines.insert(recorded.first_line));
            if let Some(is_called) = recorded.is_called {
                let callers = function.callers.get_or_insert_default();
                callers.extend(is_called.then_some(test));
            }
        }
        for (&number, is_covered) in &self.lines {
            let line = file.lines.entry(number).or_default();
            line.record_count += 1;
            line.tests.extend(is_covered.then_some(test));
        }
    }
}

fn add_lines(
    importer: &mut CaseImporter,
    source_files: &BTreeMap<String, TracedFile>,
    coverage: &mut CoverageBuilder,
) {
    let mut inferred = Vec::new();
    for (path, file) in source_files {
        let may_nest = file.lacks_last_lines()
            && !FLAT_EXTENSIONS
                .iter()
                .any(|extension| path.ends_with(extension));
        let source = may_nest.then(|| find_source(importer, path)).flatten();
        if may_nest && source.is_none() {
            inferred.push(split_path(path).1);
        }
        let functions = FunctionSpans::new(file.list_spans(source.as_deref()));
        for (&number, line) in &file.lines {
            let id = coverage.add_line(path, functions.find_function(number), Some(number));
            line.tests
                .iter()
                .for_each(|&test| coverage.mark_covered(id, test));
        }
    }
    if !inferred.is_empty() {
        importer.notes.push(format!(
            "LCOV does not say where the functions of {} end, so that is inferred from their calls; give the source files too, for exact ends",
            format_name_list(&inferred)
        ));
    }
}

/// The text of the one given file whose path shares the longest ending with `path`.
fn find_source(importer: &CaseImporter, path: &str) -> Option<String> {
    let candidates = importer
        .files
        .paths()
        .filter(|other| split_path(other).1 == split_path(path).1);
    let count_shared_parts = |other: &str| {
        let pairs = other.rsplit('/').zip(path.rsplit('/'));
        pairs.take_while(|(left, right)| left == right).count()
    };
    let mut matches: Vec<_> = candidates
        .map(|other| (count_shared_parts(other), other))
        .collect();
    matches.sort_unstable();
    let (count, best) = matches.pop()?;
    let is_unique = matches.last().is_none_or(|other| other.0 < count);
    importer.files.read_text(best).ok().filter(|_| is_unique)
}

/// For tests without `TN:`, the files' stems or, if those repeat, the parts in which paths differ.
fn list_default_names(file_prefixes: &[&FilePrefix]) -> Vec<String> {
    let paths: Vec<Vec<_>> = file_prefixes
        .iter()
        .map(|file_prefix| {
            let (directory, file) = split_path(file_prefix.path.trim_end_matches(".gz"));
            let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
            directory
                .split('/')
                .filter(|part| !part.is_empty())
                .chain([stem])
                .collect()
        })
        .collect();
    let stems: Vec<_> = paths.iter().map(|path| path[path.len() - 1]).collect();
    if BTreeSet::from_iter(&stems).len() == stems.len() {
        return stems.into_iter().map(String::from).collect();
    }
    let parts = trim_common_parts(paths.iter().map(Vec::as_slice).collect());
    let names = parts
        .into_iter()
        .zip(file_prefixes)
        .map(|(parts, file_prefix)| match parts {
            [] => file_prefix.file_name().into(),
            _ => parts.join("/"),
        });
    names.collect()
}

/// Removes the common directory of the absolute paths, since a case stores only relative ones.
fn strip_shared_root(lines: &mut [crate::Location]) {
    let is_absolute = |file: &str| file.starts_with('/') || file.get(1..3) == Some(":/");
    let Some(first) = lines
        .iter()
        .find(|line| is_absolute(&line.file))
        .map(|line| line.file.clone())
    else {
        return;
    };
    let is_shared = |root: &&str| {
        lines
            .iter()
            .all(|line| line.file.starts_with(root) || !is_absolute(&line.file))
    };
    let root = first
        .rmatch_indices('/')
        .map(|(end, _)| &first[..=end])
        .find(is_shared)
        .unwrap_or_default();
    lines
        .iter_mut()
        .for_each(|line| line.file = line.file.strip_prefix(root).unwrap_or(&line.file).into());
}
