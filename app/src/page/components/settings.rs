//! The settings that every technique shares. FLEX's own are in its view.

use faultlens_core::analysis::LineAggregation;
use faultlens_core::{Candidates, Evidence, Settings};
use faultlens_views::param;
use leptos::prelude::*;

use super::{Dialog, Icon, icon};
use crate::page::route;

pub fn settings_button() -> AnyView {
    let (is_open, changed) = (RwSignal::new(false), route::use_param(param::SETTINGS));
    // The accessible name must contain the badge's visible text.
    let label = move || changed.get().map_or("Settings", |_| "Settings changed");
    view! {
        <button aria-label=label title="Settings" aria-haspopup="dialog" on:click=move |_| is_open.set(true)>
            {icon(Icon::Sliders)}
            <span class="badge" hidden=move || changed.read().is_none()>"changed"</span>
        </button>
        <Dialog title="Settings" is_open>{render_form(is_open)}</Dialog>
    }
    .into_any()
}

fn render_form(is_open: RwSignal<bool>) -> AnyView {
    let set_seed = |event| {
        if let Ok(seed) = event_target_value(&event).parse() {
            route::replace(|route| route.with_settings(|settings| settings.seed = seed));
        }
    };
    let checkboxes = vec![
        setting_checkbox(
            "Rank only the files that the matrix, coverage and features all cover",
            |settings| settings.candidates == Candidates::Common,
            |settings, is_checked| {
                settings.candidates = if is_checked {
                    Candidates::Common
                } else {
                    Candidates::Own
                }
            },
        ),
        setting_checkbox(
            "Score a function by its lowest non-zero line, not its best",
            |settings| settings.from_lines == LineAggregation::LowestNonZero,
            |settings, is_checked| {
                settings.from_lines = if is_checked {
                    LineAggregation::LowestNonZero
                } else {
                    LineAggregation::Best
                }
            },
        ),
        setting_checkbox(
            "SIMFL: count only kills by a failed check",
            |settings| settings.filters.checks_only,
            |settings, is_checked| settings.filters.checks_only = is_checked,
        ),
        setting_checkbox(
            "SIMFL: drop subsumed mutants",
            |settings| settings.filters.subsumption,
            |settings, is_checked| settings.filters.subsumption = is_checked,
        ),
    ];
    let evidence = Evidence::ALL.iter().map(|&kind| {
        setting_checkbox(
            kind.word(),
            move |settings| settings.uses_evidence(kind),
            move |settings, is_checked| {
                settings.without.retain(|other| *other != kind);
                settings.without.extend((!is_checked).then_some(kind));
            },
        )
    });
    view! {
        <label class="field">
            <span>"Seed"</span>
            <input type="number" min="0" prop:value=|| route::get_current().get_settings().seed.to_string() on:input=set_seed />
        </label>
        {checkboxes}
        <fieldset><legend>"Evidence to use"</legend>{evidence.collect::<Vec<_>>()}</fieldset>
        <div class="row">
            <button on:click=|_| route::navigate(|route| route.without(param::SETTINGS))>"Reset all"</button>
            <span class="spacer"></span>
            <button class="primary" on:click=move |_| is_open.set(false)>"Done"</button>
        </div>
    }
    .into_any()
}

fn setting_checkbox(
    label: &'static str,
    is_on: impl Fn(&Settings) -> bool + Send + Sync + 'static,
    set: impl Fn(&mut Settings, bool) + Send + Sync + 'static,
) -> AnyView {
    let is_on = Signal::derive(move || is_on(&route::get_current().get_settings()));
    checkbox(
        label,
        is_on,
        Callback::new(move |is_checked| {
            route::navigate(|route| route.with_settings(|settings| set(settings, is_checked)))
        }),
    )
}

pub fn checkbox(label: &'static str, is_on: Signal<bool>, set: Callback<bool>) -> AnyView {
    view! {
        <label class="checkbox">
            <input type="checkbox" prop:checked=is_on on:change=move |event| set.run(event_target_checked(&event)) />
            {label}
        </label>
    }
    .into_any()
}
