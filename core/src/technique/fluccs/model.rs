//! Trained rankers, one for each set of features that a case may have.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::RankingMethod;
use super::evaluator::TreeEvaluator;
use super::evolution::{TrainingFault, evolve};
use super::features::{FunctionFeatures, HISTORY_FEATURES, iter_formula_features};
use crate::analysis::fault::Fault;
use crate::analysis::{ElementId, rank_scores};
use crate::model::fluccs::{FluccsModel, Ranker};
use crate::model::tree::Tree;
use crate::technique::learning::listwise::{self, CandidateList};
use crate::technique::learning::{self, TrainedOn};
use crate::{Error, Progress, Query, Result, parallel};

/// Runs of genetic programming for one ranker.
pub(crate) const GP_RUN_COUNT: usize = 30;

impl Ranker {
    /// Trains what `method` needs or, with `None`, all methods. Returns `None` if no table has
    /// `features` and a faulty function. `report_run` is called before each run.
    pub(crate) fn train(
        features: &[String],
        tables: &[&FunctionFeatures],
        method: Option<RankingMethod>,
        seed: u64,
        report_run: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Self>> {
        let tables: Vec<_> = tables
            .iter()
            .filter(|table| table.has_features(features) && table.faulty.contains(&true))
            .collect();
        if tables.is_empty() {
            return Ok(None);
        }
        let mut ranker = Self {
            features: features.into(),
            weights: Vec::new(),
            trees: Vec::new(),
        };
        if method.is_none_or(|method| method == RankingMethod::Linear) {
            let build_list = |table: &&&FunctionFeatures| {
                let columns = table
                    .select_columns(features)
                    .into_iter()
                    .map(|column| column.iter().map(|&value| value.into()).collect());
                CandidateList {
                    columns: columns.enumerate().collect(),
                    faulty: table.faulty.clone(),
                }
            };
            let lists: Vec<_> = tables.iter().map(build_list).collect();
            let weights = listwise::fit_weights(
                &lists.iter().collect::<Vec<_>>(),
                &vec![0.0; features.len()],
            );
            ranker.weights = weights.into_iter().map(listwise::round_weight).collect();
        }
        if method != Some(RankingMethod::Linear) {
            let gp_examples: Vec<_> = tables
                .iter()
                .map(|table| TrainingFault::new(table.select_columns(features), &table.faulty))
                .collect();
            let runs = parallel::map((0..GP_RUN_COUNT as u64).collect(), |run| {
                report_run()?;
                Ok(evolve(
                    &gp_examples,
                    features.len(),
                    seed.wrapping_mul(GP_RUN_COUNT as u64).wrapping_add(run),
                ))
            });
            let mut runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
            runs.sort_by_key(|(rank_sum, _)| *rank_sum);
            ranker.trees = runs.into_iter().map(|(_, tree)| tree).collect();
        }
        Ok(Some(ranker))
    }

    /// A finite score for each of the table's reached functions.
    pub(crate) fn compute_scores(
        &self,
        table: &FunctionFeatures,
        method: RankingMethod,
    ) -> Vec<f64> {
        let (columns, row_count) = (table.select_columns(&self.features), table.reached.len());
        let evaluate_trees = |trees: &[Tree]| -> Vec<Vec<f64>> {
            let mut evaluator = TreeEvaluator::default();
            let result_indices = evaluator.load(trees.iter());
            let results = evaluator.run(&columns, row_count);
            // `max` first, which turns NaN into the lowest value.
            let to_finite = |&score: &f32| f64::from(score.max(f32::MIN)).min(f32::MAX.into());
            result_indices
                .into_iter()
                .map(|index| results[index].iter().map(to_finite).collect())
                .collect()
        };
        match method {
            RankingMethod::Median => {
                evaluate_trees(&self.trees[self.trees.len() / 2..][..1]).concat()
            }
            RankingMethod::Linear => {
                let score = |row| {
                    self.weights
                        .iter()
                        .zip(&columns)
                        .map(|(weight, column): (_, &&[f32])| weight * f64::from(column[row]))
                        .sum()
                };
                (0..row_count).map(score).collect()
            }
            // Each tree gives a function the reciprocal of its rank.
            RankingMethod::Vote => {
                let mut votes = vec![0.0; row_count];
                for scores in evaluate_trees(&self.trees) {
                    for entry in
                        rank_scores((0..row_count).map(ElementId::new).zip(scores).collect())
                    {
                        votes[entry.element.index()] +=
                            1.0 / f64::from(entry.rank) / self.trees.len() as f64;
                    }
                }
                votes
            }
        }
    }
}

/// The distinct sets of features among some tables.
pub(crate) fn collect_feature_sets<'a>(
    tables: impl Iterator<Item = &'a FunctionFeatures>,
) -> BTreeSet<Vec<String>> {
    tables
        .map(|table| table.columns.keys().cloned().collect())
        .collect()
}

impl FluccsModel {
    /// Trains for the studies' own sets of features, and for cases with no history or only coverage.
    pub fn train(
        studies: &[impl AsRef<[Arc<Fault>]>],
        query: &Query,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut examples = Vec::new();
        for study in studies {
            examples.extend(learning::extract_examples(
                study.as_ref(),
                query,
                progress,
                FunctionFeatures::extract,
            )?);
        }
        let tables: Vec<_> = learning::iter_usable_examples(&examples)
            .map(|(_, table)| table)
            .collect();
        let mut sets = collect_feature_sets(tables.iter().copied());
        for set in sets.clone() {
            let filter_features = |is_kept: &dyn Fn(&str) -> bool| {
                set.iter().filter(|name| is_kept(name)).cloned().collect()
            };
            sets.insert(filter_features(&|name| !HISTORY_FEATURES.contains(&name)));
            sets.insert(filter_features(&|name| {
                iter_formula_features().any(|(formula, _)| formula == name)
            }));
        }
        let report_run = super::create_run_reporter(progress, sets.len() * GP_RUN_COUNT);
        let mut rankers = Vec::new();
        for features in &sets {
            rankers.extend(Ranker::train(
                features,
                &tables,
                None,
                query.settings.seed,
                &report_run,
            )?);
        }
        if rankers.is_empty() {
            return Err(Error::Unavailable(
                "no fault has coverage or features for FLUCCS to learn from".into(),
            ));
        }
        Ok(Self {
            trained_on: TrainedOn::from_examples(&examples),
            rankers,
        })
    }

    /// Of the rankers whose features `table` has, the one with the most features.
    pub(super) fn select_ranker(&self, table: &FunctionFeatures) -> Result<&Ranker> {
        let usable = self
            .rankers
            .iter()
            .filter(|ranker| table.has_features(&ranker.features));
        usable
            .max_by_key(|ranker| ranker.features.len())
            .ok_or_else(|| {
                Error::Unavailable(
                    match self
                        .rankers
                        .iter()
                        .min_by_key(|ranker| ranker.features.len())
                    {
                        None => "FLUCCS has no other fault to learn from".into(),
                        Some(smallest) => {
                            let missing_features: Vec<_> = smallest
                                .features
                                .iter()
                                .filter(|name| !table.columns.contains_key(*name))
                                .collect();
                            format!(
                                "FLUCCS's model needs features that the case lacks: {}",
                                crate::error::format_name_list(&missing_features)
                            )
                        }
                    },
                )
            })
    }
}
