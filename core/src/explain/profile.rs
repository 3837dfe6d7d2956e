//! The execution profile of the program and its variants: Table 2 of the FLEX paper, for any case.

use std::sync::Arc;

use foldhash::HashMap;

use super::diff::truncate_end;
use crate::analysis::{Inquiry, RankingEntry};
use crate::case::{LocationId, Observation, Outcome, Variant, Variants};
use crate::technique::flex::{
    CollaborativeCoverage, FailingAggregate, Flex, FlexSettings, PassingAggregate, VariantStatus,
};
use crate::technique::spectrum::{Formula, SpectrumCounts, get_line_elements};
use crate::{Level, Location, Ranking, Result};

keywords!(
    /// What FLEX does to a line's score.
    FlexEffect {
        Unchanged = "unchanged",
        /// `ef` drops to 0: the failure occurs without the line.
        Cleared = "cleared",
        Lowered = "lowered",
        Raised = "raised",
    }
);

/// A `row` is an index into the coverage's lines, and a `variant` an index into
/// [`Variants::variants`].
pub struct FlexProfile {
    pub formula: Formula,
    pub variants: Arc<Variants>,
    flex_coverage: CollaborativeCoverage,
    settings: FlexSettings,
    /// Each row's location in the variants' table, if it has one.
    location_ids: Vec<Option<LocationId>>,
    /// For each location in the variants' table, the kept variants that change its count.
    changing_variants: Vec<Vec<usize>>,
}

/// The rankings of the lines without and with FLEX, and each row's entry in both.
pub struct RankChanges {
    pub before: Ranking,
    pub after: Ranking,
    pub entries: Vec<Option<[RankingEntry; 2]>>,
}

impl FlexProfile {
    pub fn new(inquiry: &Inquiry, formula: Formula) -> Result<Self> {
        let (flex_coverage, variants) = (
            CollaborativeCoverage::new(inquiry)?,
            inquiry.get_variants()?.clone(),
        );
        let variant_locations = variants.locations.as_slice();
        let ids: HashMap<_, _> = variant_locations
            .iter()
            .zip((0..).map(LocationId::new))
            .collect();
        let location_ids = flex_coverage
            .spectrum
            .coverage
            .lines
            .iter()
            .map(|line| ids.get(line).copied())
            .collect();
        let mut changing_variants = vec![Vec::new(); variant_locations.len()];
        for (index, variant) in variants.variants.iter().enumerate() {
            if flex_coverage.statuses[index] == VariantStatus::Kept {
                variant.coverage.iter().for_each(|(location_id, _)| {
                    changing_variants[location_id.index()].push(index)
                });
            }
        }
        Ok(Self {
            formula,
            variants,
            flex_coverage,
            settings: inquiry.settings.flex,
            location_ids,
            changing_variants,
        })
    }

    pub fn statuses(&self) -> &[VariantStatus] {
        &self.flex_coverage.statuses
    }

    /// How many tests pass on the original.
    pub fn count_passing_tests(&self) -> u32 {
        self.variants
            .tests
            .names_with_outcome(Outcome::Pass)
            .count() as u32
    }

    pub fn get_line(&self, row: usize) -> &Location {
        &self.flex_coverage.spectrum.coverage.lines[row]
    }

    pub fn original_counts(&self) -> &[SpectrumCounts] {
        &self.flex_coverage.original
    }

    pub fn collaborative_counts(&self) -> &[SpectrumCounts] {
        &self.flex_coverage.spectrum.counts
    }

    /// The kept variants that change a row's count.
    pub fn changing_variants(&self, row: usize) -> &[usize] {
        self.location_ids[row].map_or(&[], |location_id| {
            &self.changing_variants[location_id.index()]
        })
    }

    /// The symbol of the count that the variant's side affects (`ef` or `ep`), and its value on the
    /// original and on the variant.
    pub fn get_variant_counts(&self, variant: usize, row: usize) -> (&'static str, f64, f64) {
        let (variant, original) = (
            &self.variants.variants[variant],
            self.original_counts()[row],
        );
        let (symbol, before) = match variant.observation {
            Observation::Passing(_) => ("ep", original.ep),
            Observation::Failing(_) => ("ef", original.ef),
        };
        let search_result = variant
            .coverage
            .binary_search_by_key(&self.location_ids[row], |&(location_id, _)| {
                Some(location_id)
            });
        (
            symbol,
            before,
            before + f64::from(search_result.map_or(0, |index| variant.coverage[index].1)),
        )
    }

    pub fn classify_effect(&self, row: usize) -> FlexEffect {
        self.classify_change(
            self.original_counts()[row],
            self.collaborative_counts()[row],
        )
    }

    /// The kept variants that cause a row's [effect](Self::classify_effect): each enters its side's aggregate, and
    /// has that same effect on its own.
    pub(crate) fn find_causes(&self, row: usize) -> Vec<usize> {
        let (original, aggregated) = (
            self.original_counts()[row],
            self.collaborative_counts()[row],
        );
        let effect = self.classify_effect(row);
        let is_cause = |&variant: &usize| {
            let (_, before, after) = self.get_variant_counts(variant, row);
            let mut isolated = original;
            let is_aggregated = match self.variants.variants[variant].observation {
                Observation::Passing(_) => {
                    (isolated.ep, isolated.np) = (after, original.np + before - after);
                    self.settings.ep == PassingAggregate::Mean || after == aggregated.ep
                }
                Observation::Failing(_) => {
                    (isolated.ef, isolated.nf) = (after, original.nf + before - after);
                    self.settings.ef == FailingAggregate::Mean || after == aggregated.ef
                }
            };
            is_aggregated
                && match self.classify_change(original, isolated) {
                    FlexEffect::Unchanged => false,
                    // Under the mean of ef, a variant that skips the line only lowers it.
                    FlexEffect::Cleared => effect != FlexEffect::Raised,
                    own_effect => own_effect == effect,
                }
        };
        match effect {
            FlexEffect::Unchanged => Vec::new(),
            _ => self
                .changing_variants(row)
                .iter()
                .copied()
                .filter(is_cause)
                .collect(),
        }
    }

    fn classify_change(&self, before: SpectrumCounts, after: SpectrumCounts) -> FlexEffect {
        match [before, after].map(self.formula.evaluate) {
            _ if before.ef > 0.0 && after.ef == 0.0 => FlexEffect::Cleared,
            [before, after] if after < before => FlexEffect::Lowered,
            [before, after] if after > before => FlexEffect::Raised,
            _ => FlexEffect::Unchanged,
        }
    }

    pub fn compute_rank_changes(&self, inquiry: &Inquiry) -> Result<RankChanges> {
        let mut lines = *inquiry;
        lines.level = Level::Line;
        let (before, after) = (lines.rank(&self.formula)?, lines.rank(&Flex(self.formula))?);
        let (entries_before, entries_after) = (
            index_entries_by_element(&before),
            index_entries_by_element(&after),
        );
        let elements = get_line_elements(&lines)?;
        let entries = elements
            .0
            .iter()
            .map(|&line| {
                Some([
                    entries_before[line?.index()]?,
                    entries_after[line?.index()]?,
                ])
            })
            .collect();
        Ok(RankChanges {
            before,
            after,
            entries,
        })
    }
}

/// Each element's entry, if it is a candidate.
pub fn index_entries_by_element(ranking: &Ranking) -> Vec<Option<RankingEntry>> {
    let mut entries = vec![None; ranking.elements.len()];
    ranking
        .entries
        .iter()
        .for_each(|entry| entries[entry.element.index()] = Some(*entry));
    entries
}

/// Formats as `x > 0 → true`. Without the condition's source text, it uses its location.
pub fn describe_forced_condition(variant: &Variant) -> String {
    let condition = match variant
        .condition
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
    {
        condition if condition.is_empty() => variant.location.to_string(),
        condition => truncate_end(&condition),
    };
    format!("{condition} → {}", variant.forced)
}

/// Says whether a variant is kept, and the observation that decides it.
pub fn describe_variant_status(
    variant: &Variant,
    status: VariantStatus,
    passing_count: u32,
) -> String {
    let status_label = if status == VariantStatus::Kept {
        "kept"
    } else {
        "dropped"
    };
    match (variant.observation, status) {
        (Observation::Passing(runs), VariantStatus::Kept | VariantStatus::BreaksTests) => {
            let bound = if runs.unrun_count > 0 { "at most " } else { "" };
            let still_passing_count = passing_count.saturating_sub(runs.broken_count);
            format!(
                "{status_label}: {bound}{still_passing_count} of {passing_count} passing tests still pass"
            )
        }
        (_, VariantStatus::Kept) => "kept: the failing tests fail in the same way".into(),
        (_, VariantStatus::Repairs) => format!("a strong lead: {status}"),
        _ => format!("dropped: {status}"),
    }
}
