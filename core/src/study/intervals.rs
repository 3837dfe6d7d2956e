//! Confidence intervals of the metrics.

use serde::{Deserialize, Serialize};

use super::{ACC_THRESHOLDS, FaultRank};
use crate::statistics::{ConfidenceInterval, bootstrap_sums};

/// Bootstrap intervals over faults.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricIntervals {
    /// For each of [`ACC_THRESHOLDS`].
    pub acc: [ConfidenceInterval; 4],
    pub wef_mean: ConfidenceInterval,
    pub map: Option<ConfidenceInterval>,
}

impl MetricIntervals {
    pub fn bootstrap(fault_ranks: &[FaultRank], seed: u64) -> Self {
        let count = fault_ranks.len() as f64;
        let to_observation = |fault_rank: &FaultRank| {
            let [acc_1, acc_3, acc_5, acc_10] =
                ACC_THRESHOLDS.map(|n| f64::from(fault_rank.is_within(n)));
            [
                acc_1,
                acc_3,
                acc_5,
                acc_10,
                fault_rank.wef() / count,
                fault_rank.average_precision.unwrap_or(0.0) / count,
            ]
        };
        let [acc_1, acc_3, acc_5, acc_10, wef_mean, map] = bootstrap_sums(
            &fault_ranks.iter().map(to_observation).collect::<Vec<_>>(),
            seed,
        );
        Self {
            acc: [acc_1, acc_3, acc_5, acc_10],
            wef_mean,
            map: fault_ranks
                .iter()
                .all(|fault_rank| fault_rank.average_precision.is_some())
                .then_some(map),
        }
    }
}
