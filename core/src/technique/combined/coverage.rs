//! Signals from coverage, and from FLEX's variants.

use super::Signal;
use super::signal::{SignalColumn, log_ratio_to_max};
use super::units::UnitIndex;
use crate::analysis::Inquiry;
use crate::case::{Observation, TestId, Variant};
use crate::error::ignore_unavailable;
use crate::technique::flex::{CollaborativeCoverage, VariantStatus};
use crate::technique::flitsr::count_killers;
use crate::technique::spectrum::{OCHIAI, Spectrum, SpectrumCounts};
use crate::{Error, Evidence, Location, Result};

/// Keeps the logarithm of an Ochiai score finite.
pub(crate) const OCHIAI_FLOOR: f64 = 0.02;

/// The maximum absolute value of the FLEX signal. FLEX sometimes clears the faulty line.
const MAX_FLEX_LOGIT: f64 = 1.0;

pub(crate) struct CoverageFeatures {
    pub spectrum: Spectrum,
    /// FLEX's counts for each row.
    flex_counts: Option<Vec<SpectrumCounts>>,
    /// Each forced condition that makes failing tests pass, with the fraction of them that it does.
    repairs: Vec<(Location, f64)>,
}

impl CoverageFeatures {
    pub(crate) fn new(inquiry: &Inquiry) -> Result<Self> {
        let mut spectrum = Spectrum::from_inquiry(inquiry)?;
        let flex_coverage = match CollaborativeCoverage::new(inquiry) {
            // If the variants lack the data for a FLEX setting, the other evidence still applies.
            Err(Error::Request(message)) => {
                let note = format!("FLEX's evidence is left out: {message}");
                spectrum.outcomes.notes.push(note);
                None
            }
            result => ignore_unavailable(result)?,
        };
        let Some(flex_coverage) = flex_coverage else {
            return Ok(Self {
                spectrum,
                flex_counts: None,
                repairs: Vec::new(),
            });
        };
        let mut repairs = Vec::new();
        if inquiry.settings.uses_evidence(Evidence::Repairs) {
            let failing_count = spectrum.outcomes.failing.len() as f64;
            let to_repair =
                |(variant, status): (&Variant, &VariantStatus)| match (variant.observation, status)
                {
                    (
                        Observation::Failing(runs),
                        VariantStatus::Repairs | VariantStatus::RepairsSome,
                    ) => Some((
                        variant.location.clone(),
                        (f64::from(runs.repaired_count) / failing_count).min(1.0),
                    )),
                    _ => None,
                };
            let variants = inquiry.get_variants()?.variants.iter();
            repairs = variants
                .zip(&flex_coverage.statuses)
                .filter_map(to_repair)
                .collect();
            spectrum.outcomes.notes = flex_coverage.spectrum.outcomes.notes;
        }
        Ok(Self {
            spectrum,
            flex_counts: Some(flex_coverage.spectrum.counts),
            repairs,
        })
    }

    /// Each unit's best Ochiai score. It is 0 only if the failing tests are known not to cover the
    /// unit.
    fn compute_ochiai(
        &self,
        units: &UnitIndex,
        counts: impl Iterator<Item = SpectrumCounts>,
    ) -> Vec<Option<f64>> {
        let rows = units
            .by_coverage_row
            .iter()
            .zip(counts)
            .zip(&self.spectrum.counts);
        let failing_count = self.spectrum.outcomes.failing.len() as f64;
        units.max_by_unit(rows.map(|((&unit, counts), original)| {
            let min_score = if original.ef + original.nf < failing_count {
                f64::MIN_POSITIVE
            } else {
                0.0
            };
            (unit, (OCHIAI.evaluate)(counts).max(min_score))
        }))
    }

    /// The Ochiai scores for `failing`, a subset of the failing tests. The other failing tests are
    /// ignored.
    pub(crate) fn compute_ochiai_for_tests(
        &self,
        units: &UnitIndex,
        failing: &[TestId],
    ) -> Vec<Option<f64>> {
        let cells = &self.spectrum.coverage.cells;
        let covering_counts = count_killers(cells, failing);
        let counts =
            cells
                .row_patterns()
                .iter()
                .zip(&self.spectrum.counts)
                .map(|(pattern, &counts)| {
                    let ef = f64::from(covering_counts[pattern.index()]);
                    SpectrumCounts {
                        ef,
                        nf: failing.len() as f64 - ef,
                        ..counts
                    }
                });
        self.compute_ochiai(units, counts)
    }

    /// FLEX's signals, which are always for all the failing tests.
    pub(crate) fn compute_flex_columns(&self, units: &UnitIndex) -> Vec<SignalColumn> {
        let mut columns = Vec::new();
        if let Some(flex) = &self.flex_counts {
            let [before, after] = [&self.spectrum.counts, flex].map(|counts| {
                log_ratio_to_max(
                    &self.compute_ochiai(units, counts.iter().copied()),
                    OCHIAI_FLOOR,
                )
            });
            let change = before.into_iter().zip(after).map(|(before, after)| {
                Some((after? - before?).clamp(-MAX_FLEX_LOGIT, MAX_FLEX_LOGIT))
            });
            columns.push((Signal::Flex, change.collect()));
        }
        if !self.repairs.is_empty() {
            columns.push((Signal::Repair, units.max_by_unit_or_zero(&self.repairs)));
        }
        columns
    }
}
