//! Writes the merged matrix and journal of several shards.

use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_core::Case;
use faultlens_core::format::CasePart;

use crate::host::Host;
use crate::journal::{self, KILL_JOURNAL_NAME};
use crate::reference;

/// Writes `merged`, which [`Case::merge`] made from the cases in `shard_directories`, to the case
/// in `directory`.
pub fn merge_shards(
    host: &Host,
    merged: &Case,
    shard_directories: &[PathBuf],
    directory: &Path,
) -> Result<()> {
    let previous_kills = host
        .store
        .read_parts(directory, &[CasePart::Reference])?
        .kills;
    let journal_path = directory.join(KILL_JOURNAL_NAME);
    journal::check_replaceable(&journal_path)?;
    let sources = &merged.reference_sources;
    if let Some(kills) = &merged.kills {
        (host.store).check_project(directory, sources, &kills.tests, false)?;
        if let Some(previous_kills) = previous_kills {
            reference::check_outcomes(&*host.reporter, &kills.tests, Some(&previous_kills.tests))?;
        }
    }
    host.store.write_reference(directory, merged)?;
    let version = (merged.manifest.as_ref()).and_then(|manifest| manifest.reference.as_ref());
    let is_working_tree = version.is_some_and(|version| version.behind.is_none());
    if let Some(kills) = merged.kills.as_ref().filter(|_| is_working_tree) {
        // Only a merge that succeeded may mark the failure as fixed.
        (host.store).check_project(directory, sources, &kills.tests, true)?;
    }
    let journals: Vec<_> = shard_directories
        .iter()
        .map(|shard| shard.join(KILL_JOURNAL_NAME))
        .collect();
    journal::merge_journals(&journals, &journal_path)
}
