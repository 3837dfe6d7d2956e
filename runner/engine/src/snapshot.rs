//! The project's files as they were copied, before any build or probe changed them.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use faultlens_adapter::Language;
use faultlens_adapter::build_artifacts::BuildArtifacts;
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Sources;
use faultlens_sandbox::tree;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::settings_digest;

const EXECUTABLE_BIT: u32 = 0o100;

#[derive(Default)]
pub struct Snapshot {
    /// A digest of the settings that can change a cell.
    pub settings: String,
    /// The text of each file in the project's language.
    pub code: Sources,
    /// A digest of each other file, symbolic link and empty directory.
    pub data: BTreeMap<String, u64>,
    /// The metadata digest of each file that matters only if it is read: those that git ignores, and
    /// those in a tool's directory. They are in neither `code` nor `data`.
    pub conditional: BTreeMap<String, u64>,
}

impl Snapshot {
    pub fn new(workspace: &Workspace, language: &dyn Language) -> Self {
        let artifacts = BuildArtifacts::find(&workspace.conventions, &workspace.copy.files);
        let mut snapshot = Self::default();
        let mut variables = settings_digest::MentionedVariables::default();
        let entries = walkdir::WalkDir::new(&workspace.copy.host_directory).min_depth(1);
        for entry in entries.into_iter().flatten() {
            let relative = entry.path().strip_prefix(&workspace.copy.host_directory);
            let path = String::from(relative.unwrap_or(entry.path()).to_string_lossy());
            let (Ok(metadata), false) = (
                fs::symlink_metadata(entry.path()),
                artifacts.is_derived(&path),
            ) else {
                continue;
            };
            let is_conditional = workspace.copy.ignored_files.contains(&path)
                || artifacts.is_in_marked_directory(&path);
            if is_conditional {
                if metadata.is_file() {
                    snapshot
                        .conditional
                        .insert(path, digest_metadata(&metadata));
                }
            } else if metadata.is_file() {
                let text = fs::read(entry.path()).unwrap_or_default();
                variables.scan(&path, &text);
                if language.is_source_file(&path) {
                    snapshot.code.insert(path, text.into());
                } else {
                    snapshot
                        .data
                        .insert(path, digest_contents(&text, &metadata));
                }
            } else if let Ok(target) = fs::read_link(entry.path()) {
                let digest = xxh3_64(target.as_os_str().as_encoded_bytes());
                snapshot.data.insert(path, digest);
            } else if is_empty_directory(entry.path()) {
                snapshot.data.insert(path, 0);
            }
        }
        snapshot.settings =
            settings_digest::digest_settings(&workspace.config, &workspace.conventions, &variables);
        snapshot
    }

    pub fn compute_digest(&self) -> String {
        let others = self.data.iter().chain(&self.conditional);
        let others = others.map(|(path, digest)| format!("{path} {digest}"));
        let code = self.code.iter();
        let code = code.map(|(path, text)| format!("{path} {}", xxh3_64(text)));
        tree::compute_digest(code.chain(others).chain([self.settings.clone()]))
    }
}

pub fn digest_contents(text: &[u8], metadata: &Metadata) -> u64 {
    xxh3_64_with_seed(text, (metadata.mode() & EXECUTABLE_BIT).into())
}

/// Hashes the size and modification time, so it changes with the contents and does not reveal them.
pub fn digest_metadata(metadata: &Metadata) -> u64 {
    let fields = [
        metadata.len() as i64,
        metadata.mtime(),
        metadata.mtime_nsec(),
    ];
    xxh3_64(fields.map(i64::to_le_bytes).as_flattened())
}

fn is_empty_directory(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}
