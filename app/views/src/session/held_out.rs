//! The models with which a study ranks its faults, shared by its tables and its cases' views.

use faultlens_core::study::CrossValidatedTechnique;
use faultlens_core::study::FoldModels;
use faultlens_core::technique::{self};
use faultlens_core::{Case, Level, Query, Result};

use super::Session;
use crate::layout::parse_fault_name;
use crate::{RankingParams, to_json};

/// The models are trained on functions at every level, so the key has no level.
fn format_cache_key(query: &Query) -> String {
    let settings = to_json(&query.settings);
    format!("fold models {} {settings}", query.technique)
}

impl Session {
    /// Prepares `query`'s technique for the open study, and stores any models that it trains.
    pub(crate) fn cross_validate(&mut self, query: &Query) -> Result<CrossValidatedTechnique> {
        let technique =
            CrossValidatedTechnique::new(&*self.load_study()?, query, &*self.progress())?;
        if let Some(folds) = technique.collect_fold_models() {
            self.persist_result(&format_cache_key(query), &Some(folds))?;
        }
        Ok(technique)
    }

    /// Like [`Self::build_query`], with the held-out model if `params` asks for it. In that case it
    /// also returns a note on how the model was trained.
    pub(crate) fn build_ranking_query(
        &mut self,
        params: &RankingParams,
    ) -> Result<(Query, Option<String>)> {
        let mut query = self.build_query(params)?;
        let is_trained = params.is_held_out
            && technique::find_by_name(&query.technique, &Case::default())
                .is_ok_and(|technique| technique.category().learns_from_faults());
        if !is_trained {
            return Ok((query, None));
        }
        // Training uses each case's own outcomes, regardless of the tests selected in this one.
        let training_query = Query {
            level: Level::Function,
            settings: query.settings.clone(),
            ..Query::of(&query.technique)
        };
        let study = self.load_study()?;
        let folds: Option<FoldModels> =
            self.get_or_compute_persisted(&format_cache_key(&training_query), |session| {
                Ok(
                    CrossValidatedTechnique::new(&study, &training_query, &*session.progress())?
                        .collect_fold_models(),
                )
            })?;
        let Some(folds) = folds else {
            return Ok((query, None));
        };
        let name = parse_fault_name(&self.find_case_directory(params.case.as_deref())?);
        let fault_index = study.faults.iter().position(|fault| fault.name == name);
        query.settings.models = fault_index.and_then(|index| folds.get_models(index).cloned());
        let note = format!(
            "the model is held out, as in the study's tables: {}",
            folds.method
        );
        Ok((query, Some(note)))
    }
}
