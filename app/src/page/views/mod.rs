//! One module for each view in `faultlens_views::registry`.

mod classroom;
mod flex;
mod home;
mod matrix;
mod panel;
mod rank;
mod source;
mod why;

use leptos::prelude::*;

pub fn render_view(id: &'static str) -> AnyView {
    // Each view tracks its signals in its own closures, so it is not rebuilt on every change.
    untrack(|| match id {
        "rank" => rank::render(),
        "why" => why::render(),
        "source" => source::render(),
        "matrix" => matrix::render(),
        "flex" => flex::render(),
        "classroom" => classroom::render(),
        "effectiveness" | "scatter" | "sampling" | "experiments" | "cases" | "charts" => {
            panel::render(id)
        }
        _ => home::render(),
    })
}
