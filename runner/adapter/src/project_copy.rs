//! The scratch copy of a project's files.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use faultlens_core::format::name;
use faultlens_sandbox::tree;

use crate::{git, ignored_files};

pub struct ProjectCopy {
    /// The copy's directory, as this process sees it.
    pub host_directory: PathBuf,
    /// The regular files that were copied, by relative path, sorted.
    pub files: Vec<String>,
    /// The paths that git tracks in the project. Empty outside a repository.
    pub tracked_files: HashSet<String>,
    /// The copied paths that git ignores.
    pub ignored_files: HashSet<String>,
    project: PathBuf,
}

impl ProjectCopy {
    /// Copies `project` to `directory`, except version control, cases and `excluded_paths`.
    pub fn create(project: &Path, directory: PathBuf, excluded_paths: &[PathBuf]) -> Result<Self> {
        let is_case = |path: &Path| {
            let markers = [name::KILL_TESTS, name::COVERAGE_TESTS, name::CHANGE_TESTS];
            path.parent() == Some(project) && markers.iter().any(|name| path.join(name).exists())
        };
        let mut is_copied = |path: &Path| {
            let is_excluded = excluded_paths.iter().any(|excluded| excluded == path);
            Ok(!(path.ends_with(".git") || is_excluded || is_case(path)))
        };
        tree::copy(project, &directory, &mut is_copied).context("cannot copy the project")?;
        let tracked_files = git::list_tracked_files(project);
        Ok(Self {
            files: tree::list_files(&directory),
            ignored_files: ignored_files::find_ignored_files(project, &directory, &tracked_files),
            tracked_files,
            host_directory: directory,
            project: project.to_owned(),
        })
    }

    /// The regular files that the copy holds now, built ones included, sorted.
    pub fn list_files(&self) -> Vec<String> {
        tree::list_files(&self.host_directory)
    }

    pub fn contains(&self, file: &str) -> bool {
        self.host_directory.join(file).exists()
    }

    pub fn read(&self, file: &str) -> Result<Vec<u8>> {
        fs::read(self.host_directory.join(file)).with_context(|| format!("cannot read {file}"))
    }

    /// Replaces or adds a file of the copy. It never writes through a symbolic link, whose target may be outside.
    pub fn write(&self, file: &str, text: &[u8]) -> Result<()> {
        let path = self.resolve_path(file)?;
        let metadata = fs::symlink_metadata(&path)
            .ok()
            .filter(fs::Metadata::is_file);
        tree::remove(&path)?;
        fs::create_dir_all(path.parent().unwrap_or(&self.host_directory))?;
        fs::write(&path, text).with_context(|| format!("cannot write the copy of {file}"))?;
        metadata.map_or(Ok(()), |old| fs::set_permissions(&path, old.permissions()))?;
        self.touch(file)
    }

    pub fn remove(&self, file: &str) -> Result<()> {
        Ok(tree::remove(&self.resolve_path(file)?)?)
    }

    /// Removes from the copy what builds have added, and restores the files that they removed.
    pub fn undo_builds(&self) -> Result<()> {
        let mut entries = walkdir::WalkDir::new(&self.host_directory)
            .min_depth(1)
            .into_iter();
        while let Some(Ok(entry)) = entries.next() {
            let path = entry.path().strip_prefix(&self.host_directory)?;
            let was_copied = fs::symlink_metadata(self.project.join(path)).is_ok()
                || self
                    .files
                    .iter()
                    .any(|file| Path::new(file).starts_with(path));
            if !was_copied {
                tree::remove(entry.path())?;
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            }
        }
        for file in self.files.iter().filter(|file| !self.contains(file)) {
            fs::read(self.project.join(file)).map_or(Ok(()), |text| self.write(file, &text))?;
        }
        Ok(())
    }

    /// Makes a file newer than anything built so far. The kernel's timestamps are coarser than
    /// the clock, and could equal that of the last build's output.
    pub fn touch(&self, file: &str) -> Result<()> {
        Ok(fs::File::open(self.host_directory.join(file))?.set_modified(SystemTime::now())?)
    }

    fn resolve_path(&self, file: &str) -> Result<PathBuf> {
        let path = self.host_directory.join(file);
        let directory = path
            .ancestors()
            .skip(1)
            .find_map(|directory| directory.canonicalize().ok());
        let is_inside =
            directory.is_some_and(|directory| directory.starts_with(&self.host_directory));
        let has_parent_component = Path::new(file)
            .components()
            .any(|part| part == Component::ParentDir);
        ensure!(
            is_inside && !has_parent_component,
            "{file} lies outside the project"
        );
        Ok(path)
    }
}
