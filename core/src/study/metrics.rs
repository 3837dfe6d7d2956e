//! Where a fault was ranked, and the metrics over many faults.

use serde::{Deserialize, Serialize};

use crate::analysis::Inquiry;
use crate::statistics::{MeanStdDev, Quartiles};
use crate::technique::Technique;
use crate::{Error, Result};

/// The n of each acc@n.
pub const ACC_THRESHOLDS: [u32; 4] = [1, 3, 5, 10];

/// One technique's result on one fault.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultRank {
    /// The rank of the best faulty element; `None` if none is a candidate.
    pub rank: Option<u32>,
    /// `rank` or, for an unranked fault, the number of the case's elements, so that missing a fault
    /// never improves a total.
    #[serde(rename = "charged")]
    pub penalised_rank: u32,
    /// A supplied rank may lack this, and always lacks `average_precision`.
    pub candidates: Option<u32>,
    pub average_precision: Option<f64>,
}

impl FaultRank {
    /// From the rank of each faulty element, if it is a candidate.
    pub fn new(mut ranks: Vec<Option<u32>>, candidate_count: usize, element_count: usize) -> Self {
        let faulty_count = ranks.len().max(1) as f64;
        ranks.sort_unstable();
        let precisions = (1u32..)
            .zip(ranks.iter().flatten())
            .map(|(i, &rank)| f64::from(i) / f64::from(rank));
        let rank = ranks.iter().flatten().next().copied();
        Self {
            rank,
            penalised_rank: rank.unwrap_or(element_count.max(1) as u32),
            candidates: Some(candidate_count as u32),
            average_precision: Some(
                precisions.fold(0.0, |sum, precision| sum + precision) / faulty_count,
            ),
        }
    }

    /// Ranks the fault with `technique`. [`Error::NoRanking`] gives an unranked fault, not an
    /// error.
    pub fn compute(inquiry: &Inquiry, technique: &dyn Technique) -> Result<Self> {
        inquiry.check_not_excluded(crate::format::name::FAULTS)?;
        if inquiry
            .analysis
            .get_fault_elements(inquiry.level)
            .is_empty()
        {
            return Err(Error::Unavailable(format!(
                "faults.csv names no faulty {}",
                inquiry.level
            )));
        }
        let element_count = inquiry.elements().len();
        match inquiry.rank(technique) {
            Ok(ranking) => Ok(Self::new(
                ranking.find_fault_ranks(),
                ranking.entries.len(),
                element_count,
            )),
            Err(Error::NoRanking(_)) => Ok(Self::new(Vec::new(), 0, element_count)),
            Err(other) => Err(other),
        }
    }

    /// By how many ranks this is better than `baseline`. As on the scatter, a fault that is not
    /// ranked is worse than any rank, and ties with another such fault.
    pub(crate) fn compute_gain(&self, baseline: &Self) -> i64 {
        let gain = i64::from(baseline.penalised_rank) - i64::from(self.penalised_rank);
        match (self.rank, baseline.rank) {
            (Some(_), Some(_)) => gain,
            (Some(_), None) => gain.max(1),
            (None, Some(_)) => gain.min(-1),
            (None, None) => 0,
        }
    }

    pub fn is_within(&self, n: u32) -> bool {
        self.rank.is_some_and(|rank| rank <= n)
    }

    /// Wasted effort: the elements opened before the faulty one.
    pub fn wef(&self) -> f64 {
        f64::from(self.penalised_rank - 1)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub faults: u32,
    pub not_ranked: u32,
    /// The number of faults ranked within each of [`ACC_THRESHOLDS`].
    pub acc: [u32; 4],
    pub wef_median: f64,
    pub wef: MeanStdDev,
    /// Mean average precision.
    pub map: Option<f64>,
    pub rank_sum: u64,
}

impl Metrics {
    pub fn from_ranks(fault_ranks: &[FaultRank]) -> Self {
        let count_faults = |predicate: &dyn Fn(&FaultRank) -> bool| {
            fault_ranks
                .iter()
                .filter(|fault_rank| predicate(fault_rank))
                .count() as u32
        };
        let wef: Vec<_> = fault_ranks.iter().map(FaultRank::wef).collect();
        let precisions: Option<Vec<_>> = fault_ranks
            .iter()
            .map(|fault_rank| fault_rank.average_precision)
            .collect();
        Self {
            faults: fault_ranks.len() as u32,
            not_ranked: count_faults(&|fault_rank| fault_rank.rank.is_none()),
            acc: ACC_THRESHOLDS.map(|n| count_faults(&|fault_rank| fault_rank.is_within(n))),
            wef: MeanStdDev::from_values(&wef),
            wef_median: Quartiles::from_values(wef).median,
            map: precisions.map(|precisions| MeanStdDev::from_values(&precisions).mean),
            rank_sum: fault_ranks
                .iter()
                .map(|fault_rank| u64::from(fault_rank.penalised_rank))
                .sum(),
        }
    }
}

/// The percentage by which a sum of ranks is below a baseline's.
pub(crate) fn compute_improvement(baseline: u64, sum: u64) -> f64 {
    100.0 * (1.0 - sum as f64 / baseline.max(1) as f64)
}
