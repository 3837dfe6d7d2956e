//! One-versus-rest logistic regression with liblinear's objective: L2, C = 1, the intercept penalised.
//!
//! All classes share one design matrix, so they are solved sixteen at a time, one in each SIMD lane.

mod design;
mod newton;

use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Level, dispatch};

use super::lanes::LANES;
use super::training_set::TrainingSet;
use crate::{Progress, Result, parallel};
use design::DesignMatrix;

/// Log-odds this close differ by rounding alone: far less than the solver's tolerance.
const TIE_TOLERANCE: f64 = 1e-5;

/// Each class has a weight for each input, then its intercept.
pub(crate) fn count_weights(input_count: usize, class_count: usize) -> u64 {
    class_count as u64 * (input_count as u64 + 1)
}

pub(crate) fn train(
    level: Level,
    training_set: &TrainingSet,
    progress: &dyn Progress,
) -> Result<Vec<f32>> {
    let design = DesignMatrix::new(training_set);
    let width = training_set.inputs.len() + 1;
    let mut weights = vec![0.0; training_set.class_count * width];
    let done = AtomicUsize::new(0);
    let solve_block = |(block, weights): (usize, &mut [f32])| {
        let done_count = done.load(Ordering::Relaxed);
        progress.report("Training LR", done_count, training_set.class_count)?;
        let [start, end] = [block, block + 1].map(|block| {
            (training_set.samples).partition_point(|sample| (sample.class as usize) < block * LANES)
        });
        let positives = &training_set.samples[start..end];
        let solution = dispatch!(level, simd => newton::solve(simd, &design, positives));
        for (lane, class) in weights.chunks_mut(width).enumerate() {
            let features = training_set
                .inputs
                .iter()
                .map(|input| input.feature as usize);
            for (weight, feature) in class
                .iter_mut()
                .zip(features.chain([design.get_intercept_index()]))
            {
                *weight = solution[feature][lane] / design.multiplicities[feature];
            }
        }
        done.fetch_add(weights.len() / width, Ordering::Relaxed);
        Ok(())
    };
    // As in the perceptron's epochs, an indirect call lets a browser optimise the solver as it runs.
    let solve_block = std::hint::black_box::<&(dyn Fn(_) -> Result<()> + Sync)>(&solve_block);
    let blocks = weights.chunks_mut(LANES * width).enumerate().collect();
    let solved: Result<()> = parallel::map(blocks, solve_block).into_iter().collect();
    solved.map(|()| weights)
}

/// The log probability of each class against the rest, when `active_inputs` are 1.
pub(crate) fn predict(weights: &[f32], input_count: usize, active_inputs: &[usize]) -> Vec<f64> {
    let mut log_odds: Vec<f64> = weights
        .chunks(input_count + 1)
        .map(|class| {
            active_inputs
                .iter()
                .map(|&input| f64::from(class[input]))
                .sum()
        })
        .collect();
    // Symmetric classes must tie, although their sums were rounded in a different order.
    let mut order: Vec<_> = (0..log_odds.len()).collect();
    order.sort_by(|&a, &b| log_odds[b].total_cmp(&log_odds[a]));
    for pair in order.windows(2) {
        if log_odds[pair[0]] - log_odds[pair[1]] < TIE_TOLERANCE {
            log_odds[pair[1]] = log_odds[pair[0]];
        }
    }
    let log_sigmoid = |z: f64| z.min(0.0) - libm::log1p(libm::exp(-z.abs()));
    log_odds.into_iter().map(log_sigmoid).collect()
}
