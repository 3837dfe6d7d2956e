//! Probabilities at the requested level, for one cause or several.

use std::collections::BTreeSet;

use super::CombinedModel;
use super::extractor::FeatureExtractor;
use super::softmax::{LineUnits, SoftmaxScores};
use super::split::FailureSplit;
use super::unranked::UnrankedShare;
use crate::analysis::{ElementId, FailureGroup, RankingExplanation};
use crate::technique::Scores;
use crate::{Evidence, Level, Location, Result};

/// Groups beyond this number get no ranking of their own.
const MAX_FAILURE_GROUPS: usize = 12;

/// The probabilities for some failing tests, assuming one cause. Each list is indexed by element.
pub(crate) struct Prediction {
    pub functions: SoftmaxScores,
    pub lines: Option<SoftmaxScores>,
    /// Each element's function; for a file, its most probable one.
    pub element_functions: Vec<usize>,
    probabilities: Vec<f64>,
}

/// Whether each function may be ranked.
fn mark_candidates(extractor: &FeatureExtractor) -> Vec<bool> {
    let inquiry = &extractor.inquiry;
    let common = inquiry.find_fixed_candidates();
    let files: Option<BTreeSet<_>> = common.map(|common| {
        common
            .iter()
            .map(|&element| &inquiry.elements()[element].file)
            .collect()
    });
    let is_candidate = |location: &Location| {
        (inquiry.level != Level::Function || !location.function.is_empty())
            && files
                .as_ref()
                .is_none_or(|files| files.contains(&location.file))
    };
    extractor
        .functions
        .iter_locations()
        .map(is_candidate)
        .collect()
}

impl Prediction {
    pub(crate) fn new(
        extractor: &FeatureExtractor,
        failing: &[&str],
        model: &CombinedModel,
    ) -> Result<Self> {
        let inquiry = &extractor.inquiry;
        let functions =
            SoftmaxScores::score_functions(extractor, failing, &mark_candidates(extractor), model)?;
        let count = inquiry.elements().len();
        let (lines, element_functions, probabilities) = match inquiry.level {
            Level::Function => (
                None,
                (0..count).collect(),
                functions.probabilities[..count].to_vec(),
            ),
            Level::Line => {
                let lines = LineUnits::get_cached(inquiry, &extractor.functions)?;
                let line_scores = functions.score_lines(extractor, &lines, failing, model)?;
                let probabilities = line_scores.probabilities.clone();
                (Some(line_scores), lines.functions.clone(), probabilities)
            }
            Level::File => {
                let (mut element_functions, mut probabilities) = (vec![0; count], vec![0.0; count]);
                for (unit, location) in extractor.functions.iter_locations().enumerate() {
                    let Some(file) = inquiry.elements().find(location).map(ElementId::index) else {
                        continue;
                    };
                    if probabilities[file] == 0.0
                        || functions.probabilities[unit]
                            > functions.probabilities[element_functions[file]]
                    {
                        element_functions[file] = unit;
                    }
                    probabilities[file] += functions.probabilities[unit];
                }
                (None, element_functions, probabilities)
            }
        };
        Ok(Self {
            functions,
            lines,
            element_functions,
            probabilities,
        })
    }

    fn is_unreached(&self, element: usize) -> bool {
        match &self.lines {
            Some(lines) => lines.unreached[element],
            None => self.functions.unreached[self.element_functions[element]],
        }
    }

    fn compute_support(&self, evidence: Evidence) -> Vec<f32> {
        let function_support = self.functions.compute_support(evidence);
        let mut support: Vec<_> = self
            .element_functions
            .iter()
            .map(|&function| function_support[function])
            .collect();
        if let Some(lines) = &self.lines {
            support
                .iter_mut()
                .zip(lines.compute_support(evidence))
                .for_each(|(support, line_support)| *support += line_support);
        }
        support
    }

    fn find_top_element(&self) -> Option<usize> {
        (0..self.probabilities.len())
            .rev()
            .max_by(|&a, &b| self.probabilities[a].total_cmp(&self.probabilities[b]))
    }
}

pub(crate) fn compute_scores(
    extractor: &FeatureExtractor,
    model: &CombinedModel,
) -> Result<Scores> {
    let overall = Prediction::new(extractor, &extractor.failing, model)?;
    let evidence: BTreeSet<_> = overall
        .functions
        .terms
        .iter()
        .filter_map(|term| term.signal.to_evidence())
        .collect();
    let unranked = UnrankedShare::new(extractor);
    let mut explanation = RankingExplanation {
        is_probability: true,
        unranked_probability: unranked.probability,
        support: evidence
            .into_iter()
            .map(|evidence| (evidence, overall.compute_support(evidence)))
            .collect(),
        failure_groups: Vec::new(),
    };
    let mut probabilities = overall.probabilities.clone();
    let mut notes = extractor.notes.clone();
    notes.extend(unranked.note);
    if let Some(split) = extractor.split_failures() {
        combine_failure_groups(
            extractor,
            &split,
            &overall,
            model,
            &mut probabilities,
            &mut explanation,
        )?;
        if split.groups.len() > MAX_FAILURE_GROUPS {
            notes.push(format!("the failing tests fall into {} groups, and only the first {MAX_FAILURE_GROUPS} are ranked separately", split.groups.len()));
        }
    }
    demote_uncovered(&mut probabilities, |element| overall.is_unreached(element));
    let values = probabilities
        .iter()
        .enumerate()
        .filter(|(_, probability)| **probability > 0.0);
    // One factor for all elements, so the order is unchanged.
    let ranked_share = 1.0 - unranked.probability;
    let values = values
        .map(|(element, probability)| {
            (ElementId::new(element), ranked_share * probability.min(1.0))
        })
        .collect();
    Ok(Scores {
        values,
        notes,
        explanation,
    })
}

/// A function that could explain every failing test keeps its probability. The probability that
/// none of those is the cause is distributed by each group's own prediction, so the total may
/// exceed 1.
fn combine_failure_groups(
    extractor: &FeatureExtractor,
    split: &FailureSplit,
    overall: &Prediction,
    model: &CombinedModel,
    probabilities: &mut [f64],
    explanation: &mut RankingExplanation,
) -> Result<()> {
    let functions = overall
        .functions
        .probabilities
        .iter()
        .zip(&split.explains_all);
    let multiple_cause_probability: f64 = functions
        .filter(|(_, explains_all)| !**explains_all)
        .map(|(probability, _)| probability)
        .sum();
    let (mut any_group_probabilities, mut failure_groups) =
        (vec![0.0; probabilities.len()], Vec::<FailureGroup>::new());
    let mut best_probabilities: Vec<_> = (0..probabilities.len())
        .map(|element| {
            probabilities[element]
                * f64::from(split.explains_all[overall.element_functions[element]])
        })
        .collect();
    let single_cause_probabilities = best_probabilities.clone();
    for [tests, exclusive_tests] in split.groups.iter().take(MAX_FAILURE_GROUPS) {
        let prediction = Prediction::new(extractor, exclusive_tests, model)?;
        for (evidence, support) in &mut explanation.support {
            for (element, group_support) in prediction
                .compute_support(*evidence)
                .into_iter()
                .enumerate()
            {
                if multiple_cause_probability * prediction.probabilities[element]
                    > best_probabilities[element]
                {
                    support[element] = group_support;
                }
            }
        }
        for (element, &probability) in prediction.probabilities.iter().enumerate() {
            any_group_probabilities[element] +=
                (1.0 - any_group_probabilities[element]) * probability;
            best_probabilities[element] =
                best_probabilities[element].max(multiple_cause_probability * probability);
        }
        let Some(top_element) = prediction.find_top_element().map(ElementId::new) else {
            continue;
        };
        let tests = tests.iter().map(|&test| test.into());
        match failure_groups
            .iter_mut()
            .find(|group| group.top_element == top_element)
        {
            Some(group) => {
                group.tests = BTreeSet::from_iter(group.tests.drain(..).chain(tests))
                    .into_iter()
                    .collect()
            }
            None => failure_groups.push(FailureGroup {
                top_element,
                tests: tests.collect(),
            }),
        }
    }
    for (element, probability) in probabilities.iter_mut().enumerate() {
        *probability = single_cause_probabilities[element]
            + multiple_cause_probability * any_group_probabilities[element];
    }
    if failure_groups.len() > 1 && multiple_cause_probability > 0.5 {
        explanation.failure_groups = failure_groups;
    }
    Ok(())
}

/// Scales the unreached elements to below all the others, and keeps their order.
fn demote_uncovered(probabilities: &mut [f64], is_unreached: impl Fn(usize) -> bool) {
    let (mut min_reached, mut max_unreached) = (1.0f64, 0.0f64);
    for (element, &probability) in probabilities
        .iter()
        .enumerate()
        .filter(|(_, probability)| **probability > 0.0)
    {
        match is_unreached(element) {
            true => max_unreached = max_unreached.max(probability),
            false => min_reached = min_reached.min(probability),
        }
    }
    if max_unreached >= min_reached / 2.0 && min_reached < 1.0 {
        let unreached = probabilities
            .iter_mut()
            .enumerate()
            .filter(|(element, _)| is_unreached(*element));
        unreached.for_each(|(_, probability)| *probability *= min_reached / 2.0 / max_unreached);
    }
}
