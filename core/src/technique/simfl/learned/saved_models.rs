//! Trains, before any failure, the models that can be saved with a case.

use super::training_set::TrainingSet;
use super::{Learner, list_executed_tests};
use crate::analysis::Inquiry;
use crate::case::{Outcome, SavedModel};
use crate::error::quote_input;
use crate::technique::simfl::filters::FilteredMatrix;
use crate::technique::simfl::{KillMatrixQuery, MutantDataset, matrix_query};
use crate::{Error, Result};

/// The techniques whose training does not depend on which tests fail.
pub const SAVEABLE_MODELS: [&str; 2] = ["lr-fp", "mlp-fp"];

/// Trains a model for a run of all the matrix's tests and, if the inquiry's run lacks some, one for
/// that run.
pub fn train_saved_models(inquiry: &Inquiry, technique: &str) -> Result<Vec<SavedModel>> {
    let seed = inquiry.settings.seed;
    let learner = [Learner::Logistic, Learner::Perceptron { seed }]
        .into_iter()
        .find(|learner| learner.get_saved_id() == technique)
        .ok_or_else(|| {
            Error::Request(format!(
                "{} cannot be trained ahead of a failure; {} can",
                quote_input(technique),
                SAVEABLE_MODELS.join(" and ")
            ))
        })?;
    let (filtered, dataset) = (
        FilteredMatrix::get_cached(inquiry)?,
        MutantDataset::get_cached(inquiry)?,
    );
    let (suite, cells, level) = (&filtered.matrix.tests, filtered.cells(), inquiry.level);
    if dataset.elements.is_empty() {
        return Err(Error::Unavailable(format!(
            "there is nothing to train at {level} level: the kill matrix names no {level}"
        )));
    }
    let all_passing = suite.iter().map(|(_, outcome)| outcome == Outcome::Pass);
    let mut runs = vec![all_passing.collect::<Vec<_>>()];
    runs.extend(KillMatrixQuery::new(inquiry).map(|query| query.is_executed.to_vec()));
    runs.dedup();
    runs.retain(|is_executed| matrix_query::is_full(cells, is_executed));
    if runs.is_empty() {
        return Err(matrix_query::build_withheld_error(
            technique,
            matrix_query::INCOMPLETE_MATRIX_REASON,
        ));
    }
    let train_model = |is_executed: &Vec<bool>| {
        let training_set =
            TrainingSet::new(suite, cells, &dataset, list_executed_tests(is_executed));
        let saved_models = &inquiry.analysis.case().models;
        let classifier = learner.fit(training_set, saved_models, None, inquiry.progress)?;
        Ok(SavedModel {
            technique: technique.into(),
            level,
            fingerprint: classifier.fingerprint,
            weights: classifier.weights,
        })
    };
    runs.iter().map(train_model).collect()
}
