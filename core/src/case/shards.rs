//! Merges the shards of a kill matrix.

use std::sync::Arc;

use super::{Case, MutantMatrix, ProgramVersion, SparseMatrixBuilder};
use crate::error::InputErrorKind::{Inconsistent, MissingData};
use crate::{Error, Result};

impl Case {
    /// Merges `shards`, each paired with a name for error messages. Every shard has all rows, and
    /// those of the other shards are unknown.
    pub fn merge(shards: &[(String, Self)]) -> Result<Self> {
        let mut parts = Vec::new();
        for (name, case) in shards {
            let version = case
                .manifest
                .as_ref()
                .and_then(|manifest| manifest.reference.clone())
                .unwrap_or_default();
            let (Some(shard), Some(kills)) = (version.shard.clone(), &case.kills) else {
                return Err(Error::in_file(
                    name,
                    MissingData.with_message(
                        "the case is not a shard; `faultlens mutate --shard K/N` makes one",
                    ),
                ));
            };
            parts.push((
                name,
                shard,
                ProgramVersion {
                    shard: None,
                    ..version
                },
                kills,
            ));
        }
        let Some((first_name, _, version, first_matrix)) = parts.first() else {
            return Err(Error::Request("there are no shards to merge".into()));
        };
        for (name, _, other, kills) in &parts {
            if other != version
                || kills.mutants != first_matrix.mutants
                || kills.tests != first_matrix.tests
            {
                return Err(Error::in_file(
                    name,
                    Inconsistent.with_message(format!(
                        "its version, settings or tests differ from those of {first_name}"
                    )),
                ));
            }
        }
        let shard_specs: Vec<_> = parts.iter().map(|part| part.1.as_str()).collect();
        if !(1..=parts.len())
            .all(|index| shard_specs.contains(&format!("{index}/{}", parts.len()).as_str()))
        {
            return Err(Error::Request(format!(
                "expected each shard exactly once, but got {}",
                shard_specs.join(", ")
            )));
        }

        let rows: Vec<_> = parts
            .iter()
            .map(|(.., kills)| (kills, kills.cells.to_row_major()))
            .collect();
        let mut cells = SparseMatrixBuilder::new(first_matrix.tests.len());
        for mutant in first_matrix.mutants.ids() {
            match rows
                .iter()
                .find(|(kills, _)| !kills.cells.is_partial_row(kills.get_pattern(mutant)))
            {
                Some((kills, rows)) => cells.push(rows.get(kills.get_pattern(mutant)), false),
                None => cells.push(&[], true),
            }
        }
        let kills = MutantMatrix {
            tests: first_matrix.tests.clone(),
            mutants: first_matrix.mutants.clone(),
            cells: cells.finish(),
        };
        let signatures = (shards.iter()).flat_map(|(_, case)| (*case.kill_signatures).clone());
        let mut case = Self {
            kills: Some(Arc::new(kills)),
            kill_signatures: Arc::new(signatures.collect()),
            ..shards[0].1.clone()
        };
        case.manifest.get_or_insert_default().reference = Some(version.clone());
        Ok(case)
    }
}
