//! Whether one technique ranks better than another, on the faults that both have.

use serde::{Deserialize, Serialize};

use super::Series;
use crate::statistics::run_wilcoxon_test;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairedComparison {
    pub better: usize,
    pub same: usize,
    pub worse: usize,
    /// The two-sided p-value of Wilcoxon's signed-rank test.
    pub p: f64,
    /// The rank-biserial correlation, from -1 (always worse than the baseline) to 1 (always better).
    pub effect: f64,
}

impl PairedComparison {
    pub fn new(series: &Series, baseline: &Series) -> Self {
        let gains: Vec<_> = series
            .pair_with(baseline)
            .iter()
            .map(|(_, own_rank, baseline_rank)| own_rank.compute_gain(baseline_rank))
            .collect();
        let count_sign = |sign| gains.iter().filter(|gain| gain.signum() == sign).count();
        let test = run_wilcoxon_test(gains.iter().copied());
        Self {
            better: count_sign(1),
            same: count_sign(0),
            worse: count_sign(-1),
            p: test.p,
            effect: test.effect,
        }
    }
}
