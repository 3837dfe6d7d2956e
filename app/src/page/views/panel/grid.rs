use faultlens_views::Route;
use faultlens_views::panel::{ExportGrid, Grid, GridCell};
use faultlens_views::study_edit::RemoveCase;
use leptos::html;
use leptos::prelude::*;

use crate::page::client::send_request;
use crate::page::components::elements::{
    div, render_message, scroll_region, span, table, td, th, tr,
};
use crate::page::components::{download, export_menu};
use crate::page::{notice, route};

pub fn render(id: &'static str, grid: &Grid) -> AnyView {
    let name = grid.name.clone();
    let export = export_menu(Callback::new(move |format| {
        let (route, name) = (route::get_untracked().with_view(id), name.clone());
        notice::spawn_and_report(download::save_response(ExportGrid {
            route,
            name,
            format,
        }));
    }));
    let heading = NodeRef::<html::H3>::new();
    if grid.is_selection {
        // Focus scrolls the list into view, and keyboard navigation continues from it.
        heading.on_load(|heading| drop(heading.focus()));
    }
    let columns = grid.columns.iter().map(|(name, is_number)| {
        th(
            get_cell_class(*is_number, false),
            vec![name.clone().into_any()],
        )
    });
    let row = |row: &Vec<GridCell>| {
        let cells = row.iter().zip(&grid.columns);
        tr(
            "",
            cells
                .map(|(cell, column)| render_cell(cell, column.1))
                .collect(),
        )
    };
    let table = table(
        "data",
        columns.collect(),
        grid.rows.iter().map(row).collect(),
    );
    let mut head =
        vec![view! { <h3 tabindex="-1" node_ref=heading>{grid.title.clone()}</h3> }.into_any()];
    head.extend(
        grid.links
            .iter()
            .map(|(text, target)| render_link(text, target)),
    );
    head.push(export);
    let mut parts = vec![
        div("head", head),
        scroll_region("scroller", "Table", vec![table]),
    ];
    parts.extend(
        grid.notes
            .iter()
            .map(|note| paragraph("muted", vec![render_message(note)])),
    );
    view! { <section class="grid" data-name=grid.name.clone()>{parts}</section> }.into_any()
}

pub fn paragraph(class: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <p class=class>{children}</p> }.into_any()
}

fn get_cell_class(is_number: bool, is_best: bool) -> &'static str {
    match (is_number, is_best) {
        (_, true) => "number best",
        (true, _) => "number",
        _ => "",
    }
}

pub fn render_link(text: &str, target: &Route) -> AnyView {
    view! { <a href=route::get_untracked().follow_link(target).to_string()>{text.to_owned()}</a> }
        .into_any()
}

fn render_cell(cell: &GridCell, is_number: bool) -> AnyView {
    let text = match (&cell.link, &cell.removable_case) {
        (Some(target), _) => render_link(&cell.text, target),
        (_, Some(case)) => render_remove_button(case.clone()),
        _ => cell.text.clone().into_any(),
    };
    let content = match &*cell.annotation {
        "" => text,
        annotation => vec![text, span("annotation", format!(" {annotation}"))].into_any(),
    };
    td(get_cell_class(is_number, cell.is_best), content)
}

fn render_remove_button(case: String) -> AnyView {
    let label = format!("Remove {case}");
    let prompt = format!("{label} from this study? Files on disk stay as they are.");
    let remove = move |_| {
        if window().confirm_with_message(&prompt) == Ok(true) {
            notice::spawn_and_report(send_request(RemoveCase { case: case.clone() }));
        }
    };
    view! { <button class="quiet" aria-label=label on:click=remove>"Remove"</button> }.into_any()
}
