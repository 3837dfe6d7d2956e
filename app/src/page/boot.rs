//! Bindings to public/boot.js.

use faultlens_core::Error;
use wasm_bindgen::prelude::*;

use crate::message::get_error_message;

#[wasm_bindgen(js_namespace = faultlens)]
extern "C" {
    #[wasm_bindgen(js_name = startWorker)]
    pub fn start_worker(is_importer: bool) -> web_sys::Worker;
    /// Must complete before an importer is started.
    #[wasm_bindgen(catch, js_name = loadImporter)]
    pub async fn load_importer() -> Result<JsValue, JsValue>;
    /// Asks the browser, once, not to evict this origin's storage.
    #[wasm_bindgen(js_name = requestPersistence)]
    pub fn request_persistence();
    /// Returns a `Blob` of a file next to the page.
    #[wasm_bindgen(catch, js_name = fetchFile)]
    pub async fn fetch_file(name: &str) -> Result<JsValue, JsValue>;
    /// Returns a `Blob` of one of this report's packs.
    #[wasm_bindgen(catch, js_name = fetchPack)]
    pub async fn fetch_pack(id: &str) -> Result<JsValue, JsValue>;
    /// Returns a `Map` from each app asset's name to its `Blob`.
    #[wasm_bindgen(catch, js_name = fetchAppAssets)]
    pub async fn fetch_app_assets() -> Result<JsValue, JsValue>;
}

/// Converts an exception from a browser API into an error.
pub fn convert_js_error(error: JsValue) -> Error {
    Error::Request(get_error_message(error))
}
