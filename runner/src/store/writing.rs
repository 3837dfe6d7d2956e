//! Adding a command's results to a case directory.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use faultlens_core::Case;
use faultlens_core::case::{AnnotationRecord, FailureIdentity, Manifest};
use faultlens_core::format::{CasePart, GeneratedFile, MatrixForm, name};

use super::ownership::{self, WrittenFiles};
use super::reading::{get_top_name, list_files};
use super::{location, replacing};
use crate::terminal;

/// Reads case.toml and `parts` of a directory that a command is about to add to. A directory that
/// does not exist yet is an empty case; one that holds anything else is refused.
pub fn read_output(directory: &Path, parts: &[CasePart]) -> Result<Case> {
    if !directory.exists() {
        return Ok(Case::default());
    }
    ensure!(
        directory.is_dir(),
        "{} is not a directory",
        directory.display()
    );
    replacing::finish_replacement(directory)?;
    let files = list_files(&[directory])?;
    let is_case = files.paths().next().is_none()
        || files.find(name::MANIFEST)?.is_some()
        || files.find_case_directories() == [""];
    ensure!(
        is_case,
        "{} holds files that are not a case; give --out a new directory",
        directory.display()
    );
    Ok(Case::read_parts(&files, parts)?)
}

/// Refuses a `directory` in which writing `part` would replace a file of the user's. Call it before
/// long work.
pub fn check_replaceable(directory: &Path, part: CasePart) -> Result<()> {
    let manifest = read_manifest(directory)?;
    let written_files = WrittenFiles::read(directory);
    written_files.list_modified_files(directory, manifest.as_ref(), part)?;
    Ok(())
}

/// Fails if case.toml has a top-level key that a manifest lacks, since it is then another program's.
fn read_manifest(directory: &Path) -> Result<Option<Manifest>> {
    let manifest = read_output(directory, &[])?.manifest;
    let path = directory.join(name::MANIFEST);
    if let (Some(manifest), Ok(text)) = (&manifest, fs::read_to_string(&path)) {
        let known_keys = toml::Table::try_from(manifest)?;
        for (key, value) in text.parse::<toml::Table>()? {
            ensure!(
                known_keys.contains_key(&key)
                    || value.as_table().is_some_and(|table| table.is_empty()),
                "{} has the key `{key}`, so it was not written by Faultlens, and would be replaced; move it, or give --out a new directory",
                path.display()
            );
        }
    }
    Ok(manifest)
}

/// Replaces the reference version or the models in `directory` by those of `case`.
pub fn write_part(directory: &Path, case: &Case, part: CasePart) -> Result<()> {
    let mut manifest = read_manifest(directory)?.unwrap_or_default();
    if part == CasePart::Reference {
        manifest.reference = (case.manifest.as_ref()).and_then(|new| new.reference.clone());
        if let Some((version, kills)) = manifest.reference.as_mut().zip(case.kills.as_ref()) {
            version.tests = Some(kills.tests.digest());
        }
    }
    write_parts(directory, case, &manifest, &[part], None)
}

/// Writes `part`, which is [`CasePart::Failing`] or [`CasePart::Changes`], of the failure in `case`.
/// The tables that are not replaced stay associated with their own failure. Returns the manifest as written.
pub fn write_failure(
    directory: &Path,
    project: &Path,
    case: &Case,
    part: CasePart,
) -> Result<Manifest> {
    let version = (case.failing_version()).context("the case has no failing version")?;
    let failure = version.to_failure();
    let stored = read_output(directory, &[CasePart::Annotations])?;
    let mut manifest = stored.manifest.clone().unwrap_or_default();
    let earlier_failure = (manifest.get_latest_failure()).filter(|old| !old.matches(&failure));

    let tied_annotations = stored.list_annotation_failures();
    let record_annotation = |(table, digest): (&str, String)| {
        let tied_failure = tied_annotations.iter().find(|tied| tied.0 == table);
        let failure: &FailureIdentity = match (tied_failure, &earlier_failure) {
            (Some((_, tied_failure)), _) => tied_failure,
            (None, Some(earlier_failure))
                if !location::is_written_after_edit(directory, table, project, &case.sources) =>
            {
                earlier_failure
            }
            (None, _) => &failure,
        };
        let failure = failure.clone();
        (table.to_owned(), AnnotationRecord { digest, failure })
    };
    let digests = stored.digest_annotations().into_iter();
    manifest.annotations = digests.map(record_annotation).collect();

    let has_files = |part| ownership::list_part_files(directory, part).map(|all| !all.is_empty());
    let mut parts = vec![part];
    if part == CasePart::Changes {
        manifest.changes = Some(failure);
        // The outcomes and sources of this run are written too, unless `locate` has recorded this failure.
        let replaces_failing_version = match manifest.failing {
            Some(_) => earlier_failure.is_some(),
            None => !has_files(CasePart::Failing)?,
        };
        parts.extend(replaces_failing_version.then_some(CasePart::Failing));
    } else if manifest.changes.is_none() && has_files(CasePart::Changes)? {
        manifest.changes = earlier_failure;
    }
    if parts.contains(&CasePart::Failing) {
        manifest.failing = Some(version.clone());
    }
    (manifest.failing.iter_mut()).for_each(|version| version.stale = None);
    let location_output = location::create_location_output(directory, project)?;
    write_parts(directory, case, &manifest, &parts, Some(location_output))?;
    Ok(manifest)
}

/// Replaces case.toml alone.
pub(super) fn write_manifest(directory: &Path, manifest: &Manifest) -> Result<()> {
    write_parts(directory, &Case::default(), manifest, &[], None)
}

/// Writes every new file completely before it replaces or removes an old one.
fn write_parts(
    directory: &Path,
    case: &Case,
    manifest: &Manifest,
    parts: &[CasePart],
    extra_output: Option<GeneratedFile>,
) -> Result<()> {
    let (old_manifest, written_files) = (read_manifest(directory)?, WrittenFiles::read(directory));
    let (mut modified_paths, mut old_paths) = (Vec::new(), Vec::new());
    for &part in parts {
        let paths = written_files.list_modified_files(directory, old_manifest.as_ref(), part)?;
        modified_paths.extend(paths);
        old_paths.extend(ownership::list_part_files(directory, part)?);
    }
    let backup_directory = (!modified_paths.is_empty())
        .then(|| ownership::back_up_files(directory, &modified_paths))
        .transpose()?;

    let case = Case {
        manifest: Some(manifest.clone()),
        ..case.clone()
    };
    let mut replaced_names: Vec<_> = parts
        .iter()
        .flat_map(|part| part.file_names())
        .copied()
        .collect();
    let mut outputs = case.outputs(MatrixForm::List);
    outputs.retain(|output| {
        output.path == name::MANIFEST || replaced_names.contains(&get_top_name(&output.path))
    });
    outputs.extend(extra_output);
    replaced_names.extend(old_paths.iter().map(|path| get_top_name(path)));
    replaced_names.sort_unstable();
    replaced_names.dedup();
    let outputs = written_files.track_outputs(outputs, parts);
    replacing::replace_files(directory, &outputs, &replaced_names)
        .with_context(|| format!("cannot write {}", directory.display()))?;
    if let Some(backup_directory) = backup_directory {
        terminal::print_note(&format!(
            "these files may have been edited, so they were copied to {} before being replaced: {}",
            backup_directory.display(),
            modified_paths.join(", ")
        ));
    }
    Ok(())
}
