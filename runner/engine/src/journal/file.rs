//! Reads and atomically replaces a journal's file.

use std::fmt;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faultlens_sandbox::tree;

/// The start of a serialised fingerprint, and so of every journal.
const SIGNATURE: &[u8] = br#"{"common":{"#;

/// A file that has a journal's name and other content.
#[derive(Debug)]
pub struct ForeignFileError(PathBuf);

impl fmt::Display for ForeignFileError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} was not written by Faultlens, and would be replaced; move it, or give --out a new directory",
            self.0.display()
        )
    }
}

/// Fails with [`ForeignFileError`] if writing a journal at `path` would replace a file of the user's.
pub fn check_replaceable(path: &Path) -> Result<()> {
    for path in [path.to_owned(), get_temporary_path(path)] {
        let Ok(metadata) = path.symlink_metadata() else {
            continue;
        };
        ensure!(metadata.is_file(), ForeignFileError(path));
        let mut prefix = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(SIGNATURE.len() as u64).read_to_end(&mut prefix))
            .with_context(|| format!("cannot read {}", path.display()))?;
        // An interrupted write may leave an empty file.
        ensure!(
            prefix.is_empty() || prefix == SIGNATURE,
            ForeignFileError(path)
        );
    }
    Ok(())
}

/// A file that cannot be read has no lines.
pub fn read_lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let lines = File::open(path).map(|file| BufReader::new(file).lines());
    lines.into_iter().flatten().map_while(Result::ok)
}

pub fn write_lines<'a>(path: &Path, lines: impl IntoIterator<Item = &'a String>) -> Result<()> {
    check_replaceable(path)?;
    let write_file = || -> Result<()> {
        let temporary_path = get_temporary_path(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        tree::remove(&temporary_path)?;
        let mut file = BufWriter::new(File::create_new(&temporary_path)?);
        lines
            .into_iter()
            .try_for_each(|line| writeln!(file, "{line}"))?;
        file.flush()?;
        Ok(fs::rename(temporary_path, path)?)
    };
    write_file().with_context(|| format!("cannot write {}", path.display()))
}

fn get_temporary_path(path: &Path) -> PathBuf {
    path.with_extension("partial")
}
