//! The [`Route`] in the address bar. Plain links change it too, and Back restores it.

use std::sync::LazyLock;

use faultlens_views::Route;
use gloo::events::EventListener;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

static ROUTE: LazyLock<ArcRwSignal<Route>> =
    LazyLock::new(|| ArcRwSignal::new(read_from_location()));

fn read_from_location() -> Route {
    Route::parse(&location().hash().unwrap_or_default())
}

pub(super) fn listen_for_changes() {
    EventListener::new(&window(), "hashchange", |_| ROUTE.set(read_from_location())).forget();
}

/// The current route. Reading it subscribes to changes.
pub fn get_current() -> Route {
    ROUTE.get()
}

pub fn get_untracked() -> Route {
    ROUTE.get_untracked()
}

/// A memo of the parameter `key`, which notifies only when that parameter changes.
pub fn use_param(key: &'static str) -> Memo<Option<String>> {
    Memo::new(move |_| ROUTE.read().get(key).map(String::from))
}

/// The `href` of a link to a changed route.
pub fn build_href(change: impl FnOnce(Route) -> Route) -> String {
    change(get_current()).to_string()
}

/// Changes the route, and adds a history entry.
pub fn navigate(change: impl FnOnce(Route) -> Route) {
    set_route(
        change(get_untracked()),
        web_sys::History::push_state_with_url,
    );
}

/// Changes the route without a new history entry, for text inputs and sliders.
pub fn replace(change: impl FnOnce(Route) -> Route) {
    set_route(
        change(get_untracked()),
        web_sys::History::replace_state_with_url,
    );
}

type HistoryUpdate = fn(&web_sys::History, &JsValue, &str, Option<&str>) -> Result<(), JsValue>;

fn set_route(route: Route, update_history: HistoryUpdate) {
    if route != get_untracked() {
        // A browser may throttle frequent history updates. The view is updated regardless.
        let url = route.to_string();
        let _ = window()
            .history()
            .and_then(|history| update_history(&history, &JsValue::NULL, "", Some(&url)));
        ROUTE.set(route);
    }
}
