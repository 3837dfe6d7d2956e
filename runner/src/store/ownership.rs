//! Which files of a case directory Faultlens wrote, and so may replace.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use faultlens_core::case::Manifest;
use faultlens_core::format::{CasePart, GeneratedFile, name};
use faultlens_core::{Error, Files};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3Default;

use super::reading::{DiskFile, SOURCE_DIRECTORIES, get_top_name};

/// A JSON object with the digest of each file that Faultlens wrote, by path.
const DIGESTS_FILE: &str = ".written";
/// Holds a numbered directory for each command that replaced edited files.
const BACKUP_DIRECTORY: &str = ".backup";

pub struct WrittenFiles(RefCell<BTreeMap<String, String>>);

impl WrittenFiles {
    /// A case that was exported or copied without its dot files has no digests.
    pub fn read(directory: &Path) -> Self {
        let bytes = fs::read(directory.join(DIGESTS_FILE)).unwrap_or_default();
        Self(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    /// The files of `part` that need a backup before they are replaced. Fails if one is the user's.
    pub fn list_modified_files(
        &self,
        directory: &Path,
        manifest: Option<&Manifest>,
        part: CasePart,
    ) -> Result<Vec<String>> {
        let digests = self.0.borrow();
        let has_digests = digests.keys().any(|path| is_in_part(path, part));
        let is_measured = manifest.is_some_and(|manifest| match part {
            CasePart::Reference => manifest.reference.is_some(),
            CasePart::Failing => manifest.failing.is_some(),
            _ => false,
        });
        let is_case = manifest.is_some()
            || (list_part_files(directory, CasePart::Reference)?.iter())
                .any(|path| normalize_path(path) == name::KILL_MATRIX);
        let mut modified_paths = Vec::new();
        for path in list_part_files(directory, part)? {
            let normalized_path = normalize_path(&path);
            let is_source = SOURCE_DIRECTORIES.contains(&get_top_name(&path));
            let needs_backup = match digests.get(&normalized_path) {
                Some(digest) => !digest_file(&directory.join(&path))
                    .is_ok_and(|current_digest| current_digest == *digest),
                None if normalized_path == name::TESTS && is_case => true,
                None if is_measured && !has_digests => false,
                None if is_measured && is_source => true,
                // Without digests, it is unknown whether Faultlens wrote these two parts.
                None if part == CasePart::Models
                    || part == CasePart::Changes && manifest.is_some() =>
                {
                    true
                }
                None => bail!(
                    "{} was not written by Faultlens, and would be replaced; move it, or give --out a new directory",
                    directory.join(&path).display()
                ),
            };
            modified_paths.extend(needs_backup.then_some(path));
        }
        Ok(modified_paths)
    }

    /// Wraps `outputs`, which replace `parts`, to record their digests, and appends the digests file.
    pub fn track_outputs<'a>(
        &'a self,
        outputs: Vec<GeneratedFile<'a>>,
        parts: &[CasePart],
    ) -> Vec<GeneratedFile<'a>> {
        let is_replaced = |path: &str| parts.iter().any(|&part| is_in_part(path, part));
        self.0.borrow_mut().retain(|path, _| !is_replaced(path));
        let track_output = |output: GeneratedFile<'a>| match is_replaced(&output.path) {
            false => output,
            true => GeneratedFile::new(output.path.clone(), move |out| {
                let digest = digest_writes(out, |writer| output.write_to(writer))?;
                (self.0.borrow_mut()).insert(normalize_path(&output.path), digest);
                Ok(())
            }),
        };
        let digests_output = GeneratedFile::new(DIGESTS_FILE, |out| {
            Ok(serde_json::to_writer_pretty(out, &self.0)?)
        });
        let tracked_outputs = outputs.into_iter().map(track_output);
        tracked_outputs.chain([digests_output]).collect()
    }
}

/// Copies `paths` of `directory` into a new backup directory, and returns that.
pub fn back_up_files(directory: &Path, paths: &[String]) -> Result<PathBuf> {
    let backup_directory = (1u32..)
        .map(|number| directory.join(BACKUP_DIRECTORY).join(number.to_string()))
        .find(|candidate| !candidate.exists())
        .context("no backup number is free")?;
    for path in paths {
        let copy = backup_directory.join(path);
        fs::create_dir_all(copy.parent().unwrap_or(&backup_directory))
            .and_then(|()| fs::copy(directory.join(path), &copy))
            .with_context(|| format!("cannot write {}", copy.display()))?;
    }
    Ok(backup_directory)
}

/// A table's name in lower case, or a source file's path; each without `.gz`.
fn normalize_path(path: &str) -> String {
    let path = match SOURCE_DIRECTORIES.contains(&get_top_name(path)) {
        true => path.to_owned(),
        false => path.to_ascii_lowercase(),
    };
    path.strip_suffix(".gz").unwrap_or(&path).to_owned()
}

fn is_in_part(path: &str, part: CasePart) -> bool {
    part.file_names()
        .contains(&get_top_name(&normalize_path(path)))
}

/// The relative paths of the files that writing `part` would replace or remove.
pub fn list_part_files(directory: &Path, part: CasePart) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    if !directory.exists() {
        return Ok(paths);
    }
    let entries = WalkDir::new(directory).min_depth(1).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(|entry| {
        entry.depth() > 1 || is_in_part(&entry.file_name().to_string_lossy(), part)
    }) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            paths.push(
                entry
                    .path()
                    .strip_prefix(directory)?
                    .to_string_lossy()
                    .into(),
            );
        }
    }
    Ok(paths)
}

/// Digests the unpacked content, so that gzipping a table is no edit.
fn digest_file(path: &Path) -> Result<String, Error> {
    const ENTRY: &str = "file";
    let mut files = Files::default();
    files.set(ENTRY, Some(Arc::new(DiskFile(path.into()))));
    files.read(ENTRY, |stream| {
        digest_writes(&mut io::sink(), |writer| io::copy(stream, writer).map(drop))
            .map_err(|error| Error::file(ENTRY, error))
    })
}

/// Forwards what `write` writes to `out`, and returns its digest.
fn digest_writes(
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<String> {
    struct HashingWriter<'a>(&'a mut dyn Write, Xxh3Default);

    impl Write for HashingWriter<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let byte_count = self.0.write(bytes)?;
            self.1.update(&bytes[..byte_count]);
            Ok(byte_count)
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let mut writer = HashingWriter(out, Xxh3Default::new());
    write(&mut writer)?;
    Ok(format!("{:032x}", writer.1.digest128()))
}
