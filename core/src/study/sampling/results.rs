//! The results of a sampling experiment.

use serde::{Deserialize, Serialize};

use super::{SamplingPlan, SamplingSetting};
use crate::statistics::MeanStdDev;
use crate::study::{FaultName, FaultRank, Metrics};
use crate::{Level, Location};

/// One fault's results under each of the plan's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultSamples {
    pub fault: FaultName,
    /// The element that is ranked in place of the fault, if no fault is known.
    #[serde(rename = "follows")]
    pub tracked_element: Option<Location>,
    /// The fraction of the mutants in each setting's samples.
    pub ratios: Vec<f64>,
    /// For each setting, for each repeat.
    #[serde(rename = "placings")]
    pub fault_ranks: Vec<Vec<FaultRank>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SamplingResults {
    pub technique: String,
    pub level: Level,
    pub seed: u64,
    pub plan: SamplingPlan,
    /// In order of name.
    pub faults: Vec<FaultSamples>,
}

/// The metrics of some faults under one setting, with their spread over the repeats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SamplingPoint {
    pub setting: SamplingSetting,
    /// The fraction of the mutants, as a mean over the faults.
    pub ratio: f64,
    pub not_ranked: MeanStdDev,
    /// For each of [`ACC_THRESHOLDS`](crate::study::ACC_THRESHOLDS).
    pub acc: [MeanStdDev; 4],
    pub wef_mean: MeanStdDev,
    pub map: MeanStdDev,
}

impl SamplingResults {
    /// A point for each setting, over some of `self.faults`.
    pub fn compute_points(&self, faults: &[FaultSamples]) -> Vec<SamplingPoint> {
        let compute_point = |(index, setting): (usize, SamplingSetting)| {
            let repeat = |repeat| {
                Metrics::from_ranks(
                    &faults
                        .iter()
                        .map(|fault| fault.fault_ranks[index][repeat])
                        .collect::<Vec<_>>(),
                )
            };
            let repeats: Vec<_> = (0..self.plan.repeats as usize).map(repeat).collect();
            let summarise = |measure: &dyn Fn(&Metrics) -> f64| {
                MeanStdDev::from_values(&repeats.iter().map(measure).collect::<Vec<_>>())
            };
            SamplingPoint {
                setting,
                ratio: MeanStdDev::from_values(
                    &faults
                        .iter()
                        .map(|fault| fault.ratios[index])
                        .collect::<Vec<_>>(),
                )
                .mean,
                not_ranked: summarise(&|metrics| metrics.not_ranked.into()),
                acc: std::array::from_fn(|n| summarise(&|metrics| metrics.acc[n].into())),
                wef_mean: summarise(&|metrics| metrics.wef.mean),
                map: summarise(&|metrics| metrics.map.unwrap_or(0.0)),
            }
        };
        self.plan
            .list_settings()
            .into_iter()
            .enumerate()
            .map(compute_point)
            .collect()
    }
}
