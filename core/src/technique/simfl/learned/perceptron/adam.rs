//! Adam (Kingma and Ba), with scikit-learn's defaults and the paper's rate.

use fearless_simd::prelude::*;

use super::HIDDEN_UNITS;
use super::units::{UnitVector, count_vectors};
use crate::technique::simfl::learned::lanes::max_lanes;

const LEARNING_RATE: f32 = 0.01;
const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-8;
const L2_PENALTY: f32 = 1e-4;
/// The minimum magnitude of a gradient. It is negligible beside ε, and prevents subnormal numbers,
/// which are slow.
const MIN_GRADIENT: f32 = 1e-15;

/// Decaying sums of some weights' gradients, and of the squares of those. Adam's moments
/// are these times 1 − β, a factor that [`AdamStep`] applies once for all weights.
#[derive(Clone, Copy)]
pub(crate) struct Moments {
    pub first: UnitVector,
    second: UnitVector,
}

impl Moments {
    pub(crate) const ZERO: Self = Self {
        first: UnitVector::ZERO,
        second: UnitVector::ZERO,
    };
}

pub(crate) struct Adam {
    beta_1_power: f64,
    beta_2_power: f64,
}

impl Adam {
    pub(crate) fn new() -> Self {
        Self {
            beta_1_power: 1.0,
            beta_2_power: 1.0,
        }
    }

    /// The next step, for a batch of `sample_count` samples.
    pub(crate) fn next_step(&mut self, sample_count: usize) -> AdamStep {
        let decay = |power: f64, beta| (power * f64::from(beta)).max(f64::EPSILON);
        self.beta_1_power = decay(self.beta_1_power, BETA_1);
        self.beta_2_power = decay(self.beta_2_power, BETA_2);
        let correction = ((1.0 - self.beta_2_power).sqrt() / (1.0 - self.beta_1_power)) as f32;
        let root = (1.0 - BETA_2).sqrt();
        AdamStep {
            rate: LEARNING_RATE * correction * (1.0 - BETA_1) / root,
            epsilon: EPSILON / root,
            penalties: UnitVector::new(&[L2_PENALTY / sample_count as f32; HIDDEN_UNITS]),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct AdamStep {
    rate: f32,
    epsilon: f32,
    /// The L2 factor of each weight. A class's bias has none.
    penalties: UnitVector,
}

impl AdamStep {
    pub(crate) fn for_biases(self) -> Self {
        Self {
            penalties: UnitVector::ZERO,
            ..self
        }
    }

    /// `gradient` is the batch's mean, without the penalty. Adds the weights' L2 terms before the
    /// step, which are twice their penalty, to `l2_terms`.
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(
        &self,
        simd: S,
        weights: &mut UnitVector,
        moments: &mut Moments,
        gradient: &UnitVector,
        l2_terms: &mut UnitVector,
    ) {
        let floor = S::f32s::splat(simd, MIN_GRADIENT);
        for index in 0..count_vectors::<S>() {
            let weight = weights.get(simd, index);
            let decay = weight * self.penalties.get(simd, index);
            l2_terms.set(simd, index, decay * weight + l2_terms.get(simd, index));
            let gradient = gradient.get(simd, index) + decay;
            let gradient = max_lanes(gradient.abs(), floor).copysign(gradient);
            let first = moments.first.get(simd, index) * BETA_1 + gradient;
            let second = moments.second.get(simd, index) * BETA_2 + gradient * gradient;
            let change = first / (second.sqrt() + self.epsilon);
            weights.set(simd, index, weight - change * self.rate);
            moments.first.set(simd, index, first);
            moments.second.set(simd, index, second);
        }
    }
}
