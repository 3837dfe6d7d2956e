//! Stores finished rows, so that a run after an interruption or a change repeats only invalid cells.
//!
//! Each line is JSON. The first is a [`Fingerprint`], and each further one a [`JournalEntry`] or a
//! [`MutantInput`]. Of two entries for one mutant, the later counts, and it has no pending tests.

mod entry;
mod file;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use faultlens_adapter::Reporter;
use faultlens_core::case::TestId;

use crate::fingerprint::Fingerprint;
use crate::inputs::{Inputs, PRIVATE_FILE_LABEL};
use crate::mutant_inputs::{self, MutantInput};
use crate::row::{MatrixRow, RowAction};
use entry::IndexMapping;

pub use entry::JournalEntry;
#[cfg(test)]
pub use file::ForeignFileError;
pub use file::check_replaceable;

/// Readers of a case ignore names that start with a dot.
pub const KILL_JOURNAL_NAME: &str = ".journal";
pub const CHANGE_JOURNAL_NAME: &str = ".journal-faulty";
/// The start of a serialised [`MutantInput`].
const INPUT_PREFIX: &str = r#"{"input":"#;

pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    /// By mutant: its pending tests, and its entry as JSON, which takes far less memory.
    cached_entries: HashMap<String, (Vec<TestId>, String)>,
}

impl Journal {
    /// Creates the journal at `path`, with the results for `rows` in the journal at `previous_path`
    /// that remain valid, whether this run selects those rows or not.
    pub fn open(
        reporter: &dyn Reporter,
        path: &Path,
        previous_path: Option<&Path>,
        fingerprint: &Fingerprint,
        inputs: &Inputs,
        rows: &[MatrixRow],
    ) -> Result<Self> {
        let mut lines = previous_path.into_iter().flat_map(file::read_lines);
        let previous = lines
            .next()
            .and_then(|line| serde_json::from_str(&line).ok());
        let mut global_change = previous
            .as_ref()
            .and_then(|previous| fingerprint.find_global_change(previous));
        let (mut cached_entries, mut reused_counts) = (HashMap::new(), HashMap::new());
        let mut input_lines = BTreeSet::new();
        if let Some(previous) = previous.as_ref().filter(|_| global_change.is_none()) {
            let mapping = IndexMapping::new(previous, fingerprint);
            let rows: HashMap<_, _> = rows.iter().map(|row| (&*row.name, row)).collect();
            let mut opened_files = Vec::new();
            // A signal or a full disk may have truncated the last line, which then does not parse.
            for line in lines {
                if line.starts_with(INPUT_PREFIX)
                    && let Ok(input) = serde_json::from_str(&line)
                {
                    opened_files.push(input);
                    input_lines.insert(line);
                } else if let Ok(entry) = serde_json::from_str::<JournalEntry>(&line)
                    && let Some(row) = rows.get(&*entry.mutant)
                {
                    let entry = mapping.retain_valid_results(&entry, &row.tests);
                    reused_counts.insert(&row.name, row.tests.len() - entry.pending.len());
                    let line = serde_json::to_string(&entry)?;
                    cached_entries.insert(entry.mutant, (entry.pending, line));
                }
            }
            if !mutant_inputs::are_unchanged(inputs, &opened_files) {
                global_change = Some(PRIVATE_FILE_LABEL);
                cached_entries.clear();
                input_lines.clear();
            }
        }
        let reused_count: usize = reused_counts.values().sum();
        match global_change {
            Some(label) => reporter.report_message(&format!(
                "Every cell is run again, since {label} has changed in a way that may affect any cell"
            )),
            None if reused_count > 0 => reporter.report_message(&format!(
                "Carrying on from an earlier run, of which {reused_count} cells still hold"
            )),
            None => {}
        }
        let header = serde_json::to_string(fingerprint)?;
        let entry_lines = cached_entries.values().map(|(_, line)| line);
        file::write_lines(
            path,
            [&header].into_iter().chain(&input_lines).chain(entry_lines),
        )?;
        Ok(Self {
            path: path.into(),
            file: Mutex::new(File::options().append(true).open(path)?),
            cached_entries,
        })
    }

    /// Whether an earlier run left a valid result for every cell of `row`.
    pub fn is_finished(&self, row: &MatrixRow) -> bool {
        (self.cached_entries.get(&row.name)).is_some_and(|(pending, _)| pending.is_empty())
    }

    /// The tests that this run has to run on the row's mutant.
    pub fn get_pending_tests<'a>(&'a self, row: &'a MatrixRow) -> &'a [TestId] {
        match self.cached_entries.get(&row.name) {
            Some((pending, _)) if row.action == RowAction::Run => pending,
            _ => row.get_tests_to_run(),
        }
    }

    pub fn get_entry(&self, row: &MatrixRow) -> JournalEntry {
        let cached = self.cached_entries.get(&row.name);
        let cached = cached.and_then(|(_, line)| serde_json::from_str(line).ok());
        cached.unwrap_or_else(|| JournalEntry {
            mutant: row.name.clone(),
            pending: row.tests.clone(),
            ..JournalEntry::default()
        })
    }

    /// Appends the files that `take_inputs` returns, then `entry`. It calls `take_inputs` under the
    /// file's lock, so that no entry is written before a file that it depends on.
    pub fn append_entry(
        &self,
        entry: &JournalEntry,
        take_inputs: impl FnOnce() -> Vec<MutantInput>,
    ) -> Result<()> {
        let entry_line = serde_json::to_string(entry)? + "\n";
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = String::new();
        for input in take_inputs() {
            text += &(serde_json::to_string(&input)? + "\n");
        }
        file.write_all((text + &entry_line).as_bytes())
            .with_context(|| {
                format!(
                    "cannot write {}. Run the same command again to resume.",
                    self.path.display()
                )
            })
    }

    /// Sorts and deduplicates the file, so that it does not depend on scheduling or interruptions.
    pub fn close(self) -> Result<()> {
        drop(self.cached_entries);
        merge_journals(std::slice::from_ref(&self.path), &self.path)
    }
}

/// Writes the lines of all `journals` to `path`. It writes nothing if their fingerprints differ.
pub fn merge_journals(journals: &[PathBuf], path: &Path) -> Result<()> {
    let (mut headers, mut input_lines, mut entries) =
        (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for journal in journals {
        let mut lines = file::read_lines(journal);
        headers.insert(lines.next());
        for line in lines {
            if line.starts_with(INPUT_PREFIX) {
                input_lines.insert(line);
            } else if let Some((mutant, _)) = line.split_once(',')
                && (line.ends_with(r#""pending":[]}"#) || !entries.contains_key(mutant))
            {
                entries.insert(mutant.to_owned(), line);
            }
        }
    }
    match (headers.pop_first(), headers.is_empty()) {
        (Some(Some(header)), true) => file::write_lines(
            path,
            [&header]
                .into_iter()
                .chain(&input_lines)
                .chain(entries.values()),
        ),
        _ => Ok(()),
    }
}
