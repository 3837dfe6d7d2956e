//! Writing one output file, atomically, and never over a file of the user's.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faultlens_core::technique::learning::Models;
use faultlens_views::report::GENERATOR_TAG;
use tempfile::NamedTempFile;

/// Bytes read from the start of a report, chart or model to recognise it.
const PREFIX_BYTES: u64 = 64 << 10;
/// A SARIF log is parsed whole. Faultlens writes at most 100 results, which is far less than this.
const MAX_SARIF_BYTES: u64 = 16 << 20;
/// The start of a ranking's header row in Markdown.
const SUMMARY_HEADER: &str = "| rank | file | function |";

/// A type of file that a command may write again over its earlier output.
#[derive(Clone, Copy)]
pub enum FileKind {
    Chart,
    Model,
    Report,
    Sarif,
}

impl FileKind {
    fn describe(self) -> &'static str {
        match self {
            Self::Chart => "a chart",
            Self::Model => "a model",
            Self::Report => "a report",
            Self::Sarif => "a SARIF log",
        }
    }

    /// Whether the file at `path` is empty, or is an output of this kind.
    fn matches_content(self, path: &Path) -> Result<bool> {
        let byte_limit = match self {
            Self::Sarif => MAX_SARIF_BYTES,
            _ => PREFIX_BYTES,
        };
        let text = read_prefix(path, byte_limit)?;
        let is_output = match self {
            Self::Chart => {
                let lines: Vec<_> = text.lines().take(3).collect();
                matches!(lines[..], [root, description, style] if root.starts_with("<svg ")
                    && description.starts_with("<desc>")
                    && style.starts_with("<style>figure [fill='#"))
            }
            Self::Model => text.starts_with(Models::HEADER),
            Self::Report => text.lines().take(10).any(|line| line == GENERATOR_TAG),
            Self::Sarif => serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|log| {
                let runs = log["runs"].as_array().map_or(&[][..], Vec::as_slice);
                matches!(runs, [run] if run["tool"]["driver"]["name"] == "Faultlens")
            }),
        };
        Ok(is_output || text.is_empty())
    }

    /// Refuses a `path` that holds anything but an output of this kind. Call it before long work.
    pub fn check_replaceable(self, path: &Path) -> Result<()> {
        ensure!(!path.is_dir(), "{} is a directory", path.display());
        ensure!(
            !path.is_file() || self.matches_content(path)?,
            "{} exists and is not {} that Faultlens wrote; give another file name, or remove it",
            path.display(),
            self.describe()
        );
        Ok(())
    }

    /// Replaces or creates `path`. On failure its earlier content stays.
    pub fn write(self, path: &Path, content: &[u8]) -> Result<()> {
        self.check_replaceable(path)?;
        replace_file(path, content).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn read_prefix(path: &Path, byte_limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(byte_limit).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    // A device or pipe, such as /dev/stdout, has no content to keep.
    if path.exists() && !path.is_file() {
        return File::options().write(true).open(path)?.write_all(content);
    }
    // A link stays, and its target is replaced.
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let temporary_file = write_temporary_file(&target, content)?;
    if let Ok(metadata) = target.metadata() {
        (temporary_file.as_file()).set_permissions(metadata.permissions())?;
    }
    temporary_file.persist(target)?;
    Ok(())
}

/// Creates `path` with all of `content` or not at all. Fails if it exists.
pub fn create_file(path: &Path, content: &[u8]) -> io::Result<()> {
    write_temporary_file(path, content)?.persist_noclobber(path)?;
    Ok(())
}

/// Writes `content` in the directory of `target`, so that a rename can move it there.
fn write_temporary_file(target: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let target = std::path::absolute(target)?;
    let directory = target.parent().unwrap_or(&target);
    fs::create_dir_all(directory)?;
    let mut file = tempfile::Builder::new()
        .prefix(".faultlens-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    file.write_all(content)?;
    // Some file systems report a full disk only here.
    file.as_file().sync_data()?;
    Ok(file)
}

/// Refuses to append Markdown to one of `inputs`, or to a file whose extension names another format.
pub fn check_appendable(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    ensure!(!path.is_dir(), "{} is a directory", path.display());
    if !(path.metadata()).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_markdown = extension == "md"
        || extension == "markdown"
        || read_prefix(path, PREFIX_BYTES)?.contains(SUMMARY_HEADER);
    let target = path.canonicalize()?;
    let mut inputs = inputs.iter().filter_map(|input| input.canonicalize().ok());
    ensure!(
        !inputs.any(|input| target == input || !is_markdown && target.starts_with(input)),
        "{} is an input of this command; give another file name",
        path.display()
    );
    ensure!(
        is_markdown || ["", "txt", "log"].iter().any(|text| extension == *text),
        "{} exists and is not a Markdown file; give another file name",
        path.display()
    );
    Ok(())
}

/// Appends all of `content`, or on failure none.
pub fn append_to_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let original_length = file.metadata()?.len();
    // The write error is the one to report, and a pipe cannot be truncated.
    (file.write_all(content)).inspect_err(|_| _ = file.set_len(original_length))
}
