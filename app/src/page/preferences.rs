//! Choices that apply to every workspace, in the browser's local storage.

use leptos::prelude::window;

fn get_storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

pub fn get_preference(key: &str) -> Option<String> {
    get_storage()?.get_item(key).ok()?
}

/// Does nothing in a browser that has no storage.
pub fn set_preference(key: &str, value: &str) {
    let _ = get_storage().map(|storage| storage.set_item(key, value));
}
