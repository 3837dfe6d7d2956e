//! Matches functions across different tools' spellings of their names and paths.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::CaseImporter;
use crate::case::Coverage;
use crate::error::format_name_list;
use crate::format::name;
use crate::{Case, Location};

/// Each function's first and last known line.
type LineRanges = BTreeMap<Arc<str>, Option<(u32, u32)>>;

/// The functions of one table, by file.
#[derive(Default)]
struct FunctionTable(BTreeMap<Arc<str>, LineRanges>);

impl FunctionTable {
    fn new(locations: &[Location]) -> Self {
        let mut table = Self::default();
        for Location {
            file,
            function,
            line,
        } in locations
        {
            let lines = table
                .0
                .entry(file.clone())
                .or_default()
                .entry(function.clone())
                .or_default();
            *lines = line
                .map(|line| {
                    lines.map_or((line, line), |(first, last)| {
                        (first.min(line), last.max(line))
                    })
                })
                .or(*lines);
        }
        table
    }

    /// Finds `path`, or the only file for which one path is a suffix of the other.
    fn find_file(&self, path: &str) -> Option<&Arc<str>> {
        let has_path_suffix = |long: &str, short: &str| {
            long.strip_suffix(short)
                .is_some_and(|start| start.ends_with('/'))
        };
        let mut suffix_matches = self
            .0
            .keys()
            .filter(|file| has_path_suffix(file, path) || has_path_suffix(path, file));
        self.0
            .get_key_value(path)
            .map(|(file, _)| file)
            .or_else(|| {
                suffix_matches
                    .next()
                    .filter(|_| suffix_matches.next().is_none())
            })
    }

    /// The functions with the name of `target` and the closest parameters. A name without a
    /// parameter list matches every overload.
    fn find_matches(&self, target: &Location) -> Vec<Location> {
        let files: Vec<_> = if target.file.is_empty() {
            self.0.keys().collect()
        } else {
            self.find_file(&target.file).into_iter().collect()
        };
        let (method_name, parameters) = split_signature(&target.function);
        let overloads = files.into_iter().flat_map(|file| {
            let candidates = self.0[file].range::<str, _>((
                std::ops::Bound::Included(method_name),
                std::ops::Bound::Unbounded,
            ));
            let overloads = candidates
                .map(|(function, _)| function)
                .take_while(move |function| function.starts_with(method_name));
            overloads
                .filter(move |function| {
                    !method_name.is_empty() && split_signature(function).0 == method_name
                })
                .map(|function| Location {
                    file: file.clone(),
                    function: function.clone(),
                    line: target.line,
                })
        });
        let overloads: Vec<_> = overloads.collect();
        let Some(target_parameters) = parameters else {
            return overloads;
        };
        let get_distance = |other: &Location| {
            split_signature(&other.function)
                .1
                .map_or(Some(0), |other_parameters| {
                    compute_parameter_distance(method_name, &target_parameters, &other_parameters)
                })
        };
        let min_distance = overloads.iter().filter_map(get_distance).min();
        let matches: Vec<_> = overloads
            .into_iter()
            .filter(|other| min_distance.is_some() && get_distance(other) == min_distance)
            .collect();
        if matches.len() == 1 || target.file.is_empty() {
            matches
        } else {
            Vec::new()
        }
    }

    fn find_enclosing_function(&self, path: &str, line: u32) -> Option<Location> {
        let file = self.find_file(path)?;
        let spans = self.0[file]
            .iter()
            .filter(|(function, _)| !function.is_empty())
            .filter_map(|(function, lines)| Some((function, (*lines)?)));
        let (function, _) = spans
            .filter(|(_, (first, last))| (*first..=*last).contains(&line))
            .min_by_key(|(_, (first, last))| last - first)?;
        Some(Location {
            file: file.clone(),
            function: function.clone(),
            line: None,
        })
    }
}

/// The distance between two parameter lists, or `None` if they cannot belong to one method.
/// Bytecode erases type variables, and prepends the outer object, or an enum's name and ordinal, to
/// a constructor's parameters.
fn compute_parameter_distance(
    method: &str,
    target_parameters: &[&str],
    other_parameters: &[&str],
) -> Option<usize> {
    let is_type_variable = |type_name: &str| type_name.trim_end_matches("[]").len() <= 2;
    let are_compatible = target_parameters
        .iter()
        .rev()
        .zip(other_parameters.iter().rev())
        .all(|(a, b)| a == b || is_type_variable(a) || is_type_variable(b));
    let extra_count = target_parameters.len().abs_diff(other_parameters.len());
    let may_have_synthetic_parameters = method.ends_with("<init>")
        && (extra_count == 2 || extra_count == 1 && method.contains('$'));
    (are_compatible && (extra_count == 0 || may_have_synthetic_parameters))
        .then_some(usize::from(target_parameters != other_parameters) + extra_count)
}

fn split_signature(function: &str) -> (&str, Option<Vec<&str>>) {
    match function
        .strip_suffix(')')
        .and_then(|function| function.split_once('('))
    {
        Some((method_name, list)) => (
            method_name,
            Some(
                list.split(',')
                    .map(str::trim)
                    .filter(|type_name| !type_name.is_empty())
                    .collect(),
            ),
        ),
        None => (function, None),
    }
}

/// The functions of a case's kill matrix and coverage.
pub struct FunctionIndex {
    reference: FunctionTable,
    failing: FunctionTable,
}

impl FunctionIndex {
    pub fn new(case: &Case) -> Self {
        Self {
            reference: case
                .kills
                .as_ref()
                .map(|kills| FunctionTable::new(kills.mutants.locations().as_slice()))
                .unwrap_or_default(),
            failing: case
                .coverage
                .as_ref()
                .map(|coverage| FunctionTable::new(&coverage.lines))
                .unwrap_or_default(),
        }
    }

    pub fn find_file(&self, path: &str) -> Option<&Arc<str>> {
        self.reference
            .find_file(path)
            .or_else(|| self.failing.find_file(path))
    }

    /// The functions that match `target`: those of the kill matrix, else those of the coverage.
    pub fn find_matches(&self, target: &Location) -> Vec<Location> {
        Some(self.reference.find_matches(target))
            .filter(|matches| !matches.is_empty())
            .unwrap_or_else(|| self.failing.find_matches(target))
    }

    /// Adds the enclosing function to `line`, which is in the failing version. It is looked up in
    /// the coverage, else in the kill matrix at `reference_line`.
    pub fn resolve_line(&self, line: &Location, reference_line: Option<u32>) -> Location {
        let enclosing_function = (line
            .line
            .and_then(|number| self.failing.find_enclosing_function(&line.file, number)))
        .or_else(|| {
            self.reference
                .find_enclosing_function(&line.file, reference_line?)
        })
        .filter(|_| line.function.is_empty());
        self.canonicalize_location(&Location {
            line: line.line,
            ..enclosing_function.unwrap_or_else(|| line.clone())
        })
    }

    fn canonicalize_location(&self, location: &Location) -> Location {
        match <[_; 1]>::try_from(self.find_matches(location)) {
            Ok([unique_match]) => unique_match,
            Err(_) => Location {
                file: self
                    .find_file(&location.file)
                    .unwrap_or(&location.file)
                    .clone(),
                ..location.clone()
            },
        }
    }
}

/// Renames the locations of imported coverage and scores to the kill matrix's spelling, with a note
/// on unmatched functions.
pub fn reconcile_locations(importer: &mut CaseImporter) {
    let functions = FunctionIndex::new(&importer.case);
    let mut canonical_locations = BTreeMap::new();
    let mut canonicalize = |location: &mut Location| {
        let Location { file, function, .. } = canonical_locations
            .entry((location.file.clone(), location.function.clone()))
            .or_insert_with(|| functions.canonicalize_location(location))
            .clone();
        *location = Location {
            file,
            function,
            line: location.line,
        };
    };
    if !importer.has_table(name::SCORES) {
        importer
            .case
            .scores
            .iter_mut()
            .for_each(|score| canonicalize(&mut score.location));
    }
    let (Some(coverage), Some(_), false) = (
        &importer.case.coverage,
        &importer.case.kills,
        importer.has_table(name::COVERAGE),
    ) else {
        return;
    };
    let mut lines = coverage.lines.clone();
    lines.iter_mut().for_each(canonicalize);
    let covered = FunctionTable::new(&lines);
    let in_shared_files = functions.reference.0.iter().filter_map(|(file, mutated)| {
        Some((
            mutated,
            covered
                .0
                .get(file)
                .filter(|named| named.keys().any(|name| !name.is_empty()))?,
        ))
    });
    let unmatched: BTreeSet<_> = in_shared_files
        .flat_map(|(mutated, covered)| {
            mutated
                .keys()
                .filter(|name| !name.is_empty() && !covered.contains_key(*name))
        })
        .collect();
    if !unmatched.is_empty() {
        importer.notes.push(format!(
            "mutated functions that match no function in the coverage: {}",
            format_name_list(&Vec::from_iter(unmatched))
        ));
    }
    importer.case.coverage = Some(Arc::new(Coverage {
        lines,
        ..Coverage::clone(coverage)
    }));
}
