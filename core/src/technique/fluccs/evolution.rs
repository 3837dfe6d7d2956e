//! One run of genetic programming, with the paper's settings.

use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::evaluator::TreeEvaluator;
use crate::model::tree::Tree;

const POPULATION_SIZE: usize = 40;
const GENERATION_COUNT: usize = 100;
const ELITE_COUNT: usize = 8;
const MUTATION_RATE: f64 = 0.1;
/// The number of faults on which each generation is evaluated. Each generation draws a new sample.
const SAMPLE_SIZE: usize = 30;
const TOURNAMENT_SIZE: usize = 3;
const INITIAL_DEPTHS: Range<usize> = 1..5;
const MUTATION_DEPTHS: Range<usize> = 0..3;

/// One training fault.
pub(crate) struct TrainingFault<'a> {
    columns: Vec<&'a [f32]>,
    row_count: usize,
    faulty_rows: Vec<usize>,
}

impl<'a> TrainingFault<'a> {
    pub(crate) fn new(columns: Vec<&'a [f32]>, faulty: &[bool]) -> Self {
        let row_count = faulty.len();
        Self {
            columns,
            row_count,
            faulty_rows: (0..row_count).filter(|&row| faulty[row]).collect(),
        }
    }

    /// The worst rank in the tie of the best faulty row. A NaN score never improves it.
    fn compute_rank(&self, scores: &[f32]) -> u32 {
        let best = self
            .faulty_rows
            .iter()
            .map(|&row| scores[row])
            .fold(f32::NEG_INFINITY, f32::max);
        scores.len() as u32
            - scores
                .iter()
                .map(|&score| u32::from(score < best))
                .sum::<u32>()
    }
}

struct FitnessEvaluator {
    tree_evaluator: TreeEvaluator,
    /// The sampled faults' rows, one after another.
    columns: Vec<Vec<f32>>,
}

impl FitnessEvaluator {
    /// The trees with their sums of ranks, best first. Ties go to the smaller tree.
    fn sort_by_fitness(&mut self, trees: Vec<Tree>, faults: &[&TrainingFault]) -> Vec<(u32, Tree)> {
        let positions = self.tree_evaluator.load(trees.iter());
        for feature in self.tree_evaluator.iter_features() {
            self.columns[feature].clear();
            faults
                .iter()
                .for_each(|fault| self.columns[feature].extend_from_slice(fault.columns[feature]));
        }
        let sum_ranks = |scores: &Vec<f32>| {
            let mut rest = scores.as_slice();
            let rank = |fault: &&TrainingFault| {
                fault.compute_rank(
                    rest.split_off(..fault.row_count)
                        .expect("each row has a score"),
                )
            };
            faults.iter().map(rank).sum()
        };
        let results = self.tree_evaluator.run(
            &self.columns,
            faults.iter().map(|fault| fault.row_count).sum(),
        );
        let rank_sums: Vec<u32> = results.iter().map(sum_ranks).collect();
        let mut ranked_trees: Vec<_> = positions
            .into_iter()
            .map(|position| rank_sums[position])
            .zip(trees)
            .collect();
        ranked_trees.sort_by_key(|(rank_sum, tree)| (*rank_sum, tree.nodes().len()));
        ranked_trees
    }
}

/// The best tree of the last generation on all the faults, and its sum of ranks on them.
pub(crate) fn evolve(faults: &[TrainingFault], feature_count: usize, seed: u64) -> (u32, Tree) {
    let rng = &mut Pcg64Mcg::seed_from_u64(seed);
    let mut evaluator = FitnessEvaluator {
        tree_evaluator: TreeEvaluator::default(),
        columns: vec![Vec::new(); feature_count],
    };
    // Ramped half-and-half.
    let generate_tree = |index: usize| {
        Tree::generate_random(
            feature_count,
            INITIAL_DEPTHS.start + index / 2 % INITIAL_DEPTHS.len(),
            index.is_multiple_of(2),
            rng,
        )
    };
    let mut population: Vec<_> = (0..POPULATION_SIZE).map(generate_tree).collect();
    for _ in 0..GENERATION_COUNT {
        let sample: Vec<_> = faults.sample(rng, SAMPLE_SIZE).collect();
        population = breed(
            &evaluator.sort_by_fitness(population, &sample),
            feature_count,
            rng,
        );
    }
    evaluator
        .sort_by_fitness(population, &faults.iter().collect::<Vec<_>>())
        .swap_remove(0)
}

/// Keeps the elites, and fills up with the children of tournament winners.
fn breed(ranked_trees: &[(u32, Tree)], feature_count: usize, rng: &mut Pcg64Mcg) -> Vec<Tree> {
    let mut offspring: Vec<_> = ranked_trees[..ELITE_COUNT]
        .iter()
        .map(|(_, tree)| tree.clone())
        .collect();
    while offspring.len() < POPULATION_SIZE {
        let parents = [(); 2].map(|()| {
            let winner = (0..TOURNAMENT_SIZE)
                .map(|_| rng.random_range(0..POPULATION_SIZE))
                .fold(POPULATION_SIZE, usize::min);
            let tree = &ranked_trees[winner].1;
            (tree, tree.pick_random_subtree(rng))
        });
        for ((tree, replaced_range), (donor, replacement)) in
            parents.iter().zip(parents.iter().rev())
        {
            let mut child =
                tree.replace_subtree(replaced_range.clone(), &donor.nodes()[replacement.clone()]);
            if rng.random_bool(MUTATION_RATE) {
                let replacement = Tree::generate_random(
                    feature_count,
                    rng.random_range(MUTATION_DEPTHS),
                    true,
                    rng,
                );
                child = child.replace_subtree(child.pick_random_subtree(rng), replacement.nodes());
            }
            offspring.push(child);
        }
    }
    offspring
}
