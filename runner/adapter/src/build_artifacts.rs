//! Files that tools leave in a project. They change whenever its developer builds or tests.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::conventions::ConventionSet;

#[derive(Default)]
pub struct BuildArtifacts {
    marked_directories: HashSet<PathBuf>,
    derived_directories: HashSet<PathBuf>,
    derived_names: Vec<&'static &'static str>,
}

impl BuildArtifacts {
    /// `files` are the project's files, by relative path.
    pub fn find(conventions: &ConventionSet, files: &[String]) -> Self {
        let markers = conventions.merge(|member| member.tool_directory_markers);
        let output_directories = conventions.merge(|member| member.output_directories);
        let mut artifacts = Self {
            derived_names: conventions.merge(|member| member.derived_names),
            ..Self::default()
        };
        for file in files.iter().map(Path::new) {
            if markers.iter().any(|marker| file.ends_with(marker)) {
                (artifacts.marked_directories).extend(file.parent().map(Path::to_owned));
            }
            let outputs = output_directories
                .iter()
                .filter(|(manifest, _)| file.ends_with(manifest));
            (artifacts.derived_directories)
                .extend(outputs.map(|(_, directory)| file.with_file_name(directory)));
        }
        artifacts.marked_directories.remove(Path::new(""));
        artifacts
    }

    /// Whether a tool derives the file from the project's other files, and keeps it up to date.
    pub fn is_derived(&self, file: &str) -> bool {
        Path::new(file).ancestors().any(|path| {
            self.derived_directories.contains(path)
                || self.derived_names.iter().any(|name| path.ends_with(name))
        })
    }

    pub fn is_in_marked_directory(&self, file: &str) -> bool {
        (Path::new(file).ancestors()).any(|path| self.marked_directories.contains(path))
    }
}
