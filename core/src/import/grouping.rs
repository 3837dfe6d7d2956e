//! Groups input files by the fault that they belong to.

use std::collections::{BTreeMap, BTreeSet};

use super::tables::find_part_name;
use super::unused::is_in_cache;
use super::{FORMATS, FilePrefix, InputKind};
use crate::Files;
use crate::format::{matches_file_name, name, split_path};

/// One case's files, or those of the study as a whole.
pub struct CaseGroup<'a> {
    /// The case's directory in the output.
    pub directory: String,
    pub detected: Vec<&'a (InputKind, FilePrefix)>,
}

fn is_within(path: &str, directory: &str) -> bool {
    directory.is_empty()
        || path
            .strip_prefix(directory)
            .is_some_and(|rest| rest.starts_with('/'))
}

/// The directories that certainly hold a native case. tests.csv is no evidence: GZoltar writes one
/// too.
fn find_native_case_directories(files: &Files) -> Vec<&str> {
    let marker_names = [
        name::KILL_MATRIX,
        name::COVERAGE,
        name::MANIFEST,
        name::FEATURES,
        name::SCORES,
    ];
    let is_marker = |(_, file): &(&str, &str)| {
        marker_names
            .iter()
            .any(|marker_name| matches_file_name(file, marker_name))
    };
    let marked_directories: BTreeSet<_> = files
        .paths()
        .map(split_path)
        .filter(is_marker)
        .map(|(directory, _)| directory)
        .collect();
    let mut directories = files.find_case_directories();
    directories.retain(|directory| marked_directories.contains(directory));
    directories
}

/// The outermost of the sorted `directories` that contains `path`.
fn find_containing_directory<'a>(path: &str, directories: &[&'a str]) -> Option<&'a str> {
    let mut parents =
        std::iter::once("").chain(path.match_indices('/').map(|(end, _)| &path[..end]));
    parents.find_map(|parent| {
        directories
            .binary_search(&parent)
            .ok()
            .map(|index| directories[index])
    })
}

/// The files whose format must be detected from their content. In a native study, a table with its
/// canonical name is not inspected.
pub fn list_paths_to_inspect(files: &Files) -> Vec<String> {
    let directories = find_native_case_directories(files);
    let is_trusted = |path: &&str| {
        let Some(directory) = find_containing_directory(path, &directories) else {
            return false;
        };
        let relative_path = path[directory.len()..].trim_start_matches('/');
        find_part_name(relative_path)
            .is_some_and(|name| directories.len() > 1 || !name.ends_with(".csv"))
    };
    files
        .paths()
        .filter(|path| !is_trusted(path) && !is_in_cache(path))
        .map(Into::into)
        .collect()
}

/// Each (component index, project, number) by which `path` may name a fault, as in `Lang/1`,
/// `Lang-1`, `lang_1b` and `Lang.1f.csv`.
fn parse_fault_names(path: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    let parts: Vec<_> = path.split('/').collect();
    (0..parts.len()).filter_map(move |index| {
        let part = parts[index];
        let is_number = |word: &&str| {
            let digits = word.trim_end_matches(['b', 'f']);
            !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
        };
        let word = part.split(['-', '_', '.']).find(is_number)?;
        let project = match word.as_ptr().addr() - part.as_ptr().addr() {
            0 => index.checked_sub(1).map_or("", |before| parts[before]),
            start => &part[..start - 1],
        };
        Some((index, project, word.trim_end_matches(['b', 'f'])))
    })
}

fn count_common_prefix<'a>(lists: impl Iterator<Item = Vec<&'a str>>) -> usize {
    let common_prefix = lists.reduce(|a, b| {
        a.into_iter()
            .zip(b)
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a)
            .collect()
    });
    common_prefix.map_or(0, |parts| parts.len())
}

/// The faults of a research artifact, identified by a number in the path or else by directory.
#[derive(Default)]
struct FaultSet<'a> {
    numbered: BTreeSet<(&'a str, &'a str)>,
    directories: BTreeSet<String>,
}

impl<'a> FaultSet<'a> {
    /// Adds the faults that `paths` distinguish. The files have one kind, of which a case has only
    /// one.
    fn add(&mut self, paths: &[&'a str]) {
        let prefix_length = count_common_prefix(paths.iter().map(|path| path.split('/').collect()));
        let directories = || paths.iter().map(|path| split_path(path).0);
        let suffix_length =
            count_common_prefix(directories().map(|directory| directory.rsplit('/').collect()));
        let mut faults = Self::default();
        for path in paths {
            match parse_fault_names(path).find(|&(index, ..)| index >= prefix_length) {
                Some((_, project, number)) => drop(faults.numbered.insert((project, number))),
                None => drop(
                    faults.directories.insert(
                        split_path(path)
                            .0
                            .rsplitn(suffix_length + 1, '/')
                            .last()
                            .unwrap_or_default()
                            .into(),
                    ),
                ),
            }
        }
        if faults.numbered.len() + faults.directories.len() > 1 {
            self.numbered.extend(faults.numbered);
            self.directories.extend(faults.directories);
        }
    }

    fn find_case_directory(&self, path: &str) -> Option<String> {
        let is_named_in = |project: &str, parsed_project: &str| {
            let is_only_project = self.numbered.iter().all(|fault| fault.0 == project)
                && path
                    .split('/')
                    .next_back()
                    .is_some_and(|file| !file.starts_with(parsed_project));
            is_only_project
                || std::iter::once(parsed_project)
                    .chain(path.split('/'))
                    .any(|part| part.eq_ignore_ascii_case(project))
        };
        let numbered = parse_fault_names(path).find_map(|(_, parsed_project, number)| {
            let exact = self.numbered.get(&(parsed_project, number));
            exact
                .or_else(|| {
                    self.numbered
                        .iter()
                        .find(|fault| fault.1 == number && is_named_in(fault.0, parsed_project))
                })
                .map(|(project, number)| format!("{project}/{number}"))
        });
        let find_by_directory = || {
            self.directories
                .iter()
                .rfind(|directory| is_within(path, directory))
                .cloned()
        };
        Some(
            numbered
                .or_else(find_by_directory)?
                .trim_start_matches('/')
                .into(),
        )
    }
}

/// `detected` must be sorted by kind. Also returns the display paths of tables that belong to no
/// fault.
pub fn group_by_case<'a>(
    files: &Files,
    detected: &'a [(InputKind, FilePrefix)],
) -> (Vec<CaseGroup<'a>>, Vec<String>) {
    let native_directories = find_native_case_directories(files);
    let mut faults = FaultSet::default();
    for same_kind_files in detected
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|_| native_directories.len() < 2)
    {
        let is_one_per_case = match same_kind_files[0].0 {
            InputKind::Native(table) => {
                [name::KILL_MATRIX, name::COVERAGE].contains(&table)
                    && native_directories.is_empty()
            }
            InputKind::Foreign(index) => {
                FORMATS[index].is_one_per_case && native_directories.is_empty()
            }
        };
        if is_one_per_case {
            faults.add(
                &same_kind_files
                    .iter()
                    .map(|(_, file_prefix)| file_prefix.path.as_str())
                    .collect::<Vec<_>>(),
            );
        }
    }
    let is_artifact = !(faults.numbered.is_empty() && faults.directories.is_empty());
    let mut groups = BTreeMap::<String, Vec<_>>::new();
    let mut ungrouped = Vec::new();
    for item @ (kind, file_prefix) in detected {
        let directory = match *kind {
            InputKind::Foreign(index) if FORMATS[index].provided_table == name::RANKS => {
                Some(split_path(&file_prefix.path).0.into())
            }
            _ if native_directories.len() > 1 => {
                find_containing_directory(&file_prefix.path, &native_directories).map(Into::into)
            }
            _ if is_artifact => faults.find_case_directory(&file_prefix.path),
            _ => Some(
                native_directories
                    .first()
                    .copied()
                    .unwrap_or_default()
                    .into(),
            ),
        };
        match directory {
            Some(directory) => groups.entry(directory).or_default().push(item),
            None if file_prefix.is_named_as_table() => {
                ungrouped.push(files.get_display_path(&file_prefix.path))
            }
            None => {}
        }
    }
    let groups = groups.into_iter().map(|(directory, detected)| CaseGroup {
        directory,
        detected,
    });
    (groups.collect(), ungrouped)
}
