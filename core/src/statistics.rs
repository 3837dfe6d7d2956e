//! Descriptive statistics, bootstrap intervals and a paired test. The statistics of no values are
//! 0.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MeanStdDev {
    pub mean: f64,
    /// The population's standard deviation.
    #[serde(rename = "deviation")]
    pub std_dev: f64,
}

impl MeanStdDev {
    pub fn from_values(values: &[f64]) -> Self {
        let compute_mean = |term: &dyn Fn(f64) -> f64| {
            values.iter().fold(0.0, |sum, &value| sum + term(value)) / values.len().max(1) as f64
        };
        let mean = compute_mean(&|value| value);
        Self {
            mean,
            std_dev: compute_mean(&|value| (value - mean) * (value - mean)).sqrt(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quartiles {
    #[serde(rename = "least")]
    pub min: f64,
    pub lower: f64,
    pub median: f64,
    pub upper: f64,
    #[serde(rename = "most")]
    pub max: f64,
}

impl Quartiles {
    pub fn from_values(values: Vec<f64>) -> Self {
        let [min, lower, median, upper, max] =
            compute_quantiles(values, [0.0, 0.25, 0.5, 0.75, 1.0]);
        Self {
            min,
            lower,
            median,
            upper,
            max,
        }
    }
}

/// By linear interpolation, as NumPy and R do.
fn compute_quantiles<const N: usize>(mut values: Vec<f64>, fractions: [f64; N]) -> [f64; N] {
    values.sort_by(f64::total_cmp);
    fractions.map(|fraction| {
        let Some(last) = values.len().checked_sub(1) else {
            return 0.0;
        };
        let position = fraction * last as f64;
        let (below, above) = (
            values[position.floor() as usize],
            values[position.ceil() as usize],
        );
        below + (above - below) * position.fract()
    })
}

/// An estimate and its 95% confidence interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfidenceInterval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

pub(crate) const RESAMPLE_COUNT: usize = 2000;

/// The percentile bootstrap of the sum of each of N measures, resampling whole observations.
pub(crate) fn bootstrap_sums<const N: usize>(
    observations: &[[f64; N]],
    seed: u64,
) -> [ConfidenceInterval; N] {
    let add = |sums: [f64; N], observation: &[f64; N]| {
        std::array::from_fn(|measure_index| sums[measure_index] + observation[measure_index])
    };
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let count = observations.len() as u32;
    let mut resample = || {
        (0..count)
            .map(|_| &observations[rng.random_range(0..count) as usize])
            .fold([0.0; N], add)
    };
    let resamples: Vec<_> = (0..RESAMPLE_COUNT).map(|_| resample()).collect();
    let sums = observations.iter().fold([0.0; N], add);
    std::array::from_fn(|measure_index| {
        let [low, high] = compute_quantiles(
            resamples.iter().map(|sums| sums[measure_index]).collect(),
            [0.025, 0.975],
        );
        ConfidenceInterval {
            value: sums[measure_index],
            low,
            high,
        }
    })
}

/// Wilcoxon's signed-rank test.
pub(crate) struct WilcoxonResult {
    /// Two-sided.
    pub p: f64,
    /// The matched-pairs rank-biserial correlation: 1 if every difference is positive, -1 if every one is negative.
    pub effect: f64,
}

/// Above this many pairs, the normal approximation replaces the exact distribution, which is too
/// slow.
const MAX_EXACT_PAIRS: usize = 300;

/// Drops zero differences. Tied absolute differences get their mean rank.
pub(crate) fn run_wilcoxon_test(differences: impl Iterator<Item = i64>) -> WilcoxonResult {
    let mut differences: Vec<_> = differences.filter(|&difference| difference != 0).collect();
    differences.sort_by_key(|difference| difference.abs());
    // Ranks are doubled, so that mean ranks are integers.
    let (mut ranks, mut positive_rank_sum) = (Vec::new(), 0);
    for tie in differences.chunk_by(|a, b| a.abs() == b.abs()) {
        let rank = 2 * ranks.len() + tie.len() + 1;
        positive_rank_sum += rank * tie.iter().filter(|&&difference| difference > 0).count();
        ranks.extend(std::iter::repeat_n(rank, tie.len()));
    }
    let total: usize = ranks.iter().sum();
    let smaller_rank_sum = positive_rank_sum.min(total - positive_rank_sum);
    let tail = if ranks.len() <= MAX_EXACT_PAIRS {
        // The probability of each rank sum up to the observed one, if every sign is random.
        let mut probabilities = vec![0.0; smaller_rank_sum + 1];
        probabilities[0] = 1.0;
        for &rank in &ranks {
            for sum in (0..=smaller_rank_sum).rev() {
                probabilities[sum] = (probabilities[sum]
                    + sum
                        .checked_sub(rank)
                        .map_or(0.0, |rest| probabilities[rest]))
                    / 2.0;
            }
        }
        probabilities.iter().sum()
    } else {
        let variance = ranks
            .iter()
            .map(|&rank| rank as f64 * rank as f64)
            .sum::<f64>()
            / 4.0;
        libm::erfc((total as f64 / 2.0 - smaller_rank_sum as f64) / (2.0 * variance).sqrt()) / 2.0
    };
    WilcoxonResult {
        p: f64::min(2.0 * tail, 1.0),
        effect: (2.0 * positive_rank_sum as f64 - total as f64) / total.max(1) as f64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exact_test_matches_scipy_with_ties_and_zeros() {
        // scipy.stats.wilcoxon(d, method=PermutationMethod(n_resamples=inf))
        let test = run_wilcoxon_test([3, -1, 0, 4, 1, 5, -2, 6, 5, 3, 0, 9].into_iter());
        assert!((test.p - 0.017578125).abs() < 1e-12, "{}", test.p);
        assert!((test.effect - (50.5 - 4.5) / 55.0).abs() < 1e-12);
    }

    #[test]
    fn the_normal_approximation_matches_scipy() {
        // scipy.stats.wilcoxon(d, method="asymptotic")
        let test = run_wilcoxon_test((0..500).map(|i| i * 37 % 41 - 19));
        assert!((test.p - 0.05467234905932078).abs() < 1e-9, "{}", test.p);
    }

    #[test]
    fn zero_differences_give_p_1_and_no_effect() {
        let test = run_wilcoxon_test([0, 0].into_iter());
        assert_eq!((test.p, test.effect), (1.0, 0.0));
    }

    #[test]
    fn bootstrap_interval_matches_the_binomial_distribution() {
        // The 2.5% and 97.5% points of 200 draws at 0.3 are 48 and 73.
        let observations: Vec<_> = (0..200).map(|i| [f64::from(i < 60)]).collect();
        let [ConfidenceInterval { value, low, high }] = bootstrap_sums(&observations, 1);
        assert!(
            value == 60.0 && (low - 48.0).abs() <= 1.0 && (high - 73.0).abs() <= 1.0,
            "{low} {high}"
        );
    }

    #[test]
    fn quartiles_interpolate() {
        let Quartiles {
            min,
            lower,
            median,
            upper,
            max,
        } = Quartiles::from_values(vec![10.0, 1.0, 4.0, 2.0]);
        assert_eq!(
            [min, lower, median, upper, max],
            [1.0, 1.75, 3.0, 5.5, 10.0]
        );
    }
}
