//! FLUCCS's features for the functions of one case.

use std::collections::BTreeMap;

use crate::analysis::{ElementId, Inquiry};
use crate::case::Features;
use crate::error::ignore_unavailable;
use crate::format::name;
use crate::statistics::Quartiles;
use crate::technique::learning::mark_faulty_elements;
use crate::technique::spectrum::{DSTAR, FORMULAS, Formula, Spectrum};
use crate::{Error, Level, Result};

/// The features that come from version control.
pub(crate) const HISTORY_FEATURES: [&str; 4] = ["min_age", "max_age", "mean_age", "churn"];

/// Formulas that are 0 exactly for the code that no failing test covers.
const ZERO_IF_UNREACHED: [&str; 4] = ["wong1", "ochiai", "tarantula", "jaccard"];

/// The formulas that are features, each with its feature name: its name in lower case.
pub(crate) fn iter_formula_features() -> impl Iterator<Item = (String, &'static Formula)> {
    let learnt_formulas = FORMULAS.iter().filter(|formula| formula.id != DSTAR.id);
    learnt_formulas.map(|formula| (formula.name.to_lowercase(), formula))
}

pub(crate) struct FunctionFeatures {
    /// The functions that a failing test runs. Only these are ranked by a model.
    pub reached: Vec<ElementId>,
    pub unreached: Vec<ElementId>,
    /// For each feature, a value for each reached function, scaled to [0, 1] over all functions.
    pub columns: BTreeMap<String, Vec<f32>>,
    /// Whether each reached function is faulty. Only training reads it.
    pub faulty: Vec<bool>,
    pub notes: Vec<String>,
}

impl FunctionFeatures {
    pub(crate) fn extract(inquiry: &Inquiry) -> Result<Self> {
        let inquiry = &inquiry.with_level(Level::Function);
        let element_count = inquiry.elements().len();
        let mut raw_columns = BTreeMap::new();
        if let Ok(features) = inquiry.get_features() {
            raw_columns = read_feature_columns(inquiry, features);
        }
        // The formula columns of features.csv are valid only for the recorded failure.
        if !inquiry.is_recorded_failure() {
            iter_formula_features().for_each(|(name, _)| drop(raw_columns.remove(&name)));
        }
        let mut notes = Vec::new();
        let missing_formulas: Vec<_> = iter_formula_features()
            .filter(|(name, _)| !raw_columns.contains_key(name))
            .collect();
        if !missing_formulas.is_empty() {
            let spectrum = match raw_columns.contains_key("ochiai") {
                true => ignore_unavailable(Spectrum::from_inquiry(inquiry))?,
                false => Some(Spectrum::from_inquiry(inquiry).map_err(|error| {
                    match inquiry.analysis.case().coverage {
                        None => Error::missing_file(
                            &format!(
                                "{}, and no formulas in {} for this failure",
                                name::COVERAGE,
                                name::FEATURES
                            ),
                            "`faultlens locate` makes it",
                        ),
                        Some(_) => error,
                    }
                })?),
            };
            if let Some(spectrum) = spectrum {
                for (name, formula) in missing_formulas {
                    let mut values = vec![None; element_count];
                    for (element, score) in spectrum.compute_scores(inquiry, *formula)?.values {
                        values[element.index()] = Some(score);
                    }
                    raw_columns.insert(name, values);
                }
                notes = spectrum.outcomes.notes;
            }
        }

        let reach_scores = ZERO_IF_UNREACHED
            .iter()
            .find_map(|&name| raw_columns.get(name))
            .expect("Ochiai was supplied or computed");
        let is_candidate =
            |&index: &usize| raw_columns.values().any(|values| values[index].is_some());
        let is_reached =
            |element: &ElementId| reach_scores[element.index()].is_some_and(|score| score > 0.0);
        let (reached, unreached): (Vec<_>, _) = (0..element_count)
            .filter(is_candidate)
            .map(ElementId::new)
            .partition(is_reached);
        let faulty = mark_faulty_elements(inquiry, element_count);
        Ok(Self {
            columns: raw_columns
                .iter()
                .map(|(name, values)| (name.clone(), normalise(values, &reached)))
                .collect(),
            faulty: reached
                .iter()
                .map(|element| faulty[element.index()])
                .collect(),
            reached,
            unreached,
            notes,
        })
    }

    pub(crate) fn has_features(&self, features: &[String]) -> bool {
        features.iter().all(|name| self.columns.contains_key(name))
    }

    /// The columns of `features`, which it [must have](Self::has_features).
    pub(crate) fn select_columns(&self, features: &[String]) -> Vec<&[f32]> {
        features
            .iter()
            .map(|name| self.columns[name].as_slice())
            .collect()
    }
}

/// The columns of features.csv by element. One that was measured for no function is absent.
fn read_feature_columns(
    inquiry: &Inquiry,
    features: &Features,
) -> BTreeMap<String, Vec<Option<f64>>> {
    let elements = inquiry.elements().find_all(&features.functions);
    let mut columns = BTreeMap::new();
    for feature in &features.columns {
        let mut values = vec![None; inquiry.elements().len()];
        for (element, &value) in elements.iter().zip(&feature.values) {
            if let Some(element) = element {
                let max_value = &mut values[element.index()];
                *max_value = if value > *max_value {
                    value
                } else {
                    *max_value
                };
            }
        }
        if values.iter().any(Option::is_some) {
            columns.insert(feature.name.to_lowercase(), values);
        }
    }
    columns
}

/// Scales the values of `rows` to [0, 1]. An infinite score counts as twice the highest other, and
/// a missing value as the median.
fn normalise(values: &[Option<f64>], rows: &[ElementId]) -> Vec<f32> {
    let finite = || {
        values
            .iter()
            .flatten()
            .copied()
            .filter(|value| value.is_finite())
    };
    let min_value = finite().reduce(f64::min).unwrap_or(0.0);
    let mut range = finite().reduce(f64::max).unwrap_or(0.0) - min_value;
    if values.contains(&Some(f64::INFINITY)) {
        range *= 2.0;
    }
    let median = std::cell::LazyCell::new(|| Quartiles::from_values(finite().collect()).median);
    let scale = |row: &ElementId| match values[row.index()].unwrap_or_else(|| *median) - min_value {
        offset if offset > 0.0 => (offset / range).min(1.0) as f32,
        _ => 0.0,
    };
    rows.iter().map(scale).collect()
}
