//! The variants that cleared or lowered an element's lines, and what forcing its own conditions did.

use super::coverage::{NO_COVERAGE_MESSAGE, describe_scoring_line, list_coverage_rows};
use super::profile::{FlexEffect, FlexProfile, describe_forced_condition, describe_variant_status};
use super::{
    ExplanationBlock, ExplanationContext, FormulaEvaluation, format_number, get_formula,
    to_truncated_block,
};
use crate::table::Table;
use crate::technique::flex::VariantStatus;
use crate::text::format_count;
use crate::{Location, Result};

pub(super) fn build_blocks(context: &ExplanationContext) -> Result<Vec<ExplanationBlock>> {
    let profile = FlexProfile::new(context.inquiry, get_formula(context.technique))?;
    let rows = list_coverage_rows(context, profile.collaborative_counts())?;
    let Some(&first) = rows.first() else {
        return Ok(vec![ExplanationBlock::Text(NO_COVERAGE_MESSAGE.into())]);
    };
    let mut blocks = vec![
        ExplanationBlock::Text(summarise_effect(context, &profile, &rows)),
        ExplanationBlock::Formula(FormulaEvaluation::from_spectrum(
            profile.formula,
            profile.collaborative_counts()[first],
        )),
    ];
    blocks.extend(build_cause_table(context, &profile, &rows));
    blocks.extend(build_condition_table(context, &profile));
    Ok(blocks)
}

fn summarise_effect(context: &ExplanationContext, profile: &FlexProfile, rows: &[usize]) -> String {
    let (before, after) = (
        profile.original_counts()[rows[0]],
        profile.collaborative_counts()[rows[0]],
    );
    let line = describe_scoring_line(context, profile.get_line(rows[0]));
    let mut text = if before == after {
        format!("{line} keeps its counts under FLEX.")
    } else {
        let [ef, ep] = [after.ef, after.ep].map(format_number);
        format!(
            "{line} goes from ef = {}, ep = {} to ef = {ef}, ep = {ep} under FLEX.",
            before.ef, before.ep
        )
    };
    if rows.len() > 1 {
        let [cleared, lowered] = [FlexEffect::Cleared, FlexEffect::Lowered].map(|effect| {
            rows.iter()
                .filter(|&&row| profile.classify_effect(row) == effect)
                .count()
        });
        text += &format!(
            " Of its {}, FLEX clears {cleared} and lowers {lowered}.",
            format_count(rows.len(), "line")
        );
    }
    text
}

/// Each line whose score moved, with each kept variant that moved it in that direction.
fn build_cause_table(
    context: &ExplanationContext,
    profile: &FlexProfile,
    rows: &[usize],
) -> Option<ExplanationBlock> {
    let mut table = Table::new(
        "Variants that moved it",
        &["line", "is", "by forcing", "at", "count"],
    );
    let mut total_row_count = 0;
    for &row in rows {
        for variant in profile.find_causes(row) {
            total_row_count += 1;
            if table.rows.len() < 2 * context.max_shown {
                let (symbol, before, after) = profile.get_variant_counts(variant, row);
                let variant = &profile.variants.variants[variant];
                table.rows.push(vec![
                    profile.get_line(row).line.into(),
                    profile.classify_effect(row).word().into(),
                    describe_forced_condition(variant).into(),
                    Location {
                        function: "".into(),
                        ..variant.location.clone()
                    }
                    .to_string()
                    .into(),
                    format!("{symbol} {before} → {after}").into(),
                ]);
            }
        }
    }
    (total_row_count > 0).then(|| to_truncated_block(table, total_row_count))
}

fn build_condition_table(
    context: &ExplanationContext,
    profile: &FlexProfile,
) -> Option<ExplanationBlock> {
    let mut table = Table::new("Forcing its own conditions", &["line", "forcing", "result"]);
    let mut total_row_count = 0;
    // Repairs come first, so that truncation does not hide them.
    for is_repair_pass in [true, false] {
        for (variant, &status) in profile.variants.variants.iter().zip(profile.statuses()) {
            let is_own =
                || context.inquiry.elements().find(&variant.location) == Some(context.element);
            if (status == VariantStatus::Repairs) == is_repair_pass && is_own() {
                total_row_count += 1;
                if table.rows.len() < 2 * context.max_shown {
                    let result =
                        describe_variant_status(variant, status, profile.count_passing_tests());
                    table.rows.push(vec![
                        variant.location.line.into(),
                        describe_forced_condition(variant).into(),
                        result.into(),
                    ]);
                }
            }
        }
    }
    (total_row_count > 0).then(|| to_truncated_block(table, total_row_count))
}
