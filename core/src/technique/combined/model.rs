//! Trains the weights of `combined` on known faults.

use std::sync::Arc;

use super::extractor::FeatureExtractor;
use super::signal::log_ratio_to_max;
use super::softmax::{LineUnits, LogitTerm};
use super::{CombinedModel, Signal, WeightSet, features};
use crate::analysis::Inquiry;
use crate::analysis::fault::Fault;
use crate::technique::learning::listwise::{self, CandidateList};
use crate::technique::learning::{self, TrainedOn};
use crate::{Error, Level, Progress, Query, Result};

/// The indices of a weight's terms. A weight for functions is the sum of a term that all weight
/// sets share and one for this set, so that a set with few faults benefits from the others.
fn get_weight_indices(weight_set: WeightSet, signal: Signal) -> Vec<usize> {
    let own_index = (weight_set as usize + 1) * Signal::ALL.len() + signal as usize;
    if weight_set == WeightSet::Lines {
        vec![own_index]
    } else {
        vec![signal as usize, own_index]
    }
}

fn build_list<'a>(
    weight_set: WeightSet,
    terms: impl Iterator<Item = &'a LogitTerm>,
    faulty: &[bool],
    is_candidate: impl Fn(usize) -> bool,
) -> CandidateList {
    let rows: Vec<_> = (0..faulty.len())
        .filter(|&unit| is_candidate(unit))
        .collect();
    let mut columns = Vec::new();
    for term in terms {
        let values: Vec<_> = rows.iter().map(|&row| term.values[row]).collect();
        if values.iter().any(|&value| value != values[0]) {
            columns.extend(
                get_weight_indices(weight_set, term.signal)
                    .into_iter()
                    .map(|index| (index, values.clone())),
            );
        }
    }
    CandidateList {
        columns,
        faulty: rows.iter().map(|&row| faulty[row]).collect(),
    }
}

/// One fault's training lists, for each weight set that its evidence allows. In lists that use
/// kills, only mutated files are candidates: if only the faulty class was mutated, having mutants
/// would leak the label.
pub(crate) fn extract_lists(inquiry: &Inquiry) -> Result<Vec<CandidateList>> {
    let (extractor, untrained) = (FeatureExtractor::new(inquiry)?, CombinedModel::default());
    let feature_matrix = extractor.extract_function_features(&extractor.failing)?;
    let terms = LogitTerm::from_function_features(
        &feature_matrix,
        extractor.select_weight_set(),
        &untrained,
    );
    let faulty = learning::mark_faulty_elements(inquiry, inquiry.elements().len());
    let (mutated, is_reached) = (
        extractor.mark_functions_in_mutated_files(),
        |unit: usize| !feature_matrix.unreached[unit],
    );

    let mut lists = Vec::new();
    if let Some(lines) = extractor.count_mutated_lines() {
        // As if the case had only its kill matrix.
        let length = LogitTerm::from_function_column(
            &(
                Signal::Length,
                log_ratio_to_max(&lines, features::FEATURE_FLOOR),
            ),
            WeightSet::Kills,
            &untrained,
        );
        let terms = terms
            .iter()
            .filter(|term| !term.signal.needs_failing_version() && term.signal != Signal::Length);
        lists.push(build_list(
            WeightSet::Kills,
            terms.chain([&length]),
            &faulty,
            |unit| lines[unit].is_some(),
        ));
    }
    if extractor.has_spectrum() || !extractor.has_kills() {
        let terms = terms.iter().filter(|term| !term.signal.needs_kills());
        lists.push(build_list(WeightSet::Coverage, terms, &faulty, is_reached));
    }
    if extractor.has_kills() && extractor.has_spectrum() {
        lists.push(build_list(
            extractor.select_weight_set(),
            terms.iter(),
            &faulty,
            |unit| mutated[unit] && is_reached(unit),
        ));
    }
    if inquiry
        .analysis
        .case()
        .faults
        .iter()
        .any(|fault| fault.line.is_some())
    {
        // Line weights are trained within the faulty functions.
        let lines = LineUnits::get_cached(inquiry, &extractor.functions)?;
        let feature_matrix = extractor.extract_common_features(&lines.units, &extractor.failing)?;
        let terms = lines.build_terms(&feature_matrix, extractor.functions.count(), &untrained);
        let faulty =
            learning::mark_faulty_elements(&inquiry.with_level(Level::Line), lines.functions.len());
        let mut functions: Vec<_> = (0..faulty.len())
            .filter(|&line| faulty[line])
            .map(|line| lines.functions[line])
            .collect();
        functions.sort_unstable();
        functions.dedup();
        lists.extend(functions.into_iter().map(|function| {
            build_list(WeightSet::Lines, terms.iter(), &faulty, |line| {
                lines.functions[line] == function && !feature_matrix.unreached[line]
            })
        }));
    }
    lists.retain(CandidateList::has_both_labels);
    Ok(lists)
}

impl CombinedModel {
    pub fn get_weight(&self, weight_set: WeightSet, signal: Signal) -> f64 {
        let learnt = self
            .weights
            .get(&weight_set)
            .and_then(|weights| weights.get(&signal));
        learnt
            .copied()
            .unwrap_or_else(|| signal.get_prior(weight_set))
    }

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
                extract_lists,
            )?);
        }
        let usable_lists: Vec<_> = learning::iter_usable_examples(&examples)
            .map(|(_, lists)| lists)
            .collect();
        if usable_lists.iter().all(|lists| lists.is_empty()) {
            return Err(Error::Unavailable("there is nothing to learn from: training needs cases with failing tests, a kill matrix or coverage, and a faults.csv that names one of their functions".into()));
        }
        Ok(Self {
            trained_on: TrainedOn::from_examples(&examples),
            ..Self::fit(&usable_lists)
        })
    }

    pub(super) fn fit(examples: &[&Vec<CandidateList>]) -> Self {
        let lists: Vec<_> = examples.iter().copied().flatten().collect();
        let iter_weight_keys = || {
            WeightSet::ALL
                .iter()
                .flat_map(|&weight_set| Signal::ALL.iter().map(move |&signal| (weight_set, signal)))
        };
        let mut prior = vec![0.0; (WeightSet::ALL.len() + 1) * Signal::ALL.len()];
        iter_weight_keys().for_each(|(weight_set, signal)| {
            prior[get_weight_indices(weight_set, signal)[0]] = signal.get_prior(weight_set)
        });
        let fitted = listwise::fit_weights(&lists, &prior);
        let mut model = Self::default();
        for (weight_set, signal) in iter_weight_keys() {
            let weight_indices = get_weight_indices(weight_set, signal);
            let is_used = match weight_set {
                WeightSet::Kills => {
                    !matches!(signal, Signal::Ochiai | Signal::Flex | Signal::Repair)
                }
                WeightSet::Coverage => !signal.needs_kills(),
                WeightSet::Both => signal != Signal::SameMessage,
                // Lines are trained on cases with signatures, which supersede this signal, but are
                // also ranked without them.
                WeightSet::Lines => signal != Signal::SameFailureKind,
                WeightSet::Messages => true,
            };
            if is_used
                && weight_indices
                    .iter()
                    .any(|&index| fitted[index] != prior[index])
            {
                let weight =
                    listwise::round_weight(weight_indices.iter().map(|&index| fitted[index]).sum());
                model
                    .weights
                    .entry(weight_set)
                    .or_default()
                    .insert(signal, weight);
            }
        }
        model
    }
}
