//! The mutants of the failing version that change the failing tests' outcomes.

use super::mutant_summary::MutantSummaryBuilder;
use super::{
    ExplanationBlock, ExplanationContext, FormulaEvaluation, argsort_descending, format_number,
};
use crate::Result;
use crate::case::MutantId;
use crate::technique::change::{ChangeCounts, align_outcomes, score_muse};
use crate::text::format_count;

/// Returns no blocks without a change matrix, since few cases have one.
pub(super) fn build_blocks(context: &ExplanationContext) -> Result<Vec<ExplanationBlock>> {
    let Ok(matrix) = context.inquiry.get_change_matrix() else {
        return Ok(Vec::new());
    };
    let (outcomes, locations) = (
        &align_outcomes(context.inquiry)?,
        matrix.mutants.locations().as_slice(),
    );
    let elements = context.inquiry.elements().find_all(locations);
    let is_own = |&mutant: &MutantId| {
        elements[matrix.mutants.location_id(mutant).index()] == Some(context.element)
    };
    let mutants: Vec<_> = matrix.mutants.ids().filter(is_own).collect();
    let all_counts = ChangeCounts::count_by_mutant(&matrix.cells, outcomes);
    let own_counts: Vec<_> = mutants
        .iter()
        .map(|mutant| all_counts[mutant.index()])
        .collect();
    let scores: Vec<_> = own_counts
        .iter()
        .map(|counts| counts.score_metallaxis(outcomes.failing.len()))
        .collect();
    let order = argsort_descending(&scores);
    let Some(&best) = order.first() else {
        return Ok(vec![ExplanationBlock::Text(
            "It has no mutant in the change matrix.".into(),
        )]);
    };

    let evaluation = if context.technique == "muse" {
        let (sum, totals) = (
            ChangeCounts::sum(&own_counts),
            ChangeCounts::sum(&all_counts),
        );
        FormulaEvaluation {
            name: "MUSE".into(),
            formula: "the mean over its mutants of f − p · Σf / Σp".into(),
            numbers: format!(
                "({} − {} · {} / {}) / {}",
                sum.failing,
                sum.passing,
                totals.failing,
                totals.passing,
                own_counts.len()
            ),
            result: format_number(score_muse(&own_counts, totals)),
        }
    } else {
        let ChangeCounts { failing, passing } = own_counts[best];
        FormulaEvaluation {
            name: "Metallaxis".into(),
            formula: "the maximum over its mutants of f / √(failing tests · (f + p))".into(),
            numbers: format!(
                "{failing} / √({} · ({failing} + {passing}))",
                outcomes.failing.len()
            ),
            result: format_number(scores[best]),
        }
    };
    let text = format!(
        "It has {}. Each changes the outcome of f failing tests and p passing ones.",
        format_count(own_counts.len(), "mutant")
    );
    let mut blocks = vec![
        ExplanationBlock::Text(text),
        ExplanationBlock::Formula(evaluation),
    ];
    let summary_builder = MutantSummaryBuilder {
        matrix,
        cells: &matrix.cells,
        outcomes,
        locations,
        sources: &context.inquiry.analysis.case().sources,
        verbs: [
            ["keeps its outcome", "keep their outcome"],
            ["changes its outcome", "change their outcome"],
        ],
    };
    let top_indices = order
        .into_iter()
        .take(context.max_shown)
        .filter(|&index| scores[index] > 0.0);
    blocks.extend(
        top_indices
            .map(|index| ExplanationBlock::Mutant(summary_builder.build(mutants[index], None))),
    );
    Ok(blocks)
}
