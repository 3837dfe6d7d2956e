//! The dialog that saves the workspace as a report, a site or data files.

use faultlens_views::report::{ExportFormat, WorkspaceMetadata};
use leptos::prelude::*;

use crate::page::components::{Dialog, Icon, checkbox, download, icon};
use crate::page::preferences::{get_preference, set_preference};
use crate::page::{notice, route, workspace};

const INCLUDE_SOURCE_KEY: &str = "faultlens-include-source";

#[component]
pub fn ShareButton() -> impl IntoView {
    let is_open = RwSignal::new(false);
    let has_source = RwSignal::new(get_preference(INCLUDE_SOURCE_KEY).as_deref() != Some("false"));
    view! {
        <button class="quiet" on:click=move |_| is_open.set(true)>
            {icon(Icon::Share)}<span class="label">"Share"</span>
        </button>
        <Dialog title="Share" is_open>{render_form(is_open, has_source)}</Dialog>
    }
}

fn render_form(is_open: RwSignal<bool>, has_source: RwSignal<bool>) -> AnyView {
    let WorkspaceMetadata { title, notes } = untrack(workspace::get_metadata).unwrap_or_default();
    let set_has_source = Callback::new(move |is_included: bool| {
        has_source.set(is_included);
        set_preference(INCLUDE_SOURCE_KEY, &is_included.to_string());
    });
    let edit = |change: fn(&mut WorkspaceMetadata, String)| {
        move |event| {
            let mut metadata = untrack(workspace::get_metadata).unwrap_or_default();
            change(&mut metadata, event_target_value(&event));
            workspace::set_metadata(metadata);
        }
    };
    let button = move |format, class, label| {
        let save = move |_| {
            is_open.set(false);
            let metadata = untrack(workspace::get_metadata).unwrap_or_default();
            notice::spawn_and_report(download::save_report(
                format,
                metadata,
                route::get_untracked(),
                has_source.get_untracked(),
            ));
        };
        view! { <button class=class on:click=save>{label}</button> }
    };
    view! {
        <p class="muted">
            "A report is one HTML file with this app and your data inside. It opens with no server, on the view and settings that you have now."
        </p>
        <label class="stack">"Title"<input value=title on:input=edit(|metadata, text| metadata.title = text) /></label>
        <label class="stack">
            "Notes"<textarea rows="4" prop:value=notes on:input=edit(|metadata, text| metadata.notes = text)></textarea>
        </label>
        {checkbox("Include source text: files, mutants and conditions", has_source.into(), set_has_source)}
        <div class="row">
            {button(ExportFormat::Report, "primary", "Save report")}
            {button(ExportFormat::Site, "", "Save static site")}
            {button(ExportFormat::Files, "", "Save data files")}
        </div>
    }
    .into_any()
}
