//! Cross-validation folds.

use std::sync::Arc;

use foldhash::HashSet;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::{TrainingExample, iter_usable_examples};
use crate::technique::{HeldOutTechniques, Technique};

const MAX_FOLD_COUNT: usize = 10;

/// A split of a study's faults. Each fold is ranked by a model trained on the other folds.
pub(crate) struct Folds {
    /// Each fault's fold.
    fold_indices: Vec<usize>,
    pub count: usize,
    method: String,
}

impl Folds {
    /// Up to ten random folds, with the usable examples spread evenly.
    pub(crate) fn split_randomly<T>(examples: &[TrainingExample<T>], seed: u64) -> Self {
        let mut order: Vec<_> = (0..examples.len())
            .filter(|&index| examples[index].data.is_some())
            .collect();
        order.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
        let count = order.len().clamp(1, MAX_FOLD_COUNT);
        let mut fold_indices = vec![0; examples.len()];
        for (position, &index) in order.iter().enumerate() {
            fold_indices[index] = position % count;
        }
        let method = match count {
            1 => "untrained, since the study has no other fault to learn from".into(),
            _ => format!(
                "{count} folds over {} faults, each ranked by a model trained on the other folds",
                order.len()
            ),
        };
        Self {
            fold_indices,
            count,
            method,
        }
    }

    /// One fold for each project or, with only one project, random folds.
    pub(crate) fn split_by_project<T>(examples: &[TrainingExample<T>], seed: u64) -> Self {
        let mut projects: Vec<_> = examples
            .iter()
            .map(|example| &example.fault.name.project)
            .collect();
        projects.dedup();
        if projects.len() < 2 {
            return Self::split_randomly(examples, seed);
        }
        let find_fold = |example: &TrainingExample<T>| {
            projects.partition_point(|&project| *project < example.fault.name.project)
        };
        Self {
            fold_indices: examples.iter().map(find_fold).collect(),
            count: projects.len(),
            method: format!(
                "each of {} projects is ranked by a model trained on the others",
                projects.len()
            ),
        }
    }

    pub(crate) fn iter_held_out<'a, T>(
        &self,
        examples: &'a [TrainingExample<T>],
        fold: usize,
    ) -> impl Iterator<Item = &'a TrainingExample<T>> {
        let assigned = examples.iter().zip(&self.fold_indices);
        assigned
            .filter_map(move |(example, &example_fold)| (example_fold == fold).then_some(example))
    }

    /// The training data for `fold`'s model. It excludes every fault with the digest of one in
    /// `fold`.
    pub(crate) fn collect_training_data<'a, T>(
        &self,
        examples: &'a [TrainingExample<T>],
        fold: usize,
    ) -> Vec<&'a T> {
        let held_out_digests: HashSet<_> = self
            .iter_held_out(examples, fold)
            .map(|example| &example.fault.digest)
            .collect();
        let others = iter_usable_examples(examples)
            .filter(|(fault, _)| !held_out_digests.contains(&fault.digest));
        others.map(|(_, data)| data).collect()
    }

    /// `trained` has a technique for each fold.
    pub(crate) fn into_held_out(self, trained: &[Arc<dyn Technique>]) -> HeldOutTechniques {
        HeldOutTechniques {
            techniques: self
                .fold_indices
                .iter()
                .map(|&fold| trained[fold].clone())
                .collect(),
            method: self.method,
        }
    }
}
