//! The frame around every view: masthead, tabs, notices and progress.

mod activity;
mod add_to_study;
mod masthead;
mod notice_bar;
mod share;
mod tabs;

use faultlens_views::open::{ClearResults, GetOverview, WorkspaceOverview};
use faultlens_views::registry::{Scope, View};
use faultlens_views::{Route, param};
use leptos::ev;
use leptos::prelude::*;

use super::client::send_request;
use super::response::{ResponseSignal, use_response};
use super::workspace::{self, REPORT_MANIFEST};
use super::{file_input, notice, route, views};

#[component]
pub fn Shell() -> impl IntoView {
    if let Some(report) = REPORT_MANIFEST
        .as_ref()
        .filter(|_| route::get_untracked() == Route::default())
    {
        route::replace(|_| report.route.clone());
    }
    let requested_id = route::use_param(param::OPEN);
    Effect::new(move || requested_id.with(|_| notice::spawn_and_report(workspace::follow_route())));

    let id = Memo::new(|_| workspace::get_id());
    let overview = use_response(move || id.get().map(|workspace| GetOverview { workspace }));
    // Render nothing until the requested workspace is the open one.
    let open_overview = Memo::new(move |_| {
        let requested_id = workspace::get_requested_id(&route::get_current());
        overview.get().filter(|overview| {
            Some(&overview.workspace) == requested_id.as_ref() && id.get() == requested_id
        })
    });
    let visible_view = Memo::new(move |_| {
        let route = route::get_current();
        let view = View::select(&route, open_overview.get().as_deref());
        let is_waiting =
            workspace::get_requested_id(&route).is_some() && open_overview.read().is_none();
        let case = route
            .get(param::CASE)
            .filter(|_| view.scope == Scope::Case)
            .map(String::from);
        (!is_waiting).then(|| (view.id, id.get(), case))
    });
    let view_id = Signal::derive(move || visible_view.get().map(|(view, ..)| view));
    // The home page is not in the registry.
    let get_scope = |id| View::find(id).map_or(Scope::Always, |view| view.scope);
    Effect::new(move || file_input::VISIBLE_SCOPE.set(view_id.get().map(get_scope)));

    view! {
        <div class="shell" class:dropping=accept_drops()>
            <header class="top">
                <masthead::Masthead />
                <tabs::Tabs overview=open_overview current=view_id />
            </header>
            <section class="about" aria-label="Notes">{move || render_notes(overview)}{notice_bar::render_notice_bar}</section>
            <main>{overview.render_error()}{move || view_id.get().map(views::render_view)}</main>
            <activity::ProgressIndicator />
        </div>
    }
}

/// The author's notes, and a "Recompute" button if the report has embedded results.
fn render_notes(overview: ResponseSignal<WorkspaceOverview>) -> Option<AnyView> {
    let notes = workspace::get_metadata()?.notes;
    let has_embedded_results = overview
        .get()
        .is_some_and(|overview| overview.has_embedded_results);
    let recompute = |_| {
        notice::spawn_and_report(async {
            send_request(ClearResults).await?;
            workspace::repeat_requests();
            Ok(())
        });
    };
    let recompute_button = has_embedded_results.then(|| view! {
        <button title="Discard the results stored in this report, and recompute them in this browser" on:click=recompute>
            "Recompute"
        </button>
    });
    let text = match notes.is_empty() {
        true => has_embedded_results.then(|| "This report includes precomputed results.".into())?,
        false => notes,
    };
    Some(
        view! { <div class="notice"><p tabindex="0">{text}</p>{recompute_button}</div> }.into_any(),
    )
}

/// Handles files dropped anywhere on the page. The signal is true while files are dragged over it.
fn accept_drops() -> RwSignal<bool> {
    let is_hovering = RwSignal::new(false);
    let has_files = |event: &ev::DragEvent| {
        event
            .data_transfer()
            .is_some_and(|transfer| transfer.types().includes(&"Files".into(), 0))
    };
    window_event_listener(ev::dragover, move |event| {
        if has_files(&event) {
            event.prevent_default();
            is_hovering.set(true);
        }
    });
    window_event_listener(ev::dragleave, move |event| {
        is_hovering.set(event.related_target().is_some() && has_files(&event))
    });
    window_event_listener(ev::drop, move |event| {
        is_hovering.set(false);
        if has_files(&event) {
            event.prevent_default();
            file_input::handle_drop(event);
        }
    });
    is_hovering
}
