//! SIMFL (Kim, An, Feldt and Yoo): ranks elements by how closely their mutants' killers match the
//! failing tests.

mod counting;
mod dataset;
mod filters;
mod learned;
mod matrix_query;
mod product;

pub use crate::analysis::settings::Filters;
pub(crate) use counting::soft;
pub use dataset::{LabelledMutant, MutantDataset};
pub use learned::{SAVEABLE_MODELS, train_saved_models};
pub use matrix_query::{
    FixedPointSum, KillCounts, KillMatrixQuery, MutantAgreement, PatternWeights,
};

use super::{Scores, Technique, TechniqueCategory};
use crate::Result;
use crate::analysis::Inquiry;

pub const SOFT: SimflModel = SimflModel::new(
    "soft",
    "Soft",
    RequiredColumns::All,
    Scoring::PerMutant(counting::soft),
);

pub const MODELS: &[SimflModel] = &[
    SOFT,
    SimflModel::new(
        "em-f",
        "EM(F)",
        RequiredColumns::AllFailing,
        Scoring::PerMutant(counting::em_f),
    ),
    SimflModel::new(
        "em-fp",
        "EM(F+P)",
        RequiredColumns::All,
        Scoring::PerMutant(counting::em_fp),
    ),
    SimflModel::new(
        "pm-mul-f",
        "PM*(F)",
        RequiredColumns::AnyFailing,
        Scoring::WholeDataset(product::pm_mul_f),
    ),
    SimflModel::new(
        "pm-mul-fp",
        "PM*(F+P)",
        RequiredColumns::All,
        Scoring::WholeDataset(product::pm_mul_fp),
    ),
    SimflModel::new(
        "pm-add-f",
        "PM+(F)",
        RequiredColumns::AnyFailing,
        Scoring::PerMutant(counting::pm_add_f),
    ),
    SimflModel::new(
        "pm-add-fp",
        "PM+(F+P)",
        RequiredColumns::All,
        Scoring::PerMutant(counting::pm_add_fp),
    ),
    SimflModel::new(
        "lr-f",
        "LR(F)",
        RequiredColumns::AllFailingInMostKills,
        Scoring::WholeDataset(learned::lr_f),
    ),
    SimflModel::new(
        "lr-fp",
        "LR(F+P)",
        RequiredColumns::All,
        Scoring::WholeDataset(learned::lr_fp),
    ),
    SimflModel::new(
        "mlp-f",
        "MLP(F)",
        RequiredColumns::AllFailingInMostKills,
        Scoring::WholeDataset(learned::mlp_f),
    ),
    SimflModel::new(
        "mlp-fp",
        "MLP(F+P)",
        RequiredColumns::All,
        Scoring::WholeDataset(learned::mlp_fp),
    ),
];

/// The cells of a mutant's row that must be known for a model to use the mutant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequiredColumns {
    /// Any failing test's cell.
    AnyFailing,
    /// Every failing test's cell.
    AllFailing,
    /// Every failing test's cell, and that for most mutants that those tests kill, or training
    /// would be biased.
    AllFailingInMostKills,
    /// The passing tests' cells too.
    All,
}

#[derive(Clone, Copy)]
pub enum Scoring {
    /// An element's score is the sum of this function over its mutants.
    PerMutant(fn(MutantAgreement) -> f64),
    /// Scores all classes of a dataset at once.
    WholeDataset(fn(&KillMatrixQuery, &MutantDataset) -> Result<Vec<f64>>),
}

#[derive(Clone, Copy)]
pub struct SimflModel {
    pub id: &'static str,
    pub name: &'static str,
    pub required_columns: RequiredColumns,
    pub scoring: Scoring,
}

impl SimflModel {
    const fn new(
        id: &'static str,
        name: &'static str,
        required_columns: RequiredColumns,
        scoring: Scoring,
    ) -> Self {
        Self {
            id,
            name,
            required_columns,
            scoring,
        }
    }

    /// The score of each class of `dataset`.
    pub fn compute_scores(
        &self,
        query: &KillMatrixQuery,
        dataset: &MutantDataset,
    ) -> Result<Vec<f64>> {
        match self.scoring {
            Scoring::PerMutant(weight) => Ok(query.compute_weights(weight).sum_by_class(dataset)),
            Scoring::WholeDataset(score_classes) => score_classes(query, dataset),
        }
    }
}

impl Technique for SimflModel {
    fn id(&self) -> String {
        self.id.into()
    }

    fn name(&self) -> String {
        self.name.into()
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Simfl
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        KillMatrixQuery::new(inquiry)?.check_support(self)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        let query = KillMatrixQuery::new(inquiry)?;
        query.check_support(self)?;
        let dataset = MutantDataset::get_cached(inquiry)?;
        let values = dataset
            .elements
            .iter()
            .copied()
            .zip(self.compute_scores(&query, &dataset)?)
            .collect();
        Ok(Scores::new(values, query.into_notes()))
    }
}
