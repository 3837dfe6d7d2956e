//! A study's ranks.csv: fault ranks from other tools or papers.

use foldhash::HashSet;

use super::FaultName;
use crate::format::{GeneratedFile, OptionalCell, matches_file_name, name, split_path};
use crate::{Files, Level, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct SuppliedRank {
    pub fault: FaultName,
    pub technique: String,
    pub level: Level,
    /// `None` if the technique did not rank the fault.
    pub rank: Option<u32>,
    pub candidates: Option<u32>,
}

/// The outermost directory with a ranks.csv.
pub(crate) fn find_directory(files: &Files) -> Option<&str> {
    let rank_files = files
        .paths()
        .map(split_path)
        .filter(|(_, file)| matches_file_name(file, name::RANKS));
    rank_files
        .map(|(directory, _)| directory)
        .min_by_key(|directory| directory.len())
}

pub(crate) fn read_ranks(files: &Files) -> Result<Vec<SuppliedRank>> {
    let Some(directory) = find_directory(files) else {
        return Ok(Vec::new());
    };
    let ranks = files.get_subtree(directory).read_table(name::RANKS, &["rank"], |mut reader| {
        let (fault, technique, rank) = (reader.claim_required_column("fault")?, reader.claim_required_column("technique")?, reader.claim_required_column("rank")?);
        let [project, level, candidates] = ["project", "level", "candidates"].map(|name| reader.claim_optional_column(name));
        let mut seen = HashSet::default();
        reader.map_rows(|row| {
            let supplied = SuppliedRank {
                fault: FaultName { project: row.get_text(project).into(), fault: row.get_text(fault).into() },
                technique: row.get_required_text(technique)?.trim().into(),
                level: if row.get_text(level).is_empty() { Level::Function } else { row.parse_keyword(level)? },
                rank: row.parse_integer(rank)?,
                candidates: row.parse_integer(candidates)?,
            };
            if supplied.rank == Some(0) {
                return Err(row.create_value_error(rank, "is not a rank: ranks start at 1, and a fault that was not ranked has an empty cell"));
            }
            if !seen.insert((supplied.fault.clone(), supplied.technique.clone(), supplied.level)) {
                return Err(row.create_error("an earlier row ranks the same fault with the same technique"));
            }
            Ok(supplied)
        })
    });
    Ok(ranks?.unwrap_or_default())
}

pub(crate) fn write_ranks(ranks: &[SuppliedRank]) -> GeneratedFile<'_> {
    GeneratedFile::from_csv_rows(name::RANKS, move |out| {
        out.write_row(&[
            &"project",
            &"fault",
            &"technique",
            &"rank",
            &"candidates",
            &"level",
        ])?;
        ranks.iter().try_for_each(
            |SuppliedRank {
                 fault,
                 technique,
                 level,
                 rank,
                 candidates,
             }| {
                out.write_row(&[
                    &fault.project,
                    &fault.fault,
                    technique,
                    &OptionalCell(*rank),
                    &OptionalCell(*candidates),
                    level,
                ])
            },
        )
    })
}
