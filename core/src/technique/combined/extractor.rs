//! Extracts `combined`'s signals from all the evidence that a case holds on one failure.

use std::sync::Arc;

use super::coverage::{self, CoverageFeatures};
use super::kills::KillFeatures;
use super::signal::{SignalColumn, log_ratio_to_max};
use super::sparse_features::{self, EditedLines};
use super::units::UnitIndex;
use super::{Signal, WeightSet};
use super::{features, names};
use crate::analysis::{AlignedOutcomes, Inquiry};
use crate::case::{Features, NameMatch, Outcome, Suite, TestId, TestStackFrame};
use crate::technique::change;
use crate::{Error, Evidence, Level, Result};

pub(crate) struct FeatureExtractor<'a> {
    pub inquiry: Inquiry<'a>,
    pub functions: Arc<UnitIndex>,
    /// In order of name.
    pub failing: Vec<&'a str>,
    pub kills: Option<KillFeatures<'a>>,
    pub coverage: Option<CoverageFeatures>,
    pub change_outcomes: Option<AlignedOutcomes>,
    features: Option<&'a Features>,
    /// Ochiai scores from features.csv, for a case with no coverage of its own.
    pub recorded_ochiai: Option<Vec<Option<f64>>>,
    pub notes: Vec<String>,
}

/// The signals of every unit, for some failing tests.
pub(crate) struct FeatureMatrix {
    pub columns: Vec<SignalColumn>,
    /// Whether the failing tests are known never to run the unit.
    pub unreached: Vec<bool>,
}

/// Turns an error for which `is_unavailable` holds into `None`, and adds it to
/// `unavailable_errors`.
fn keep_available<T>(result: Result<T>, unavailable_errors: &mut Vec<Error>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_unavailable() => {
            if !unavailable_errors.contains(&error) {
                unavailable_errors.push(error);
            }
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The sorted ids in `tests` of those of `names` that fail according to `outcomes`.
pub(crate) fn find_failing_ids(
    tests: &Suite,
    outcomes: &AlignedOutcomes,
    names: &[&str],
) -> Vec<TestId> {
    let find_tests = |name: &&str| match tests.find(name) {
        NameMatch::Unique(test) => vec![test],
        NameMatch::Ambiguous(tests) => tests,
        NameMatch::NotFound => Vec::new(),
    };
    let mut test_ids: Vec<_> = names
        .iter()
        .flat_map(find_tests)
        .filter(|test| outcomes.failing.binary_search(test).is_ok())
        .collect();
    test_ids.sort_unstable();
    test_ids.dedup();
    test_ids
}

impl<'a> FeatureExtractor<'a> {
    pub(crate) fn new(inquiry: &Inquiry<'a>) -> Result<Self> {
        let mut unavailable_errors = Vec::new();
        let observed = keep_available(inquiry.observed_outcomes(), &mut unavailable_errors)?;
        let mut failing: Vec<_> = observed
            .iter()
            .flat_map(|observed| observed.iter_failing_names())
            .collect();
        failing.sort_unstable();
        let functions = UnitIndex::get_cached(inquiry, Level::Function)?;
        let kills = keep_available(KillFeatures::new(inquiry), &mut unavailable_errors)?;
        let coverage = keep_available(CoverageFeatures::new(inquiry), &mut unavailable_errors)?;
        let change_outcomes = keep_available(change::align_outcomes(inquiry), &mut Vec::new())?;
        let features = inquiry.get_features().ok().map(|features| &**features);
        let recorded_features =
            features.filter(|_| coverage.is_none() && inquiry.is_recorded_failure());
        let recorded_ochiai = recorded_features
            .and_then(|features| features::read_column(features, &functions, "ochiai"));
        let mut extractor = Self {
            inquiry: *inquiry,
            functions,
            failing,
            kills,
            coverage,
            change_outcomes,
            features,
            recorded_ochiai,
            notes: Vec::new(),
        };

        let outcomes = [
            extractor.kills.as_ref().map(|kills| &kills.query.outcomes),
            extractor
                .coverage
                .as_ref()
                .map(|coverage| &coverage.spectrum.outcomes),
            extractor.change_outcomes.as_ref(),
        ];
        let no_ranking_messages: Vec<_> = unavailable_errors
            .iter()
            .filter(|error| matches!(error, Error::NoRanking(_)))
            .map(Error::to_string)
            .collect();
        for note in outcomes
            .into_iter()
            .flatten()
            .flat_map(|outcomes| &outcomes.notes)
            .chain(&no_ranking_messages)
        {
            if !extractor.notes.contains(note) {
                extractor.notes.push(note.clone());
            }
        }
        if extractor.has_dynamic_evidence()
            || !extractor.list_stack_frames(&extractor.failing).is_empty()
        {
            return Ok(extractor);
        }
        // Without this check, a mistyped test name would be ranked by names and edits alone.
        if !no_ranking_messages.is_empty() {
            return Err(Error::NoRanking(no_ranking_messages.join("; ")));
        }
        let has_static_evidence = observed.is_some()
            && extractor.functions.count() > 0
            && !extractor
                .extract_function_features(&extractor.failing)?
                .columns
                .is_empty();
        if has_static_evidence || !inquiry.analysis.case().scores.is_empty() {
            return Ok(extractor);
        }
        let unavailable_errors: Vec<_> = unavailable_errors.iter().map(Error::to_string).collect();
        Err(Error::Unavailable(unavailable_errors.join("; ")))
    }

    /// Whether any table says which code the failing tests depend on.
    fn has_dynamic_evidence(&self) -> bool {
        self.has_kills() || self.has_spectrum() || self.change_outcomes.is_some()
    }

    pub(crate) fn has_kills(&self) -> bool {
        self.kills.is_some()
    }

    pub(crate) fn has_spectrum(&self) -> bool {
        self.coverage.is_some() || self.recorded_ochiai.is_some()
    }

    pub(crate) fn select_weight_set(&self) -> WeightSet {
        match (&self.kills, self.has_spectrum()) {
            (Some(kills), true) if kills.has_signatures => WeightSet::Messages,
            (Some(_), true) => WeightSet::Both,
            (Some(_), false) => WeightSet::Kills,
            (None, _) => WeightSet::Coverage,
        }
    }

    /// The share, from 0 to 1, of [`Self::select_weight_set`]'s weights in a blend with the
    /// coverage-only weights. A sampled matrix may lack a matching mutant by chance, so the share
    /// is the square root of the sample rate.
    pub(crate) fn compute_kill_confidence(&self) -> f64 {
        let sample_rate = self.inquiry.analysis.case().get_sample_fraction();
        let is_blended = self.has_kills() && self.has_spectrum();
        if is_blended { sample_rate.sqrt() } else { 1.0 }
    }

    pub(crate) fn list_stack_frames(&self, failing: &[&str]) -> Vec<&'a TestStackFrame> {
        let stacks = self
            .inquiry
            .analysis
            .case()
            .stacks
            .iter()
            .filter(|_| self.inquiry.settings.uses_evidence(Evidence::Stack));
        let tests: Suite = failing
            .iter()
            .take_while(|_| stacks.clone().next().is_some())
            .map(|name| (name, Outcome::Fail))
            .collect();
        stacks
            .filter(|frame| matches!(tests.find(&frame.test), NameMatch::Unique(_)))
            .collect()
    }

    pub(crate) fn extract_function_features(&self, failing: &[&str]) -> Result<FeatureMatrix> {
        let units = &self.functions;
        let mut feature_matrix = self.extract_common_features(units, failing)?;
        let read_feature = |name| features::read_column(self.features?, units, name);
        let covered_lines =
            || units.sum_by_unit(units.by_coverage_row.iter().map(|&unit| (unit, 1.0)));
        let length = read_feature("loc")
            .or_else(|| self.coverage.as_ref().map(|_| covered_lines()))
            .or_else(|| self.count_mutated_lines());
        for (signal, values) in [
            (Signal::Length, length),
            (Signal::Churn, read_feature("churn")),
        ] {
            feature_matrix.columns.extend(
                values.map(|values| (signal, log_ratio_to_max(&values, features::FEATURE_FLOOR))),
            );
        }
        if self.inquiry.settings.uses_evidence(Evidence::Names) && !failing.is_empty() {
            feature_matrix
                .columns
                .extend(names::compute_columns(&self.inquiry, units, failing)?);
        }
        Ok(feature_matrix)
    }

    /// The signals that lines and functions both have.
    pub(crate) fn extract_common_features(
        &self,
        units: &UnitIndex,
        failing: &[&str],
    ) -> Result<FeatureMatrix> {
        let (inquiry, mut columns) = (&self.inquiry, Vec::new());
        if let Some(kills) = &self.kills {
            columns = kills.compute_columns(
                units,
                &find_failing_ids(&kills.query.matrix.tests, &kills.query.outcomes, failing),
            );
        }
        let mut ochiai = self
            .recorded_ochiai
            .clone()
            .filter(|_| !units.is_line_level());
        if let Some(coverage) = &self.coverage {
            let failing = find_failing_ids(
                &coverage.spectrum.coverage.tests,
                &coverage.spectrum.outcomes,
                failing,
            );
            ochiai =
                (!failing.is_empty()).then(|| coverage.compute_ochiai_for_tests(units, &failing));
            columns.extend(coverage.compute_flex_columns(units));
        }
        let mut unreached = vec![false; units.count()];
        if let Some(mut ochiai) = ochiai {
            for ((score, location), unreached) in ochiai
                .iter_mut()
                .zip(units.iter_locations())
                .zip(&mut unreached)
            {
                score.take_if(|score| *score == 0.0 && location.is_initializer());
                *unreached = *score == Some(0.0);
            }
            columns.push((
                Signal::Ochiai,
                log_ratio_to_max(&ochiai, coverage::OCHIAI_FLOOR),
            ));
        }
        if let Some(outcomes) = &self.change_outcomes {
            columns.push((
                Signal::Metallaxis,
                sparse_features::compute_metallaxis_signal(inquiry, outcomes, units)?,
            ));
        }
        let frames = self.list_stack_frames(failing);
        if !frames.is_empty() {
            columns.push((
                Signal::Stack,
                sparse_features::compute_stack_signal(&frames, units, failing.len()),
            ));
        }
        let version = inquiry.analysis.case().failing_version();
        if inquiry.settings.uses_evidence(Evidence::Changes)
            && !version.is_some_and(|failing_version| failing_version.unfixed)
        {
            let edits = EditedLines::get_cached(inquiry.analysis)?;
            columns.extend(
                (!edits.0.is_empty())
                    .then(|| (Signal::Edited, units.max_by_unit_or_zero(&edits.0))),
            );
        }
        if !self.has_dynamic_evidence() && !inquiry.analysis.case().scores.is_empty() {
            columns.push((
                Signal::Supplied,
                sparse_features::compute_supplied_signal(inquiry.analysis, units),
            ));
        }
        Ok(FeatureMatrix { columns, unreached })
    }

    pub(crate) fn count_mutated_lines(&self) -> Option<Vec<Option<f64>>> {
        Some(self.kills.as_ref()?.count_mutated_lines(&self.functions))
    }

    /// Whether each function lies in a file that was mutated.
    pub(crate) fn mark_functions_in_mutated_files(&self) -> Vec<bool> {
        let files: Vec<_> = self
            .functions
            .iter_locations()
            .map(|location| &*location.file)
            .collect();
        let mut mutated_units = self.functions.by_mutant_location.clone();
        mutated_units.dedup();
        let mutated: foldhash::HashSet<_> = mutated_units
            .into_iter()
            .flatten()
            .map(|unit| files[unit])
            .collect();
        files.iter().map(|file| mutated.contains(file)).collect()
    }
}
