//! Saves files from the page.

use faultlens_core::{Error, Result};
use faultlens_views::report::{ExportFormat, ExportReport, WorkspaceMetadata};
use faultlens_views::{Download, Request, Route};
use gloo::timers::callback::Timeout;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlAnchorElement, Url};

use crate::message::create_blob;
use crate::page::boot::{self, convert_js_error};
use crate::page::client::send_request;
use crate::page::workspace;

pub fn save_blob(name: &str, blob: &Blob) -> Result<()> {
    // With a specific MIME type, the browser would append an extension to `name`.
    let bytes =
        blob.slice_with_f64_and_f64_and_content_type(0.0, blob.size(), "application/octet-stream");
    let url = bytes
        .and_then(|bytes| Url::create_object_url_with_blob(&bytes))
        .map_err(convert_js_error)?;
    let link: HtmlAnchorElement = document()
        .create_element("a")
        .map_err(convert_js_error)?
        .unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    Timeout::new(60_000, move || drop(Url::revoke_object_url(&url))).forget();
    Ok(())
}

pub fn save_text(name: &str, text: &str) -> Result<()> {
    save_blob(
        name,
        &create_blob(text.as_bytes()).map_err(convert_js_error)?,
    )
}

/// Sends `request`, and saves the file that the worker creates.
pub async fn save_response(request: impl Request<Response = Download>) -> Result<()> {
    let Download { name, path } = send_request(request).await?;
    save_blob(&name, &workspace::take_file(&path).ok_or(Error::Cancelled)?)
}

pub async fn save_report(
    format: ExportFormat,
    metadata: WorkspaceMetadata,
    route: Route,
    has_source: bool,
) -> Result<()> {
    let mut assets = Vec::new();
    let blobs_by_name: js_sys::Map = boot::fetch_app_assets()
        .await
        .map_err(convert_js_error)?
        .into();
    blobs_by_name.for_each(&mut |blob, name| {
        assets.extend(name.as_string().map(|name| (name, blob.into())))
    });
    save_response(ExportReport {
        format,
        assets_directory: workspace::upload_temporary_files(assets),
        about: metadata,
        route,
        has_source,
    })
    .await
}
