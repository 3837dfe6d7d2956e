//! The source view. It is virtualised: only the lines near the viewport are in the DOM.

use faultlens_core::Location;
use faultlens_views::RankingParams;
use faultlens_views::source::{GetSourceLines, GetSourceOutline, SourceLine, SourceOutline};
use faultlens_views::why::ExplainElement;
use leptos::prelude::*;
use leptos::{ev, html};

use crate::page::components::elements::{
    button, code, div, link, navigation_action, reactive, render_message, scroll_region, select,
    span,
};
use crate::page::components::{RankingToolbar, get_ranking_params, render_explanation};
use crate::page::response::{ResponseSignal, use_response};
use crate::page::route;

/// As in source.css.
const LINE_REM: f64 = 1.5;
/// The window moves in steps of this many lines, and extends as far beyond each edge of the
/// viewport.
const SCROLL_STEP_LINES: usize = 12;

pub fn render() -> AnyView {
    let outline = use_response(|| {
        Some(GetSourceOutline {
            params: get_ranking_params(),
            focus: route::get_current().get_focus(),
        })
    });
    let explanation = use_response(move || {
        let outline = outline.get()?;
        let params = RankingParams {
            level: outline.level?,
            ..get_ranking_params()
        };
        Some(ExplainElement {
            params,
            focus: Some(outline.focus.clone()),
            list_length: 3,
        })
    });
    let note = move || {
        let notes = outline
            .get()
            .map(|outline| outline.notes.clone())
            .unwrap_or_default();
        Vec::from_iter(
            notes
                .iter()
                .map(|note| div("notice", vec![div("", vec![render_message(note)])])),
        )
    };
    let pane = move || {
        let pane = |view: std::sync::Arc<faultlens_views::why::ExplanationView>| {
            scroll_region(
                "pane",
                "Explanation",
                vec![render_explanation(&view.why, &[])],
            )
        };
        Vec::from_iter(explanation.get().map(pane))
    };
    let tick_strip = move || Vec::from_iter(outline.get().map(|outline| render_ticks(&outline)));
    view! {
        <RankingToolbar hide_level=true>{reactive(move || outline.get().map(|outline| render_controls(&outline)).unwrap_or_default())}</RankingToolbar>
        {outline.render_error()}
        {reactive(note)}
        <div class="split beside-source" hidden=move || outline.get().is_none()>
            {div("file", vec![render_listing(outline), reactive(tick_strip)])}
            {reactive(pane)}
        </div>
    }
    .into_any()
}

fn render_controls(outline: &SourceOutline) -> Vec<AnyView> {
    let files = outline
        .files
        .iter()
        .map(|file| (file.clone(), file.clone()))
        .collect();
    let open = Callback::new(|file: String| {
        route::navigate(|route| route.with_focus(&Location::new(&file, "", None)))
    });
    let step = |text, target: &Option<Location>| {
        button(
            "",
            text,
            target
                .clone()
                .and_then(|target| navigation_action(move |route| route.with_focus(&target))),
        )
    };
    let [before, after] = &outline.adjacent_suspects;
    vec![
        select("File", files, &outline.focus.file, open),
        div(
            "segments",
            vec![
                step("Previous suspect", before),
                step("Next suspect", after),
            ],
        ),
    ]
}

fn render_listing(outline: ResponseSignal<SourceOutline>) -> AnyView {
    let scroller = NodeRef::<html::Div>::new();
    let focus = Memo::new(move |_| {
        outline
            .get()
            .map(|outline| outline.focus.clone())
            .unwrap_or_default()
    });
    let count = move || outline.get().map_or(1, |outline| outline.line_count);
    let line_height = move |scroller: &web_sys::HtmlElement| {
        let total_height = scroller
            .first_element_child()
            .map_or(0.0, |content| content.get_bounding_client_rect().height());
        (total_height / untrack(count) as f64).max(10.0)
    };
    let range = RwSignal::new((0, 0));
    let measure = move || {
        let Some(scroller) = scroller.try_get_untracked().flatten() else {
            return;
        };
        let [top, height] = [scroller.scroll_top(), scroller.client_height()].map(|pixels| {
            (f64::from(pixels) / line_height(&scroller)) as usize / SCROLL_STEP_LINES
        });
        let new_range = (
            top.saturating_sub(1) * SCROLL_STEP_LINES,
            (height + 4) * SCROLL_STEP_LINES,
        );
        range.maybe_update(|range| std::mem::replace(range, new_range) != new_range);
    };
    let resize_listener = window_event_listener(ev::resize, move |_| measure());
    on_cleanup(move || resize_listener.remove());
    Effect::new(move || {
        let line = f64::from(focus.get().line.unwrap_or(1));
        // By the next frame the listing has this file's height.
        request_animation_frame(move || {
            if let Some(scroller) = scroller.try_get_untracked().flatten() {
                let (top, height) = (
                    f64::from(scroller.scroll_top()),
                    f64::from(scroller.client_height()),
                );
                let line_offset = (line - 0.5) * line_height(&scroller);
                if !(top..top + height).contains(&line_offset) {
                    scroller.set_scroll_top((line_offset - height / 3.0) as i32);
                }
            }
            measure();
        });
    });

    let lines = use_response(move || {
        let (start, count) = range.get();
        Some(GetSourceLines {
            params: get_ranking_params(),
            file: outline.get()?.focus.file.to_string(),
            start,
            count,
        })
    });
    let lines = move || {
        lines
            .get()
            .map(|lines| Vec::clone(&lines))
            .unwrap_or_default()
    };
    view! {
        <div class="source" role="region" aria-label="Source" tabindex="0" node_ref=scroller on:scroll=move |_| measure()>
            <div style:height=move || format!("{}rem", LINE_REM * count() as f64)>
                <For each=lines key=SourceLine::clone children=move |line| render_line(line, focus) />
            </div>
        </div>
    }
    .into_any()
}

fn render_line(
    SourceLine {
        location,
        tokens,
        is_known,
        rank,
        score,
        heat,
        badges,
    }: SourceLine,
    focus: Memo<Location>,
) -> AnyView {
    let number = location.line.unwrap_or(1);
    let title = (!rank.is_empty()).then(|| format!("Rank {rank}, score {score}"));
    let mut parts = vec![
        span("rank", rank),
        span("gauge", ""),
        span("number", number.to_string()),
        code(tokens),
    ];
    parts.extend(badges.into_iter().map(|text| {
        span(
            if text == "fault" {
                "badge fault"
            } else {
                "badge"
            },
            text,
        )
    }));
    let style = format!(
        "top: {}rem; --share: {heat}%",
        LINE_REM * f64::from(number - 1)
    );
    let is_current = move || (focus.read().line == Some(number)).then_some("true");
    let content = if is_known {
        link("text", "source", &location, parts)
    } else {
        div("text", parts)
    };
    view! { <div class="line" style=style title=title aria-current=is_current>{content}</div> }
        .into_any()
}

/// An overview strip of the file's suspicious lines. Keyboard users have the two "suspect" buttons
/// instead.
fn render_ticks(outline: &SourceOutline) -> AnyView {
    let tick = |(location, heat): &(Location, u8)| {
        let style = format!(
            "top: {:.2}%; --share: {heat}%",
            100.0 * f64::from(location.line.unwrap_or(1) - 1) / outline.line_count as f64
        );
        let location = location.clone();
        view! { <i style=style on:click=move |_| route::navigate(|route| route.with_focus(&location))></i> }
    };
    view! { <div class="ticks" aria-hidden="true">{outline.ticks.iter().map(tick).collect::<Vec<_>>()}</div> }.into_any()
}
