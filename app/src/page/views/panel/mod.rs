//! Renders any view of `faultlens_views::panel`: its controls and its blocks, including partial
//! responses.

mod controls;
mod grid;

use faultlens_views::panel::{Block, GetBlocks, GetControls};
use faultlens_views::registry::{Scope, View};
use leptos::prelude::*;

use crate::page::components::elements::{div, heading, render_message};
use crate::page::components::{Chart, RankingToolbar};
use crate::page::response::use_response;
use crate::page::route;
use grid::paragraph;

/// `id` may differ from the route's view, so that a lesson can embed a panel.
pub fn render(id: &'static str) -> AnyView {
    let controls = use_response(move || Some(GetControls(route::get_current().with_view(id))));
    let blocks = use_response(move || Some(GetBlocks(route::get_current().with_view(id))));
    // Re-render the controls only if they changed, so that the active one keeps the focus.
    let controls = Memo::new(move |previous: Option<&_>| {
        controls.get().or_else(|| previous.cloned().flatten())
    });
    let fields = move || {
        controls.get().map(|items| {
            items
                .iter()
                .map(controls::render_control)
                .collect::<Vec<_>>()
        })
    };
    let toolbar = match View::find(id).map(|view| view.scope) {
        Some(Scope::Case) => {
            view! { <RankingToolbar hide_technique=true>{fields}</RankingToolbar> }.into_any()
        }
        _ => view! { <div class="toolbar panel-bar">{fields}</div> }.into_any(),
    };
    let render_blocks = move |items: std::sync::Arc<Vec<Block>>| {
        items
            .iter()
            .map(|block| render_block(id, block))
            .collect::<Vec<_>>()
    };
    view! {
        {toolbar}
        <div class="panel" aria-busy=move || blocks.is_pending().to_string()>{blocks.render(render_blocks)}</div>
    }
    .into_any()
}

fn render_block(id: &'static str, block: &Block) -> AnyView {
    match block {
        Block::Heading(text) => heading(text),
        Block::Text(text) => paragraph("", vec![text.clone().into_any()]),
        Block::TextWithLink(text, label, link) => paragraph(
            "unavailable",
            vec![format!("{text} ").into_any(), grid::render_link(label, link)],
        ),
        Block::Unavailable(reason) => paragraph("unavailable", vec![render_message(&format!("{reason}."))]),
        Block::Error(message) => {
            view! { <div class="notice problem" role="alert"><p>{render_message(message)}</p></div> }
                .into_any()
        }
        Block::Charts(charts) => {
            let chart = |chart| view! { <Chart chart /> }.into_any();
            div("charts", charts.iter().cloned().map(chart).collect())
        }
        Block::Grid(table) => grid::render(id, table),
    }
}
