//! A formula with its values substituted.

use serde::{Deserialize, Serialize};

use crate::table::Value;
use crate::technique::spectrum::{Formula, SpectrumCounts};

/// Reads as `name = formula = numbers = result`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FormulaEvaluation {
    pub name: String,
    pub formula: String,
    pub numbers: String,
    pub result: String,
}

/// A score or count with at most four decimals, and no trailing zeros.
pub fn format_number(value: f64) -> String {
    let text = Value::Real(value + 0.0, 4).to_string();
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

impl FormulaEvaluation {
    /// The formula with its values substituted, unless that is already the result.
    pub fn get_intermediate_step(&self) -> Option<&str> {
        (self.numbers != self.result).then_some(&self.numbers)
    }

    pub fn from_spectrum(formula: Formula, counts: SpectrumCounts) -> Self {
        let SpectrumCounts { ef, ep, nf, np } = counts;
        let mut numbers = formula.expression.to_owned();
        for (symbol, count) in [("ef", ef), ("ep", ep), ("nf", nf), ("np", np)] {
            numbers = numbers.replace(symbol, &format_number(count));
        }
        Self {
            name: formula.name.into(),
            formula: formula.expression.into(),
            numbers,
            result: format_number((formula.evaluate)(counts)),
        }
    }
}

/// Formats a sum of `term(value)`, largest value first, with equal terms collected: `3 × 1 + 0.25`.
pub(super) fn format_sum(values: &[f64], term: &dyn Fn(f64) -> String) -> String {
    const MAX_TERMS: usize = 10;
    let order = super::argsort_descending(values);
    let mut terms = Vec::new();
    for equal_indices in order
        .chunk_by(|&a, &b| values[a] == values[b])
        .take(MAX_TERMS + 1)
    {
        terms.push(
            match (equal_indices.len(), term(values[equal_indices[0]])) {
                _ if terms.len() == MAX_TERMS => "…".into(),
                (1, term) => term,
                (count, term) => format!("{count} × {term}"),
            },
        );
    }
    terms.join(" + ")
}
