//! The picker of failing tests: by search, from pasted text, or from JUnit reports.

use faultlens_views::RankingParams;
use faultlens_views::test_picker::{
    ParseFailingTests, ParsedFailingTests, RankingChoices, SearchTests,
};
use leptos::prelude::*;

use super::{Dialog, DialogError, FileButton, get_ranking_params};
use crate::page::client::send_request;
use crate::page::file_input::{JUNIT_ACCEPTED, read_junit};
use crate::page::response::{ResponseSignal, use_response};
use crate::page::route;

#[component]
pub(super) fn TestPicker(choices: ResponseSignal<RankingChoices>) -> impl IntoView {
    let is_open = RwSignal::new(false);
    let label = move || match choices.get() {
        Some(choices) if choices.failing.is_empty() => "Choose failing tests".into(),
        Some(choices) => format!(
            "{} of {} tests fail{}",
            choices.failing.len(),
            choices.test_count,
            if choices.failing.len() == 1 { "s" } else { "" }
        ),
        None => "Failing tests".into(),
    };
    let origin = || match get_ranking_params() {
        RankingParams {
            failing: Some(_), ..
        } => Some("picked"),
        RankingParams {
            outcomes: Some(_), ..
        } => Some("JUnit"),
        _ => None,
    };
    let is_needed = move || {
        choices
            .get()
            .is_some_and(|choices| choices.failing.is_empty())
    };
    // The ranking for an accepted report is shown on the page behind the dialog.
    Effect::new(move || {
        JUNIT_ACCEPTED.track();
        is_open.set(false);
    });
    view! {
        <button class="failing" class:primary=is_needed aria-haspopup="dialog" on:click=move |_| is_open.set(true)>
            {label}
            {move || origin().map(|origin| view! { <span class="badge">{origin}</span> })}
        </button>
        <Dialog title="Failing tests" is_open>{render_picker(choices, is_open)}</Dialog>
    }
}

fn render_picker(choices: ResponseSignal<RankingChoices>, is_open: RwSignal<bool>) -> AnyView {
    let (search, error) = (RwSignal::new(String::new()), DialogError::default());
    // `params` is untracked, so that a row does not move when it is checked.
    let tests = use_response(move || {
        Some(SearchTests {
            params: untrack(get_ranking_params),
            search: search.get(),
        })
    });
    let failing = Memo::new(move |_| {
        get_ranking_params()
            .failing
            .or_else(|| Some(choices.get()?.failing.clone()))
            .unwrap_or_default()
    });
    let item = move |name: &String| {
        let (checked_name, toggled_name) = (name.clone(), name.clone());
        let toggle = move |event| {
            let mut names = failing.get_untracked();
            names.retain(|name| *name != toggled_name);
            names.extend(event_target_checked(&event).then(|| toggled_name.clone()));
            set_failing(Some(names));
        };
        view! {
            <li>
                <label>
                    <input type="checkbox" prop:checked=move || failing.read().contains(&checked_name) on:change=toggle />
                    <span class="mono">{name.clone()}</span>
                </label>
            </li>
        }
    };
    let list = tests.render(move |matches| {
        let hint = match (matches.omitted_count, matches.names.len()) {
            (0, 0) => "No test matches the search.".into(),
            (0, _) => "Tests that are not ticked pass.".into(),
            (omitted_count, _) => format!("Search to find the other {omitted_count}."),
        };
        view! { <ul class="tests">{matches.names.iter().map(item).collect::<Vec<_>>()}</ul><p class="muted">{hint}</p> }
    });
    view! {
        <input type="search" aria-label="Search tests" placeholder="Search tests" on:input=move |event| search.set(event_target_value(&event)) />
        {list}
        {render_paste_box(error)}
        {error.render()}
        <div class="row">
            <FileButton on_select=move |reports| error.spawn_and_report(read_junit(reports))>"From JUnit reports…"</FileButton>
            <button on:click=|_| set_failing(Some(Vec::new()))>"None"</button>
            <button on:click=|_| set_failing(None)>"As in the case"</button>
            <span class="spacer"></span>
            <button class="primary" on:click=move |_| is_open.set(false)>"Done"</button>
        </div>
    }
    .into_any()
}

fn render_paste_box(error: DialogError) -> AnyView {
    let (text, status_text) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let apply = move |_| {
        let request = ParseFailingTests {
            params: untrack(get_ranking_params),
            text: text.get_untracked(),
        };
        error.spawn_and_report(async move {
            let ParsedFailingTests {
                names,
                unmatched_lines,
            } = send_request(request).await?;
            let examples = unmatched_lines[..unmatched_lines.len().min(3)].join("; ");
            status_text.try_set(match unmatched_lines.len() {
                0 => format!("Tests found: {}.", names.len()),
                line_count => format!(
                    "Tests found: {}. Lines that name no test, or several: {line_count} ({examples}).",
                    names.len()
                ),
            });
            if !names.is_empty() {
                set_failing(Some(names));
            }
            Ok(())
        });
    };
    view! {
        <div class="row">
            <textarea
                class="spacer"
                rows="2"
                aria-label="Names of failing tests"
                placeholder="Or paste names, or a test runner's output"
                on:input=move |event| text.set(event_target_value(&event))
            ></textarea>
            <button on:click=apply>"Use these"</button>
        </div>
        <p class="muted" role="status" hidden=move || status_text.read().is_empty()>{status_text}</p>
    }
    .into_any()
}

fn set_failing(names: Option<Vec<String>>) {
    route::navigate(|route| route.with_failing(names));
}
