use std::sync::Arc;

use faultlens_views::open::WorkspaceOverview;
use faultlens_views::param;
use faultlens_views::registry::{Scope, View};
use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use crate::page::route;

/// The tabs of the available views. The keys 1 to 9 select the first nine.
#[component]
pub fn Tabs(
    overview: Memo<Option<Arc<WorkspaceOverview>>>,
    current: Signal<Option<&'static str>>,
) -> impl IntoView {
    window_event_listener(ev::keydown, move |event| {
        let available = View::list_available(overview.get_untracked().as_deref());
        if let Some(view) = parse_shortcut(&event).and_then(|index| available.get(index)) {
            route::navigate(|route| route.with_view(view.id));
        }
    });
    move || {
        let overview = overview.get();
        let mut items = Vec::new();
        let mut scope = None;
        for (index, view) in View::list_available(overview.as_deref())
            .into_iter()
            .enumerate()
        {
            let previous_scope = scope.replace(view.scope);
            if previous_scope.is_some_and(|previous_scope| previous_scope != view.scope) {
                items.push(view! { <span class="divider"></span> }.into_any());
            }
            if view.scope == Scope::Case && previous_scope != scope {
                items.extend(
                    overview
                        .as_deref()
                        .filter(|overview| overview.is_study)
                        .map(|overview| render_case_picker(overview, current)),
                );
            }
            items.push(render_tab(view, index, current));
        }
        (!items.is_empty()).then(|| view! { <nav class="tabs" aria-label="Views">{items}</nav> })
    }
}

fn parse_shortcut(event: &ev::KeyboardEvent) -> Option<usize> {
    let target: web_sys::Element = event.target()?.dyn_into().ok()?;
    let is_typing = target
        .closest("input, select, textarea, dialog")
        .ok()?
        .is_some();
    let is_unmodified = !(is_typing || event.ctrl_key() || event.meta_key() || event.alt_key());
    event
        .key()
        .parse::<usize>()
        .ok()?
        .checked_sub(1)
        .filter(|_| is_unmodified)
}

fn render_tab(view: &'static View, index: usize, current: Signal<Option<&'static str>>) -> AnyView {
    view! {
        <a
            href=move || route::build_href(|route| route.with_view(view.id))
            aria-current=move || (current.get() == Some(view.id)).then_some("page")
            title=(index < 9).then(|| format!("Key {}", index + 1))
        >
            {view.title}
        </a>
    }
    .into_any()
}

fn render_case_picker(
    overview: &WorkspaceOverview,
    current: Signal<Option<&'static str>>,
) -> AnyView {
    let selected_case = route::use_param(param::CASE);
    let first = overview.cases.first().cloned();
    let options = overview
        .cases
        .iter()
        .map(|case| view! { <option value=case.clone()>{case.clone()}</option> });
    let on_change = move |event| {
        let view = current
            .get_untracked()
            .and_then(View::find)
            .filter(|view| view.scope == Scope::Case);
        route::navigate(|route| {
            route
                .with_case(&event_target_value(&event))
                .with_view(view.map_or("rank", |view| view.id))
        });
    };
    let select = NodeRef::<leptos::html::Select>::new();
    Effect::new(move || {
        if let Some((select, case)) = select.get().zip(selected_case.get().or(first.clone())) {
            select.set_value(&case);
        }
    });
    view! { <select aria-label="Case" node_ref=select on:change=on_change>{options.collect::<Vec<_>>()}</select> }
        .into_any()
}
