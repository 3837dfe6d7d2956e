//! A case's paths relative to the repository's root, which is how code hosts resolve SARIF's.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use faultlens_adapter::git;
use faultlens_core::Case;
use faultlens_core::format::name;

pub struct RepositoryPaths {
    /// The working directory if there is no repository.
    root: PathBuf,
    working_directory: PathBuf,
    /// The project's directory, or the case's first file or directory.
    origin: PathBuf,
    /// Relative to `root`, and without the copies of source files that cases hold.
    files: BTreeSet<String>,
}

impl RepositoryPaths {
    /// Uses the repository that holds `origin`, else the working directory's.
    pub fn new(origin: &Path) -> Self {
        let [origin, working_directory] =
            [origin, Path::new(".")].map(|path| path.canonicalize().unwrap_or_default());
        let origin_directory = origin.ancestors().find(|path| path.is_dir());
        let find_root =
            |directory| git::run_git_for_text(directory, &["rev-parse", "--show-toplevel"]).ok();
        let root = (origin_directory.and_then(find_root))
            .or_else(|| find_root(&working_directory))
            .map_or_else(|| working_directory.clone(), PathBuf::from);
        let arguments = [
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ];
        let listing = git::run_git_for_text(&root, &arguments).unwrap_or_default();
        let mut files: BTreeSet<_> = listing.split_terminator('\0').map(String::from).collect();
        let case_directories: Vec<_> = (files.iter())
            .filter_map(|path| path.strip_suffix(name::MANIFEST))
            .filter(|directory| directory.ends_with('/'))
            .map(String::from)
            .collect();
        files.retain(|path| {
            !case_directories
                .iter()
                .any(|directory| path.starts_with(directory))
        });
        Self {
            root,
            working_directory,
            origin,
            files,
        }
    }

    /// A case's paths are relative to its project, and Java's to a source root. Of several files
    /// that end in `path`, it prefers the one with the case's text, then the one nearest to the origin.
    /// An empty `path` gives the table that names the function.
    pub fn resolve(&self, case: &Case, path: &str) -> String {
        if path.is_empty() {
            return self.resolve_origin();
        }
        let text = case.sources.get(path).or(case.reference_sources.get(path));
        let rank_candidate = |file: &'_ String| {
            let prefix = file.strip_suffix(path)?;
            if !(prefix.is_empty() || prefix.ends_with('/')) {
                return None;
            }
            let has_text = text.is_some_and(|text| {
                fs::read(self.root.join(file)).is_ok_and(|file_text| *file_text == **text)
            });
            let base = self.root.join(prefix);
            let depth = self.origin.starts_with(&base).then_some(prefix.len());
            Some((
                Reverse((has_text, depth, base == self.working_directory)),
                file.clone(),
            ))
        };
        let mut candidates: Vec<_> = self.files.iter().filter_map(rank_candidate).collect();
        candidates.sort();
        match &candidates[..] {
            [(best, _), (second, _), ..] if best == second => path.into(),
            [(_, file), ..] => file.clone(),
            // git may ignore the file, or there may be no repository.
            [] => self
                .make_relative(&self.origin.join(path))
                .unwrap_or_else(|| path.into()),
        }
    }

    fn resolve_origin(&self) -> String {
        let tables = [name::KILL_MATRIX, name::COVERAGE].map(|table| self.origin.join(table));
        let table = tables
            .iter()
            .find(|table| table.is_file())
            .unwrap_or(&self.origin);
        let file_name = || {
            table
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        };
        (self.make_relative(table).filter(|path| !path.is_empty())).unwrap_or_else(file_name)
    }

    /// `None` unless `path` exists under the root.
    fn make_relative(&self, path: &Path) -> Option<String> {
        let relative = path
            .strip_prefix(&self.root)
            .ok()
            .filter(|_| path.exists())?;
        Some(relative.to_string_lossy().into())
    }
}
