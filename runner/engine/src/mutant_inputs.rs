//! The files that only mutants' runs open, which the fingerprint cannot cover.
//!
//! They may be private, so the journal holds no names: only a digest of each file's path and
//! metadata, and for an external file one byte of hash for each path component. That is too little
//! to confirm a guessed name, and enough to find the file again by listing directories.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use faultlens_sandbox::opened_files::OpenedFiles;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::inputs::{Inputs, digest_external_file};

/// A file that a mutant's run opened. The default value matches no file.
#[derive(Default, Serialize, Deserialize)]
pub struct MutantInput {
    #[serde(rename = "input")]
    digest: u64,
    /// Empty for a file in the project.
    #[serde(rename = "path")]
    component_hashes: Vec<u8>,
}

/// Returns the `opened` files that `inputs` does not cover. If tracing failed (`None`), the result
/// matches no file, so that no cell is reused.
pub fn list_mutant_inputs(
    inputs: &Inputs,
    project: &Path,
    opened: Option<OpenedFiles>,
) -> Vec<MutantInput> {
    let Some(opened) = opened else {
        return vec![MutantInput::default()];
    };
    let describe_file = |path: &Path| match path.strip_prefix(project) {
        Ok(relative) => Some(MutantInput {
            digest: digest_file(relative, *inputs.unread_files.get(relative)?),
            component_hashes: Vec::new(),
        }),
        Err(_) if inputs.external_files.contains(path) => None,
        Err(_) => Some(MutantInput {
            digest: digest_file(path, digest_external_file(path)?),
            component_hashes: path.iter().skip(1).map(hash_component).collect(),
        }),
    };
    (opened.iter().filter(|(_, usage)| usage.is_input()))
        .filter_map(|(path, _)| describe_file(path))
        .collect()
}

/// Whether every one of `files` still exists with the same digest.
pub fn are_unchanged(inputs: &Inputs, files: &[MutantInput]) -> bool {
    let unread_files = inputs.unread_files.iter();
    let project_digests: HashSet<_> = unread_files
        .map(|(path, &digest)| digest_file(path, digest))
        .collect();
    let mut listings = HashMap::new();
    files.iter().all(|file| {
        let has_digest = |path: &PathBuf| {
            digest_external_file(path)
                .is_some_and(|digest| digest_file(path, digest) == file.digest)
        };
        project_digests.contains(&file.digest)
            || find_matching_paths(&file.component_hashes, &mut listings)
                .iter()
                .any(has_digest)
    })
}

/// Returns the absolute paths with `component_hashes`. `listings` caches each directory's entries.
fn find_matching_paths(
    component_hashes: &[u8],
    listings: &mut HashMap<PathBuf, Vec<(u8, PathBuf)>>,
) -> Vec<PathBuf> {
    let list_directory = |directory: &PathBuf| {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        entries
            .map(|entry| (hash_component(&entry.file_name()), entry.path()))
            .collect()
    };
    let mut paths = vec![PathBuf::from("/")];
    for &expected_hash in component_hashes {
        for directory in std::mem::take(&mut paths) {
            let entries = listings.entry(directory).or_insert_with_key(list_directory);
            let matches = entries.iter().filter(|(hash, _)| *hash == expected_hash);
            paths.extend(matches.map(|(_, path)| path.clone()));
        }
    }
    paths
}

fn digest_file(path: &Path, version_digest: u64) -> u64 {
    xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), version_digest)
}

fn hash_component(name: &OsStr) -> u8 {
    xxh3_64(name.as_encoded_bytes()) as u8
}
