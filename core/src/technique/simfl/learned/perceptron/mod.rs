//! The paper's multi-layer perceptron, trained as scikit-learn trains it: one hidden layer of ReLU
//! units, softmax, and Adam on shuffled batches until the loss stops falling.

mod adam;
mod batch;
mod hidden;
mod output;
mod tile;
mod units;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::training_set::TrainingSet;
use crate::{Progress, Result};
use adam::{Adam, AdamStep};
use batch::Batch;
use hidden::HiddenLayer;
use output::OutputLayer;
use units::UnitVector;

const HIDDEN_UNITS: usize = 50;
const BATCH_SIZE: usize = 200;
const MAX_EPOCHS: usize = 50;
/// Training stops after more consecutive epochs than this that improve the best loss by less than
/// `LOSS_TOLERANCE`.
const MAX_STALLED_EPOCHS: usize = 10;
const LOSS_TOLERANCE: f64 = 1e-4;

/// Each input has a weight for each unit, and then come the units' biases. After those, each class
/// has a weight for each unit, then its bias.
pub(crate) fn count_weights(input_count: usize, class_count: usize) -> u64 {
    (input_count as u64 + 1) * HIDDEN_UNITS as u64 + class_count as u64 * (HIDDEN_UNITS as u64 + 1)
}

pub(crate) fn train(
    level: Level,
    training_set: &TrainingSet,
    seed: u64,
    progress: &dyn Progress,
) -> Result<Vec<f32>> {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let initial_weights = initialise_glorot(training_set, &mut rng);
    dispatch!(level, simd => run_gradient_descent(Network::new(simd, training_set, &initial_weights), training_set, &mut rng, progress))
}

/// Each class's logit, when `active_inputs` are 1.
pub(crate) fn predict(weights: &[f32], input_count: usize, active_inputs: &[usize]) -> Vec<f64> {
    let (hidden, output) = weights.split_at((input_count + 1) * HIDDEN_UNITS);
    let unit = |unit| {
        let terms = active_inputs
            .iter()
            .map(|input| f64::from(hidden[input * HIDDEN_UNITS + unit]));
        terms.sum::<f64>().max(0.0)
    };
    let units: Vec<_> = (0..HIDDEN_UNITS).map(unit).chain([1.0]).collect();
    let class = |weights: &[f32]| {
        let terms = weights.iter().zip(&units);
        terms.map(|(&weight, unit)| f64::from(weight) * unit).sum()
    };
    output.chunks(HIDDEN_UNITS + 1).map(class).collect()
}

fn initialise_glorot(training_set: &TrainingSet, rng: &mut impl RngExt) -> Vec<f32> {
    let layers = [
        (
            (training_set.inputs.len() + 1) * HIDDEN_UNITS,
            training_set.test_count + HIDDEN_UNITS,
        ),
        (
            training_set.class_count * (HIDDEN_UNITS + 1),
            HIDDEN_UNITS + training_set.class_count,
        ),
    ];
    let mut weights = Vec::new();
    for (count, fans) in layers {
        let bound = (6.0 / fans as f32).sqrt();
        weights.extend((0..count).map(|_| (2.0 * rng.random::<f32>() - 1.0) * bound));
    }
    weights
}

fn run_gradient_descent<S: Simd>(
    mut network: Network<S>,
    training_set: &TrainingSet,
    rng: &mut Pcg64Mcg,
    progress: &dyn Progress,
) -> Result<Vec<f32>> {
    /// Frequent enough for prompt cancellation, with negligible overhead.
    const STEPS_PER_REPORT: usize = 32;
    let mut samples = training_set.samples.clone();
    let (mut batch, mut adam) = (Batch::new(training_set.row_count), Adam::new());
    let (mut step_count, max_steps) = (0, MAX_EPOCHS * samples.len().div_ceil(BATCH_SIZE));
    let mut run_epoch = || {
        samples.shuffle(rng);
        let mut loss = 0.0;
        for samples in samples.chunks(BATCH_SIZE) {
            if step_count % STEPS_PER_REPORT == 0 {
                progress.report("Training MLP", step_count, max_steps)?;
            }
            step_count += 1;
            batch.fill(samples);
            loss += network.train_on_batch(&batch, adam.next_step(samples.len()))
                * samples.len() as f64;
        }
        Ok(loss / samples.len() as f64)
    };
    // A browser moves a WASM function to its optimised code only between calls, so this call must
    // not be inlined, by the compiler or by wasm-opt.
    let run_epoch = std::hint::black_box::<&mut dyn FnMut() -> Result<f64>>(&mut run_epoch);
    let (mut best_loss, mut stalled_epochs) = (f64::INFINITY, 0);
    for _ in 0..MAX_EPOCHS {
        let loss = run_epoch()?;
        stalled_epochs = if loss > best_loss - LOSS_TOLERANCE {
            stalled_epochs + 1
        } else {
            0
        };
        best_loss = best_loss.min(loss);
        if stalled_epochs > MAX_STALLED_EPOCHS {
            break;
        }
    }
    Ok(flatten_weights(
        &network.hidden.weights,
        &network.output.weights,
    ))
}

struct Network<S: Simd> {
    simd: S,
    hidden: HiddenLayer,
    output: OutputLayer<S>,
    /// For each of the batch's rows, the units' values and the loss's derivatives by them.
    units: Vec<UnitVector>,
    errors: Vec<UnitVector>,
}

impl<S: Simd> Network<S> {
    fn new(simd: S, training_set: &TrainingSet, weights: &[f32]) -> Self {
        let (hidden, output) = weights.split_at((training_set.inputs.len() + 1) * HIDDEN_UNITS);
        Self {
            simd,
            hidden: HiddenLayer::new(simd, training_set, hidden),
            output: OutputLayer::new(simd, output),
            units: vec![UnitVector::ZERO; BATCH_SIZE],
            errors: vec![UnitVector::ZERO; BATCH_SIZE],
        }
    }

    /// Takes one step, and returns the batch's mean loss before it, with the penalty.
    fn train_on_batch(&mut self, batch: &Batch, step: AdamStep) -> f64 {
        let (simd, units) = (self.simd, &mut self.units[..batch.rows().len()]);
        self.hidden.forward(simd, batch, units);
        let loss = self.output.forward(simd, batch, units);
        let errors = &mut self.errors;
        let mut l2_terms = self.output.backward(simd, batch, units, errors, step);
        l2_terms.add(
            simd,
            &self.hidden.backward(simd, batch, units, errors, step),
        );
        let penalty = 0.5 * l2_terms.0[..HIDDEN_UNITS].iter().sum::<f32>();
        f64::from(loss) + f64::from(penalty)
    }
}

/// Lays out both layers' weights as [`count_weights`] describes.
fn flatten_weights(hidden: &[UnitVector], output: &[UnitVector]) -> Vec<f32> {
    let hidden = hidden.iter().flat_map(|input| &input.0[..HIDDEN_UNITS]);
    let output = output.iter().flat_map(|class| &class.0[..=HIDDEN_UNITS]);
    hidden.chain(output).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::technique::simfl::learned::tests::{build_case, build_training_set, generate_rows};

    /// The loss over all samples, by a direct implementation.
    fn compute_reference_loss(training_set: &TrainingSet, weights: &[f32]) -> f64 {
        let input_count = training_set.inputs.len();
        let mut total = 0.0;
        for sample in &training_set.samples {
            let is_active = |&index: &usize| {
                training_set.columns[training_set.inputs[index].feature as usize]
                    .contains(&sample.row)
            };
            let active_inputs: Vec<_> = (0..input_count)
                .filter(is_active)
                .chain([input_count])
                .collect();
            let logits = predict(weights, input_count, &active_inputs);
            total +=
                logits.iter().map(|x| x.exp()).sum::<f64>().ln() - logits[sample.class as usize];
        }
        let output = weights[(input_count + 1) * HIDDEN_UNITS..].chunks(HIDDEN_UNITS + 1);
        let penalised = (weights[..input_count * HIDDEN_UNITS].iter())
            .chain(output.flat_map(|class| &class[..HIDDEN_UNITS]));
        total
            + 0.5e-4
                * penalised
                    .map(|&weight| f64::from(weight).powi(2))
                    .sum::<f64>()
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut rows = generate_rows(3, 50, 35, 6);
        // A seventh test that repeats the sixth shares its feature.
        (rows.iter_mut()).for_each(|(_, cells)| *cells = format!("{cells}{}", &cells[5..]));
        let training_set = build_training_set(build_case(&rows));
        let initial_weights = initialise_glorot(&training_set, &mut Pcg64Mcg::seed_from_u64(0));
        let mut batch = Batch::new(training_set.row_count);
        batch.fill(&training_set.samples);
        for level in [Level::new(), Level::baseline()] {
            let (actual_loss, weights, moments) = dispatch!(level, simd => {
                let mut network = Network::new(simd, &training_set, &initial_weights);
                let loss = network.train_on_batch(&batch, Adam::new().next_step(rows.len())) * rows.len() as f64;
                let Network { hidden, output, .. } = network;
                let [hidden_moments, output_moments] = [hidden.moments, output.moments]
                    .map(|moments| Vec::from_iter(moments.iter().map(|moments| moments.first)));
                (loss, flatten_weights(&hidden.weights, &output.weights), flatten_weights(&hidden_moments, &output_moments))
            });
            assert!(
                (actual_loss - compute_reference_loss(&training_set, &initial_weights)).abs()
                    < 1e-4
            );
            for index in (0..initial_weights.len()).step_by(25) {
                let [low, high] = [-1e-5, 1e-5].map(|delta| {
                    let mut weights = initial_weights.clone();
                    weights[index] += delta;
                    (
                        f64::from(weights[index]),
                        compute_reference_loss(&training_set, &weights),
                    )
                });
                let expected = (high.1 - low.1) / (high.0 - low.0);
                // After one step the sum of gradients is the mean gradient.
                let actual = f64::from(moments[index]) * rows.len() as f64;
                assert!(
                    (actual - expected).abs() < 3e-6,
                    "{index}: {actual} for {expected}"
                );
                // And Adam's first step is as long as its rate, whatever the gradient's size.
                let step = f64::from(initial_weights[index] - weights[index]);
                assert!(expected.abs() < 0.01 || (step - 0.01 * expected.signum()).abs() < 1e-4);
            }
        }
    }
}
