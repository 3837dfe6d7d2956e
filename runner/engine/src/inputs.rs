//! The files that a matrix depends on, besides the project's code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use faultlens_adapter::source_filter::compile_regex;
use faultlens_sandbox::opened_files::{FileUsage, OpenedFiles};
use faultlens_sandbox::tree;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

use crate::project_under_test::ProjectUnderTest;
use crate::snapshot::{digest_contents, digest_metadata};

static DOCUMENTATION_FILE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"^(?:\.github/.*|(?:README|CHANGELOG|CHANGES|NEWS|LICENSE|CONTRIBUTING|AUTHORS)[^/]*)$",
    )
});
/// Files that programs read, and that differ between equal machines or between runs.
static VOLATILE_FILE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"^/etc/(?:hosts|hostname|resolv\.conf|machine-id|ld\.so\.cache|passwd|group)$|",
        r"^/run/|/hsperfdata_|/\.git/"
    ))
});

/// The label under which a change to a private file is reported.
pub const PRIVATE_FILE_LABEL: &str = "an ignored or external file";

#[derive(Default)]
pub struct Inputs {
    /// Digests, each under the label to report when it changes.
    pub digests: BTreeMap<String, u64>,
    /// The project's files that tests open, by relative path.
    pub files_read_by_tests: HashSet<String>,
    /// The digest of each project file that is left out of `digests` because nothing opened it, by
    /// relative path.
    pub unread_files: HashMap<PathBuf, u64>,
    /// The files outside the project that `digests` covers.
    pub external_files: HashSet<PathBuf>,
}

impl Inputs {
    /// Call it after the uninstrumented run and before any other build. It ends the workspace's
    /// tracing of opened files.
    pub fn collect(project: &mut ProjectUnderTest) -> Result<Self> {
        let opened = project.workspace.executor.take_opened_files();
        let ProjectUnderTest {
            snapshot,
            workspace,
            language,
            adapter,
            ..
        } = &*project;
        let (mut unread_files, mut external_files) = (HashMap::new(), HashSet::new());
        let mut digests = BTreeMap::new();
        let opened = opened.unwrap_or_else(|| {
            let label = "a file outside the project, which this kernel cannot trace,";
            let random_digest = RandomState::new().hash_one(0);
            digests.insert(label.into(), random_digest);
            OpenedFiles::new()
        });
        let get_usage = |path: &str| -> FileUsage {
            let usage = opened.get(&workspace.project_directory.join(path));
            usage.copied().unwrap_or_default()
        };

        let tracked = &workspace.copy.tracked_files;
        let mut untracked_data = Vec::new();
        for (path, &digest) in &snapshot.data {
            let usage = get_usage(path);
            if DOCUMENTATION_FILE.is_match(path.as_bytes()) && !usage.is_input() {
                unread_files.insert(path.into(), digest);
                continue;
            }
            if is_build_output(&workspace.copy.host_directory.join(path), digest, usage) {
                continue;
            }
            if tracked.contains(path) {
                digests.insert(path.clone(), digest);
            } else {
                untracked_data.push(format!("{path} {digest}"));
            }
        }

        // These may be private, so only one digest of all their names and metadata is stored.
        let mut other_files = Vec::new();
        for (path, &digest) in &snapshot.conditional {
            let metadata = fs::symlink_metadata(workspace.copy.host_directory.join(path));
            let is_rebuilt =
                metadata.map(|metadata| digest_metadata(&metadata)).ok() != Some(digest);
            if is_rebuilt && !language.is_source_file(path) {
                continue;
            }
            if get_usage(path).is_input() {
                other_files.push(format!("{path} {digest}"));
            } else {
                unread_files.insert(path.into(), digest);
            }
        }
        for (path, usage) in &opened {
            if usage.is_input()
                && !path.starts_with(&workspace.project_directory)
                && let Some(digest) = digest_external_file(path)
            {
                external_files.insert(path.clone());
                let name = path.file_name().unwrap_or_default().display();
                other_files.push(format!("{name} {digest}"));
            }
        }
        other_files.sort();

        let combine = |parts: Vec<String>| xxh3_64(tree::compute_digest(parts).as_bytes());
        let executable = fs::read("/proc/self/exe").context("cannot read Faultlens's binary")?;
        let toolchain = adapter.describe_toolchain(workspace)?;
        let combined = [
            ("a data file", combine(untracked_data)),
            (PRIVATE_FILE_LABEL, combine(other_files)),
            ("a setting", xxh3_64(snapshot.settings.as_bytes())),
            ("the toolchain", xxh3_64(toolchain.as_bytes())),
            ("Faultlens", xxh3_64(&executable)),
        ];
        digests.extend(combined.map(|(label, digest)| (label.into(), digest)));
        let files = workspace.copy.files.iter();
        let files_read_by_tests = files.filter(|path| get_usage(path).is_read_by_tests);
        Ok(Self {
            digests,
            files_read_by_tests: files_read_by_tests.cloned().collect(),
            unread_files,
            external_files,
        })
    }
}

/// Returns the metadata digest of a file outside the project; `None` if it cannot be an input.
pub fn digest_external_file(path: &Path) -> Option<u64> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let is_volatile = VOLATILE_FILE.is_match(path.as_os_str().as_encoded_bytes());
    (!is_volatile).then(|| digest_metadata(&metadata))
}

/// Whether the builds have replaced a file of the copy, such as a program built in the tree. A text
/// file that they read first may have been edited in place, and stays an input.
fn is_build_output(path: &Path, original_digest: u64, usage: FileUsage) -> bool {
    let metadata = fs::symlink_metadata(path).ok();
    match metadata.filter(|metadata| metadata.is_file()) {
        _ if usage.is_build_output => true,
        Some(metadata) => fs::read(path).is_ok_and(|text| {
            digest_contents(&text, &metadata) != original_digest
                && (!usage.is_input() || text.contains(&0))
        }),
        None => false,
    }
}
