//! The measurements of FLEX's Tables 8 to 12, computed from the recorded variants.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{FaultName, FaultRank, Study};
use crate::analysis::Inquiry;
use crate::case::{Observation, Oracle};
use crate::error::ignore_unavailable;
use crate::technique::flex::{
    self, FailingAggregate, FlexSettings, PassingAggregate, Sides, VariantStatus,
};
use crate::technique::spectrum::Spectrum;
use crate::technique::{self, Technique};
use crate::{Case, Error, Progress, Query, Result, Settings};

const ABLATION_COUNT: usize = 11;

pub(crate) struct FlexAblations {
    pub technique_name: String,
    pub labels: [&'static str; ABLATION_COUNT],
    pub faults: Vec<FaultAblations>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FaultAblations {
    pub name: FaultName,
    /// The penalised rank by the spectrum formula without FLEX.
    pub vanilla_rank: u64,
    /// In the order of [`FlexAblations::labels`]. An error if the variants lack the data for
    /// the setting.
    pub results: [Result<AblationResult>; ABLATION_COUNT],
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AblationResult {
    /// The penalised rank with FLEX.
    pub rank: u64,
    /// The number of kept variants on each side.
    pub kept_passing: u64,
    pub kept_failing: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FlexOverhead {
    pub passing_count: f64,
    pub failing_count: f64,
    /// The number of candidate conditions.
    pub pred_f: f64,
    /// The number of those on a line that a passing test covers too.
    pub pred_pf: f64,
    /// Test executions as a multiple of the suite's size: by the paper's formula, and as recorded.
    pub paper_factor: f64,
    pub actual_factor: f64,
}

#[rustfmt::skip]
fn list_ablations(base: FlexSettings) -> [(&'static str, FlexSettings); ABLATION_COUNT] {
    [
        ("as set", base),
        ("σ 0.8", FlexSettings { sigma: 0.8, ..base }),
        ("σ 1", FlexSettings { sigma: 1.0, ..base }),
        ("call oracle", FlexSettings { oracle: Some(Oracle::Calls), similarity: 1.0, ..base }),
        ("similarity 0.9", FlexSettings { oracle: Some(Oracle::Calls), similarity: 0.9, ..base }),
        ("stack oracle", FlexSettings { oracle: Some(Oracle::Stack), ..base }),
        ("message oracle", FlexSettings { oracle: Some(Oracle::Message), ..base }),
        ("ep max", FlexSettings { ep: PassingAggregate::Max, ..base }),
        ("ef mean", FlexSettings { ef: FailingAggregate::Mean, ..base }),
        ("passing side", FlexSettings { sides: Sides::Passing, ..base }),
        ("failing side", FlexSettings { sides: Sides::Failing, ..base }),
    ]
}

/// Ranks each fault that has variants under each ablation of `query`'s FLEX settings.
pub(crate) fn measure_flex_ablations(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<FlexAblations> {
    let empty_case = Case::default();
    let formula =
        technique::find_by_name(query.technique.trim_start_matches("flex-"), &empty_case)?;
    let flex =
        technique::find_by_name(&format!("flex-{}", formula.id()), &empty_case).map_err(|_| {
            Error::Request(format!(
                "FLEX needs a spectrum formula, and {} is not one",
                formula.id()
            ))
        })?;
    let ablations = list_ablations(query.settings.flex);
    let faults = study.map_resumable("ranking", progress, |_, fault, progress| {
        let analysis = fault.build_analysis(&query.settings.without)?;
        ignore_unavailable(analysis.inquire(query, progress, |inquiry| {
            flex.check(inquiry)?;
            let vanilla_rank = FaultRank::compute(inquiry, &*formula)?
                .penalised_rank
                .into();
            let results = ablations.map(|(_, flex_settings)| {
                let settings = Settings {
                    flex: flex_settings,
                    ..query.settings.clone()
                };
                let mut inquiry = *inquiry;
                inquiry.settings = &settings;
                measure_ablation(&inquiry, &*flex)
            });
            Ok(FaultAblations {
                name: fault.name.clone(),
                vanilla_rank,
                results,
            })
        }))
    })?;
    Ok(FlexAblations {
        technique_name: flex.name(),
        labels: ablations.map(|(label, _)| label),
        faults: require_any_fault(faults)?,
    })
}

fn measure_ablation(inquiry: &Inquiry, flex: &dyn Technique) -> Result<AblationResult> {
    let mut result = AblationResult {
        rank: FaultRank::compute(inquiry, flex)?.penalised_rank.into(),
        kept_passing: 0,
        kept_failing: 0,
    };
    let variants = &inquiry.get_variants()?.variants;
    for (variant, status) in variants
        .iter()
        .zip(flex::select_variants(inquiry)?.statuses)
    {
        let kept_count = match variant.observation {
            Observation::Passing(_) => &mut result.kept_passing,
            Observation::Failing(_) => &mut result.kept_failing,
        };
        *kept_count += u64::from(status == VariantStatus::Kept);
    }
    Ok(result)
}

/// Counts FLEX's test executions for each fault that has variants.
pub(crate) fn measure_flex_overhead(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<Vec<(FaultName, FlexOverhead)>> {
    let faults = study.map_resumable("counting", progress, |_, fault, progress| {
        let analysis = fault.build_analysis(&query.settings.without)?;
        let overhead = ignore_unavailable(analysis.inquire(query, progress, compute_overhead))?;
        Ok(overhead.map(|overhead| (fault.name.clone(), overhead)))
    })?;
    require_any_fault(faults)
}

fn compute_overhead(inquiry: &Inquiry) -> Result<FlexOverhead> {
    let variants = &inquiry.get_variants()?.variants;
    let spectrum = Spectrum::new(
        inquiry.get_coverage()?.clone(),
        flex::select_variants(inquiry)?.outcomes,
    );
    let lines_with_passing_test: HashSet<_> =
        (spectrum.coverage.lines.iter().zip(&spectrum.counts))
            .filter(|(_, counts)| counts.ep > 0.0)
            .map(|(line, _)| line)
            .collect();
    let candidates =
        (variants.iter()).filter(|variant| matches!(variant.observation, Observation::Failing(_)));
    let passing_count = f64::from(spectrum.outcomes.passing_count);
    let failing_count = spectrum.outcomes.failing.len() as f64;
    let pred_f = candidates.clone().count() as f64;
    let pred_pf = candidates
        .filter(|variant| lines_with_passing_test.contains(&variant.location))
        .count() as f64;
    let to_factor = |run_count: f64| 1.0 + run_count / (passing_count + failing_count);
    Ok(FlexOverhead {
        passing_count,
        failing_count,
        pred_f,
        pred_pf,
        paper_factor: to_factor(failing_count * pred_f + passing_count * pred_pf),
        actual_factor: to_factor(
            variants
                .iter()
                .map(|variant| f64::from(variant.run_count))
                .sum(),
        ),
    })
}

/// Drops the faults that have no result, and fails if none is left.
fn require_any_fault<T>(results: Vec<Option<T>>) -> Result<Vec<T>> {
    let results: Vec<_> = results.into_iter().flatten().collect();
    if results.is_empty() {
        let message = "no known fault has FLEX's variants; `faultlens locate` makes them";
        return Err(Error::Unavailable(message.into()));
    }
    Ok(results)
}
