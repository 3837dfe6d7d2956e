//! Draws samples of the mutants.

use foldhash::HashMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use crate::case::{MutantId, MutantTable};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SamplingSetting {
    /// This fraction of all mutants, rounded to the nearest integer and at least one.
    Uniform(f64),
    /// At most this many of each function's mutants.
    Stratified(u32),
    Full,
}

/// One shuffle of the mutants serves every setting: each sample is a prefix of all mutants, or of
/// each function's. So a repeat's larger samples contain its smaller ones.
pub(crate) struct MutantSampler {
    rng: Pcg64Mcg,
    /// Each mutant, with the index of its function.
    shuffled: Vec<(MutantId, u32)>,
    /// Where each function's mutants start in `grouped`, and where the last ends.
    starts: Vec<usize>,
    /// The same shuffle, by function.
    grouped: Vec<MutantId>,
    sample: Vec<MutantId>,
}

impl MutantSampler {
    pub(crate) fn new(mutants: &MutantTable, seed: u64) -> Self {
        let mut functions = HashMap::default();
        let get_function_index = |location: &'_ crate::Location| {
            let next = functions.len() as u32;
            *functions
                .entry((location.file.as_ptr(), location.function.as_ptr()))
                .or_insert(next)
        };
        let function_by_location: Vec<_> = mutants
            .locations()
            .as_slice()
            .iter()
            .map(get_function_index)
            .collect();
        let shuffled: Vec<_> = mutants
            .ids()
            .map(|mutant| {
                (
                    mutant,
                    function_by_location[mutants.location_id(mutant).index()],
                )
            })
            .collect();
        let mut starts = vec![0; functions.len() + 1];
        shuffled
            .iter()
            .for_each(|&(_, function)| starts[function as usize + 1] += 1);
        (0..functions.len()).for_each(|function| starts[function + 1] += starts[function]);
        Self {
            rng: Pcg64Mcg::seed_from_u64(seed),
            shuffled,
            starts,
            grouped: mutants.ids().collect(),
            sample: Vec::new(),
        }
    }

    /// Starts the next repeat.
    pub(crate) fn shuffle(&mut self) {
        self.shuffled.shuffle(&mut self.rng);
        let mut next = self.starts.clone();
        for &(mutant, function) in &self.shuffled {
            self.grouped[next[function as usize]] = mutant;
            next[function as usize] += 1;
        }
    }

    pub(crate) fn sample(&mut self, setting: SamplingSetting) -> &[MutantId] {
        self.sample.clear();
        match setting {
            SamplingSetting::Uniform(rate) => {
                let size = (rate * self.shuffled.len() as f64).round().max(1.0) as usize;
                self.sample
                    .extend(self.shuffled.iter().take(size).map(|&(mutant, _)| mutant));
            }
            SamplingSetting::Stratified(max_count) => {
                for bounds in self.starts.windows(2) {
                    self.sample.extend_from_slice(
                        &self.grouped[bounds[0]
                            ..bounds[1].min(bounds[0].saturating_add(max_count as usize))],
                    );
                }
            }
            SamplingSetting::Full => self.sample.extend_from_slice(&self.grouped),
        }
        &self.sample
    }
}
