//! Reading cases and studies from directories, archives and single files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use faultlens_core::format::{CasePart, Source, name, split_path};
use faultlens_core::study::Fault;
use faultlens_core::{Case, Files, Study, import};
use walkdir::{DirEntry, WalkDir};

use super::replacing;
use crate::{languages, terminal};

pub(super) const SOURCE_DIRECTORIES: [&str; 2] = [name::SOURCES, name::REFERENCE_SOURCES];

pub(super) struct DiskFile(pub PathBuf);

impl Source for DiskFile {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(&self.0)?))
    }
}

/// Lists a directory, a zip, or loose files. Only zip archives are read at this point.
pub fn list_files(paths: &[impl AsRef<Path>]) -> Result<Files> {
    let mut files = Files::default();
    for root in paths.iter().map(AsRef::as_ref) {
        ensure!(root.exists(), "{} does not exist", root.display());
        replacing::check_not_interrupted(root)?;
        let is_listed = |entry: &DirEntry| {
            let mut parts = entry.path().strip_prefix(root).into_iter().flatten();
            if parts.any(|part| {
                SOURCE_DIRECTORIES
                    .iter()
                    .any(|directory| part == *directory)
            }) {
                // Source text goes into reports, so a link must not bring in a file from elsewhere.
                return !entry.path_is_symlink();
            }
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        for entry in WalkDir::new(root)
            .follow_links(true)
            .into_iter()
            .filter_entry(is_listed)
        {
            let entry = entry?;
            if entry.file_type().is_file() {
                let path = if entry.depth() == 0 {
                    Path::new(entry.file_name())
                } else {
                    entry.path().strip_prefix(root)?
                };
                // Each directory keeps its name as a prefix, and a duplicate file name gets a prefix.
                let directory = root
                    .file_name()
                    .filter(|_| paths.len() > 1 && entry.depth() > 0);
                let mut path = Path::new(directory.unwrap_or_default())
                    .join(path)
                    .to_string_lossy()
                    .into_owned();
                while files.contains(&path) {
                    path.insert_str(
                        split_path(&path).0.len() + usize::from(path.contains('/')),
                        "another ",
                    );
                }
                files.add(&path, DiskFile(entry.path().into()))?;
            }
        }
    }
    Ok(files)
}

/// As [`list_files`], with other tools' files and spreadsheets converted to Faultlens's format.
pub fn import_files(paths: &[impl AsRef<Path>]) -> Result<Files> {
    let imported = import::convert(&list_files(paths)?, &languages::list_functions)?;
    imported
        .notes
        .iter()
        .for_each(|text| terminal::print_note(text));
    for path in paths
        .iter()
        .map(AsRef::as_ref)
        .filter(|path| path.is_file())
    {
        if imported
            .unrecognized_paths
            .iter()
            .any(|unknown| path.ends_with(unknown))
        {
            terminal::print_note(&format!(
                "{} is in no known format, and is not used",
                path.display()
            ));
        }
    }
    Ok(imported.files)
}

pub fn read_case(paths: &[impl AsRef<Path>]) -> Result<Case> {
    read_case_from_files(&import_files(paths)?, paths)
}

/// The one case among `converted`, the imported files of `paths`.
pub fn read_case_from_files(converted: &Files, paths: &[impl AsRef<Path>]) -> Result<Case> {
    let case = Case::read(converted)?;
    let (Some(matrix), [directory]) = (case.get_shared_matrix_name(), paths) else {
        return Ok(case);
    };
    // A fault of a study may use a matrix that lies beside it.
    ensure!(
        Path::new(matrix).file_name() == Some(matrix.as_ref()),
        "{}: `matrix` must be a plain name",
        name::MANIFEST
    );
    let shared = directory
        .as_ref()
        .join("..")
        .join(name::MATRICES)
        .join(matrix);
    Ok(case.with_reference(Case::read_parts(
        &list_files(&[shared])?,
        &[CasePart::Reference],
    )?))
}

/// The reference versions under earlier/ of the one case among `converted`, each with its directory.
pub fn read_earlier_versions(converted: &Files) -> Result<Vec<(String, Case)>> {
    let study = Study::read(&converted.find_case()?)?;
    let versions: Result<Vec<_>> = study
        .faults
        .iter()
        .map(|fault| list_earlier_versions(fault))
        .collect();
    Ok(versions?.concat())
}

/// The reference versions of `fault`, each with its directory within the case.
pub fn list_earlier_versions(fault: &Fault) -> Result<Vec<(String, Case)>> {
    let add_directory = |(label, case)| (format!("{}/{label}", name::EARLIER), case);
    Ok(fault
        .read_earlier_versions()?
        .into_iter()
        .map(add_directory)
        .collect())
}

/// Returns a study's files, prefixed with enough parent directories for each case's path to name
/// its project and fault.
pub fn list_study_files(paths: &[impl AsRef<Path>]) -> Result<Files> {
    let files = import_files(paths)?;
    let [path] = paths else { return Ok(files) };
    let directory = path.as_ref().canonicalize()?;
    let mut names = directory.iter().rev().map(|name| name.to_string_lossy());
    let [last, parent] = [names.next(), names.next()].map(Option::unwrap_or_default);
    Ok(match files.find_case_directories()[..] {
        [""] => files.into_directory(&format!("{parent}/{last}")),
        [first, ..] if !first.contains('/') || first.starts_with(name::MATRICES) => {
            files.into_directory(&last)
        }
        _ => files,
    })
}

pub fn read_study(path: &Path) -> Result<Study> {
    let mut study = Study::read(&list_study_files(&[path])?)?;
    // A lone fault may use a matrix that lies outside its directory.
    if let [only] = &mut study.faults[..]
        && only.load_case().is_err()
    {
        *only = Fault::new(only.name.clone(), read_case(&[path])?).into();
    }
    Ok(study)
}

pub(super) fn get_top_name(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}
