//! From hidden units to the classes' probabilities.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::HIDDEN_UNITS;
use super::adam::{AdamStep, Moments};
use super::batch::Batch;
use super::tile::{OutputTile, RowState};
use super::units::UnitVector;

pub(crate) struct OutputLayer<S: Simd> {
    // By class.
    pub weights: Vec<UnitVector>,
    pub moments: Vec<Moments>,
    tiles: Vec<OutputTile<S>>,
    /// For the classes of one tile; zero between uses.
    gradients: Vec<UnitVector>,
    rows: Vec<RowState<S>>,
}

impl<S: Simd> OutputLayer<S> {
    pub(crate) fn new(simd: S, initial_weights: &[f32]) -> Self {
        let weights: Vec<_> = initial_weights
            .chunks(HIDDEN_UNITS + 1)
            .map(UnitVector::new)
            .collect();
        let tiles = weights.chunks(OutputTile::<S>::CLASS_COUNT);
        Self {
            tiles: tiles
                .map(|weights| OutputTile::new(simd, weights))
                .collect(),
            moments: vec![Moments::ZERO; weights.len()],
            gradients: vec![UnitVector::ZERO; OutputTile::<S>::CLASS_COUNT],
            weights,
            rows: Vec::new(),
        }
    }

    /// Returns the batch's mean cross-entropy.
    #[simd]
    pub(crate) fn forward(&mut self, simd: S, batch: &Batch, units: &[UnitVector]) -> f32 {
        self.rows.clear();
        for units in units {
            self.rows.push(RowState::new(simd, units));
        }
        for sample in batch.samples() {
            let (class, row) = (sample.class as usize, sample.row as usize);
            self.rows[row].sample_count += 1;
            let tile = &mut self.tiles[class / OutputTile::<S>::CLASS_COUNT];
            tile.samples
                .push((class % OutputTile::<S>::CLASS_COUNT, row));
        }
        for tile in &mut self.tiles {
            tile.forward(simd, &mut self.rows, units);
        }
        for row in &mut self.rows {
            row.max_logit = S::f32s::splat(simd, row.max_logit.reduce_max());
        }
        let mut loss = 0.0;
        for sample in batch.samples() {
            let (class, row) = (sample.class as usize, sample.row as usize);
            let tile = &self.tiles[class / OutputTile::<S>::CLASS_COUNT];
            loss += self.rows[row].max_logit[0]
                - tile.get_output(row, class % OutputTile::<S>::CLASS_COUNT);
        }
        for tile in &mut self.tiles {
            tile.exponentiate(simd, &mut self.rows);
        }
        let batch_size = batch.samples().len() as f32;
        for row in &mut self.rows {
            let (samples, total) = (row.sample_count as f32, row.total.reduce_sum());
            row.scale = samples / (total * batch_size);
            loss += samples * libm::logf(total);
        }
        loss / batch_size
    }

    /// Updates the weights, and returns the L2 terms before the update. Adds the loss's derivatives
    /// with respect to the units to `errors`.
    #[simd]
    pub(crate) fn backward(
        &mut self,
        simd: S,
        batch: &Batch,
        units: &[UnitVector],
        errors: &mut [UnitVector],
        step: AdamStep,
    ) -> UnitVector {
        let mut l2_terms = UnitVector::ZERO;
        let per_sample = 1.0 / batch.samples().len() as f32;
        // Not tile by tile, since the tile size would then set the order of each row's sum.
        for sample in batch.samples() {
            let weights = &self.weights[sample.class as usize];
            errors[sample.row as usize].add_scaled(simd, weights, -per_sample);
        }
        let classes = (self.weights.chunks_mut(OutputTile::<S>::CLASS_COUNT))
            .zip(self.moments.chunks_mut(OutputTile::<S>::CLASS_COUNT));
        for (tile, (weights, moments)) in self.tiles.iter_mut().zip(classes) {
            let gradients = &mut self.gradients[..weights.len()];
            tile.backward(simd, &self.rows, units, weights, errors, gradients);
            for (class, row) in tile.samples.drain(..) {
                gradients[class].add_scaled(simd, &units[row], -per_sample);
            }
            for ((weights, moments), gradient) in weights.iter_mut().zip(moments).zip(gradients) {
                step.apply(simd, weights, moments, gradient, &mut l2_terms);
                gradient.assign(simd, &UnitVector::ZERO);
            }
            tile.copy_weights(simd, weights);
        }
        l2_terms
    }
}
