//! The default technique: one probability for each element, from whatever evidence the case holds.
//!
//! Each kind of evidence gives a few signals, which are independent of project and language. An
//! element's probability is the softmax of their weighted sum. A query trains nothing.

mod coverage;
mod extractor;
mod features;
mod kills;
mod model;
mod names;
mod prediction;
mod signal;
mod softmax;
mod sparse_features;
mod split;
mod units;
mod unranked;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::model::combined::{CombinedModel, Signal, WeightSet};

use super::learning::{self, Folds, Models};
use super::{HeldOutTechniques, Scores, Technique, TechniqueCategory};
use crate::analysis::fault::Fault;
use crate::analysis::query::DEFAULT_TECHNIQUE;
use crate::analysis::{ElementId, Inquiry};
use crate::{Progress, Query, Result, Settings, parallel};
use extractor::FeatureExtractor;
use prediction::Prediction;
use softmax::SoftmaxScores;

/// Without a model of its own, it uses that of the settings, or else the shipped one.
#[derive(Clone, Default)]
pub(crate) struct Combined(Option<Arc<CombinedModel>>);

impl Combined {
    fn get_model<'a>(&'a self, settings: &'a Settings) -> &'a CombinedModel {
        let custom_model = self
            .0
            .as_ref()
            .or_else(|| settings.models.as_ref()?.combined.as_ref());
        custom_model
            .or_else(|| Models::get_shipped().combined.as_ref())
            .expect("models/shipped.toml has a combined model")
    }
}

impl Technique for Combined {
    fn id(&self) -> String {
        DEFAULT_TECHNIQUE.into()
    }

    fn name(&self) -> String {
        "Combined".into()
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Combined
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        FeatureExtractor::new(inquiry).map(drop)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        prediction::compute_scores(
            &FeatureExtractor::new(inquiry)?,
            self.get_model(inquiry.settings),
        )
    }

    fn train_held_out(
        &self,
        faults: &[Arc<Fault>],
        query: &Query,
        progress: &dyn Progress,
    ) -> Result<Option<HeldOutTechniques>> {
        let identities = learning::extract_examples(faults, query, progress, |_| Ok(()))?;
        let trained_on = &self.get_model(&query.settings).trained_on;
        if let Some(held_out) =
            trained_on.reuse_if_unseen(&identities, Arc::new(self.clone()), query)
        {
            return Ok(Some(held_out));
        }
        let examples = learning::extract_examples(faults, query, progress, model::extract_lists)?;
        let folds = Folds::split_by_project(&examples, query.settings.seed);
        let trained = parallel::map((0..folds.count).collect(), |fold| {
            Arc::new(Self(Some(
                CombinedModel::fit(&folds.collect_training_data(&examples, fold)).into(),
            ))) as _
        });
        Ok(Some(folds.into_held_out(&trained)))
    }

    fn get_trained_models(&self) -> Option<Models> {
        Some(Models {
            combined: Some(self.0.clone()?),
            ..Models::default()
        })
    }
}

/// One signal's contribution to an element's probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SignalContribution {
    pub signal: Signal,
    /// [`WeightSet::Lines`] compares a line with the others of its function. The other sets score
    /// the function.
    #[serde(rename = "stage")]
    pub weight_set: WeightSet,
    /// `None` if the evidence does not mention the element.
    pub value: Option<f64>,
    pub weight: f64,
    /// The logarithm of the factor by which it raises the odds, relative to the average function
    /// that the failing tests reach or, for a line, the average such line of its function.
    pub support: f64,
}

/// The contribution of every signal to `element`'s probability, for all the failing tests. A file
/// gets those of its most probable function.
pub(crate) fn list_contributions(
    inquiry: &Inquiry,
    element: ElementId,
) -> Result<Vec<SignalContribution>> {
    let extractor = FeatureExtractor::new(inquiry)?;
    let prediction = Prediction::new(
        &extractor,
        &extractor.failing,
        Combined::default().get_model(inquiry.settings),
    )?;
    let collect_contributions = |scores: &SoftmaxScores, weight_set, unit: usize| -> Vec<_> {
        let terms = scores
            .terms
            .iter()
            .filter(|term| !matches!(term.signal, Signal::FunctionProbability | Signal::LineCount));
        let contribution = |term: &softmax::LogitTerm| SignalContribution {
            signal: term.signal,
            weight_set,
            value: term.raw_values[unit],
            weight: term.weight,
            support: scores.compute_centred_logits(term)[unit],
        };
        terms.map(contribution).collect()
    };
    let mut contributions = collect_contributions(
        &prediction.functions,
        extractor.select_weight_set(),
        prediction.element_functions[element.index()],
    );
    contributions.extend(
        prediction
            .lines
            .iter()
            .flat_map(|lines| collect_contributions(lines, WeightSet::Lines, element.index())),
    );
    Ok(contributions)
}
