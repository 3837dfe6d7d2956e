//! Basic elements. Each `view!` is compiled separately, so sharing these keeps the module small.

use faultlens_core::Location;
use faultlens_core::explain::MutantDiff;
use faultlens_views::Route;
use faultlens_views::source::Token;
use leptos::prelude::*;

use crate::page::route;

pub fn span(class: &'static str, text: impl Into<String>) -> AnyView {
    view! { <span class=class>{text.into()}</span> }.into_any()
}

pub fn div(class: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{children}</div> }.into_any()
}

/// A view that re-renders when its signals change. Its elements are updated in place, and so keep
/// the keyboard focus.
pub fn reactive(render: impl Fn() -> Vec<AnyView> + Send + 'static) -> AnyView {
    (Box::new(render) as Box<dyn Fn() -> Vec<AnyView> + Send>).into_any()
}

/// A button, which is disabled without an action.
pub fn button(
    class: &'static str,
    text: impl Into<String>,
    action: Option<Callback<()>>,
) -> AnyView {
    let on_click = move |_| action.iter().for_each(|action| action.run(()));
    view! { <button class=class disabled=action.is_none() on:click=on_click>{text.into()}</button> }
        .into_any()
}

/// An action that navigates to the route that `change` returns.
pub fn navigation_action(
    change: impl Fn(Route) -> Route + Send + Sync + 'static,
) -> Option<Callback<()>> {
    Some(Callback::new(move |()| route::navigate(&change)))
}

/// A link to an element in one of the views.
pub fn link(
    class: &'static str,
    view: &'static str,
    location: &Location,
    children: Vec<AnyView>,
) -> AnyView {
    let location = location.clone();
    let href = move || route::build_href(|route| route.with_focus(&location).with_view(view));
    view! { <a class=class href=href>{children}</a> }.into_any()
}

pub fn fault_badge(is_faulty: bool) -> AnyView {
    is_faulty.then(|| span("badge fault", "fault")).into_any()
}

/// A labelled `<select>`. `options` are pairs of value and display name.
pub fn select(
    label: &'static str,
    options: Vec<(String, String)>,
    selected: &str,
    on_select: Callback<String>,
) -> AnyView {
    let option = |(value, name): (String, String)| {
        let is_selected = value == selected;
        view! { <option value=value prop:selected=is_selected>{name}</option> }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=label on:change=move |event| on_select.run(event_target_value(&event))>
                {options.into_iter().map(option).collect::<Vec<_>>()}
            </select>
        </label>
    }
    .into_any()
}

/// A slider that displays a fraction from 0 to 1. Its value is in percent.
pub fn slider(
    label: &'static str,
    percent: Signal<u32>,
    update_route: fn(Route, u32) -> Route,
) -> AnyView {
    let on_input = move |event| {
        route::replace(|route| update_route(route, event_target_value(&event).parse().unwrap_or(0)))
    };
    let value_text = move || format!("{:.2}", f64::from(percent.get()) / 100.0);
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="range" aria-label=label aria-valuetext=value_text prop:value=move || percent.get().to_string() on:input=on_input />
            <span class="mono">{value_text}</span>
        </label>
    }
    .into_any()
}

/// A scrollable region that the keyboard can focus.
pub fn scroll_region(class: &'static str, label: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <div class=class role="group" aria-label=label tabindex="0">{children}</div> }
        .into_any()
}

pub fn table(class: &'static str, head: Vec<AnyView>, rows: Vec<AnyView>) -> AnyView {
    view! { <table class=class><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table> }
        .into_any()
}

pub fn tr(class: &'static str, cells: Vec<AnyView>) -> AnyView {
    view! { <tr class=class>{cells}</tr> }.into_any()
}

pub fn th(class: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <th class=class>{children}</th> }.into_any()
}

pub fn td(class: &'static str, child: AnyView) -> AnyView {
    view! { <td class=class>{child}</td> }.into_any()
}

pub fn heading(text: impl Into<String>) -> AnyView {
    view! { <h2>{text.into()}</h2> }.into_any()
}

pub fn code(tokens: Vec<Token>) -> AnyView {
    let token = |(class, text): Token| match class {
        'c' => span("comment", text),
        'f' => span("call", text),
        'k' => span("keyword", text),
        'n' => span("numeral", text),
        's' => span("string", text),
        _ => text.into_any(),
    };
    view! { <code>{tokens.into_iter().map(token).collect::<Vec<_>>()}</code> }.into_any()
}

/// A mutant's line before and after the change. Signs mark the two lines, so colour is not the only
/// cue.
pub fn diff(
    MutantDiff {
        before,
        removed,
        added,
        after,
    }: &MutantDiff,
) -> AnyView {
    let line = |class, sign, text: &String| {
        let text = vec![span("", before), span("changed", text), span("", after)];
        div(class, vec![span("sign", sign), div("text", text)])
    };
    div(
        "diff",
        vec![line("removed", "−", removed), line("added", "+", added)],
    )
}

/// Capitalises `message`, and renders its text in backticks as code.
pub fn render_message(message: &str) -> AnyView {
    let mut characters = message.chars();
    let message: String = characters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(characters)
        .collect();
    let spans = message
        .split('`')
        .map(String::from)
        .enumerate()
        .map(|(index, span)| match index % 2 {
            0 => span.into_any(),
            _ => view! { <code>{span}</code> }.into_any(),
        });
    spans.collect::<Vec<_>>().into_any()
}
