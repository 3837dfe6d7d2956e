//! The rank table. It is virtualised: only the rows near the viewport are in the DOM.

use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::{Level, Location};
use faultlens_views::param;
use faultlens_views::rank_table::{
    COMPARED_TECHNIQUE, ExportRanking, GetRows, RankRow, SORT, SORT_BY_NAME, TableHeader,
    TableParams,
};
use leptos::prelude::*;
use leptos::{ev, html};

use crate::page::components::elements::render_message;
use crate::page::components::{
    Icon, RankingToolbar, download, export_menu, icon, technique_select,
};
use crate::page::response::use_response;
use crate::page::{notice, route};

/// As in rank.css.
const ROW_REM: usize = 2;
/// The window moves in steps of this many rows, and extends as far beyond each edge of the
/// viewport.
const SCROLL_STEP_ROWS: usize = 12;

pub fn render() -> AnyView {
    let table_params = Memo::new(|_| TableParams::from_route(&route::get_current()));
    let scroller = NodeRef::<html::Div>::new();
    let range = RwSignal::new(get_visible_range(None));
    let measure = move || {
        let new_range = get_visible_range(scroller.get_untracked().as_deref());
        range.maybe_update(|range| std::mem::replace(range, new_range) != new_range);
    };
    let resize_listener = window_event_listener(ev::resize, move |_| measure());
    on_cleanup(move || resize_listener.remove());
    Effect::new(move || {
        table_params.track();
        scroller
            .get_untracked()
            .inspect(|scroller| scroller.set_scroll_top(0));
    });

    let window = use_response(move || {
        let (start, count) = range.get();
        Some(GetRows {
            table_params: table_params.get(),
            start,
            count,
        })
    });
    let header = Memo::new(move |_| window.get().map(|window| window.header.clone()));
    let rows = move || {
        let Some(window) = window.get() else {
            return Vec::new();
        };
        let level = window.header.level;
        (window.start..)
            .zip(&window.rows)
            .map(|(index, row)| (index, level, row.clone()))
            .collect()
    };
    let rows_above = move || window.get().map_or(0, |window| window.start);
    let rows_below = move || {
        window.get().map_or(0, |window| {
            window.header.match_count - window.start - window.rows.len()
        })
    };
    let notes = move || {
        let note = |note: String| view! { <div class="notice" role="note"><p>{render_message(&note)}</p></div> };
        header
            .get()
            .map(|header| header.notes.into_iter().map(note).collect::<Vec<_>>())
    };
    let summary = move || {
        let parts: Vec<_> = header
            .get()?
            .summary
            .into_iter()
            .map(|part| view! { <span>{part}</span> })
            .collect();
        Some(view! { <div class="rank-summary" role="status">{parts}</div> })
    };
    view! {
        <RankingToolbar>{render_controls(table_params)}</RankingToolbar>
        {window.render_error()}
        {notes}
        <div
            class="ranks"
            role="region"
            aria-label="Ranking"
            tabindex="0"
            aria-busy=move || window.is_pending().to_string()
            hidden=move || header.read().is_none()
            node_ref=scroller
            on:scroll=move |_| measure()
        >
            <table class="data" aria-rowcount=move || header.read().as_ref().map(|header| header.match_count + 1)>
                <thead>{move || header.get().map(render_header)}</thead>
                <tbody>
                    {render_spacer(Signal::derive(rows_above))}
                    <For each=rows key=|row| row.clone() children=|(index, level, row)| render_row(index, level, row) />
                    {render_spacer(Signal::derive(rows_below))}
                </tbody>
            </table>
        </div>
        {summary}
    }
    .into_any()
}

/// The index of the first row to request, and the row count.
fn get_visible_range(scroller: Option<&web_sys::HtmlElement>) -> (usize, usize) {
    let header = scroller.and_then(|scroller| scroller.query_selector("thead").ok()?);
    let height = header
        .map_or(0.0, |header| header.get_bounding_client_rect().height())
        .max(14.0 * ROW_REM as f64);
    let top = scroller.map_or(0, |scroller| scroller.scroll_top());
    let viewport_height = window()
        .inner_height()
        .ok()
        .and_then(|height| height.as_f64())
        .unwrap_or(0.0);
    let first = (f64::from(top) / height) as usize / SCROLL_STEP_ROWS * SCROLL_STEP_ROWS;
    (
        first.saturating_sub(SCROLL_STEP_ROWS),
        (viewport_height / height) as usize + 3 * SCROLL_STEP_ROWS,
    )
}

fn render_spacer(rows: Signal<usize>) -> AnyView {
    let height = move || format!("{}rem", ROW_REM * rows.get());
    view! { <tr class="gap" aria-hidden="true"><td style:height=height></td></tr> }.into_any()
}

fn render_controls(table_params: Memo<TableParams>) -> AnyView {
    let techniques = use_context::<Memo<Vec<TechniqueAvailability>>>()
        .map(Signal::from)
        .unwrap_or_default();
    let add = Callback::new(|id: String| set_compared(&id, true));
    let search = |event| {
        let text = Some(event_target_value(&event)).filter(|text| !text.is_empty());
        route::replace(|route| route.with_all(param::SEARCH, Vec::from_iter(text)));
    };
    let export = Callback::new(move |format| {
        notice::spawn_and_report(download::save_response(ExportRanking {
            table_params: table_params.get_untracked(),
            format,
        }));
    });
    view! {
        {technique_select(Some("Compare with…"), techniques, Signal::stored(String::new()), add)}
        <span class="spacer"></span>
        <input type="search" aria-label="Search the ranking" placeholder="Search" prop:value=move || table_params.get().search on:input=search />
        {export_menu(export)}
    }
    .into_any()
}

fn set_compared(id: &str, is_shown: bool) {
    route::navigate(|route| {
        let mut ids = route.get_all(COMPARED_TECHNIQUE);
        ids.retain(|other| other != id);
        ids.extend(is_shown.then(|| id.to_owned()));
        route.with_all(COMPARED_TECHNIQUE, ids)
    });
}

fn render_header(header: TableHeader) -> AnyView {
    let (element, location_heading) = match header.level {
        Level::Line => ("Line", Some("Location")),
        Level::Function => ("Function", Some("File")),
        Level::File => ("File", None),
    };
    let compared_cells = header.compared.into_iter().map(|(id, name)| {
        let (removed_id, label) = (id.clone(), format!("Remove {name}"));
        let remove = view! { <button aria-label=label on:click=move |_| set_compared(&removed_id, false)>{icon(Icon::Close)}</button> };
        render_sortable_header("compared number", id, name, Some(remove.into_any()))
    });
    view! {
        <tr aria-rowindex="1">
            {render_sortable_header("rank number", String::new(), "Rank".into(), None)}
            {render_sortable_header("element", SORT_BY_NAME.into(), element.into(), None)}
            {location_heading.map(|location_heading| view! { <th class="location" scope="col">{location_heading}</th> })}
            {header.has_evidence.then(|| view! { <th class="evidence" scope="col">"Evidence"</th> })}
            <th class="score number" scope="col">{if header.is_probability { "Probability" } else { "Score" }}</th>
            {compared_cells.collect::<Vec<_>>()}
        </tr>
    }
    .into_any()
}

fn render_sortable_header(
    class: &'static str,
    column: String,
    name: String,
    extra: Option<AnyView>,
) -> AnyView {
    let (sort, ascending, descending) =
        (route::use_param(SORT), column.clone(), format!("-{column}"));
    let order = Memo::new(move |_| match sort.get().unwrap_or_default() {
        sort if sort == ascending => Some("ascending"),
        sort => (sort == descending).then_some("descending"),
    });
    let on_click = move |_| {
        let sign = if order.get_untracked() == Some("ascending") {
            "-"
        } else {
            ""
        };
        route::navigate(|route| route.with(SORT, &format!("{sign}{column}")));
    };
    view! { <th class=class scope="col" aria-sort=order><button on:click=on_click>{name}</button>{extra}</th> }.into_any()
}

fn render_row(index: usize, level: Level, row: RankRow) -> AnyView {
    let Location {
        file,
        function,
        line,
    } = &row.location;
    let file_and_line = format!("{file}:{}", line.unwrap_or_default());
    let (name, location_text) = match (level, row.code) {
        (Level::Line, Some(code)) => (code, Some(format!("{file_and_line}  {function}"))),
        (Level::Line, None) => (file_and_line, Some(function.to_string())),
        (Level::Function, _) => (function.to_string(), Some(file.to_string())),
        (Level::File, _) => (file.to_string(), None),
    };
    let element = row.location.clone();
    let explanation_href =
        move || route::build_href(|route| route.with_focus(&element).with_view("why"));
    let compared_cells = row.compared.into_iter().map(|rank| {
        view! { <td class="compared number">{if rank.is_empty() { "not ranked".into() } else { rank }}</td> }
    });
    view! {
        <tr aria-rowindex=index + 2 class:faulty=row.is_faulty>
            <td class="rank number">{row.rank}</td>
            <td class="element">
                <div>
                    <a class="mono" href=explanation_href title=name.clone()>{name.clone()}</a>
                    {row.is_faulty.then(|| view! { <span class="badge fault">"fault"</span> })}
                </div>
            </td>
            {location_text.map(|location_text| view! { <td class="location muted" title=location_text.clone()>{location_text.clone()}</td> })}
            {row.evidence.map(|text| view! { <td class="evidence muted" title=text.clone()>{text.clone()}</td> })}
            <td class="score number">
                <div>{row.score}<span class="heat"><i style:width=format!("{}%", row.heat)></i></span></div>
            </td>
            {compared_cells.collect::<Vec<_>>()}
        </tr>
    }
    .into_any()
}
