//! The home page: opens files, an example, or a stored workspace.

use faultlens_views::{EXAMPLES, Example};
use leptos::prelude::*;

use crate::page::components::{FileButton, Icon, icon};
use crate::page::file_input;
use crate::page::storage::{self, WorkspaceRecord};
use crate::page::workspace::{self, REPORT_MANIFEST};
use crate::page::{boot, notice, route};

const COMMANDS: &str = "\
faultlens mutate    # while the tests pass: which tests kill which mutants
faultlens locate    # after a failure: coverage and forced conditions";

pub fn render() -> AnyView {
    view! {
        <div class="home">
            <div class="stack">
                <p class="lead">"A test fails. Where do you look first?"</p>
                <p class="muted">
                    "Faultlens ranks the functions and lines most likely at fault, from mutants and coverage, and shows why. All analysis runs in this browser: nothing is uploaded."
                </p>
            </div>
            <div class="target">
                <h2>"Drop a case or a study here"</h2>
                <p class="muted">"A folder such as "<code>"faultlens-out"</code>", a zip of one, or loose CSV files"</p>
                <div class="row">
                    <FileButton on_select=file_input::open_files directory=true class="button primary">"Choose a folder"</FileButton>
                    <FileButton on_select=file_input::open_files>"Choose files"</FileButton>
                </div>
            </div>
            <section class="stack">
                <h2>"Or try an example"</h2>
                <div class="cards">{EXAMPLES.iter().map(render_example_card).collect::<Vec<_>>()}{REPORT_MANIFEST.is_none().then(render_real_study_card)}</div>
            </section>
            {render_recent()}
            <section class="stack">
                <h2>"Make a case of your own program"</h2>
                <pre>{COMMANDS}</pre>
            </section>
        </div>
    }
    .into_any()
}

fn build_workspace_href(id: &str) -> impl Fn() -> String + use<> {
    let id = id.to_owned();
    move || route::build_href(|route| route.to_workspace(Some(&id)))
}

fn render_example_card(example: &Example) -> AnyView {
    view! {
        <a class="card" href=build_workspace_href(&example.id())>
            <strong>{example.title}</strong>
            <span class="muted">{example.summary}</span>
        </a>
    }
    .into_any()
}

/// This study is too large to compile in, so only the served app has it.
fn render_real_study_card() -> AnyView {
    const FILE: &str = "real-regressions.zip";
    const TITLE: &str = "Real regressions";
    let is_loading = RwSignal::new(false);
    let open = move |_| {
        is_loading.set(true);
        notice::spawn_and_report(async move {
            let zip = boot::fetch_file(FILE).await;
            is_loading.try_set(false);
            let files = vec![(FILE.into(), zip.map_err(boot::convert_js_error)?.into())];
            workspace::create(TITLE.into(), files).await
        });
    };
    let summary = move || match is_loading.get() {
        true => "Downloading…",
        false => {
            "Real bugs, restored by reverting their fixes in released C, Java, Rust and Python projects. Each is ranked over its whole program."
        }
    };
    view! {
        <button class="card" disabled=is_loading on:click=open>
            <strong>{TITLE}</strong>
            <span class="muted">{summary}</span>
        </button>
    }
    .into_any()
}

fn render_recent() -> AnyView {
    let records = RwSignal::new(Vec::new());
    leptos::task::spawn_local(async move {
        let mut stored = storage::load_records().await.unwrap_or_default();
        // A report's stored edits are usable only in that report.
        stored.retain(|record| {
            !record.id.starts_with("report-")
                || REPORT_MANIFEST
                    .as_ref()
                    .is_some_and(|report| report.id == record.id)
        });
        records.try_set(stored);
    });
    let list = move || {
        let items: Vec<_> = records
            .get()
            .into_iter()
            .map(|record| render_recent_item(record, records))
            .collect();
        (!items.is_empty()).then(|| {
            view! { <section class="stack"><h2>"Stored in this browser"</h2><ul>{items}</ul></section> }
        })
    };
    list.into_any()
}

fn render_recent_item(
    WorkspaceRecord {
        id,
        about: metadata,
        last_used_ms,
        is_edited,
        ..
    }: WorkspaceRecord,
    records: RwSignal<Vec<WorkspaceRecord>>,
) -> AnyView {
    let href = build_workspace_href(&id);
    let remove = move |_| {
        let id = id.clone();
        let prompt = "Remove this from the browser, with the edits made to it?";
        if is_edited && window().confirm_with_message(prompt) != Ok(true) {
            return;
        }
        records.update(|stored| stored.retain(|record| record.id != id));
        notice::spawn_and_report(async move {
            storage::delete_workspace(&id)
                .await
                .map_err(boot::convert_js_error)?;
            if untrack(workspace::get_id) == Some(id) {
                route::replace(|route| route.to_workspace(None));
                let _ = location().reload();
            }
            Ok(())
        });
    };
    let date =
        js_sys::Date::new(&last_used_ms.into()).to_locale_string("default", &js_sys::Object::new());
    let label = format!("Remove {}", metadata.title);
    view! {
        <li>
            <a href=href>{metadata.title}</a>
            {is_edited.then(|| view! { <span class="badge">"edited"</span> })}
            <span class="muted">{String::from(date)}</span>
            <button class="quiet" aria-label=label on:click=remove>{icon(Icon::Close)}</button>
        </li>
    }
    .into_any()
}
