//! The output layer's inner loops, over few enough classes to stay in the L1 cache.
//!
//! Both passes are sparse. In the forward pass, about half of a row's units are zero. In the
//! backward pass, a trained network gives most classes a probability below single precision
//! relative to the largest.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::HIDDEN_UNITS;
use super::units::{UnitVector, count_vectors};
use crate::technique::simfl::learned::lanes::{LANES, Lanes, exp, max_lanes, unrolled};

/// The number of vector accumulators: enough to fill the pipeline, and few enough for the
/// registers.
const VECTOR_COUNT: usize = 8;
/// The bias of the padding lanes after the last class, which gives them a negligible probability.
const PADDING_BIAS: f32 = -1e9;

/// One number for each of a tile's classes.
type ClassVectors<S> = [<S as Simd>::f32s; VECTOR_COUNT];

pub(crate) struct OutputTile<S: Simd> {
    class_count: usize,
    by_unit: Box<[ClassVectors<S>; UnitVector::PADDED_LENGTH]>,
    /// By row: the logits, and after `exponentiate` their exponentials relative to the row's
    /// largest.
    outputs: Vec<ClassVectors<S>>,
    /// The class and row of each of the batch's samples that belongs here.
    pub samples: Vec<(usize, usize)>,
}

/// The state of one row of a batch that all tiles share.
pub(crate) struct RowState<S: Simd> {
    /// A bit for each unit that is not zero.
    active_units: u64,
    pub sample_count: u32,
    pub max_logit: S::f32s,
    /// The sums of the exponentials, by class index modulo `LANES`.
    pub total: Lanes<S>,
    /// The factor from a class's exponential to its term in the loss's derivative.
    pub scale: f32,
}

impl<S: Simd> RowState<S> {
    #[inline(always)]
    pub(crate) fn new(simd: S, units: &UnitVector) -> Self {
        let mut active_units = 0;
        unrolled!(for index in 0..count_vectors::<S>() => {
            active_units |= units.get(simd, index).simd_gt(0.0).to_bitmask() << (index * S::f32s::LEN);
        });
        Self {
            active_units,
            sample_count: 0,
            max_logit: S::f32s::splat(simd, f32::MIN),
            total: Lanes::splat(simd, 0.0),
            scale: 0.0,
        }
    }
}

impl<S: Simd> OutputTile<S> {
    pub(crate) const CLASS_COUNT: usize = VECTOR_COUNT * S::f32s::LEN;
    /// The number of classes in one `u64` bit mask.
    const MASK_BITS: usize = if Self::CLASS_COUNT < 64 {
        Self::CLASS_COUNT
    } else {
        64
    };

    pub(crate) fn new(simd: S, weights: &[UnitVector]) -> Self {
        let mut tile = Self {
            class_count: weights.len(),
            by_unit: Box::new([[S::f32s::splat(simd, 0.0); VECTOR_COUNT]; _]),
            outputs: Vec::new(),
            samples: Vec::new(),
        };
        tile.by_unit[HIDDEN_UNITS].fill(S::f32s::splat(simd, PADDING_BIAS));
        tile.copy_weights(simd, weights);
        tile
    }

    /// Transposes the weights, in square blocks of vectors.
    #[simd]
    pub(crate) fn copy_weights(&mut self, simd: S, by_class: &[UnitVector]) {
        let block_size = S::f32s::LEN;
        for (vector, classes) in by_class.chunks(block_size).take(VECTOR_COUNT).enumerate() {
            let mut sources = [&UnitVector::ZERO; LANES];
            for (source, class) in sources.iter_mut().zip(classes) {
                *source = class;
            }
            for units in 0..count_vectors::<S>() {
                let mut block = [S::f32s::splat(simd, 0.0); LANES];
                unrolled!(for index in 0..S::f32s::LEN => block[index] = sources[index].get(simd, units));
                unrolled!(for _round in 0..S::f32s::LEN.ilog2() => {
                    let old = block;
                    unrolled!(for index in 0..S::f32s::LEN / 2 => {
                        (block[2 * index], block[2 * index + 1]) =
                            old[index].interleave(old[index + block_size / 2]);
                    });
                });
                unrolled!(for index in 0..S::f32s::LEN => {
                    self.by_unit[units * block_size + index][vector] = block[index];
                });
            }
            self.by_unit[HIDDEN_UNITS][vector].as_mut_slice()[classes.len()..].fill(PADDING_BIAS);
        }
    }

    #[simd]
    pub(crate) fn forward(&mut self, simd: S, rows: &mut [RowState<S>], units: &[UnitVector]) {
        let zero = [S::f32s::splat(simd, 0.0); VECTOR_COUNT];
        self.outputs
            .resize(rows.len().max(self.outputs.len()), zero);
        let by_unit = &*self.by_unit;
        for ((row, units), output) in rows.iter_mut().zip(units).zip(&mut self.outputs) {
            let mut sums = zero;
            for unit in SetBits(row.active_units) {
                unrolled!(for index in 0..VECTOR_COUNT => {
                    sums[index] += by_unit[unit][index] * units.0[unit];
                });
            }
            unrolled!(for index in 0..VECTOR_COUNT => {
                row.max_logit = max_lanes(row.max_logit, sums[index]);
                output[index] = sums[index];
            });
        }
    }

    /// The logit or, after [`Self::exponentiate`], its exponential. `class` is an index within this
    /// tile.
    #[inline(always)]
    pub(crate) fn get_output(&self, row: usize, class: usize) -> f32 {
        get_lane::<S>(&self.outputs[row], class)
    }

    /// Exponentiates the logits, and adds them to each row's total. It processes `LANES` classes
    /// together, so the totals have the same terms and padding for every vector width.
    #[simd]
    pub(crate) fn exponentiate(&mut self, simd: S, rows: &mut [RowState<S>]) {
        let width = S::f32s::LEN;
        let group_count = self.class_count.div_ceil(LANES);
        for (class_vectors, row) in self.outputs.iter_mut().zip(rows) {
            for group in class_vectors
                .chunks_exact_mut(LANES / width)
                .take(group_count)
            {
                unrolled!(for index in 0..LANES / S::f32s::LEN => {
                    group[index] = exp(group[index] - row.max_logit);
                    let total = &mut row.total.as_mut_slice()[index * width..][..width];
                    (S::f32s::from_slice(simd, total) + group[index]).store_slice(total);
                });
            }
        }
    }

    /// Adds the part of the derivatives that comes from the probabilities, and not the true classes.
    #[simd]
    pub(crate) fn backward(
        &self,
        simd: S,
        rows: &[RowState<S>],
        units: &[UnitVector],
        weights: &[UnitVector],
        errors: &mut [UnitVector],
        gradients: &mut [UnitVector],
    ) {
        for first in (0..Self::CLASS_COUNT).step_by(Self::MASK_BITS) {
            for (((row, class_vectors), units), errors) in
                rows.iter().zip(&self.outputs).zip(units).zip(&mut *errors)
            {
                let mut significant_classes = 0;
                unrolled!(for index in 0..Self::MASK_BITS / S::f32s::LEN => {
                    let exponentials = class_vectors[first / S::f32s::LEN + index];
                    significant_classes |= exponentials.simd_gt(f32::EPSILON).to_bitmask() << (index * S::f32s::LEN);
                });
                if significant_classes == 0 {
                    continue;
                }
                // One running sum in class order, which does not depend on `MASK_BITS`.
                let mut sum = UnitVector::ZERO;
                sum.assign(simd, errors);
                for class in SetBits(significant_classes).map(|bit| first + bit) {
                    sum.add_scaled(
                        simd,
                        &weights[class],
                        get_lane::<S>(class_vectors, class) * row.scale,
                    );
                }
                errors.assign(simd, &sum);
                for class in SetBits(significant_classes).map(|bit| first + bit) {
                    gradients[class].add_scaled(
                        simd,
                        units,
                        get_lane::<S>(class_vectors, class) * row.scale,
                    );
                }
            }
        }
    }
}

#[inline(always)]
fn get_lane<S: Simd>(class_vectors: &ClassVectors<S>, class: usize) -> f32 {
    class_vectors[class / S::f32s::LEN][class % S::f32s::LEN]
}

/// Iterates over the indices of the set bits.
struct SetBits(u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lowest as usize)
    }
}
