//! The FLEX lesson's view: a program whose branches can be forced, its coverage, and the ranks.

use faultlens_core::technique::spectrum::OCHIAI;
use faultlens_views::classroom::flex_lesson::{
    FlexLessonView, LessonLine, RunFlexLesson, force_branch, get_sigma_percent,
};
use faultlens_views::classroom::param::{FORCED, SIGMA, TRIED};
use leptos::prelude::*;

use crate::page::components::elements::{
    button, code, div, fault_badge, heading, navigation_action, scroll_region, slider, span, table,
    td, th, tr,
};
use crate::page::response::use_response;
use crate::page::route;

const LEGEND: &str = "● runs the line   ⊕ only when forced   ⊘ not when forced";

pub fn render() -> AnyView {
    let response = use_response(|| Some(RunFlexLesson(route::get_current())));
    let controls = vec![
        heading("Variants so far"),
        slider(
            "σ",
            Signal::derive(|| get_sigma_percent(&route::get_current())),
            |route, percent| route.with(SIGMA, &percent.to_string()),
        ),
        button(
            "",
            "Clear variants",
            navigation_action(|route| route.without(TRIED).without(FORCED)),
        ),
        span("spacer", ""),
        span("muted key", LEGEND),
    ];
    div(
        "stage stack padded",
        vec![
            response.render(|lesson| render_program(&lesson)),
            div("row", controls),
            response.render(|lesson| render_variants(&lesson)),
        ],
    )
}

fn render_program(FlexLessonView { tests, lines, .. }: &FlexLessonView) -> AnyView {
    let header_cell = |class, name: &str| th(class, vec![span("", name)]);
    let test = |[name, weight, result]: &[String; 3]| {
        let class = if result == "passes" {
            "detail"
        } else {
            "detail fails"
        };
        th(
            "run",
            vec![span("", name), span("detail", weight), span(class, result)],
        )
    };
    let mut head = vec![
        header_cell("", "Rank"),
        header_cell("", "Force"),
        header_cell("number", "Line"),
        header_cell("", "postage.py"),
    ];
    head.extend(tests.iter().map(test));
    head.push(th(
        "",
        vec![span("", OCHIAI.name), span("detail", OCHIAI.expression)],
    ));
    scroll_region(
        "wide",
        "Program",
        vec![table(
            "data program",
            head,
            (1..).zip(lines).map(render_line).collect(),
        )],
    )
}

fn render_line((number, line): (u32, &LessonLine)) -> AnyView {
    let toggle = |value: bool| {
        let is_forced = line.forced == Some(value);
        let on_click = move |_| {
            route::navigate(|route| force_branch(route, (!is_forced).then_some((number, value))))
        };
        let label = format!("Force line {number} to {value}");
        view! { <button aria-label=label aria-pressed=is_forced.to_string() on:click=on_click>{value.to_string()}</button> }.into_any()
    };
    let coverage_cell = |runs: &[bool; 2]| {
        td(
            "run",
            match runs {
                [true, true] => span("", "●"),
                [false, true] => span("gained", "⊕"),
                [true, false] => span("lost", "⊘"),
                [false, false] => span("", ""),
            },
        )
    };
    let [score, rank, old_rank] = &line.score_and_ranks;
    let old_rank = span(
        "old-rank",
        if old_rank.is_empty() {
            String::new()
        } else {
            format!(" was {old_rank}")
        },
    );
    let toggles = [true, false]
        .into_iter()
        .filter(|_| line.is_branch)
        .map(toggle)
        .collect();
    let statement = vec![code(line.tokens.clone()), fault_badge(line.is_faulty)];
    let mut cells = vec![
        td(
            "",
            div("rank-info", vec![span("rank-label", rank), old_rank]),
        ),
        td("", div("segments", toggles)),
        td("number muted", span("", number.to_string())),
        td("", div("statement", statement)),
    ];
    cells.extend(line.runs.iter().map(coverage_cell));
    cells.push(td("score", span("", score)));
    tr(if line.is_faulty { "faulty" } else { "" }, cells)
}

fn render_variants(lesson: &FlexLessonView) -> AnyView {
    let variant = |(condition, status): &(String, String)| {
        div(
            "row",
            vec![
                span("mono", condition),
                span(
                    if status.starts_with("kept") {
                        "moved"
                    } else {
                        "muted"
                    },
                    status,
                ),
            ],
        )
    };
    let mut list: Vec<_> = lesson.variants.iter().map(variant).collect();
    list.extend(
        list.is_empty()
            .then(|| span("muted", "None yet. Force a branch to make one.")),
    );
    div("tried", list)
}
