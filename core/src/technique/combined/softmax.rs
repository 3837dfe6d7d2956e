//! Turns signals into probabilities: first among functions, then among their lines.

use std::sync::Arc;

use super::CombinedModel;
use super::extractor::{FeatureExtractor, FeatureMatrix};
use super::signal::SignalColumn;
use super::units::UnitIndex;
use super::{Signal, WeightSet};
use crate::analysis::Inquiry;
use crate::technique::learning::listwise::softmax;
use crate::{Evidence, Level, Result};

/// Subtracted from the logit of code that the failing tests never run, which makes its probability
/// negligible.
const UNREACHED_PENALTY: f64 = 20.0;

/// The maximum by which a line's signal is counted below that of the best line of its function.
const MAX_LINE_PENALTY: f64 = 4.0;

/// One signal's term in the units' logits.
pub(crate) struct LogitTerm {
    pub signal: Signal,
    pub weight: f64,
    pub values: Vec<f64>,
    /// Each unit's value as read from the evidence; `None` if that does not mention the unit.
    pub raw_values: Vec<Option<f64>>,
}

pub(crate) struct SoftmaxScores {
    pub probabilities: Vec<f64>,
    pub unreached: Vec<bool>,
    pub terms: Vec<LogitTerm>,
    /// Each unit is compared with the units of its group: a line's function, and 0 for a function.
    groups: Vec<usize>,
}

/// The lines, and the function of each.
pub(crate) struct LineUnits {
    pub units: Arc<UnitIndex>,
    pub functions: Vec<usize>,
}

impl LineUnits {
    pub(crate) fn get_cached(inquiry: &Inquiry, functions: &UnitIndex) -> Result<Arc<Self>> {
        inquiry.analysis.cache.get_or_try_insert_with((), || {
            let units = UnitIndex::get_cached(inquiry, Level::Line)?;
            let locations: Vec<_> = units.iter_locations().cloned().collect();
            let functions = functions.find_all(&locations).into_iter();
            let functions =
                functions.map(|function| function.expect("both come from the same locations"));
            Ok(Self {
                functions: functions.collect(),
                units,
            })
        })
    }

    /// Each signal relative to the best line of the same function, because the function's
    /// probability already includes the evidence. A line that the evidence does not mention gets
    /// its function's mean.
    pub(crate) fn build_terms(
        &self,
        feature_matrix: &FeatureMatrix,
        function_count: usize,
        model: &CombinedModel,
    ) -> Vec<LogitTerm> {
        let term = |(signal, values): &SignalColumn| {
            let lines = || self.functions.iter().copied().zip(values);
            let known = || lines().filter_map(|(function, value)| Some((function, (*value)?)));
            let (mut best, mut sums) = (
                vec![f64::MIN; function_count],
                vec![(0.0, 0.0f64); function_count],
            );
            known().for_each(|(function, value)| best[function] = best[function].max(value));
            let relative =
                |function: usize, value: f64| (value - best[function]).max(-MAX_LINE_PENALTY);
            for (function, value) in known() {
                sums[function] = (
                    sums[function].0 + relative(function, value),
                    sums[function].1 + 1.0,
                );
            }
            let imputed = lines().map(|(function, value)| match *value {
                Some(value) => relative(function, value),
                None => sums[function].0 / sums[function].1.max(1.0),
            });
            LogitTerm::new(
                *signal,
                model.get_weight(WeightSet::Lines, *signal),
                imputed.collect(),
                values,
            )
        };
        feature_matrix.columns.iter().map(term).collect()
    }
}

impl LogitTerm {
    fn new(signal: Signal, weight: f64, values: Vec<f64>, raw_values: &[Option<f64>]) -> Self {
        Self {
            signal,
            weight,
            values,
            raw_values: raw_values.to_vec(),
        }
    }

    pub(crate) fn from_function_column(
        (signal, values): &SignalColumn,
        weight_set: WeightSet,
        model: &CombinedModel,
    ) -> Self {
        let missing_value = signal.get_missing_value();
        let imputed = values
            .iter()
            .map(|value| value.unwrap_or(missing_value))
            .collect();
        Self::new(
            *signal,
            model.get_weight(weight_set, *signal),
            imputed,
            values,
        )
    }

    pub(crate) fn from_function_features(
        feature_matrix: &FeatureMatrix,
        weight_set: WeightSet,
        model: &CombinedModel,
    ) -> Vec<Self> {
        feature_matrix
            .columns
            .iter()
            .map(|column| Self::from_function_column(column, weight_set, model))
            .collect()
    }
}

fn compute_probabilities<'a>(
    terms: impl Iterator<Item = &'a LogitTerm>,
    unreached: &[bool],
    is_candidate: impl Fn(usize) -> bool,
) -> Vec<f64> {
    let get_initial_logit = |unit| {
        if is_candidate(unit) {
            -UNREACHED_PENALTY * f64::from(unreached[unit])
        } else {
            f64::NEG_INFINITY
        }
    };
    let mut logits: Vec<_> = (0..unreached.len()).map(get_initial_logit).collect();
    for term in terms {
        logits
            .iter_mut()
            .zip(&term.values)
            .for_each(|(logit, value)| *logit += term.weight * value);
    }
    softmax(logits)
}

impl SoftmaxScores {
    pub(crate) fn score_functions(
        extractor: &FeatureExtractor,
        failing: &[&str],
        candidates: &[bool],
        model: &CombinedModel,
    ) -> Result<Self> {
        let feature_matrix = extractor.extract_function_features(failing)?;
        let (weight_set, unreached) = (extractor.select_weight_set(), &feature_matrix.unreached);
        let mut terms = LogitTerm::from_function_features(&feature_matrix, weight_set, model);
        let kill_confidence = extractor.compute_kill_confidence();
        for term in &mut terms {
            let coverage_only_weight = match term.signal.needs_kills() {
                true => 0.0,
                false => model.get_weight(WeightSet::Coverage, term.signal),
            };
            term.weight =
                kill_confidence * term.weight + (1.0 - kill_confidence) * coverage_only_weight;
        }
        let mutated = (extractor.has_kills() && extractor.has_spectrum())
            .then(|| extractor.mark_functions_in_mutated_files());
        let probabilities = match mutated.filter(|mutated| mutated.contains(&false)) {
            None => compute_probabilities(terms.iter(), unreached, |unit| candidates[unit]),
            // Which files were mutated is no evidence. The kill matrix only redistributes the
            // probability that the other evidence gives to those files.
            Some(mutated) => {
                let coverage_terms =
                    LogitTerm::from_function_features(&feature_matrix, WeightSet::Coverage, model);
                let coverage_terms = coverage_terms
                    .iter()
                    .filter(|term| !term.signal.needs_kills());
                let overall =
                    compute_probabilities(coverage_terms, unreached, |unit| candidates[unit]);
                let within = compute_probabilities(terms.iter(), unreached, |unit| {
                    candidates[unit] && mutated[unit]
                });
                let units = || 0..mutated.len();
                let mutated_probability: f64 = units()
                    .filter(|&unit| mutated[unit])
                    .map(|unit| overall[unit])
                    .sum();
                units()
                    .map(|unit| {
                        if mutated[unit] {
                            mutated_probability * within[unit]
                        } else {
                            overall[unit]
                        }
                    })
                    .collect()
            }
        };
        Ok(Self {
            groups: vec![0; feature_matrix.unreached.len()],
            probabilities,
            unreached: feature_matrix.unreached,
            terms,
        })
    }

    /// Scores the lines. `self` holds the scores of the functions.
    pub(crate) fn score_lines(
        &self,
        extractor: &FeatureExtractor,
        lines: &LineUnits,
        failing: &[&str],
        model: &CombinedModel,
    ) -> Result<Self> {
        let feature_matrix = extractor.extract_common_features(&lines.units, failing)?;
        let mut terms = lines.build_terms(&feature_matrix, self.probabilities.len(), model);
        let (mut unreached, mut line_counts) = (
            feature_matrix.unreached,
            vec![0.0f64; self.probabilities.len()],
        );
        for (unreached, &function) in unreached.iter_mut().zip(&lines.functions) {
            *unreached |= self.unreached[function];
            line_counts[function] += f64::from(!*unreached);
        }
        let function_terms = self
            .probabilities
            .iter()
            .map(|probability| libm::log(probability.max(1e-100)))
            .collect();
        let line_count_terms = line_counts
            .iter()
            .map(|line_count| -libm::log(line_count.max(1.0)))
            .collect();
        for (signal, values) in [
            (Signal::FunctionProbability, function_terms),
            (Signal::LineCount, line_count_terms),
        ] as [(_, Vec<f64>); 2]
        {
            terms.push(LogitTerm {
                signal,
                weight: model.get_weight(WeightSet::Lines, signal),
                values: lines
                    .functions
                    .iter()
                    .map(|&function| values[function])
                    .collect(),
                raw_values: vec![None; lines.functions.len()],
            });
        }
        let probabilities = compute_probabilities(terms.iter(), &unreached, |line| {
            self.probabilities[lines.functions[line]] > 0.0
        });
        Ok(Self {
            probabilities,
            unreached,
            terms,
            groups: lines.functions.clone(),
        })
    }

    /// `term`'s value in each unit's logit, minus its mean over the reached candidates of the
    /// unit's group. It is 0 if the group has none.
    pub(crate) fn compute_centred_logits(&self, term: &LogitTerm) -> Vec<f64> {
        let reached_candidates = (0..self.probabilities.len())
            .filter(|&unit| self.probabilities[unit] > 0.0 && !self.unreached[unit]);
        let group_count = self.groups.iter().max().map_or(0, |last| last + 1);
        let mut totals = vec![(0.0, 0u32); group_count];
        for unit in reached_candidates {
            let (sum, count) = &mut totals[self.groups[unit]];
            *sum += term.values[unit];
            *count += 1;
        }
        let centre_logit = |(value, &group): (&f64, &usize)| match totals[group] {
            (_, 0) => 0.0,
            (sum, count) => term.weight * (value - sum / f64::from(count)),
        };
        term.values
            .iter()
            .zip(&self.groups)
            .map(centre_logit)
            .collect()
    }

    /// The sum of the centred logits of `evidence`'s signals, for each unit that they mention.
    pub(crate) fn compute_support(&self, evidence: Evidence) -> Vec<f32> {
        let mut support = vec![0.0; self.probabilities.len()];
        for term in self
            .terms
            .iter()
            .filter(|term| term.signal.to_evidence() == Some(evidence))
        {
            for (unit, centred_logit) in self.compute_centred_logits(term).into_iter().enumerate() {
                support[unit] += if term.raw_values[unit].is_some() && !self.unreached[unit] {
                    centred_logit as f32
                } else {
                    0.0
                };
            }
        }
        support
    }
}
