//! The classroom: the lesson menu, the guide above a lesson's example, and presenter mode.

mod editor;
mod postage;
mod toolbar;
mod worksheet;

use faultlens_views::Route;
use faultlens_views::classroom::param::{LESSON, PRESENTING, SHEET, SHOP, STEP};
use faultlens_views::classroom::worksheet::Worksheet;
use faultlens_views::classroom::{LESSONS, Lesson, LessonStage};
use leptos::ev;
use leptos::prelude::*;

use crate::page::components::elements::{
    button, div, heading, navigation_action, reactive, render_message, span,
};
use crate::page::route;
use crate::page::views::panel;

/// The value of the lesson parameter while the user's own matrix is shown.
const CUSTOM_MATRIX: &str = "own";

pub fn render() -> AnyView {
    let (lesson, presenting) = (route::use_param(LESSON), route::use_param(PRESENTING));
    let stage = Memo::new(|_| {
        Lesson::from_route(&route::get_current()).map(|(lesson, step)| lesson.steps[step].stage)
    });
    let key_listener = window_event_listener(ev::keydown, move |event| {
        // A presenter's remote control sends the page keys.
        let is_presenting = presenting.get_untracked().is_some();
        match &*event.key() {
            "Escape" if is_presenting => route::navigate(|route| route.without(PRESENTING)),
            key @ ("PageDown" | "PageUp") if is_presenting => {
                event.prevent_default();
                route::navigate(|route| move_step(route, key == "PageDown"));
            }
            _ => {}
        }
    });
    on_cleanup(move || key_listener.remove());
    let content = move || {
        let (stage, is_custom) = (stage.get(), lesson.read().as_deref() == Some(CUSTOM_MATRIX));
        untrack(|| match stage {
            Some(LessonStage::Shop) => worksheet::render(SHOP),
            Some(LessonStage::Postage) => postage::render(),
            Some(LessonStage::Study(view)) => panel::render(view),
            None if is_custom => worksheet::render(SHEET),
            None => render_menu(),
        })
    };
    let class = move || {
        if presenting.read().is_some() {
            "classroom presenting"
        } else {
            "classroom"
        }
    };
    view! { <div class=class>{reactive(render_guide)}{content}</div> }.into_any()
}

fn render_menu() -> AnyView {
    let card = |title: String, summary: &'static str, route: Route| {
        view! { <a class="card" href=route.to_string()><strong>{title}</strong>{span("muted", summary)}</a> }.into_any()
    };
    let lessons = move || {
        let lesson = |(number, lesson): (u32, &Lesson)| {
            card(
                format!("{number}. {}", lesson.title),
                lesson.summary,
                lesson.build_start_route(route::get_current()),
            )
        };
        (1..).zip(LESSONS).map(lesson).collect()
    };
    let summary = "Add tests and mutants, and watch the ranking. Save it as CSV, or as an exercise with the fault hidden.";
    let custom_card = move || {
        vec![card(
            "Start from a blank matrix".into(),
            summary,
            route::get_current().with(LESSON, CUSTOM_MATRIX),
        )]
    };
    div(
        "home",
        vec![
            div(
                "stack",
                vec![heading("Lessons"), div("cards", vec![reactive(lessons)])],
            ),
            div(
                "stack",
                vec![
                    heading("Your own example"),
                    div("cards", vec![reactive(custom_card)]),
                ],
            ),
        ],
    )
}

/// Moves one step forward or back. Moving forward performs the step's task instead, if that is not
/// done.
fn move_step(route: Route, is_forward: bool) -> Route {
    let Some((lesson, step)) = Lesson::from_route(&route) else {
        return route;
    };
    match lesson.steps[step]
        .task
        .map(|(_, change)| change(route.clone()))
    {
        Some(completed) if is_forward && !completed.is_equivalent_to(&route) => completed,
        _ if is_forward => route.with(STEP, &(step + 1).min(lesson.steps.len() - 1).to_string()),
        _ => route.with(STEP, &step.saturating_sub(1).to_string()),
    }
}

fn render_guide() -> Vec<AnyView> {
    let route = route::get_current();
    if route.get(LESSON).is_none() {
        return Vec::new();
    }
    let present = match route.get(PRESENTING) {
        Some(_) => button(
            "quiet",
            "Stop presenting",
            navigation_action(|route| route.without(PRESENTING)),
        ),
        None => button(
            "quiet",
            "Present",
            navigation_action(|route| route.with(PRESENTING, "yes")),
        ),
    };
    let back = button(
        "quiet",
        "All lessons",
        navigation_action(|route| route.without(LESSON).without(PRESENTING)),
    );
    let Some((lesson, step_index)) = Lesson::from_route(&route) else {
        let title =
            Some(Worksheet::from_route(&route, SHEET).title).filter(|title| !title.is_empty());
        let title = title.unwrap_or("A matrix of your own".into());
        return vec![div(
            "guide",
            vec![div(
                "row",
                vec![heading(title), span("spacer", ""), back, present],
            )],
        )];
    };
    let (step, step_count) = (&lesson.steps[step_index], lesson.steps.len());
    let step_button = |text, target: Option<usize>| {
        button(
            "",
            text,
            target
                .filter(|&target| target < step_count)
                .and_then(|target| {
                    navigation_action(move |route| route.with(STEP, &target.to_string()))
                }),
        )
    };
    let mut actions = Vec::new();
    if let Some((task, change)) = step.task {
        actions = vec![
            span("task", task),
            button("primary", "Do it for me", navigation_action(change)),
        ];
    }
    actions.extend([
        span("spacer", ""),
        div(
            "segments",
            vec![
                step_button("Back", step_index.checked_sub(1)),
                step_button("Next", Some(step_index + 1)),
            ],
        ),
    ]);
    let position = span(
        "muted",
        format!("{} · step {} of {step_count}", lesson.title, step_index + 1),
    );
    let text = view! { <p aria-live="polite">{render_message(step.text)}</p> }.into_any();
    vec![div(
        "guide",
        vec![
            div(
                "row",
                vec![
                    heading(step.title),
                    position,
                    span("spacer", ""),
                    back,
                    present,
                ],
            ),
            text,
            div("row", actions),
        ],
    )]
}
