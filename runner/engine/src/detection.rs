//! Detects a project's language from its manifests and source files.

use std::path::Path;

use faultlens_adapter::{Language, source_filter};
use walkdir::{DirEntry, WalkDir};

/// Deep enough for a Java package in a nested module.
const MAX_DEPTH: usize = 12;

/// The evidence for one language. The fields are compared in order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct LanguageEvidence {
    has_exclusive_manifest: bool,
    /// It counts only if `program_bytes` is positive.
    has_shared_manifest: bool,
    /// The size of the source files that are not test, vendored or tool code.
    program_bytes: u64,
    source_file_count: usize,
}

/// Returns the language with the strongest evidence in `project`; of equals, the first.
pub fn detect_language<'a>(
    languages: &[&'a dyn Language],
    project: &Path,
) -> Option<&'a dyn Language> {
    let has_any = |names: &[&str]| names.iter().any(|name| project.join(name).is_file());
    let mut candidates: Vec<_> = (languages.iter().copied())
        .filter(|language| has_any(language.conventions().exclusive_manifests))
        .collect();
    let has_exclusive_manifest = !candidates.is_empty();
    match candidates[..] {
        [language] => return Some(language),
        [] => candidates.extend(
            languages
                .iter()
                .filter(|language| !language.conventions().requires_manifest),
        ),
        _ => {}
    }
    let files = list_files(languages, project);
    let collect_evidence = |language: &dyn Language| {
        let mut evidence = LanguageEvidence {
            has_exclusive_manifest,
            ..LanguageEvidence::default()
        };
        let extension = language.extensions()[0];
        for path in files
            .iter()
            .filter(|path| Path::new(path).extension() == Some(extension.as_ref()))
        {
            evidence.source_file_count += 1;
            if source_filter::is_program_path(path) {
                evidence.program_bytes += project
                    .join(path)
                    .metadata()
                    .map_or(0, |metadata| metadata.len());
            }
        }
        evidence.has_shared_manifest =
            evidence.program_bytes > 0 && has_any(language.conventions().shared_manifests);
        evidence
    };
    (candidates.into_iter().rev())
        .map(|language| (collect_evidence(language), language))
        .filter(|(evidence, _)| *evidence != LanguageEvidence::default())
        .max_by_key(|(evidence, _)| *evidence)
        .map(|(_, language)| language)
}

/// Returns the relative paths of the files that are neither hidden nor in a tool's directory.
fn list_files(languages: &[&dyn Language], project: &Path) -> Vec<String> {
    let is_tool_directory = |entry: &DirEntry| {
        let mut markers = languages
            .iter()
            .flat_map(|language| language.conventions().tool_directory_markers);
        entry.file_type().is_dir() && markers.any(|marker| entry.path().join(marker).exists())
    };
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(project)
        .min_depth(1)
        .max_depth(MAX_DEPTH)
        .into_iter();
    (entries
        .filter_entry(|entry| !is_hidden(entry) && !is_tool_directory(entry))
        .flatten())
    .filter(|entry| !entry.file_type().is_dir())
    .filter_map(|entry| {
        Some(
            entry
                .path()
                .strip_prefix(project)
                .ok()?
                .to_string_lossy()
                .into(),
        )
    })
    .collect()
}
