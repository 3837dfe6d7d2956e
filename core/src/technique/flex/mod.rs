//! FLEX (Park, Kim, Kim and Heo, TOSEM 2025): a spectrum formula over the coverage of the program
//! and of variants with one condition forced.

mod selection;

use foldhash::HashMap;

pub use crate::analysis::settings::{FailingAggregate, FlexSettings, PassingAggregate, Sides};
pub use selection::{MIN_SIGMA, VariantStatus, meets_sigma};
pub(crate) use selection::{VariantSelection, select_variants};

use super::spectrum::{Formula, Spectrum, SpectrumCounts};
use super::{Scores, Technique, TechniqueCategory};
use crate::Result;
use crate::analysis::Inquiry;
use crate::case::{Observation, Variant};
use crate::error::quote_input;

pub(crate) struct Flex(pub Formula);

/// The paper's collaborative coverage.
pub(crate) struct CollaborativeCoverage {
    /// One status for each variant.
    pub statuses: Vec<VariantStatus>,
    /// The counts without FLEX, for each row of the coverage.
    pub original: Vec<SpectrumCounts>,
    pub spectrum: Spectrum,
}

/// How the kept variants of one side change one line's count.
#[derive(Clone, Copy, Default)]
struct CountChanges {
    variant_count: u32,
    sum: i64,
    min: Option<i32>,
    max: Option<i32>,
}

impl CountChanges {
    fn add(&mut self, change: i32) {
        self.variant_count += 1;
        self.sum += i64::from(change);
        self.min = Some(self.min.map_or(change, |min| min.min(change)));
        self.max = self.max.max(Some(change));
    }

    /// One division of integers, so that equal means are bit-identical.
    fn compute_mean(self, original: f64, divisor: u32) -> f64 {
        (original * f64::from(divisor) + self.sum as f64) / f64::from(divisor)
    }

    fn aggregate_ep(self, original: f64, kept_count: u32, aggregate: PassingAggregate) -> f64 {
        match (self.max, aggregate) {
            (None, _) => original,
            (Some(_), PassingAggregate::Mean) => self.compute_mean(original, kept_count),
            // A variant that is not listed leaves the line as it was.
            (Some(max), PassingAggregate::Max) if self.variant_count < kept_count => {
                original + f64::from(max.max(0))
            }
            (Some(max), PassingAggregate::Max) => original + f64::from(max),
        }
    }

    fn aggregate_ef(self, original: f64, kept_count: u32, aggregate: FailingAggregate) -> f64 {
        match aggregate {
            FailingAggregate::Min => original + f64::from(self.min.unwrap_or(0).min(0)),
            FailingAggregate::Mean => self.compute_mean(original, kept_count + 1),
        }
    }
}

impl CollaborativeCoverage {
    pub(crate) fn new(inquiry: &Inquiry) -> Result<Self> {
        let VariantSelection { statuses, outcomes } = select_variants(inquiry)?;
        let (variants, settings) = (inquiry.get_variants()?, &inquiry.settings.flex);
        let mut spectrum = Spectrum::new(inquiry.get_coverage()?.clone(), outcomes);
        let original = spectrum.counts.clone();

        // The passing side, then the failing side.
        let (mut kept_count, mut changes) = (
            [0; 2],
            vec![[CountChanges::default(); 2]; variants.locations.as_slice().len()],
        );
        for (variant, &status) in variants.variants.iter().zip(&statuses) {
            if status == VariantStatus::Kept {
                let side = usize::from(matches!(variant.observation, Observation::Failing(_)));
                kept_count[side] += 1;
                variant.coverage.iter().for_each(|&(location_id, change)| {
                    changes[location_id.index()][side].add(change)
                });
            }
        }
        let changes: HashMap<_, _> = variants.locations.as_slice().iter().zip(changes).collect();
        for (line, counts) in spectrum.coverage.lines.iter().zip(&mut spectrum.counts) {
            let Some([passing, failing]) = changes.get(line) else {
                continue;
            };
            let (failing_count, passing_count) = (counts.ef + counts.nf, counts.ep + counts.np);
            let ep = passing
                .aggregate_ep(counts.ep, kept_count[0], settings.ep)
                .clamp(0.0, passing_count);
            let ef = failing
                .aggregate_ef(counts.ef, kept_count[1], settings.ef)
                .clamp(0.0, failing_count);
            *counts = SpectrumCounts {
                ef,
                ep,
                nf: failing_count - ef,
                np: passing_count - ep,
            };
        }

        let repairs = variants
            .variants
            .iter()
            .zip(&statuses)
            .filter(|(_, status)| **status == VariantStatus::Repairs);
        spectrum.outcomes.notes.extend(
            repairs
                .take(MAX_REPAIR_NOTES)
                .map(|(variant, _)| describe_repair(variant)),
        );
        Ok(Self {
            statuses,
            original,
            spectrum,
        })
    }
}

const MAX_REPAIR_NOTES: usize = 5;

/// Describes a forced condition that makes the failing tests pass, which is strong evidence of the
/// fault.
pub(crate) fn describe_repair(variant: &Variant) -> String {
    let line = variant
        .location
        .line
        .map_or(String::new(), |line| format!(":{line}"));
    let Variant {
        location,
        condition,
        forced,
        ..
    } = variant;
    let condition = condition.split_whitespace().collect::<Vec<_>>().join(" ");
    format!(
        "the failing tests pass when {} is {forced} at {}{line}, in {}",
        quote_input(&condition),
        location.file,
        location.function
    )
}

impl Technique for Flex {
    fn id(&self) -> String {
        format!("flex-{}", self.0.id)
    }

    fn name(&self) -> String {
        format!("FLEX over {}", self.0.name)
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Flex
    }

    fn is_evaluated_by_default(&self) -> bool {
        self.0.is_evaluated_by_default()
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        select_variants(inquiry).map(drop)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        CollaborativeCoverage::new(inquiry)?
            .spectrum
            .compute_scores(inquiry, self.0)
    }
}
