//! Finds a case among files, and reads it.

use std::collections::BTreeSet;

use std::sync::Arc;

use super::files::{matches_file_name, split_path};
use super::{
    CasePart, Files, consistency, coverage, matrix, models, name, suite, tables, variants,
    versioned,
};
use crate::case::{Manifest, Signatures, Sources};
use crate::error::format_name_list;
use crate::{Case, Error, Result};

impl Files {
    /// The directories that contain a table of a case, except those nested in another such
    /// directory.
    pub fn find_case_directories(&self) -> Vec<&str> {
        let is_table = |file| {
            CasePart::ALL
                .iter()
                .flat_map(|part| part.file_names())
                .any(|name| name.ends_with(".csv") && matches_file_name(file, name))
        };
        let split_paths = self.paths().map(split_path);
        let directories: BTreeSet<_> = split_paths
            .filter(|(_, file)| is_table(file))
            .map(|(directory, _)| directory)
            .collect();
        let is_nested = |directory: &str| {
            let mut parents = directory
                .match_indices('/')
                .map(|(end, _)| &directory[..end]);
            (!directory.is_empty() && directories.contains(""))
                || parents.any(|parent| directories.contains(parent))
        };
        directories
            .iter()
            .copied()
            .filter(|directory| !is_nested(directory))
            .collect()
    }

    /// The subtree of the only case among these files, at any depth.
    pub fn find_case(&self) -> Result<Self> {
        match self.find_case_directories()[..] {
            [directory] => Ok(self.get_subtree(directory)),
            [] => {
                let paths: Vec<_> = self.paths().collect();
                Err(Error::Request(describe_missing_case(&paths)))
            }
            ref several => Err(Error::Request(format!(
                "these are several cases, {}; choose one",
                format_name_list(several)
            ))),
        }
    }
}

/// The error message for `paths`, among which there is no table of a case.
pub(crate) fn describe_missing_case(paths: &[impl AsRef<str>]) -> String {
    let path_list = if paths.is_empty() {
        "no files".into()
    } else {
        format_name_list(paths)
    };
    format!(
        "a case needs {}, {} or another tool's report, and none is among these: {path_list}",
        name::KILL_MATRIX,
        name::COVERAGE
    )
}

impl Case {
    /// Reads the one case among `files`.
    pub fn read(files: &Files) -> Result<Self> {
        Self::read_parts(&files.find_case()?, &CasePart::ALL)
    }

    /// Reads case.toml and `parts` from the root of `files`.
    pub fn read_parts(files: &Files, parts: &[CasePart]) -> Result<Self> {
        let mut case = Self {
            manifest: read_manifest(files)?,
            ..Self::default()
        };
        for part in parts {
            match part {
                CasePart::Reference => {
                    case.kills = matrix::read(files, &matrix::KILLS)?.map(Arc::new);
                    case.kill_signatures =
                        read_signatures(files, name::KILL_SIGNATURES, "mutant")?.into();
                    case.reference_sources = read_sources(files, name::REFERENCE_SOURCES)?;
                }
                CasePart::Failing => {
                    case.outcomes = read_outcomes(files)?;
                    case.new_kills = matrix::read(files, &matrix::NEW_KILLS)?.map(Arc::new);
                    case.coverage = coverage::read(files)?.map(Arc::new);
                    case.variants = variants::read(files)?.map(Arc::new);
                    case.features = files
                        .read_table(name::FEATURES, &["function"], tables::read_features)?
                        .map(Arc::new);
                    case.stacks = files
                        .read_table(name::STACKS, &["test"], tables::read_stacks)?
                        .unwrap_or_default();
                    case.signatures = read_signatures(files, name::SIGNATURES, "test")?;
                    case.moves = files
                        .read_table(name::MOVES, &["reference_line"], tables::read_moves)?
                        .unwrap_or_default();
                    case.sources = read_sources(files, name::SOURCES)?;
                }
                CasePart::Changes => {
                    case.changes = matrix::read(files, &matrix::CHANGES)?.map(Arc::new)
                }
                CasePart::Models => case.models = models::read(files)?,
                CasePart::Annotations => {
                    case.scores = files
                        .read_table(name::SCORES, &["score"], tables::read_scores)?
                        .unwrap_or_default();
                    case.faults = files
                        .read_table(
                            name::FAULTS,
                            &["function", "line", "file"],
                            tables::read_faults,
                        )?
                        .unwrap_or_default();
                }
            }
        }
        consistency::check_consistency(&case, files)?;
        Ok(case)
    }
}

pub(crate) fn read_outcomes(files: &Files) -> Result<Option<Arc<crate::case::Suite>>> {
    Ok(files
        .read_table(name::TESTS, &["test"], suite::read_outcomes)?
        .map(Arc::new))
}

fn read_signatures(files: &Files, file: &str, key: &'static str) -> Result<Signatures> {
    let signatures = files.read_table(file, &[key], |csv| tables::read_signatures(csv, key))?;
    Ok(signatures.unwrap_or_default())
}

fn read_manifest(files: &Files) -> Result<Option<Manifest>> {
    let Some(path) = files.find(name::MANIFEST)? else {
        return Ok(None);
    };
    versioned::read(&files.get_display_path(path), &files.read_text(path)?).map(Some)
}

fn read_sources(files: &Files, directory: &str) -> Result<Sources> {
    let files = files.get_subtree(directory);
    let read_source = |path: &str| {
        Ok((
            path.strip_suffix(".gz").unwrap_or(path).into(),
            files.read_bytes(path)?.into(),
        ))
    };
    files.paths().map(read_source).collect()
}
