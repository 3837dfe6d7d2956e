//! Mutants labelled with their elements: the input of every SIMFL model.

use std::sync::{Arc, OnceLock};

use super::filters::FilteredMatrix;
use crate::Result;
use crate::analysis::{ElementId, Inquiry, TypeErasedCache};
use crate::case::{CellStatus, MutantId, PatternId, SparseMatrix, TestId};

/// A mutant with its kill pattern and class label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LabelledMutant {
    pub mutant: MutantId,
    pub pattern: PatternId,
    /// Its element's index in [`MutantDataset::elements`].
    pub class: u32,
}

/// The mutants that a model learns from: all those at one level, or a sample of them.
pub struct MutantDataset {
    pub mutants: Vec<LabelledMutant>,
    /// The candidates, in order: the elements that have a mutant here.
    pub elements: Vec<ElementId>,
    /// The number of mutants in each class.
    pub class_sizes: Vec<u32>,
    by_pattern: OnceLock<PatternIndex>,
    /// Results that do not depend on the failing set.
    pub(super) cache: TypeErasedCache,
}

/// For each pattern, its classes and how many mutants of each have it.
struct PatternIndex {
    starts: Vec<u32>,
    classes: Vec<(u32, u32)>,
}

impl MutantDataset {
    pub fn get_cached(inquiry: &Inquiry) -> Result<Arc<Self>> {
        let filtered = FilteredMatrix::get_cached(inquiry)?;
        inquiry
            .analysis
            .cache
            .get_or_try_insert_with((inquiry.level, filtered.filters), || {
                let elements = inquiry
                    .elements()
                    .find_all(inquiry.analysis.get_mutant_locations());
                let mutants = &filtered.matrix.mutants;
                let labelled = mutants
                    .ids()
                    .zip(filtered.cells().row_patterns())
                    .filter_map(|(mutant, &pattern)| {
                        let element = elements[mutants.location_id(mutant).index()]?;
                        filtered
                            .is_kept(pattern)
                            .then_some((mutant, pattern, element))
                    });
                Ok(Self::new(labelled, inquiry.elements().len()))
            })
    }

    /// Every element id is below `element_count`.
    pub fn new(
        mutants: impl Iterator<Item = (MutantId, PatternId, ElementId)>,
        element_count: usize,
    ) -> Self {
        let mut class_sizes = vec![0; element_count];
        let label_mutant = |(mutant, pattern, element): (_, _, ElementId)| {
            class_sizes[element.index()] += 1;
            LabelledMutant {
                mutant,
                pattern,
                class: element.index() as u32,
            }
        };
        let mut labelled_mutants: Vec<_> = mutants.map(label_mutant).collect();
        let candidates: Vec<_> = (0..element_count)
            .filter(|&index| class_sizes[index] > 0)
            .map(ElementId::new)
            .collect();
        let mut classes = vec![0; element_count];
        (0..)
            .zip(&candidates)
            .for_each(|(class, element)| classes[element.index()] = class);
        labelled_mutants.iter_mut().for_each(|labelled_mutant| {
            labelled_mutant.class = classes[labelled_mutant.class as usize]
        });
        class_sizes.retain(|&size| size > 0);
        Self {
            mutants: labelled_mutants,
            elements: candidates,
            class_sizes,
            by_pattern: OnceLock::new(),
            cache: TypeErasedCache::default(),
        }
    }

    /// The classes that have `pattern`, each with its number of such mutants.
    pub(crate) fn get_class_counts(&self, pattern: PatternId) -> &[(u32, u32)] {
        let index = self.by_pattern.get_or_init(|| {
            let mut pairs: Vec<_> = self
                .mutants
                .iter()
                .map(|labelled_mutant| {
                    (labelled_mutant.pattern.index() as u64) << 32
                        | u64::from(labelled_mutant.class)
                })
                .collect();
            pairs.sort_unstable();
            let mut index = PatternIndex {
                starts: Vec::new(),
                classes: Vec::new(),
            };
            for run in pairs.chunk_by(|a, b| a == b) {
                index
                    .starts
                    .resize((run[0] >> 32) as usize + 1, index.classes.len() as u32);
                index.classes.push((run[0] as u32, run.len() as u32));
            }
            index.starts.push(index.classes.len() as u32);
            index
        });
        match index.starts.get(pattern.index()..pattern.index() + 2) {
            Some(&[start, end]) => &index.classes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// For each test and class, calls `visit` with the class and its number of mutants whose cell
    /// `is_counted`, unless that is 0.
    pub(crate) fn count_by_test(
        &self,
        cells: &SparseMatrix,
        tests: impl Iterator<Item = TestId>,
        is_counted: impl Fn(PatternId, CellStatus) -> bool,
        mut visit: impl FnMut(usize, u32),
    ) {
        let (mut mutant_counts, mut touched_classes) = (vec![0; self.elements.len()], Vec::new());
        for test in tests {
            cells
                .column(test)
                .filter(|&(pattern, status)| is_counted(pattern, status))
                .for_each(|(pattern, _)| {
                    for &(class, count) in self.get_class_counts(pattern) {
                        if mutant_counts[class as usize] == 0 {
                            touched_classes.push(class as usize);
                        }
                        mutant_counts[class as usize] += count;
                    }
                });
            touched_classes
                .drain(..)
                .for_each(|class| visit(class, std::mem::take(&mut mutant_counts[class])));
        }
    }
}
