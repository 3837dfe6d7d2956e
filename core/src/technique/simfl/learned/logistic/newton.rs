//! Newton's method with conjugate gradients, for one block of classes. No lane reads another, and a
//! converged lane is no longer updated, so a class's weights do not depend on the others in its
//! block.

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::design::DesignMatrix;
use crate::technique::simfl::learned::lanes::{LANES, Lanes, exp, max_lanes};
use crate::technique::simfl::learned::training_set::Sample;

/// scikit-learn's default `tol`, in liblinear's stopping rule.
const TOLERANCE: f32 = 1e-4;
/// The fraction of the gradient's norm that an inexact Newton step may leave as residual.
const FORCING_TERM: f32 = 0.2;
/// Bounds on the three loops, several times what real matrices take.
const MAX_NEWTON_STEPS: usize = 100;
const MAX_CONJUGATE_STEPS: usize = 500;
const MAX_LINE_SEARCH_STEPS: usize = 30;

struct Solver<'a, S: Simd> {
    design: &'a DesignMatrix,
    // By feature.
    weights: Vec<Lanes<S>>,
    gradient: Vec<Lanes<S>>,
    step: Vec<Lanes<S>>,
    conjugate: Vec<Lanes<S>>,
    product: Vec<Lanes<S>>,
    // By row.
    positives: Vec<Lanes<S>>,
    log_odds: Vec<Lanes<S>>,
    log_odds_step: Vec<Lanes<S>>,
    curvature: Vec<Lanes<S>>,
    /// The loss's derivative by each row's log-odds.
    errors: Vec<Lanes<S>>,
}

/// Each feature's weight in each class. `positives` are the samples of the block's classes.
#[simd]
pub(crate) fn solve<S: Simd>(
    simd: S,
    design: &DesignMatrix,
    positives: &[Sample],
) -> Vec<[f32; LANES]> {
    let zero = Lanes::splat(simd, 0.0);
    let by_feature = || vec![zero; design.multiplicities.len()];
    let by_row = || vec![zero; design.sample_counts.len()];
    let mut solver = Solver {
        design,
        weights: by_feature(),
        gradient: by_feature(),
        step: by_feature(),
        conjugate: by_feature(),
        product: by_feature(),
        positives: by_row(),
        log_odds: by_row(),
        log_odds_step: by_row(),
        curvature: by_row(),
        errors: by_row(),
    };
    let mut class_sizes = zero;
    for sample in positives {
        let lane = sample.class as usize % LANES;
        solver.positives[design.row_indices[sample.row as usize]][lane] += 1.0;
        class_sizes[lane] += 1.0;
    }
    let sample_count: f32 = design.sample_counts.iter().sum();
    let negative_counts = -class_sizes + sample_count;

    // liblinear's rule, but no finer than single precision can resolve.
    solver.evaluate(simd, zero);
    let initial_norm = solver.compute_gradient(simd);
    let tolerance =
        initial_norm * class_sizes.min(negative_counts).max(1.0) * (TOLERANCE / sample_count);
    let tolerance = tolerance.max(class_sizes * 1e-6);

    let prior = Lanes::from_fn(simd, |index| {
        libm::logf((class_sizes[index] + 1.0) / (negative_counts[index] + 1.0))
    });
    solver.weights[design.get_intercept_index()] = prior;
    solver.log_odds.fill(prior);
    solver.evaluate(simd, zero);
    for _ in 0..MAX_NEWTON_STEPS {
        let norm = solver.compute_gradient(simd);
        let is_active = norm.simd_gt(tolerance);
        if is_active.all_false() {
            break;
        }
        let target_norm = max_lanes(norm * FORCING_TERM, tolerance * 0.5);
        let slope = solver.compute_step(simd, norm, target_norm, is_active);
        solver.take_step(simd, slope, is_active);
    }
    solver.weights.iter().map(|lanes| **lanes).collect()
}

impl<S: Simd> Solver<'_, S> {
    /// Sets the errors and curvature at `length` times the step, and returns the loss's first and
    /// second derivatives by that length.
    #[simd]
    fn evaluate(&mut self, simd: S, length: Lanes<S>) -> [Lanes<S>; 2] {
        let [mut slope, mut second_derivative] = [Lanes::splat(simd, 0.0); 2];
        for (row, &count) in self.design.sample_counts.iter().enumerate() {
            let step = self.log_odds_step[row];
            let log_odds = step * length + self.log_odds[row];
            let ratio = exp(-log_odds.abs());
            let larger_probability = (ratio + 1.0).recip();
            let smaller_expected_count = ratio * larger_probability * count;
            let positives = self.positives[row];
            let error = log_odds.simd_lt(0.0).select(
                smaller_expected_count - positives,
                -positives + count - smaller_expected_count,
            );
            self.errors[row] = error;
            self.curvature[row] = smaller_expected_count * larger_probability;
            slope += error * step;
            second_derivative += smaller_expected_count * larger_probability * step * step;
        }
        [slope, second_derivative]
    }

    /// Computes the gradient, and returns its norm over tests as if equal tests had not been
    /// merged.
    #[simd]
    fn compute_gradient(&mut self, simd: S) -> Lanes<S> {
        self.design
            .multiply_transposed(simd, &self.errors, &mut self.gradient);
        let mut squared_norm = Lanes::splat(simd, 0.0);
        for (feature, &multiplicity) in self.design.multiplicities.iter().enumerate() {
            let gradient = self.weights[feature] * (1.0 / multiplicity) + self.gradient[feature];
            self.gradient[feature] = gradient;
            squared_norm += gradient * multiplicity * gradient;
        }
        squared_norm.sqrt()
    }

    /// Solves H · step = −gradient until the norm of the residual, kept in `gradient`, is below
    /// `target_norm`. Returns the objective's slope along the step.
    #[simd]
    fn compute_step(
        &mut self,
        simd: S,
        norm: Lanes<S>,
        target_norm: Lanes<S>,
        mut is_active: mask32x16<S>,
    ) -> Lanes<S> {
        let (design, zero) = (self.design, Lanes::splat(simd, 0.0));
        let (mut squared_norm, mut beta, mut slope) = (norm * norm, zero, zero);
        self.step.fill(zero);
        for _ in 0..MAX_CONJUGATE_STEPS {
            for (feature, &multiplicity) in design.multiplicities.iter().enumerate() {
                let descent = -self.gradient[feature] * multiplicity;
                self.conjugate[feature] = self.conjugate[feature] * beta + descent;
            }
            design.multiply_hessian(simd, &self.curvature, &self.conjugate, &mut self.product);
            let mut second_derivative = zero;
            for (feature, &multiplicity) in design.multiplicities.iter().enumerate() {
                let conjugate = self.conjugate[feature];
                self.product[feature] += conjugate * (1.0 / multiplicity);
                second_derivative += self.product[feature] * conjugate;
            }
            let length = is_active.select(squared_norm / second_derivative, zero);
            slope -= length * squared_norm;
            let mut next_squared_norm = zero;
            for (feature, &multiplicity) in design.multiplicities.iter().enumerate() {
                let residual = self.product[feature] * length + self.gradient[feature];
                self.step[feature] += self.conjugate[feature] * length;
                self.gradient[feature] = residual;
                next_squared_norm += residual * multiplicity * residual;
            }
            is_active &= next_squared_norm.simd_gt(target_norm * target_norm);
            if is_active.all_false() {
                break;
            }
            (beta, squared_norm) = (
                is_active.select(next_squared_norm / squared_norm, zero),
                next_squared_norm,
            );
        }
        design.multiply(simd, &self.step, &mut self.log_odds_step);
        slope
    }

    /// Line search: moves to near the minimum along the step, by Newton's method within a bracket.
    #[simd]
    fn take_step(&mut self, simd: S, start_slope: Lanes<S>, mut is_active: mask32x16<S>) {
        let zero = Lanes::splat(simd, 0.0);
        let (mut penalty_slope, mut penalty_second_derivative) = (zero, zero);
        for (feature, &multiplicity) in self.design.multiplicities.iter().enumerate() {
            let step = self.step[feature] * (1.0 / multiplicity);
            penalty_slope += step * self.weights[feature];
            penalty_second_derivative += step * self.step[feature];
        }
        let (mut lower_bound, mut length, mut upper_bound) = (zero, zero + 1.0, zero + 8.0);
        for iteration in 1.. {
            let [slope, second_derivative] = self.evaluate(simd, length);
            let slope = slope + (penalty_second_derivative * length + penalty_slope);
            is_active &= slope.abs().simd_gt(start_slope * -0.2);
            if is_active.all_false() || iteration == MAX_LINE_SEARCH_STEPS {
                break;
            }
            let is_too_short = slope.simd_lt(0.0);
            (lower_bound, upper_bound) = (
                is_too_short.select(length, lower_bound),
                is_too_short.select(upper_bound, length),
            );
            let guess = length - slope / (second_derivative + penalty_second_derivative);
            let is_inside = guess.simd_gt(lower_bound) & guess.simd_lt(upper_bound);
            length = is_active.select(
                is_inside.select(guess, (lower_bound + upper_bound) * 0.5),
                length,
            );
        }
        for (weight, step) in self.weights.iter_mut().zip(&self.step) {
            *weight += *step * length;
        }
        for (log_odds, step) in self.log_odds.iter_mut().zip(&self.log_odds_step) {
            *log_odds += *step * length;
        }
    }
}
