use faultlens_views::registry::{HOME, Scope};
use faultlens_views::report::ICON;
use leptos::prelude::*;

use super::add_to_study::AddToStudyDialog;
use super::share::ShareButton;
use crate::page::components::{FileButton, Icon, Menu, icon};
use crate::page::file_input;
use crate::page::preferences::{get_preference, set_preference};
use crate::page::{route, workspace};

const THEME_KEY: &str = "faultlens-theme";

#[component]
pub fn Masthead() -> impl IntoView {
    let title = Memo::new(|_| workspace::get_metadata().map(|metadata| metadata.title));
    let is_open = Memo::new(move |_| title.read().is_some());
    Effect::new(move || {
        document().set_title(
            &title
                .get()
                .map_or("Faultlens".into(), |title| format!("{title} · Faultlens")),
        );
    });
    if let Some(theme) = get_preference(THEME_KEY) {
        set_theme(&theme);
    }
    let is_case_in_view = Memo::new(|_| file_input::VISIBLE_SCOPE.get() == Some(Scope::Case));
    let is_study_dialog_open = RwSignal::new(false);
    let add_items = move || {
        view! {
            <FileButton on_select=file_input::add_files>"Add files to this case…"</FileButton>
            <button on:click=move |_| is_study_dialog_open.set(true)>"Add this case to a study…"</button>
        }
    };
    view! {
        <div class="masthead">
            <a class="brand" href=|| route::build_href(|route| route.with_view(HOME))>
                <i aria-hidden="true" style:display="contents" inner_html=ICON></i>
                <span>"Faultlens"</span>
            </a>
            <h1 class:visually-hidden=move || !is_open.get()>{move || title.get().unwrap_or("Faultlens".into())}</h1>
            <span class="spacer"></span>
            <Menu label="Open" icon_kind=Icon::Folder class="button quiet">
                <FileButton on_select=file_input::open_files>"Files or a zip…"</FileButton>
                <FileButton on_select=file_input::open_files directory=true>"A folder…"</FileButton>
                {move || is_case_in_view.get().then(add_items)}
            </Menu>
            <AddToStudyDialog is_open=is_study_dialog_open />
            {move || is_open.get().then(ShareButton)}
            <button class="quiet" aria-label="Switch between light and dark" title="Light or dark" on:click=|_| toggle_theme()>
                {icon(Icon::Theme)}
            </button>
        </div>
    }
}

fn set_theme(theme: &str) {
    let _ = document()
        .document_element()
        .map(|root| root.set_attribute("data-theme", theme));
}

fn toggle_theme() {
    let selected_theme = document()
        .document_element()
        .and_then(|root| root.get_attribute("data-theme"));
    let system_query = window()
        .match_media("(prefers-color-scheme: dark)")
        .ok()
        .flatten();
    let is_dark = selected_theme
        .map_or(system_query.is_some_and(|query| query.matches()), |theme| {
            theme == "dark"
        });
    let theme = if is_dark { "light" } else { "dark" };
    set_theme(theme);
    set_preference(THEME_KEY, theme);
}
