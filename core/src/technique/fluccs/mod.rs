//! A reimplementation of FLUCCS (Sohn and Yoo, ISSTA 2017 and TSE 2019): learning to rank functions
//! from spectrum formulas, code and change features.

mod evaluator;
mod evolution;
mod features;
mod model;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use crate::model::fluccs::FluccsModel;

use super::learning::{self, Folds, Models};
use super::spectrum::aggregate_line_scores;
use super::{HeldOutTechniques, Scores, Technique, TechniqueCategory};
use crate::analysis::Inquiry;
use crate::analysis::fault::Fault;
use crate::model::fluccs::Ranker;
use crate::{Error, Level, Progress, Query, Result, Settings};
use features::FunctionFeatures;
pub(crate) use features::iter_formula_features;
use model::{GP_RUN_COUNT, collect_feature_sets};

/// A study with fewer faults than a generation's sample is ranked by a saved model, if it can be.
const MIN_TRAINING_FAULTS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RankingMethod {
    /// GPAmed: the run of median fitness.
    Median,
    /// A vote of all the runs.
    Vote,
    Linear,
}

#[derive(Clone)]
pub(crate) struct Fluccs {
    method: RankingMethod,
    /// With `None`, it uses the model of the settings, or else the shipped one.
    model: Option<Arc<FluccsModel>>,
}

pub(crate) fn list_techniques() -> [Fluccs; 3] {
    [
        RankingMethod::Median,
        RankingMethod::Vote,
        RankingMethod::Linear,
    ]
    .map(|method| Fluccs {
        method,
        model: None,
    })
}

/// Returns a function that reports one more of `total` runs on each call.
fn create_run_reporter(progress: &dyn Progress, total: usize) -> impl Fn() -> Result<()> + Sync {
    let done = AtomicUsize::new(0);
    move || {
        progress.report(
            "training FLUCCS",
            done.fetch_add(1, Ordering::Relaxed),
            total,
        )
    }
}

impl Fluccs {
    fn get_custom_model<'a>(&'a self, settings: &'a Settings) -> Option<&'a Arc<FluccsModel>> {
        self.model
            .as_ref()
            .or_else(|| settings.models.as_ref()?.fluccs.as_ref())
    }

    fn get_model<'a>(&'a self, settings: &'a Settings) -> &'a FluccsModel {
        self.get_custom_model(settings)
            .or_else(|| Models::get_shipped().fluccs.as_ref())
            .expect("models/shipped.toml has a FLUCCS model")
    }

    fn extract_features(inquiry: &Inquiry) -> Result<FunctionFeatures> {
        if inquiry.level == Level::Line {
            return Err(Error::Unavailable(
                "FLUCCS ranks functions and files, not lines".into(),
            ));
        }
        FunctionFeatures::extract(inquiry)
    }
}

impl Technique for Fluccs {
    fn id(&self) -> String {
        match self.method {
            RankingMethod::Median => "fluccs".into(),
            RankingMethod::Vote => "fluccs-vote".into(),
            RankingMethod::Linear => "fluccs-linear".into(),
        }
    }

    fn name(&self) -> String {
        let method = match self.method {
            RankingMethod::Median => "GPAmed",
            RankingMethod::Vote => "vote",
            RankingMethod::Linear => "linear",
        };
        format!("FLUCCS ({method}, reimplemented)")
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Fluccs
    }

    fn is_evaluated_by_default(&self) -> bool {
        self.method == RankingMethod::Median
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        // Coverage provides every formula, so there is no need to compute them here.
        if inquiry.level != Level::Line && super::spectrum::align_outcomes(inquiry).is_ok() {
            return Ok(());
        }
        self.get_model(inquiry.settings)
            .select_ranker(&Self::extract_features(inquiry)?)
            .map(drop)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        let table = Self::extract_features(inquiry)?;
        let scores = self
            .get_model(inquiry.settings)
            .select_ranker(&table)?
            .compute_scores(&table, self.method);
        let lowest = scores.iter().copied().fold(0.0, f64::min);
        let unreached = table
            .unreached
            .iter()
            .map(|function| (function, 2.0 * lowest - 1.0));
        let functions = inquiry.analysis.elements(Level::Function);
        let scored = table.reached.iter().zip(scores).chain(unreached);
        let scored =
            scored.map(|(&function, score)| (inquiry.elements().find(&functions[function]), score));
        Ok(Scores::new(
            aggregate_line_scores(inquiry, scored),
            table.notes,
        ))
    }

    fn train_held_out(
        &self,
        faults: &[Arc<Fault>],
        query: &Query,
        progress: &dyn Progress,
    ) -> Result<Option<HeldOutTechniques>> {
        if query.level == Level::Line {
            return Ok(None);
        }
        let (settings, examples) = (
            &query.settings,
            learning::extract_examples(faults, query, progress, FunctionFeatures::extract)?,
        );
        if (self.get_custom_model(settings).is_some()
            || learning::iter_usable_examples(&examples).count() < MIN_TRAINING_FAULTS)
            && let Some(held_out) = self.get_model(settings).trained_on.reuse_if_unseen(
                &examples,
                Arc::new(self.clone()),
                query,
            )
        {
            return Ok(Some(held_out));
        }
        let folds = Folds::split_randomly(&examples, settings.seed);
        let list_feature_sets = |fold| {
            collect_feature_sets(
                folds
                    .iter_held_out(&examples, fold)
                    .filter_map(|example| example.data.as_ref()),
            )
        };
        let report_run = create_run_reporter(
            progress,
            (0..folds.count)
                .map(|fold| list_feature_sets(fold).len() * GP_RUN_COUNT)
                .sum(),
        );
        let mut trained: Vec<Arc<dyn Technique>> = Vec::new();
        for fold in 0..folds.count {
            let (tables, mut model) = (
                folds.collect_training_data(&examples, fold),
                FluccsModel::default(),
            );
            let seed = settings
                .seed
                .wrapping_mul(folds.count as u64)
                .wrapping_add(fold as u64);
            for features in list_feature_sets(fold) {
                model.rankers.extend(Ranker::train(
                    &features,
                    &tables,
                    Some(self.method),
                    seed,
                    &report_run,
                )?);
            }
            trained.push(Arc::new(Self {
                model: Some(model.into()),
                ..*self
            }));
        }
        Ok(Some(folds.into_held_out(&trained)))
    }

    fn get_trained_models(&self) -> Option<Models> {
        Some(Models {
            fluccs: Some(self.model.clone()?),
            ..Models::default()
        })
    }
}
