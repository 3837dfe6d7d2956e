//! The toolbar of a case's views: technique, level and failing tests.

use faultlens_core::Level;
use faultlens_core::technique::TechniqueAvailability;
use faultlens_views::test_picker::GetChoices;
use faultlens_views::{RankingParams, param};
use leptos::prelude::*;

use super::test_picker::TestPicker;
use super::{checkbox, settings_button};
use crate::page::response::use_response;
use crate::page::route;

/// The current route's ranking parameters. Reading them subscribes to the route.
pub fn get_ranking_params() -> RankingParams {
    RankingParams::from_route(&route::get_current())
}

/// The view's own controls go after the shared ones.
#[component]
pub fn RankingToolbar(
    #[prop(optional)] hide_technique: bool,
    #[prop(optional)] hide_level: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    // The available techniques do not depend on the selected one.
    let choices = use_response(|| Some(GetChoices(get_ranking_params().with_technique(""))));
    let techniques = Memo::new(move |_| {
        choices
            .get()
            .map(|choices| choices.techniques.clone())
            .unwrap_or_default()
    });
    provide_context(techniques);
    let technique = (!hide_technique).then(|| {
        let selected = Signal::derive(|| get_ranking_params().technique);
        let on_select = Callback::new(|id: String| route::navigate(|route| route.with(param::TECHNIQUE, &id)));
        view! { <label class="field"><span>"Technique"</span>{technique_select(None, techniques.into(), selected, on_select)}</label> }
    });
    let level = (!hide_level).then(|| {
        let levels = [
            (Level::Line, "Line"),
            (Level::Function, "Function"),
            (Level::File, "File"),
        ];
        segmented_control(
            "Level",
            param::LEVEL,
            &levels.map(|(level, name)| (level.word(), name)),
            Level::default().word(),
        )
    });
    // The checkbox appears only after a link from a study's tables has set the parameter.
    let has_held_out_option = Memo::new(|_| route::get_current().get(param::HELD_OUT).is_some());
    let held_out = move || {
        let is_on = Signal::derive(|| get_ranking_params().is_held_out);
        let set = Callback::new(|is_on: bool| {
            route::navigate(|route| route.with(param::HELD_OUT, &is_on.to_string()))
        });
        has_held_out_option
            .get()
            .then(|| checkbox("Held-out model", is_on, set))
    };
    view! {
        <div class="toolbar">{technique}{level}<TestPicker choices />{held_out}{settings_button()}{children.map(|children| children())}</div>
    }
}

/// A `<select>` of techniques, grouped by category. A `prompt` is its first option and its label.
pub fn technique_select(
    prompt: Option<&'static str>,
    techniques: Signal<Vec<TechniqueAvailability>>,
    selected: Signal<String>,
    on_select: Callback<String>,
) -> AnyView {
    let option = move |availability: &TechniqueAvailability| {
        let id = availability.id.clone();
        view! {
            <option
                value=availability.id.clone()
                disabled=availability.unavailable_reason.is_some()
                title=availability.unavailable_reason.clone()
                prop:selected=move || *selected.read() == id
            >
                {availability.name.clone()}
            </option>
        }
    };
    let groups = move || {
        let group = |category: &[TechniqueAvailability]| {
            let options: Vec<_> = category.iter().map(option).collect();
            view! { <optgroup label=category[0].category.word()>{options}</optgroup> }
        };
        techniques
            .read()
            .chunk_by(|a, b| a.category == b.category)
            .map(group)
            .collect::<Vec<_>>()
    };
    let on_change = move |event| {
        let select = event_target::<web_sys::HtmlSelectElement>(&event);
        on_select.run(select.value());
        select.set_value(&selected.get_untracked());
    };
    view! {
        <select class="technique" aria-label=prompt.unwrap_or("Technique") on:change=on_change>
            {prompt.map(|prompt| view! { <option value="">{prompt}</option> })}
            {groups}
        </select>
    }
    .into_any()
}

/// A row of buttons that set the route's parameter `key`. `values` are pairs of value and display
/// name.
pub fn segmented_control(
    label: &'static str,
    key: &'static str,
    values: &[(&'static str, &'static str)],
    default: &'static str,
) -> AnyView {
    let selected = route::use_param(key);
    let button = |&(value, name): &(&'static str, &'static str)| {
        let is_pressed =
            move || (selected.read().as_deref().unwrap_or(default) == value).to_string();
        view! { <button aria-pressed=is_pressed on:click=move |_| route::navigate(|route| route.with(key, value))>{name}</button> }
    };
    view! { <div class="segments" role="group" aria-label=label>{values.iter().map(button).collect::<Vec<_>>()}</div> }
        .into_any()
}
