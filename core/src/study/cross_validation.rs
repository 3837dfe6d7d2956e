//! Gives each fault of a study a technique that was not trained on it.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Study;
use crate::model::Models;
use crate::technique::{self, HeldOutTechniques, Technique};
use crate::{Case, Progress, Query, Result};

/// A technique, with a version for each fault of a study that was not trained on that fault.
pub struct CrossValidatedTechnique {
    technique: Arc<dyn Technique>,
    held_out: Option<HeldOutTechniques>,
}

/// The models of a cross-validation as plain data. With one of them as
/// [`Settings::models`](crate::Settings::models), a case ranks as it does in its study.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FoldModels {
    models: Vec<Models>,
    /// For each of the study's faults, an index into `models`.
    fold_indices: Vec<usize>,
    /// As [`HeldOutTechniques::method`].
    pub method: String,
}

impl FoldModels {
    /// `fault_index` is the fault's index in the study.
    pub fn get_models(&self, fault_index: usize) -> Option<&Models> {
        self.models.get(*self.fold_indices.get(fault_index)?)
    }
}

impl CrossValidatedTechnique {
    pub fn new(study: &Study, query: &Query, progress: &dyn Progress) -> Result<Self> {
        Self::from_technique(
            technique::find_by_name(&query.technique, &Case::default())?,
            study,
            query,
            progress,
        )
    }

    pub fn from_technique(
        technique: Arc<dyn Technique>,
        study: &Study,
        query: &Query,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self {
            held_out: technique.train_held_out(&study.faults, query, progress)?,
            technique,
        })
    }

    /// `fault_index` is the fault's index in the study.
    pub fn get_for_fault(&self, fault_index: usize) -> &dyn Technique {
        &**self.held_out.as_ref().map_or(&self.technique, |held_out| {
            &held_out.techniques[fault_index]
        })
    }

    /// `None` if nothing was trained for the study.
    pub fn collect_fold_models(&self) -> Option<FoldModels> {
        let HeldOutTechniques { techniques, method } = self.held_out.as_ref()?;
        let mut folds = FoldModels {
            method: method.clone(),
            ..FoldModels::default()
        };
        for technique in techniques {
            let models = technique.get_trained_models()?;
            let known_index = folds.models.iter().position(|known| *known == models);
            folds
                .fold_indices
                .push(known_index.unwrap_or(folds.models.len()));
            folds.models.extend(known_index.is_none().then_some(models));
        }
        Some(folds)
    }

    pub fn describe_method(&self) -> Option<String> {
        self.held_out
            .as_ref()
            .map(|held_out| held_out.method.clone())
    }
}

impl Deref for CrossValidatedTechnique {
    type Target = dyn Technique;

    fn deref(&self) -> &Self::Target {
        &*self.technique
    }
}
