//! The page. It parses and trains nothing: it sends requests to the worker, and renders the
//! responses.
//!
//! Each module imports only from those before it:
//!
//! | Layer | Modules |
//! |---|---|
//! | Browser APIs | `boot`, `preferences`, `route`, `storage` |
//! | Worker client | `files`, `client` |
//! | State | `notice`, `workspace`, `response`, `file_input` |
//! | Rendering | `components`, `views`, `shell` |

mod boot;
mod client;
mod components;
mod file_input;
mod files;
mod notice;
mod preferences;
mod response;
mod route;
mod shell;
mod storage;
mod views;
mod workspace;

use leptos::prelude::*;
use wasm_bindgen::prelude::*;

pub fn start() {
    std::panic::set_hook(Box::new(|panic| {
        let message = format!(
            "Faultlens has crashed; reload the page to continue. Your work is saved. {panic}"
        );
        web_sys::console::error_1(&JsValue::from(&message));
        if let Some(body) = document().body() {
            body.set_text_content(Some(&message));
        }
    }));
    route::listen_for_changes();
    client::set_file_listener(workspace::save_worker_changes);
    mount_to_body(shell::Shell);
}
