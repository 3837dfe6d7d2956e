//! The FLEX view: the paper's Table 2 for this case, with settings that rerank immediately.

use faultlens_core::case::Oracle;
use faultlens_core::explain::get_formula;
use faultlens_core::technique::flex::{FailingAggregate, FlexSettings, PassingAggregate, Sides};
use faultlens_core::technique::spectrum::FORMULAS;
use faultlens_views::flex::{
    ExportFlexTable, FlexRow, FlexTablePage, FlexTables, GetFlexTables, LINES, LINES_PAGE,
    VARIANTS, VARIANTS_PAGE,
};
use faultlens_views::param;
use leptos::prelude::*;

use crate::page::components::elements::{
    button, div, fault_badge, heading, link, navigation_action, reactive, scroll_region, select,
    slider, span, table, td, th, tr,
};
use crate::page::components::{
    RankingToolbar, download, export_menu, get_ranking_params, segmented_control,
};
use crate::page::response::use_response;
use crate::page::{notice, route};

const LEGEND: &str = "Each pair counts the passing and failing tests that run the line. A variant runs only one of the two kinds. \
    Boxed values differ from the original program. Columns show the kept variants that change the most lines on this page.";

pub fn render() -> AnyView {
    let response = use_response(|| Some(GetFlexTables(route::get_current())));
    let export = Callback::new(|format| {
        notice::spawn_and_report(download::save_response(ExportFlexTable(
            untrack(get_ranking_params),
            format,
        )))
    });
    let use_percent = |get_fraction: fn(FlexSettings) -> f64| {
        Signal::derive(move || {
            (100.0 * get_fraction(get_ranking_params().settings.flex)).round() as u32
        })
    };
    let controls = vec![
        slider("σ", use_percent(|flex| flex.sigma), |route, percent| {
            route.with_settings(|settings| settings.flex.sigma = f64::from(percent) / 100.0)
        }),
        slider(
            "Call similarity",
            use_percent(|flex| flex.similarity),
            |route, percent| {
                route
                    .with_settings(|settings| settings.flex.similarity = f64::from(percent) / 100.0)
            },
        ),
        reactive(render_settings),
        span("spacer", ""),
        export_menu(export),
    ];
    view! { <RankingToolbar hide_technique=true hide_level=true>{controls}</RankingToolbar>{response.render(|tables| render_tables(&tables))} }.into_any()
}

fn render_settings() -> Vec<AnyView> {
    let params = get_ranking_params();
    let flex = params.settings.flex;
    let setting = |label, words: &[&str], selected: &str, set: fn(&mut FlexSettings, &str)| {
        let on_select = Callback::new(move |word: String| {
            route::navigate(|route| route.with_settings(|settings| set(&mut settings.flex, &word)))
        });
        select(
            label,
            words
                .iter()
                .map(|&word| (word.into(), word.into()))
                .collect(),
            selected,
            on_select,
        )
    };
    let formulas = FORMULAS
        .iter()
        .map(|formula| (formula.id.into(), formula.name.into()))
        .collect();
    let use_formula = Callback::new(|id: String| {
        route::navigate(|route| route.with(param::TECHNIQUE, &format!("flex-{id}")))
    });
    vec![
        setting(
            "ep",
            PassingAggregate::WORDS,
            flex.ep.word(),
            |flex, word| flex.ep = word.parse().unwrap_or_default(),
        ),
        setting(
            "ef",
            FailingAggregate::WORDS,
            flex.ef.word(),
            |flex, word| flex.ef = word.parse().unwrap_or_default(),
        ),
        setting("Sides", Sides::WORDS, flex.sides.word(), |flex, word| {
            flex.sides = word.parse().unwrap_or_default()
        }),
        setting(
            "Oracle",
            &[&["default"], Oracle::WORDS].concat(),
            flex.oracle.map_or("default", Oracle::word),
            |flex, word| flex.oracle = word.parse().ok(),
        ),
        select(
            "Formula",
            formulas,
            get_formula(&params.technique).id,
            use_formula,
        ),
    ]
}

fn render_tables(
    FlexTables {
        statistics,
        lines,
        variants,
    }: &FlexTables,
) -> AnyView {
    let render_statistic = |(value, label): &(String, String)| {
        div("figure", vec![span("value", value), span("muted", label)])
    };
    let line_filter = segmented_control(
        "Lines",
        LINES,
        &[
            ("ranked", "By rank"),
            ("moved", "Moved"),
            ("all", "In source order"),
        ],
        "ranked",
    );
    let variant_filter = segmented_control(
        "Variants",
        VARIANTS,
        &[("all", "All"), ("kept", "Kept"), ("dropped", "Dropped")],
        "all",
    );
    div(
        "flex stack padded",
        vec![
            div("figures", statistics.iter().map(render_statistic).collect()),
            div(
                "row",
                vec![
                    heading("Lines"),
                    line_filter,
                    render_pager(lines, LINES_PAGE),
                ],
            ),
            render_table("data profile", "Lines", lines),
            span("muted", LEGEND),
            div(
                "row",
                vec![
                    heading("Variants"),
                    variant_filter,
                    render_pager(variants, VARIANTS_PAGE),
                ],
            ),
            render_table("data variants", "Variants", variants),
        ],
    )
}

fn render_pager(table_page: &FlexTablePage, key: &'static str) -> AnyView {
    let [page, page_count] = table_page.page;
    let page_button = |text, target: Option<usize>| {
        button(
            "",
            text,
            target
                .filter(|&target| target < page_count)
                .and_then(|target| {
                    navigation_action(move |route| route.with(key, &target.to_string()))
                }),
        )
    };
    let parts = vec![
        page_button("Previous", page.checked_sub(1)),
        span("muted", format!("{} of {page_count}", page + 1)),
        page_button("Next", Some(page + 1)),
    ];
    div("row pager", if page_count > 1 { parts } else { Vec::new() })
}

fn render_table(class: &'static str, label: &'static str, table_page: &FlexTablePage) -> AnyView {
    let head = table_page
        .columns
        .iter()
        .map(|(name, detail)| th("", vec![span("", name), span("detail", detail)]));
    let row = |FlexRow {
                   location,
                   is_faulty,
                   cells,
               }: &FlexRow| {
        let cell = |(index, (text, is_highlighted)): (usize, &(String, bool))| match index {
            0 => th(
                "",
                vec![
                    link("", "source", location, vec![span("", text)]),
                    fault_badge(*is_faulty),
                ],
            ),
            _ => td("", span(if *is_highlighted { "moved" } else { "" }, text)),
        };
        tr(
            if *is_faulty { "faulty" } else { "" },
            cells.iter().enumerate().map(cell).collect(),
        )
    };
    let empty_message = table_page
        .rows
        .is_empty()
        .then(|| div("padded muted", vec![span("", "None under these settings.")]));
    scroll_region(
        "wide",
        label,
        vec![
            table(
                class,
                head.collect(),
                table_page.rows.iter().map(row).collect(),
            ),
            empty_message.into_any(),
        ],
    )
}
