//! FLEX's approximated oracles, which select the variants that behave enough like the original.

use super::{FlexSettings, Sides};
use crate::analysis::{AlignedOutcomes, Inquiry};
use crate::case::{FailingRuns, Observation, Oracle, Outcome, PassingRuns, TestId, Variants};
use crate::error::format_name_list;
use crate::format::name;
use crate::{Error, Result};

/// The lowest σ for which a default recording has enough data.
pub const MIN_SIGMA: f64 = 0.8;

/// Whether a variant that broke `broken_count` of `passing_count` tests is kept at `sigma`.
pub fn meets_sigma(broken_count: u32, passing_count: u32, sigma: f64) -> bool {
    // The margin keeps 9 of 10 at 0.9, whichever way the product rounds.
    f64::from(passing_count.saturating_sub(broken_count)) + 1e-9 >= sigma * f64::from(passing_count)
}

keywords!(
    /// Whether a variant is kept, and if not, why.
    VariantStatus {
        Kept = "kept",
        SideUnused = "its side is not in use",
        BreaksTests = "too many passing tests break",
        Repairs = "it makes the failing tests pass",
        RepairsSome = "it makes some failing tests pass",
        EndsDifferently = "a failing test ends differently",
        CallsDiffer = "a failing test makes other calls",
        StackDiffers = "a failing test ends with another stack",
        MessageDiffers = "a failing test ends with another message",
    }
);

pub(crate) struct VariantSelection {
    /// One status for each variant.
    pub statuses: Vec<VariantStatus>,
    /// The requested outcomes, which agree with those that the variants were run for, over the coverage's tests.
    pub outcomes: AlignedOutcomes,
}

pub(crate) fn select_variants(inquiry: &Inquiry) -> Result<VariantSelection> {
    let (variants, coverage, settings) = (
        inquiry.get_variants()?,
        inquiry.get_coverage()?,
        &inquiry.settings.flex,
    );
    let get_recorded_outcome = |name| {
        variants
            .tests
            .get(name)
            .map_or(Outcome::Skip, |test| variants.tests.outcome(test))
    };
    let recorded_outcomes = AlignedOutcomes::new(
        coverage
            .tests
            .iter()
            .map(|(name, _)| get_recorded_outcome(name))
            .collect(),
    );
    let variant_outcomes = AlignedOutcomes::from_suite(&variants.tests);
    if (
        variant_outcomes.failing.len(),
        variant_outcomes.passing_count,
    ) != (
        recorded_outcomes.failing.len(),
        recorded_outcomes.passing_count,
    ) {
        let message = format!(
            "it has tests that {} lacks, so the two are from different runs",
            name::COVERAGE
        );
        return Err(Error::file(name::VARIANTS_TESTS, message));
    }
    let requested_outcomes = crate::technique::spectrum::align_outcomes(inquiry)?;
    if requested_outcomes.failing != recorded_outcomes.failing {
        let failing: Vec<_> = variants.tests.names_with_outcome(Outcome::Fail).collect();
        return Err(Error::Unavailable(format!(
            "FLEX's variants were run for another failing set, {}; run `faultlens locate` again",
            format_name_list(&failing)
        )));
    }
    // A variant's counts are totals over the tests that passed in its run, so they are valid only
    // for that set.
    let changes_counts = |&test: &TestId| match [&recorded_outcomes, &requested_outcomes]
        .map(|run| run.outcomes[test.index()] == Outcome::Pass)
    {
        [true, false] => true,
        [false, true] => coverage.cells.column(test).next().is_some(),
        _ => false,
    };
    let differing_tests = coverage.tests.ids().filter(changes_counts);
    let names: Vec<_> = differing_tests
        .map(|test| coverage.tests.name(test))
        .collect();
    if !names.is_empty() {
        return Err(Error::Unavailable(format!(
            "FLEX's variants were run for another set of passing tests, which differs in {}; use the outcomes of that run, or run `faultlens locate` again",
            format_name_list(&names)
        )));
    }
    let statuses = variants
        .variants
        .iter()
        .map(|variant| match variant.observation {
            Observation::Passing(_) if settings.sides == Sides::Failing => {
                Ok(VariantStatus::SideUnused)
            }
            Observation::Failing(_) if settings.sides == Sides::Passing => {
                Ok(VariantStatus::SideUnused)
            }
            Observation::Passing(runs) => {
                classify_passing_variant(runs, recorded_outcomes.passing_count, settings.sigma)
            }
            Observation::Failing(runs) => {
                classify_failing_variant(runs, recorded_outcomes.failing.len(), variants, settings)
            }
        });
    Ok(VariantSelection {
        statuses: statuses.collect::<Result<_>>()?,
        outcomes: requested_outcomes,
    })
}

fn build_unrecorded_error(setting: &str) -> Error {
    Error::Request(format!(
        "the recorded variants lack the data for {setting}; run `faultlens locate --record-all`"
    ))
}

fn classify_passing_variant(
    runs: PassingRuns,
    passing_count: u32,
    sigma: f64,
) -> Result<VariantStatus> {
    match (
        meets_sigma(runs.broken_count, passing_count, sigma),
        runs.unrun_count,
    ) {
        (false, _) => Ok(VariantStatus::BreaksTests),
        (true, 0) => Ok(VariantStatus::Kept),
        (true, _) => Err(build_unrecorded_error(&format!("σ = {sigma}"))),
    }
}

fn classify_failing_variant(
    runs: FailingRuns,
    failing_count: usize,
    variants: &Variants,
    settings: &FlexSettings,
) -> Result<VariantStatus> {
    if runs.repaired_count > 0 {
        return Ok(if runs.repaired_count as usize >= failing_count {
            VariantStatus::Repairs
        } else {
            VariantStatus::RepairsSome
        });
    }
    let (is_similar, mismatch_status, setting) = match settings.oracle.unwrap_or(variants.oracle) {
        Oracle::Stack => (
            runs.same_stack,
            VariantStatus::StackDiffers,
            "the stack oracle, which also needs failures that end with a stack".into(),
        ),
        Oracle::Message if runs.same_calls == Some(true) => (
            runs.same_message,
            VariantStatus::MessageDiffers,
            "the message oracle".into(),
        ),
        Oracle::Message => (
            runs.same_calls,
            VariantStatus::CallsDiffer,
            "the call oracle".into(),
        ),
        Oracle::Calls if settings.similarity >= 1.0 || runs.same_calls == Some(true) => (
            runs.same_calls,
            VariantStatus::CallsDiffer,
            "the call oracle".into(),
        ),
        Oracle::Calls => {
            let is_similar = runs
                .similarity
                .map(|similarity| similarity >= settings.similarity);
            (
                is_similar,
                VariantStatus::CallsDiffer,
                format!("a trace similarity of {}", settings.similarity),
            )
        }
    };
    match (is_similar, runs.same_end) {
        (Some(false), _) => Ok(mismatch_status),
        (_, Some(false)) => Ok(VariantStatus::EndsDifferently),
        (Some(true), Some(true)) => Ok(VariantStatus::Kept),
        (None, _) | (_, None) => Err(build_unrecorded_error(&setting)),
    }
}
