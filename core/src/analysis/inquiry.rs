//! The input of a technique.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::exclusion::describe_exclusion;
use super::{
    Analysis, Candidates, ElementId, Elements, Evidence, Level, Observed, ObservedOutcomes,
    Settings,
};
use crate::case::{Coverage, Features, MutantMatrix, Variants};
use crate::format::name;
use crate::{Error, Location, Progress, Result};

/// A query applied to one case: everything that a technique may read.
#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub analysis: &'a Analysis,
    pub level: Level,
    pub settings: &'a Settings,
    pub progress: &'a dyn Progress,
    pub(super) observed_outcomes: &'a Result<ObservedOutcomes>,
}

impl<'a> Inquiry<'a> {
    /// Missing outcomes are an error only here, because a supplied ranking needs none.
    pub fn observed_outcomes(&self) -> Result<&'a ObservedOutcomes> {
        self.observed_outcomes.as_ref().map_err(Clone::clone)
    }

    /// Whether the failing tests are those of the case's own run, as far as it records one.
    pub fn is_recorded_failure(&self) -> bool {
        let case = self.analysis.case();
        match (
            self.observed_outcomes,
            ObservedOutcomes::new(case, &Observed::InCase),
        ) {
            (Ok(requested), Ok(recorded)) => recorded.is_same_failure(requested),
            _ => case.outcomes.is_none(),
        }
    }

    /// The same inquiry at another level.
    pub fn with_level(&self, level: Level) -> Self {
        Self { level, ..*self }
    }

    pub fn elements(&self) -> &'a Arc<Elements> {
        self.analysis.elements(self.level)
    }

    /// Fails if the case has `table`, but recorded it for another failure.
    pub(crate) fn check_not_excluded(&self, table: &str) -> Result<()> {
        match self.analysis.excluded_tables.contains(&table) {
            true => Err(Error::Unavailable(describe_exclusion(&[table]))),
            false => Ok(()),
        }
    }

    fn require_table<T>(
        &self,
        table: &'a Option<Arc<T>>,
        evidence: Evidence,
        file: &str,
        command: &str,
    ) -> Result<&'a Arc<T>> {
        if !self.settings.uses_evidence(evidence) {
            return Err(Error::Unavailable(format!(
                "the technique needs `{evidence}`, which was left out"
            )));
        }
        self.check_not_excluded(file)?;
        table
            .as_ref()
            .ok_or_else(|| Error::missing_file(file, &format!("`faultlens {command}` makes it")))
    }

    pub fn get_kill_matrix(&self) -> Result<&'a Arc<MutantMatrix>> {
        self.require_table(
            &self.analysis.case.kills,
            Evidence::Kills,
            name::KILL_MATRIX,
            "mutate",
        )
    }

    pub fn get_change_matrix(&self) -> Result<&'a Arc<MutantMatrix>> {
        self.require_table(
            &self.analysis.case.changes,
            Evidence::ChangeMatrix,
            name::CHANGE_MATRIX,
            "mutate --faulty",
        )
    }

    pub fn get_coverage(&self) -> Result<&'a Arc<Coverage>> {
        self.require_table(
            &self.analysis.case.coverage,
            Evidence::Coverage,
            name::COVERAGE,
            "locate",
        )
    }

    pub fn get_variants(&self) -> Result<&'a Arc<Variants>> {
        self.require_table(
            &self.analysis.case.variants,
            Evidence::Flex,
            name::VARIANTS,
            "locate",
        )
    }

    pub fn get_features(&self) -> Result<&'a Arc<Features>> {
        self.require_table(
            &self.analysis.case.features,
            Evidence::Features,
            name::FEATURES,
            "locate",
        )
    }

    /// The candidates, if the settings make them the same for every technique.
    pub fn find_fixed_candidates(&self) -> Option<Vec<ElementId>> {
        (self.settings.candidates == Candidates::Common).then(|| self.find_common_candidates())?
    }

    /// The elements of the kill matrix, coverage and features in use, restricted to the files that
    /// all of those cover. `None` if the case has none of them.
    pub fn find_common_candidates(&self) -> Option<Vec<ElementId>> {
        let inputs = [
            self.get_kill_matrix()
                .map(|_| self.analysis.get_mutant_locations()),
            self.get_coverage()
                .map(|coverage| coverage.lines.as_slice()),
            self.get_features()
                .map(|features| features.functions.as_slice()),
        ];
        let inputs: Vec<&[Location]> = inputs.into_iter().flatten().collect();
        let collect_files = |locations: &'a [Location]| -> BTreeSet<&'a str> {
            locations
                .chunk_by(|a, b| a.file == b.file)
                .map(|run| &*run[0].file)
                .collect()
        };
        let common_files = inputs
            .iter()
            .copied()
            .map(collect_files)
            .reduce(|a, b| &a & &b)?;
        let elements = self.elements();
        let mut candidates: Vec<_> = inputs
            .iter()
            .flat_map(|input| elements.find_all(input))
            .flatten()
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|&element| common_files.contains(&*elements[element].file));
        Some(candidates)
    }
}
