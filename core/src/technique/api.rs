//! The interface that every technique implements. It depends on no implementation.

use std::sync::Arc;

use crate::analysis::fault::Fault;
use crate::analysis::{
    ElementId, Inquiry, RankingExplanation, rank_scores, restrict_to_candidates,
};
use crate::model::Models;
use crate::{Error, Progress, Query, Ranking, Result};

/// The prefix of the id of another tool's result. It distinguishes a supplied `ochiai` from the
/// built-in one.
pub const SUPPLIED_PREFIX: &str = "supplied:";

keywords!(TechniqueCategory {
    Combined = "Combined",
    Simfl = "SIMFL",
    Spectrum = "Spectrum",
    Flex = "FLEX",
    Fluccs = "FLUCCS",
    ChangeMatrix = "Mutation after the failure",
    Supplied = "Supplied",
});

impl TechniqueCategory {
    /// Whether a study ranks each fault with a model that has not seen that fault.
    pub fn learns_from_faults(self) -> bool {
        matches!(self, Self::Combined | Self::Fluccs)
    }
}

/// Each candidate once, with a score that is never NaN. Higher is more suspicious.
#[derive(Clone, Debug, Default)]
pub struct Scores {
    pub values: Vec<(ElementId, f64)>,
    pub notes: Vec<String>,
    pub explanation: RankingExplanation,
}

impl Scores {
    pub fn new(values: Vec<(ElementId, f64)>, notes: Vec<String>) -> Self {
        Self {
            values,
            notes,
            explanation: RankingExplanation::default(),
        }
    }
}

pub trait Technique: Send + Sync {
    /// As typed on the command line.
    fn id(&self) -> String;

    /// As printed in the papers.
    fn name(&self) -> String;

    fn category(&self) -> TechniqueCategory;

    /// Checks, without scoring, that the case has the technique's input. [`Self::score`] checks the
    /// same.
    fn check(&self, inquiry: &Inquiry) -> Result<()>;

    fn score(&self, inquiry: &Inquiry) -> Result<Scores>;

    /// Whether an evaluation that names no techniques includes it.
    fn is_evaluated_by_default(&self) -> bool {
        true
    }

    /// For each of `faults`, a version of this technique that was not trained on that fault. `None`
    /// if the technique does not learn from faults.
    fn train_held_out(
        &self,
        _faults: &[Arc<Fault>],
        _query: &Query,
        _progress: &dyn Progress,
    ) -> Result<Option<HeldOutTechniques>> {
        Ok(None)
    }

    /// The model that [`Self::train_held_out`] trained for this version of the technique, if any.
    fn get_trained_models(&self) -> Option<Models> {
        None
    }
}

/// Versions of a learning technique, so that no fault is scored by a model that was trained on it.
pub struct HeldOutTechniques {
    /// For each of the study's faults, the technique as trained without it.
    pub techniques: Vec<Arc<dyn Technique>>,
    /// Such as "ten folds over the study's faults".
    pub method: String,
}

impl Inquiry<'_> {
    pub fn rank(&self, technique: &dyn Technique) -> Result<Ranking> {
        let Scores {
            mut values,
            notes,
            explanation,
        } = technique.score(self)?;
        if values.is_empty() {
            let (name, level) = (technique.name(), self.level);
            return Err(Error::Unavailable(format!(
                "{name} has no candidates at {level} level: its input names no {level}"
            )));
        }
        if let Some(candidates) = self.find_fixed_candidates() {
            values = restrict_to_candidates(&values, &candidates, self.elements().len());
        }
        Ok(Ranking {
            technique: technique.id(),
            name: technique.name(),
            entries: rank_scores(values),
            elements: self.elements().clone(),
            faults: self.analysis.get_fault_elements(self.level),
            notes: [self.analysis.list_provenance_notes(), notes].concat(),
            explanation,
        })
    }
}
