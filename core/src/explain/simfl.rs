//! SIMFL's equations, with the numbers of one element.

use super::formula::{FormulaEvaluation, format_number, format_sum};
use crate::Result;
use crate::case::{CellStatus, Outcome, PatternId};
use crate::technique::simfl::{
    KillMatrixQuery, MutantAgreement, MutantDataset, RequiredColumns, Scoring, SimflModel,
};

/// The model's equation in words. `None` for a trained model.
fn get_formula_text(model: &SimflModel) -> Option<&'static str> {
    Some(match model.id {
        "soft" => {
            "Σ over its mutants of (failing killers / failing tests)⁴ / (1 + passing killers / failing tests)²"
        }
        "em-f" => "its mutants that every failing test kills",
        "em-fp" => "its mutants that every failing test kills, and no passing test",
        "pm-add-f" => "Σ over its mutants of the failing tests that kill it",
        "pm-add-fp" => {
            "Σ over its mutants of the failing tests that kill it + the passing tests that do not"
        }
        "pm-mul-f" => {
            "Σ over failing tests of ln(its mutants that the test kills + ε), with ε = 0.001"
        }
        "pm-mul-fp" => {
            "Σ over tests of ln(its mutants that get the test's own outcome + ε), with ε = 0.001"
        }
        _ => return None,
    })
}

/// The model's equation with the values of `class` substituted. `None` for a trained model.
pub fn evaluate_model(
    model: &SimflModel,
    query: &KillMatrixQuery,
    dataset: &MutantDataset,
    class: usize,
) -> Result<Option<FormulaEvaluation>> {
    let Some(formula) = get_formula_text(model) else {
        return Ok(None);
    };
    let class_mutants = dataset
        .mutants
        .iter()
        .filter(|mutant| mutant.class as usize == class);
    let patterns: Vec<_> = class_mutants.map(|mutant| mutant.pattern).collect();
    let numbers = match model.scoring {
        Scoring::PerMutant(weight) => {
            let weights: Vec<_> = patterns
                .iter()
                .map(|&pattern| weight(query.compute_agreement(pattern)))
                .collect();
            format_sum(&weights, &format_number)
        }
        _ => format_sum(&count_agreeing_mutants(model, query, &patterns), &|count| {
            format!("ln({count} + ε)")
        }),
    };
    Ok(Some(FormulaEvaluation {
        name: model.name.into(),
        formula: formula.into(),
        numbers,
        result: format_number(model.compute_scores(query, dataset)?[class]),
    }))
}

/// For each test that the model sees, how many of the mutants are known to get its outcome.
fn count_agreeing_mutants(
    model: &SimflModel,
    query: &KillMatrixQuery,
    patterns: &[PatternId],
) -> Vec<f64> {
    let cells = query.cells();
    let mut mutant_counts = vec![0u32; cells.patterns().len()];
    patterns
        .iter()
        .for_each(|pattern| mutant_counts[pattern.index()] += 1);
    let complete_row_count = patterns
        .iter()
        .filter(|&&pattern| !cells.is_partial_row(pattern))
        .count() as u32;
    let mut counts = Vec::new();
    for (test, &outcome) in query.matrix.tests.ids().zip(&query.outcomes.outcomes) {
        let count_matching = |is_counted: &dyn Fn(PatternId, CellStatus) -> bool| -> u32 {
            let cells = cells
                .column(test)
                .filter(|&(pattern, status)| is_counted(pattern, status));
            cells
                .map(|(pattern, _)| mutant_counts[pattern.index()])
                .sum()
        };
        counts.push(f64::from(match outcome {
            Outcome::Fail => count_matching(&|_, status| status.is_kill()),
            Outcome::Pass if model.required_columns == RequiredColumns::All => {
                complete_row_count - count_matching(&|pattern, _| !cells.is_partial_row(pattern))
            }
            _ => continue,
        }));
    }
    counts
}

/// What one mutant adds, in a model that sums over mutants.
pub fn format_mutant_term(model: &SimflModel, agreement: MutantAgreement) -> Option<String> {
    let Scoring::PerMutant(weight) = model.scoring else {
        return None;
    };
    let (MutantAgreement { failing, passing }, value) =
        (agreement, format_number(weight(agreement)));
    let failing_count = failing.killed + failing.missed + failing.unknown;
    Some(match model.id {
        "soft" if passing.unknown == 0 => {
            format!(
                "({}/{failing_count})⁴ / (1 + {}/{failing_count})² = {value}",
                failing.killed, passing.killed
            )
        }
        "pm-add-fp" => format!("{} + {} = {value}", failing.killed, passing.missed),
        _ => value,
    })
}
