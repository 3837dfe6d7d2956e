//! Ranks a fault with a sample of the mutants.

use std::sync::Arc;

use crate::analysis::{ElementId, Inquiry, is_tie};
use crate::case::MutantId;
use crate::study::FaultRank;
use crate::technique::Technique;
use crate::technique::simfl::{FixedPointSum, KillMatrixQuery, MODELS, MutantDataset, Scoring};
use crate::{Analysis, Error, Query, Result};

pub(crate) type SampleScorer<'a> = Box<dyn FnMut(&[MutantId]) -> Result<FaultRank> + 'a>;

/// The data that all samples of one fault share.
struct FaultRanker {
    faults: Vec<Vec<ElementId>>,
    element_count: usize,
    /// Common candidates do not shrink with the sample.
    common_candidates: Option<Vec<ElementId>>,
}

impl FaultRanker {
    fn new(inquiry: &Inquiry) -> Self {
        Self {
            faults: inquiry.analysis.get_fault_elements(inquiry.level),
            element_count: inquiry.elements().len(),
            common_candidates: inquiry.find_fixed_candidates(),
        }
    }

    fn rank_fault(&self, mut scores: Vec<(ElementId, f64)>) -> FaultRank {
        if let Some(common) = &self.common_candidates {
            scores = crate::analysis::restrict_to_candidates(&scores, common, self.element_count);
        }
        let rank = |fault: &Vec<ElementId>| {
            let best = scores
                .iter()
                .filter(|(element, _)| fault.contains(element))
                .map(|&(_, score)| score)
                .reduce(f64::max)?;
            Some(
                scores
                    .iter()
                    .filter(|&&(_, score)| score >= best || is_tie(score, best))
                    .count() as u32,
            )
        };
        FaultRank::new(
            self.faults.iter().map(rank).collect(),
            scores.len(),
            self.element_count,
        )
    }
}

/// SIMFL's models score a sample directly. Any other technique gets a case with the sampled matrix,
/// and so does subsumption, which depends on the remaining mutants.
pub(crate) fn create_scorer<'a>(
    inquiry: &'a Inquiry,
    query: &'a Query,
    technique: &'a dyn Technique,
) -> Result<SampleScorer<'a>> {
    let ranker = FaultRanker::new(inquiry);
    let model = MODELS
        .iter()
        .find(|model| model.id == technique.id())
        .filter(|_| !query.settings.filters.subsumption);
    let Some(model) = model else {
        return create_generic_scorer(inquiry, query, technique, ranker);
    };
    let (matrix_query, dataset) = (
        KillMatrixQuery::new(inquiry)?,
        MutantDataset::get_cached(inquiry)?,
    );
    let mut labelled_mutants = vec![None; matrix_query.matrix.mutants.len()];
    dataset
        .mutants
        .iter()
        .for_each(|labelled| labelled_mutants[labelled.mutant.index()] = Some(*labelled));
    Ok(match model.scoring {
        Scoring::PerMutant(weight) => {
            let weights = matrix_query.compute_weights(weight);
            // A mutant in no element is added to a dummy class, which avoids a branch.
            let dummy_term = (dataset.elements.len(), FixedPointSum::default());
            let terms: Vec<_> = labelled_mutants
                .iter()
                .map(|labelled| {
                    labelled.map_or(dummy_term, |labelled| {
                        (labelled.class as usize, weights.get(labelled.pattern))
                    })
                })
                .collect();
            Box::new(move |sample| {
                let mut sums = vec![(false, FixedPointSum::default()); dataset.elements.len() + 1];
                for mutant in sample {
                    let (class, weight) = terms[mutant.index()];
                    sums[class].0 = true;
                    sums[class].1 += weight;
                }
                let present = dataset
                    .elements
                    .iter()
                    .zip(sums)
                    .filter(|(_, (is_present, _))| *is_present);
                Ok(ranker.rank_fault(
                    present
                        .map(|(&element, (_, sum))| (element, sum.to_f64()))
                        .collect(),
                ))
            })
        }
        Scoring::WholeDataset(_) => Box::new(move |sample| {
            let mut sample = sample.to_vec();
            sample.sort_unstable();
            let sampled = sample
                .iter()
                .filter_map(|mutant| labelled_mutants[mutant.index()]);
            let sampled = MutantDataset::new(
                sampled.map(|labelled| {
                    (
                        labelled.mutant,
                        labelled.pattern,
                        dataset.elements[labelled.class as usize],
                    )
                }),
                ranker.element_count,
            );
            let scores = if sampled.mutants.is_empty() {
                Vec::new()
            } else {
                default_if_unavailable(model.compute_scores(&matrix_query, &sampled))?
            };
            Ok(ranker.rank_fault(sampled.elements.iter().copied().zip(scores).collect()))
        }),
    })
}

/// If the sample cannot support the technique, there are no scores, so the fault is unranked.
fn default_if_unavailable<T: Default>(result: Result<T>) -> Result<T> {
    result.or_else(|error: Error| {
        if error.is_unavailable() {
            Ok(T::default())
        } else {
            Err(error)
        }
    })
}

fn create_generic_scorer<'a>(
    inquiry: &'a Inquiry,
    query: &'a Query,
    technique: &'a dyn Technique,
    ranker: FaultRanker,
) -> Result<SampleScorer<'a>> {
    let matrix = inquiry.get_kill_matrix()?;
    let rows = matrix.cells.to_row_major();
    Ok(Box::new(move |sample| {
        let mut sample = sample.to_vec();
        sample.sort_unstable();
        let mut case = inquiry.analysis.case().clone();
        let sample_rate =
            case.get_sample_fraction() * sample.len() as f64 / matrix.mutants.len() as f64;
        let reference = &mut case.manifest.get_or_insert_default().reference;
        reference.get_or_insert_default().sample = Some(sample_rate);
        case.kills = Some(Arc::new(matrix.select_mutants(&sample, &rows)));
        let analysis = Analysis::new(case);
        let scores =
            default_if_unavailable(
                analysis.inquire(query, inquiry.progress, |inquiry| technique.score(inquiry)),
            )?
            .values;
        let to_full_case_element = |(element, score)| {
            Some((
                inquiry
                    .elements()
                    .find(&analysis.elements(query.level)[element])?,
                score,
            ))
        };
        Ok(ranker.rank_fault(
            scores
                .into_iter()
                .filter_map(to_full_case_element)
                .collect(),
        ))
    }))
}
