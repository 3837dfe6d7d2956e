//! An element's coverage counts, in the spectrum formula.

use super::{
    ExplanationBlock, ExplanationContext, FormulaEvaluation, argsort_descending, format_number,
    get_formula, to_truncated_block,
};
use crate::analysis::LineAggregation;
use crate::table::Table;
use crate::technique::spectrum::{Spectrum, SpectrumCounts, get_line_elements};
use crate::{Level, Location, Result};

pub(super) const NO_COVERAGE_MESSAGE: &str = "None of its lines is in the coverage.";

/// The element's rows of the coverage, with the one that gives it its score first.
pub(super) fn list_coverage_rows(
    context: &ExplanationContext,
    counts: &[SpectrumCounts],
) -> Result<Vec<usize>> {
    let (inquiry, formula) = (context.inquiry, get_formula(context.technique));
    let elements = get_line_elements(inquiry)?;
    let rows: Vec<_> = (0..counts.len())
        .filter(|&row| elements.0[row] == Some(context.element))
        .collect();
    let is_lowest = inquiry.settings.from_lines == LineAggregation::LowestNonZero
        && inquiry.level != Level::Line;
    let get_priority = |&row: &usize| match (formula.evaluate)(counts[row]) {
        0.0 if is_lowest => f64::NEG_INFINITY,
        score if is_lowest => (-score).max(f64::MIN),
        score => score,
    };
    let priorities: Vec<_> = rows.iter().map(get_priority).collect();
    Ok(argsort_descending(&priorities)
        .into_iter()
        .map(|index| rows[index])
        .collect())
}

/// The subject of a sentence: "It" for a line, and for a larger element the line that gives it its
/// score.
pub(super) fn describe_scoring_line(context: &ExplanationContext, line: &Location) -> String {
    match (context.inquiry.level, line.line) {
        (Level::Line, _) | (_, None) => "It".into(),
        (_, Some(line)) => format!("Line {line}, which determines its score,"),
    }
}

pub(super) fn build_blocks(context: &ExplanationContext) -> Result<Vec<ExplanationBlock>> {
    let (
        Spectrum {
            coverage, counts, ..
        },
        formula,
    ) = (
        Spectrum::from_inquiry(context.inquiry)?,
        get_formula(context.technique),
    );
    let rows = list_coverage_rows(context, &counts)?;
    let Some(&first) = rows.first() else {
        return Ok(vec![ExplanationBlock::Text(NO_COVERAGE_MESSAGE.into())]);
    };
    let SpectrumCounts { ef, ep, nf, np } = counts[first];
    let mut blocks = vec![
        ExplanationBlock::Text(format!(
            "{} is run by {ef} of the failing tests (ef) and {ep} of the passing ones (ep). {nf} failing (nf) and {np} passing (np) do not run it.",
            describe_scoring_line(context, &coverage.lines[first])
        )),
        ExplanationBlock::Formula(FormulaEvaluation::from_spectrum(formula, counts[first])),
    ];
    if rows.len() > 1 {
        let mut table = Table::new("Its lines", &["line", "ef", "ep", "nf", "np", formula.name]);
        for &row in rows.iter().take(context.max_shown) {
            let SpectrumCounts { ef, ep, nf, np } = counts[row];
            let mut values = vec![coverage.lines[row].line.into()];
            values.extend([ef, ep, nf, np].map(|count| (count as u32).into()));
            values.push(format_number((formula.evaluate)(counts[row])).into());
            table.rows.push(values);
        }
        blocks.push(to_truncated_block(table, rows.len()));
    }
    Ok(blocks)
}
