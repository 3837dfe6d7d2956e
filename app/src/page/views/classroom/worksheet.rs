//! An editable kill matrix, beside its ranking and each score's formula.

use faultlens_core::explain::FormulaEvaluation;
use faultlens_views::classroom::param::MODEL;
use faultlens_views::classroom::scoring::{
    RankWorksheet, WORKSHEET_MODELS, WorksheetRanking, find_model,
};
use faultlens_views::classroom::worksheet::{SHOP_SOURCE, Worksheet};
use faultlens_views::source::highlight;
use leptos::prelude::*;

use super::editor::{Editor, render_grid};
use super::toolbar::render_toolbar;
use crate::page::components::elements::{
    code, div, fault_badge, reactive, scroll_region, select, span,
};
use crate::page::response::use_response;
use crate::page::route;

pub fn render(key: &'static str) -> AnyView {
    let (editor, sheet) = (
        Editor(key),
        Memo::new(move |_| Worksheet::from_route(&route::get_current(), key)),
    );
    let selected_model = route::use_param(MODEL);
    let model_id = move || find_model(selected_model.read().as_deref().unwrap_or("pm-add-fp")).id;
    let response = use_response(move || Some(RankWorksheet(sheet.get(), model_id().into())));
    let models = move || {
        let options = WORKSHEET_MODELS.map(|id| (id.into(), find_model(id).name.into()));
        vec![select(
            "Model",
            options.into(),
            model_id(),
            Callback::new(|id: String| route::navigate(|route| route.with(MODEL, &id))),
        )]
    };
    let side = div(
        "stack side",
        vec![
            reactive(models),
            response.render(move |ranking| render_ranking(&ranking, sheet)),
        ],
    );
    let mut main = vec![scroll_region(
        "wide",
        "Kill matrix",
        vec![reactive(move || {
            vec![render_grid(editor, &sheet.read(), response)]
        })],
    )];
    if !editor.is_custom() {
        let lines = highlight("shop.py", SHOP_SOURCE.as_bytes())
            .into_iter()
            .filter(|line| !line.is_empty());
        main.push(scroll_region(
            "wide shop",
            "The program before the fault",
            lines.map(code).collect(),
        ));
    }
    let tools = editor.is_custom().then(|| render_toolbar(editor, sheet));
    (
        tools,
        div("stage worksheet padded", vec![div("stack", main), side]),
    )
        .into_any()
}

fn render_ranking(worksheet_ranking: &WorksheetRanking, sheet: Memo<Worksheet>) -> AnyView {
    let sheet = sheet.read();
    let function = |(rank, name, evaluation): &(String, String, FormulaEvaluation)| {
        let steps = evaluation
            .get_intermediate_step()
            .map_or(String::new(), |numbers| format!("{numbers} = "));
        let score = vec![span("muted", steps), span("result", &evaluation.result)];
        let name = vec![
            span("mono", name),
            fault_badge(!sheet.is_fault_hidden && *name == sheet.fault),
        ];
        div(
            "ranked",
            vec![
                span("rank-label", rank),
                div("row", name),
                div("sum", score),
            ],
        )
    };
    let formula = worksheet_ranking.functions.first().map(|(.., evaluation)| {
        span(
            "muted",
            format!("A function's score is {}.", evaluation.formula),
        )
    });
    let list: Vec<_> = worksheet_ranking.functions.iter().map(function).collect();
    view! { <div class="stack" aria-live="polite">{formula}<div>{list}</div></div> }.into_any()
}
