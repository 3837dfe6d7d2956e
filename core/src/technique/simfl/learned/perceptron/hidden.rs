//! From tests to hidden units. Inputs are sparse, so a row is a sum of few tests' weights.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::HIDDEN_UNITS;
use super::adam::{AdamStep, Moments};
use super::batch::Batch;
use super::units::{UnitVector, count_vectors};
use crate::technique::simfl::learned::lanes::{max_lanes, unrolled};
use crate::technique::simfl::learned::training_set::TrainingSet;

/// The biases are the weights of a last input, whose feature every row has.
pub(crate) struct HiddenLayer {
    rows: Vec<Vec<u32>>,
    // By input.
    features: Vec<usize>,
    pub weights: Vec<UnitVector>,
    pub moments: Vec<Moments>,
    // By feature: the inputs that share one are added as one, and have the same gradient.
    sums: Vec<UnitVector>,
    gradients: Vec<UnitVector>,
    /// Whether a feature's entry in `gradients` is from this batch. If not, its gradient is zero.
    is_touched: Vec<bool>,
}

impl HiddenLayer {
    pub(crate) fn new<S: Simd>(
        simd: S,
        training_set: &TrainingSet,
        initial_weights: &[f32],
    ) -> Self {
        let bias = training_set.columns.len();
        let weights: Vec<_> = initial_weights
            .chunks(HIDDEN_UNITS)
            .map(UnitVector::new)
            .collect();
        let features = training_set
            .inputs
            .iter()
            .map(|input| input.feature as usize);
        let features: Vec<_> = features.chain([bias]).collect();
        let mut sums = vec![UnitVector::ZERO; bias + 1];
        for (&feature, weights) in features.iter().zip(&weights) {
            sums[feature].add(simd, weights);
        }
        let mut rows = training_set.list_features_by_row();
        rows.iter_mut().for_each(|row| row.push(bias as u32));
        Self {
            rows,
            features,
            moments: vec![Moments::ZERO; weights.len()],
            weights,
            sums,
            gradients: vec![UnitVector::ZERO; bias + 1],
            is_touched: vec![false; bias + 1],
        }
    }

    #[simd]
    pub(crate) fn forward<S: Simd>(&self, simd: S, batch: &Batch, units: &mut [UnitVector]) {
        for (&row, units) in batch.rows().iter().zip(units) {
            let mut total = UnitVector::ZERO;
            for &feature in &self.rows[row as usize] {
                total.add(simd, &self.sums[feature as usize]);
            }
            unrolled!(for index in 0..count_vectors::<S>() => {
                units.set(
                    simd,
                    index,
                    max_lanes(total.get(simd, index), S::f32s::splat(simd, 0.0)),
                );
            });
            // A unit that is always 1 carries the classes' biases.
            units.0[HIDDEN_UNITS] = 1.0;
        }
    }

    /// Updates the weights, and returns the L2 terms before the update. It resets `errors` to zero.
    #[simd]
    pub(crate) fn backward<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        units: &[UnitVector],
        errors: &mut [UnitVector],
        step: AdamStep,
    ) -> UnitVector {
        let zero = S::f32s::splat(simd, 0.0);
        self.is_touched.fill(false);
        for ((&row, units), errors) in batch.rows().iter().zip(units).zip(errors) {
            errors.0[HIDDEN_UNITS] = 0.0;
            let mut masked_errors = UnitVector::ZERO;
            unrolled!(for index in 0..count_vectors::<S>() => {
                let is_active = units.get(simd, index).simd_gt(zero);
                masked_errors.set(simd, index, is_active.select(errors.get(simd, index), zero));
                errors.set(simd, index, zero);
            });
            for &feature in &self.rows[row as usize] {
                let gradient = &mut self.gradients[feature as usize];
                if std::mem::replace(&mut self.is_touched[feature as usize], true) {
                    gradient.add(simd, &masked_errors);
                } else {
                    gradient.assign(simd, &masked_errors);
                }
            }
        }
        let (bias, bias_step) = (self.sums.len() - 1, step.for_biases());
        let (mut l2_terms, mut next_feature) = (UnitVector::ZERO, 0);
        let inputs = self.weights.iter_mut().zip(&mut self.moments);
        for (&feature, (weights, moments)) in self.features.iter().zip(inputs) {
            let step = if feature == bias { &bias_step } else { &step };
            let gradient = if self.is_touched[feature] {
                &self.gradients[feature]
            } else {
                &UnitVector::ZERO
            };
            step.apply(simd, weights, moments, gradient, &mut l2_terms);
            // Features are numbered in the order of their first inputs.
            if feature == next_feature {
                self.sums[feature].assign(simd, weights);
                next_feature += 1;
            } else {
                self.sums[feature].add(simd, weights);
            }
        }
        l2_terms
    }
}
