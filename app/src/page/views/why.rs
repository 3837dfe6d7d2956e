//! "Why here?": one element's explanation, beside its neighbours in the ranking.

use faultlens_core::Location;
use faultlens_views::why::{ExplainElement, ExplanationView};
use leptos::prelude::*;

use crate::page::components::elements::{div, link, reactive, scroll_region, select, span};
use crate::page::components::{RankingToolbar, get_ranking_params, render_explanation};
use crate::page::response::use_response;
use crate::page::route;

/// The route's parameter for how many mutants and lines are listed.
const LIST_LENGTH: &str = "shown";
const LIST_LENGTHS: [usize; 3] = [3, 10, 25];

pub fn render() -> AnyView {
    let param = route::use_param(LIST_LENGTH);
    let list_length = move || {
        LIST_LENGTHS
            .into_iter()
            .find(|count| param.get() == Some(count.to_string()))
            .unwrap_or(LIST_LENGTHS[0])
    };
    let response = use_response(move || {
        Some(ExplainElement {
            params: get_ranking_params(),
            focus: route::get_current().get_focus(),
            list_length: list_length(),
        })
    });
    let length_select = move || {
        let options = LIST_LENGTHS.map(|count| (count.to_string(), format!("{count} nearest")));
        let on_select =
            Callback::new(|count: String| route::navigate(|route| route.with(LIST_LENGTH, &count)));
        vec![select(
            "List",
            options.into(),
            &list_length().to_string(),
            on_select,
        )]
    };
    view! { <RankingToolbar>{reactive(length_select)}</RankingToolbar>{response.render(|view| render_page(&view))} }.into_any()
}

fn render_page(ExplanationView { why, neighbors }: &ExplanationView) -> AnyView {
    let render_neighbor = |(rank, name, location): &(String, String, Location)| {
        let class = if *location == why.location {
            "current"
        } else {
            ""
        };
        link(
            class,
            "why",
            location,
            vec![span("rank-label", rank), span("mono", name)],
        )
    };
    let list = view! { <nav class="neighbours" aria-label="Ranking">{neighbors.iter().map(render_neighbor).collect::<Vec<_>>()}</nav> };
    let links = [
        ("source", "Show the source"),
        ("matrix", "Show in the matrix"),
    ];
    div(
        "split",
        vec![
            list.into_any(),
            scroll_region("pane", "Explanation", vec![render_explanation(why, &links)]),
        ],
    )
}
