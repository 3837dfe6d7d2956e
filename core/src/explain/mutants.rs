//! The mutants of an element whose killers best match the failing tests.

use super::mutant_summary::MutantSummaryBuilder;
use super::simfl::{evaluate_model, format_mutant_term};
use super::{ExplanationBlock, ExplanationContext, argsort_descending};
use crate::Result;
use crate::technique::simfl::{
    KillMatrixQuery, MODELS, MutantAgreement, MutantDataset, SOFT, soft,
};
use crate::text::format_count;

pub(super) fn build_blocks(context: &ExplanationContext) -> Result<Vec<ExplanationBlock>> {
    let (query, dataset) = (
        KillMatrixQuery::new(context.inquiry)?,
        MutantDataset::get_cached(context.inquiry)?,
    );
    let Ok(class) = dataset.elements.binary_search(&context.element) else {
        return Ok(vec![ExplanationBlock::Text(
            "It has no mutant in the kill matrix.".into(),
        )]);
    };
    let class_mutants: Vec<_> = dataset
        .mutants
        .iter()
        .filter(|mutant| mutant.class as usize == class)
        .collect();
    let model = MODELS
        .iter()
        .find(|model| model.id == context.technique)
        .unwrap_or(&SOFT);
    let mut blocks = Vec::new();
    if query.check_support(model).is_ok() {
        blocks
            .extend(evaluate_model(model, &query, &dataset, class)?.map(ExplanationBlock::Formula));
    }

    let agreements: Vec<_> = class_mutants
        .iter()
        .map(|mutant| query.compute_agreement(mutant.pattern))
        .collect();
    let similarity: Vec<_> = agreements.iter().copied().map(soft).collect();
    let killed_count = similarity
        .iter()
        .filter(|&&similarity| similarity > 0.0)
        .count();
    blocks.push(ExplanationBlock::Text(summarise_mutants(
        &agreements,
        killed_count,
        context.max_shown,
    )));
    let analysis = context.inquiry.analysis;
    let summary_builder = MutantSummaryBuilder {
        matrix: &query.matrix,
        cells: query.cells(),
        outcomes: &query.outcomes,
        locations: analysis.get_mutant_locations(),
        sources: analysis.case().get_mutated_sources(),
        verbs: [["misses it", "miss it"], ["kills it", "kill it"]],
    };
    for index in argsort_descending(&similarity)
        .into_iter()
        .take(context.max_shown.min(killed_count))
    {
        blocks.push(ExplanationBlock::Mutant(summary_builder.build(
            class_mutants[index].mutant,
            format_mutant_term(model, agreements[index]),
        )));
    }
    Ok(blocks)
}

fn summarise_mutants(
    agreements: &[MutantAgreement],
    killed_count: usize,
    max_shown: usize,
) -> String {
    let mutants = format_count(agreements.len(), "mutant");
    if killed_count == 0 {
        return format!("It has {mutants}, and no failing test is known to kill any.");
    }
    let is_exact = |MutantAgreement { failing, passing }: &&MutantAgreement| {
        failing.missed + failing.unknown + passing.killed + passing.unknown == 0
    };
    let exact_count = agreements.iter().filter(is_exact).count();
    let truncation_note = if killed_count > max_shown {
        format!(" The {max_shown} most similar are shown.")
    } else {
        String::new()
    };
    format!(
        "It has {mutants}: {killed_count} killed by a failing test, and {exact_count} failing exactly as the program does.{truncation_note}"
    )
}
