//! A linear ranker. An element's probability is the softmax of its weighted features. Training
//! maximises the probability of the faulty elements, under a Gaussian prior on the weights.

/// One fault's candidates.
#[derive(Clone)]
pub(crate) struct CandidateList {
    /// Each feature's index among the weights, and its value for each candidate.
    pub columns: Vec<(usize, Vec<f64>)>,
    pub faulty: Vec<bool>,
}

/// Turns logits into probabilities that sum to 1. A logit of −∞ gives 0.
pub(crate) fn softmax(mut logits: Vec<f64>) -> Vec<f64> {
    let max_logit = logits.iter().copied().fold(f64::MIN, f64::max);
    logits
        .iter_mut()
        .for_each(|logit| *logit = libm::exp(*logit - max_logit));
    let total = logits.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    logits
        .iter_mut()
        .for_each(|probability| *probability /= total);
    logits
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl CandidateList {
    /// Whether it has both a faulty and a correct candidate, as training needs.
    pub(crate) fn has_both_labels(&self) -> bool {
        self.faulty.contains(&true) && self.faulty.contains(&false)
    }

    /// Each candidate's probability, and the same with 0 for those that are not faulty.
    fn compute_probabilities(&self, weights: &[f64]) -> [Vec<f64>; 2] {
        let logit = |row| {
            self.columns
                .iter()
                .map(|(index, values)| weights[*index] * values[row])
                .sum()
        };
        let probabilities = softmax((0..self.faulty.len()).map(logit).collect());
        let faulty = probabilities
            .iter()
            .zip(&self.faulty)
            .map(|(probability, &is_faulty)| probability * f64::from(is_faulty))
            .collect();
        [probabilities, faulty]
    }

    /// Adds the gradient of this list's loss, and an upper bound on its Hessian.
    fn add_derivatives(&self, weights: &[f64], gradient: &mut [f64], hessian: &mut [Vec<f64>]) {
        let [probabilities, faulty] = self.compute_probabilities(weights);
        let faulty_probability = faulty.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let roots: Vec<_> = probabilities
            .iter()
            .map(|probability| probability.sqrt())
            .collect();
        let mut deviations = Vec::new();
        for (index, values) in &self.columns {
            let mean = dot(&probabilities, values);
            gradient[*index] += mean - dot(&faulty, values) / faulty_probability;
            let scaled = values
                .iter()
                .zip(&roots)
                .map(|(value, root)| (value - mean) * root);
            deviations.push((*index, scaled.collect::<Vec<_>>()));
        }
        for (index, (row, row_deviations)) in deviations.iter().enumerate() {
            hessian[*row][*row] += dot(row_deviations, row_deviations);
            for (column, column_deviations) in &deviations[..index] {
                let product = dot(row_deviations, column_deviations);
                hessian[*row][*column] += product;
                hessian[*column][*row] += product;
            }
        }
    }
}

/// The maximum a posteriori weights under a prior of variance 1, by Newton's method. A weight that
/// no list has a column for keeps its prior.
pub(crate) fn fit_weights(lists: &[&CandidateList], prior: &[f64]) -> Vec<f64> {
    const MAX_ITERATIONS: usize = 100;
    let lists: Vec<_> = lists.iter().filter(|list| list.has_both_labels()).collect();
    let offsets = |weights: &[f64]| -> Vec<f64> {
        weights
            .iter()
            .zip(prior)
            .map(|(weight, prior)| weight - prior)
            .collect()
    };
    let loss = |weights: &[f64]| {
        let compute_negative_log_likelihood = |list: &&&CandidateList| {
            -libm::log(list.compute_probabilities(weights)[1].iter().sum())
        };
        let offsets = offsets(weights);
        lists
            .iter()
            .map(compute_negative_log_likelihood)
            .sum::<f64>()
            + dot(&offsets, &offsets) / 2.0
    };
    let (mut weights, mut best_loss) = (prior.to_vec(), loss(prior));
    for _ in 0..MAX_ITERATIONS {
        let mut gradient = offsets(&weights);
        let build_identity_row = |row| {
            (0..prior.len())
                .map(|column| f64::from(row == column))
                .collect()
        };
        let mut hessian: Vec<Vec<f64>> = (0..prior.len()).map(build_identity_row).collect();
        for list in &lists {
            list.add_derivatives(&weights, &mut gradient, &mut hessian);
        }
        let step = solve_linear_system(hessian, gradient);
        let try_step = |halvings: u32| {
            let length = 1.0 / f64::from(1 << halvings);
            let new_weights: Vec<_> = weights
                .iter()
                .zip(&step)
                .map(|(weight, step)| weight - length * step)
                .collect();
            (loss(&new_weights), new_weights)
        };
        match (0..10)
            .map(try_step)
            .find(|(loss, _)| *loss < best_loss - 1e-7)
        {
            Some(better) => (best_loss, weights) = better,
            None => break,
        }
    }
    weights
}

/// Gauss–Jordan elimination, which needs no pivoting on a positive definite matrix.
fn solve_linear_system(mut matrix: Vec<Vec<f64>>, mut vector: Vec<f64>) -> Vec<f64> {
    for index in 0..vector.len() {
        let pivot = matrix[index].clone();
        for row in (0..vector.len()).filter(|&row| row != index) {
            let factor = matrix[row][index] / pivot[index];
            matrix[row]
                .iter_mut()
                .zip(&pivot)
                .for_each(|(cell, above)| *cell -= factor * above);
            vector[row] -= factor * vector[index];
        }
    }
    (0..vector.len())
        .map(|index| vector[index] / matrix[index][index])
        .collect()
}

/// Rounds to three decimals, which keeps a model file short and identical on every machine.
pub(crate) fn round_weight(weight: f64) -> f64 {
    (weight * 1000.0).round() / 1000.0 + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_pair_list(first_is_faulty: bool) -> CandidateList {
        CandidateList {
            columns: vec![(0, vec![1.0, 0.0])],
            faulty: vec![first_is_faulty, !first_is_faulty],
        }
    }

    #[test]
    fn a_feature_that_marks_the_fault_in_three_of_four_lists_gets_weight_ln_3() {
        let (won, lost) = (build_pair_list(true), build_pair_list(false));
        let weights = fit_weights(&[&won, &won, &won, &lost].repeat(1000), &[0.0]);
        assert!((weights[0] - 3f64.ln()).abs() < 0.01, "{weights:?}");
    }

    #[test]
    fn a_weight_without_a_column_keeps_its_prior() {
        assert_eq!(fit_weights(&[&build_pair_list(true)], &[0.0, 2.5])[1], 2.5);
    }
}
