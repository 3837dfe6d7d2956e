//! Renders an element's explanation, and the button that marks it as the fault.

use faultlens_core::explain::{
    ElementExplanation, ExplanationBlock, ExplanationSection, FormulaEvaluation, MutantSummary,
    TestGroup,
};
use faultlens_core::table::Table;
use faultlens_views::fault::MarkFault;
use faultlens_views::param;
use leptos::prelude::*;

use super::elements::{
    button, diff, div, fault_badge, heading, link, render_message, scroll_region, span, table, td,
    th, tr,
};

use crate::page::client::send_request;
use crate::page::{notice, route};

/// `links` are the id and label of each other view that can show the element.
pub fn render_explanation(
    explanation: &ElementExplanation,
    links: &[(&'static str, &'static str)],
) -> AnyView {
    let links = links
        .iter()
        .map(|&(view, text)| link("button", view, &explanation.location, vec![span("", text)]));
    let head = vec![
        div(
            "row",
            vec![
                heading(explanation.location.to_string()),
                fault_badge(explanation.is_faulty),
            ],
        ),
        span("rank-info", &explanation.rank_summary),
        div(
            "row",
            links.chain([render_mark_button(explanation)]).collect(),
        ),
    ];
    div(
        "why",
        vec![
            div("head", head),
            div(
                "sections",
                explanation.sections.iter().map(render_section).collect(),
            ),
        ],
    )
}

fn render_mark_button(explanation: &ElementExplanation) -> AnyView {
    let (location, is_faulty) = (explanation.location.clone(), !explanation.is_faulty);
    let mark = Callback::new(move |()| {
        let case = route::get_untracked().get(param::CASE).map(String::from);
        notice::spawn_and_report(send_request(MarkFault {
            case,
            location: location.clone(),
            is_faulty,
        }));
    });
    button(
        "",
        if is_faulty {
            "Mark as the fault"
        } else {
            "Unmark the fault"
        },
        Some(mark),
    )
}

fn render_section(ExplanationSection { title, blocks }: &ExplanationSection) -> AnyView {
    let block = |block: &ExplanationBlock| match block {
        ExplanationBlock::Text(text) => span("", text),
        ExplanationBlock::Missing(reason) => div("missing", vec![render_message(reason)]),
        ExplanationBlock::Formula(evaluation) => render_formula(evaluation),
        ExplanationBlock::Table(data) => render_table(data),
        ExplanationBlock::Mutant(summary) => render_mutant(summary),
    };
    view! { <section class="stack"><h3>{title.clone()}</h3>{blocks.iter().map(block).collect::<Vec<_>>()}</section> }.into_any()
}

fn render_formula(evaluation: &FormulaEvaluation) -> AnyView {
    let mut parts = vec![span("name", &evaluation.name)];
    for (class, text) in [
        ("muted", Some(&*evaluation.formula)),
        ("numbers", evaluation.get_intermediate_step()),
        ("result", Some(&evaluation.result)),
    ] {
        parts.extend(
            text.into_iter()
                .flat_map(|text| [span("muted", "="), span(class, text)]),
        );
    }
    div("formula", parts)
}

fn render_table(data: &Table) -> AnyView {
    let class = |column| {
        if data.is_numeric(column) {
            "number"
        } else {
            ""
        }
    };
    let head = data
        .columns
        .iter()
        .enumerate()
        .map(|(column, name)| th(class(column), vec![span("", name)]));
    let row = |row: &Vec<_>| {
        tr(
            "",
            row.iter()
                .enumerate()
                .map(|(column, value)| td(class(column), span("", format!("{value}"))))
                .collect(),
        )
    };
    let mut parts = vec![
        span("caption", &data.title),
        scroll_region(
            "wide",
            "Table",
            vec![table(
                "data",
                head.collect(),
                data.rows.iter().map(row).collect(),
            )],
        ),
    ];
    parts.extend(data.notes.iter().map(|note| span("muted", note)));
    div("listing", parts)
}

fn render_mutant(summary: &MutantSummary) -> AnyView {
    let line_link = summary.location.line.map(|line| {
        link(
            "",
            "source",
            &summary.location,
            vec![span("", format!("line {line}"))],
        )
    });
    let score_term = summary
        .score_term
        .as_ref()
        .map(|score_term| span("adds", format!("adds {score_term}")));
    let head = vec![
        span("mono", &summary.name),
        span("muted", &summary.operator),
        line_link.into_any(),
        score_term.into_any(),
    ];
    let mut parts = vec![div("row", head)];
    parts.extend(summary.diff.as_ref().map(diff));
    parts.extend(summary.tests.iter().map(render_test_group));
    div("mutant", parts)
}

fn render_test_group(group: &TestGroup) -> AnyView {
    let mut parts = vec![span("", &group.summary)];
    parts.extend(group.names.iter().map(|name| span("test", name)));
    parts.extend((group.more > 0).then(|| span("muted", format!("and {} more", group.more))));
    div(
        "test-group",
        vec![
            span(group.describe_agreement(), group.describe_agreement()),
            div("row", parts),
        ],
    )
}
