//! The classifiers of the paper's section 2.2.3. Each learns a mutant's element from the tests that
//! kill it, and then predicts an element from the failing tests.

mod lanes;
mod logistic;
mod perceptron;
mod saved_models;
#[cfg(test)]
mod tests;
mod training_set;

use std::sync::Arc;

use fearless_simd::Level;

pub use saved_models::{SAVEABLE_MODELS, train_saved_models};

use super::{KillMatrixQuery, MutantDataset};
use crate::analysis::TypeErasedCache;
use crate::case::{SavedModel, TestId};
use crate::format::name;
use crate::{Error, Progress, Result, limits};
use training_set::TrainingSet;

/// Part of every fingerprint. Raise it when a change to training makes saved models obsolete.
const TRAINING_REVISION: u64 = 1;

pub(crate) fn lr_f(query: &KillMatrixQuery, dataset: &MutantDataset) -> Result<Vec<f64>> {
    score_with_failing_tests(Learner::Logistic, query, dataset)
}

pub(crate) fn lr_fp(query: &KillMatrixQuery, dataset: &MutantDataset) -> Result<Vec<f64>> {
    score_with_all_tests(Learner::Logistic, query, dataset)
}

pub(crate) fn mlp_f(query: &KillMatrixQuery, dataset: &MutantDataset) -> Result<Vec<f64>> {
    score_with_failing_tests(Learner::Perceptron { seed: query.seed }, query, dataset)
}

pub(crate) fn mlp_fp(query: &KillMatrixQuery, dataset: &MutantDataset) -> Result<Vec<f64>> {
    score_with_all_tests(Learner::Perceptron { seed: query.seed }, query, dataset)
}

fn score_with_failing_tests(
    learner: Learner,
    query: &KillMatrixQuery,
    dataset: &MutantDataset,
) -> Result<Vec<f64>> {
    let failing = query.outcomes.failing.clone();
    let training_set = TrainingSet::new(&query.matrix.tests, query.cells(), dataset, failing);
    Ok(learner
        .fit(training_set, &[], None, query.progress)?
        .predict(query))
}

/// The classifier is the same for every failing set among the tests that ran.
fn score_with_all_tests(
    learner: Learner,
    query: &KillMatrixQuery,
    dataset: &MutantDataset,
) -> Result<Vec<f64>> {
    let classifier =
        dataset
            .cache
            .get_or_try_insert_with((learner, query.is_executed.clone()), || {
                let executed_tests = list_executed_tests(&query.is_executed);
                let training_set =
                    TrainingSet::new(&query.matrix.tests, query.cells(), dataset, executed_tests);
                learner.fit(
                    training_set,
                    query.saved_models,
                    query.shared_cache,
                    query.progress,
                )
            })?;
    let id = learner.get_saved_id();
    if !classifier.was_saved && query.saved_models.iter().any(|saved| saved.technique == id) {
        query.add_note(format!(
            "{id} was trained anew: the one in {} is for another matrix, level, set of tests, filter or seed",
            name::MODELS
        ));
    }
    Ok(classifier.predict(query))
}

fn list_executed_tests(is_executed: &[bool]) -> Vec<TestId> {
    let tests = (0..is_executed.len()).filter(|&test| is_executed[test]);
    tests.map(TestId::new).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Learner {
    /// It has one optimum, so it needs no seed.
    Logistic,
    Perceptron {
        seed: u64,
    },
}

impl Learner {
    /// The id of this learner's F+P technique, whose model can be saved.
    fn get_saved_id(self) -> &'static str {
        match self {
            Self::Logistic => "lr-fp",
            Self::Perceptron { .. } => "mlp-fp",
        }
    }

    /// Reuses the weights of a saved or cached model with the same fingerprint, or else trains.
    fn fit(
        self,
        training_set: TrainingSet,
        saved: &[SavedModel],
        shared_cache: Option<&TypeErasedCache>,
        progress: &dyn Progress,
    ) -> Result<Classifier> {
        let (input_count, class_count) = (training_set.inputs.len(), training_set.class_count);
        let (weight_count, fingerprint) = match self {
            Self::Logistic => (
                logistic::count_weights(input_count, class_count),
                training_set.compute_fingerprint(&[TRAINING_REVISION]),
            ),
            Self::Perceptron { seed } => (
                perceptron::count_weights(input_count, class_count),
                training_set.compute_fingerprint(&[TRAINING_REVISION, seed]),
            ),
        };
        if weight_count > limits::MAX_MODEL_WEIGHTS {
            return Err(Error::Unavailable(format!(
                "{class_count} candidates and {input_count} tests make a model of {weight_count} weights, which exceeds the limit of {}; \
                 choose a coarser level, or the technique `soft`",
                limits::MAX_MODEL_WEIGHTS
            )));
        }
        let saved = saved.iter().find(|saved| {
            saved.fingerprint == fingerprint && saved.weights.len() as u64 == weight_count
        });
        let train = || match self {
            // With no samples, or fewer than two classes, all candidates tie.
            _ if training_set.samples.is_empty() || class_count < 2 => {
                Ok(vec![0.0; weight_count as usize])
            }
            Self::Logistic => logistic::train(Level::new(), &training_set, progress),
            Self::Perceptron { seed } => {
                perceptron::train(Level::new(), &training_set, seed, progress)
            }
        };
        let weights = match (saved, shared_cache) {
            (Some(saved), _) => saved.weights.clone(),
            (None, Some(shared_cache)) => {
                shared_cache.get_or_try_insert_with(fingerprint, train)?
            }
            (None, None) => train()?.into(),
        };
        Ok(Classifier {
            learner: self,
            fingerprint,
            was_saved: saved.is_some(),
            weights,
            inputs: training_set.inputs.iter().map(|input| input.test).collect(),
            excluded_count: training_set.excluded_count,
        })
    }
}

struct Classifier {
    learner: Learner,
    fingerprint: u128,
    was_saved: bool,
    weights: Arc<Vec<f32>>,
    inputs: Vec<TestId>,
    excluded_count: usize,
}

impl Classifier {
    /// Each class's probability. The arithmetic is scalar and in a fixed order, so equal weights
    /// give equal scores on every platform.
    fn predict(&self, query: &KillMatrixQuery) -> Vec<f64> {
        if self.excluded_count > 0 {
            query.add_note(format!(
                "mutants with unknown cells, left out of training: {}",
                self.excluded_count
            ));
        }
        let input_count = self.inputs.len();
        let is_failing = |&index: &usize| {
            query
                .outcomes
                .failing
                .binary_search(&self.inputs[index])
                .is_ok()
        };
        // A bias is the weight of a last input, which is always 1.
        let active_inputs: Vec<_> = (0..input_count)
            .filter(is_failing)
            .chain([input_count])
            .collect();
        let log_probabilities = match self.learner {
            Learner::Logistic => logistic::predict(&self.weights, input_count, &active_inputs),
            Learner::Perceptron { .. } => {
                perceptron::predict(&self.weights, input_count, &active_inputs)
            }
        };
        let max_log_probability = log_probabilities.iter().copied().fold(f64::MIN, f64::max);
        let exponentials: Vec<_> = log_probabilities
            .iter()
            .map(|x| libm::exp(x - max_log_probability))
            .collect();
        let total: f64 = exponentials.iter().sum();
        exponentials
            .iter()
            .map(|exponential| exponential / total)
            .collect()
    }
}
