//! SIMFL's Tables 6 and 7: a technique's accuracy with only a sample of the mutants.

mod mutant_sampler;
mod results;
mod scorer;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use mutant_sampler::SamplingSetting;
pub use results::{FaultSamples, SamplingPoint, SamplingResults};

use super::{CrossValidatedTechnique, Fault, FaultRank, Study};
use crate::analysis::Inquiry;
use crate::checkpoint::load_or_compute;
use crate::error::ignore_unavailable;
use crate::format::name;
use crate::technique::TechniqueCategory;
use crate::{Error, Progress, Query, Result};
use mutant_sampler::MutantSampler;

const MAX_REPEATS: u32 = 10_000;

/// The defaults are the paper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SamplingPlan {
    pub rates: Vec<f64>,
    pub per_function: Vec<u32>,
    pub repeats: u32,
}

impl Default for SamplingPlan {
    fn default() -> Self {
        Self {
            rates: vec![0.1, 0.3, 0.5, 0.7],
            per_function: vec![5, 10, 15, 20],
            repeats: 20,
        }
    }
}

impl SamplingPlan {
    /// Fails if `repeats`, a rate or a count for each function is out of range.
    pub fn validate(&self) -> Result<()> {
        let message = if !(1..=MAX_REPEATS).contains(&self.repeats) {
            format!("the number of repeats must be from 1 to {MAX_REPEATS}")
        } else if self.rates.iter().any(|rate| !(*rate > 0.0 && *rate <= 1.0)) {
            "a rate must be above 0 and at most 1".into()
        } else if self.per_function.contains(&0) {
            "a count for each function must be at least 1".into()
        } else {
            return Ok(());
        };
        Err(Error::Request(message))
    }

    pub fn list_settings(&self) -> Vec<SamplingSetting> {
        let uniform = self.rates.iter().copied().map(SamplingSetting::Uniform);
        uniform
            .chain(
                self.per_function
                    .iter()
                    .copied()
                    .map(SamplingSetting::Stratified),
            )
            .chain([SamplingSetting::Full])
            .collect()
    }
}

/// Samples one fault at a time, for a front end that shows results as they come.
pub struct SamplingExperiment<'a> {
    query: &'a Query,
    plan: &'a SamplingPlan,
    technique: CrossValidatedTechnique,
    is_single_fault: bool,
}

impl<'a> SamplingExperiment<'a> {
    pub fn new(
        study: &Study,
        query: &'a Query,
        plan: &'a SamplingPlan,
        progress: &dyn Progress,
    ) -> Result<Self> {
        plan.validate()?;
        let technique = CrossValidatedTechnique::new(study, query, progress)?;
        if !matches!(
            technique.category(),
            TechniqueCategory::Simfl | TechniqueCategory::Combined
        ) {
            return Err(Error::Request(format!(
                "{} does not use the kill matrix, so sampling cannot change it",
                technique.name()
            )));
        }
        Ok(Self {
            query,
            plan,
            technique,
            is_single_fault: study.faults.len() == 1,
        })
    }

    /// Results with no faults yet.
    pub fn create_empty_results(&self) -> SamplingResults {
        let (level, seed) = (self.query.level, self.query.settings.seed);
        SamplingResults {
            technique: self.technique.name(),
            level,
            seed,
            plan: self.plan.clone(),
            faults: Vec::new(),
        }
    }

    /// `index` is the fault's index in its study. For a single case with no known fault, it tracks
    /// the element that the whole matrix ranks first.
    pub fn sample_fault(
        &self,
        index: usize,
        fault: &Fault,
        progress: &dyn Progress,
    ) -> Result<FaultSamples> {
        let (query, technique) = (self.query, self.technique.get_for_fault(index));
        let mut analysis = fault.build_analysis(&query.settings.without)?;
        let mut tracked_element = None;
        if self.is_single_fault && analysis.get_fault_elements(query.level).is_empty() {
            let ranking = analysis.inquire(query, progress, |inquiry| inquiry.rank(technique))?;
            tracked_element = ranking
                .entries
                .first()
                .map(|entry| ranking.row(entry).location);
            analysis.set_faults(tracked_element.iter().cloned().collect());
        }
        analysis.inquire(query, progress, |inquiry| {
            let (mutants, full_rank) = (
                &inquiry.get_kill_matrix()?.mutants,
                FaultRank::compute(inquiry, technique)?,
            );
            let settings = self.plan.list_settings();
            let mut samples = FaultSamples {
                fault: fault.name.clone(),
                tracked_element,
                ratios: vec![1.0; settings.len()],
                fault_ranks: vec![Vec::new(); settings.len()],
            };
            // With no ranking from the whole matrix, there is none from a part.
            let mut scorer = ignore_unavailable(scorer::create_scorer(inquiry, query, technique))?
                .filter(|_| full_rank.candidates != Some(0));
            let mut mutant_sampler = MutantSampler::new(mutants, derive_fault_seed(inquiry)?);
            for repeat in 0..self.plan.repeats {
                progress.report("sampling", repeat as usize, self.plan.repeats as usize)?;
                mutant_sampler.shuffle();
                for (index, &setting) in settings.iter().enumerate() {
                    let sampled_mutants = mutant_sampler.sample(setting);
                    samples.ratios[index] =
                        sampled_mutants.len() as f64 / mutants.len().max(1) as f64;
                    samples.fault_ranks[index].push(match &mut scorer {
                        Some(scorer) if sampled_mutants.len() < mutants.len() => {
                            load_or_compute(progress, &format!("sample {repeat} {index}"), || {
                                scorer(sampled_mutants)
                            })?
                        }
                        _ => full_rank,
                    });
                }
            }
            Ok(samples)
        })
    }
}

/// Mixes the failing tests' names, as the kill matrix spells them, into the settings' seed. So faults
/// that share a matrix get different samples, and no directory name affects them.
fn derive_fault_seed(inquiry: &Inquiry) -> Result<u64> {
    let tests = &inquiry.get_kill_matrix()?.tests;
    let outcomes = (inquiry.observed_outcomes())
        .and_then(|observed| observed.align_to(tests, name::KILL_MATRIX));
    let failing = ignore_unavailable(outcomes)?.map_or(Vec::new(), |outcomes| outcomes.failing);
    let mut names: Vec<_> = failing.into_iter().map(|test| tests.name(test)).collect();
    names.sort_unstable();
    Ok(xxh3_64_with_seed(
        names.join("\0").as_bytes(),
        inquiry.settings.seed,
    ))
}

pub fn run_sampling(
    study: &Study,
    query: &Query,
    plan: &SamplingPlan,
    progress: &dyn Progress,
) -> Result<SamplingResults> {
    let experiment = SamplingExperiment::new(study, query, plan, progress)?;
    let faults = match &study.faults[..] {
        [only] => vec![experiment.sample_fault(0, only, progress)?],
        _ => study
            .map_resumable("sampling", progress, |index, fault, progress| {
                ignore_unavailable(experiment.sample_fault(index, fault, progress))
            })?
            .into_iter()
            .flatten()
            .collect(),
    };
    if faults.is_empty() {
        return Err(Error::Unavailable(
            "sampling needs a known fault with a kill matrix".into(),
        ));
    }
    Ok(SamplingResults {
        faults,
        ..experiment.create_empty_results()
    })
}
