use faultlens_core::table::TableFormat;

use leptos::prelude::*;

use super::{Icon, Menu};

const FORMATS: [(TableFormat, &str); 4] = [
    (TableFormat::Csv, "CSV"),
    (TableFormat::Json, "JSON"),
    (TableFormat::Markdown, "Markdown"),
    (TableFormat::Latex, "LaTeX"),
];

/// An "Export" menu that calls `save` with the selected table format.
pub fn export_menu(save: Callback<TableFormat>) -> AnyView {
    let items = FORMATS
        .map(|(format, name)| view! { <button on:click=move |_| save.run(format)>{name}</button> });
    view! { <Menu label="Export" icon_kind=Icon::Download>{Vec::from(items)}</Menu> }.into_any()
}
