//! The protocol between the page and the worker. Requests and responses are JSON text, so a new
//! view needs no new message.

use faultlens_core::Error;
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Blob;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToWorker {
    Files(Vec<FileChange>),
    /// Copies, from the browser's storage, of files that the worker has. They invalidate no result.
    Copies(Vec<FileChange>),
    /// Paths of files that exist, and that the page has not loaded yet.
    #[serde(rename = "promised")]
    LazyFiles(Vec<String>),
    Ask {
        name: String,
        json: String,
    },
}

/// For each request, the worker sends any number of the first three messages, then one of the
/// others.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToPage {
    Progress(ProgressUpdate),
    Partial(String),
    Files(Vec<FileChange>),
    Answer(String),
    Error(Error),
    /// The request needs these lazy files. The page loads them and repeats it.
    Needs(Vec<String>),
    /// The worker panicked, and must be replaced.
    Crashed(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ProgressUpdate {
    pub name: String,
    pub done: usize,
    pub total: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// Null removes the file.
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub blob: JsValue,
    /// Differs for each write of the file. Stored results are keyed by their inputs' revisions.
    #[serde(default)]
    pub revision: Option<String>,
}

impl FileChange {
    pub fn new(path: impl Into<String>, blob: Option<Blob>) -> Self {
        Self {
            path: path.into(),
            blob: blob.map_or(JsValue::NULL, JsValue::from),
            revision: None,
        }
    }

    pub fn blob(&self) -> Option<Blob> {
        self.blob.dyn_ref().cloned()
    }
}

pub fn encode_message(message: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(message).expect("messages are serializable")
}

/// The message of a JavaScript exception.
pub fn get_error_message(value: JsValue) -> String {
    match value.dyn_ref::<js_sys::Error>() {
        Some(error) => error.message().into(),
        None => value
            .as_string()
            .unwrap_or_else(|| "unknown browser error".into()),
    }
}

/// About 50 random bits, in hexadecimal.
pub fn generate_id() -> String {
    format!("{:x}", (js_sys::Math::random() * 1e15) as u64)
}

pub fn create_blob(bytes: &[u8]) -> Result<Blob, JsValue> {
    Blob::new_with_u8_array_sequence(&js_sys::Array::of1(&js_sys::Uint8Array::from(bytes)))
}
