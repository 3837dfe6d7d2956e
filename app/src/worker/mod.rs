//! The worker: it owns a [`Session`], and handles one request at a time.

mod blob;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use faultlens_core::format::Source;
use faultlens_core::{Error, Progress, Result};
use faultlens_views::paths::is_internal;
use faultlens_views::{Host, Session};
use gloo::events::EventListener;
use wasm_bindgen::JsCast;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use crate::message::{FileChange, ProgressUpdate, ToPage, ToWorker, encode_message, generate_id};
use blob::BlobSource;

/// The minimum milliseconds between two progress messages.
const PROGRESS_INTERVAL_MS: f64 = 80.0;
/// A smaller file is also kept in memory, because reading its blob would take longer than parsing
/// it.
const MAX_IN_MEMORY_BYTES: usize = 64 << 10;

/// Takes a request's name and JSON, and returns the response's JSON.
type RequestHandler = fn(&mut Session, &str, &str) -> Result<String>;

thread_local! {
    static SOURCES: RefCell<BTreeMap<String, Arc<BlobSource>>> = RefCell::default();
    static REVISIONS: RefCell<BTreeMap<String, String>> = RefCell::default();
    static UNSENT_CHANGES: RefCell<Vec<FileChange>> = RefCell::default();
    static LAST_PROGRESS_MS: Cell<f64> = Cell::default();
}

pub fn start(handle_request: RequestHandler) {
    std::panic::set_hook(Box::new(|panic| {
        post_message(ToPage::Crashed(panic.to_string()))
    }));
    let mut session = Session::new(Arc::new(PageHost));
    get_global_scope().set_onmessage(None);
    EventListener::new(&get_global_scope(), "message", move |event| {
        match serde_wasm_bindgen::from_value(event.unchecked_ref::<MessageEvent>().data()) {
            Ok(message) => handle_message(&mut session, message, handle_request),
            Err(error) => post_message(ToPage::Error(Error::Request(error.to_string()))),
        }
    })
    .forget();
}

fn handle_message(session: &mut Session, message: ToWorker, handle_request: RequestHandler) {
    match message {
        ToWorker::Files(changes) => {
            for change in changes {
                let source = register_source(&change, change.blob().map(BlobSource::new));
                session.set_file(&change.path, source);
            }
        }
        ToWorker::Copies(changes) => {
            for change in changes {
                if let Some((source, copy)) = get_source(&change.path).zip(change.blob()) {
                    source.replace(copy);
                }
            }
        }
        ToWorker::LazyFiles(paths) => paths
            .iter()
            .for_each(|path| session.register_lazy_file(path)),
        ToWorker::Ask { name, json } => {
            LAST_PROGRESS_MS.set(js_sys::Date::now());
            let response = handle_request(session, &name, &json);
            let missing_paths = session.take_missing_files();
            send_changes();
            post_message(match response {
                _ if !missing_paths.is_empty() => ToPage::Needs(missing_paths),
                Ok(json) => ToPage::Answer(json),
                Err(error) => ToPage::Error(error),
            });
        }
    }
}

fn get_global_scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn post_message(message: ToPage) {
    // This fails only if the page is closed.
    let _ = get_global_scope().post_message(&encode_message(&message));
}

fn get_source(path: &str) -> Option<Arc<BlobSource>> {
    SOURCES.with_borrow(|by_path| by_path.get(path).cloned())
}

fn register_source(
    change: &FileChange,
    source: Option<Arc<BlobSource>>,
) -> Option<Arc<dyn Source>> {
    let path = &change.path;
    SOURCES.with_borrow_mut(|by_path| match &source {
        Some(source) => by_path.insert(path.into(), source.clone()),
        None => by_path.remove(path),
    });
    REVISIONS.with_borrow_mut(|by_path| match &change.revision {
        Some(revision) => by_path.insert(path.into(), revision.clone()),
        None => by_path.remove(path),
    });
    Some(source?)
}

fn queue_change(path: &str, source: Option<Arc<BlobSource>>) {
    let change = FileChange {
        revision: source.is_some().then(generate_id),
        ..FileChange::new(path, source.as_ref().map(|source| source.blob()))
    };
    register_source(&change, source);
    UNSENT_CHANGES.with_borrow_mut(|changes| changes.push(change));
}

fn send_changes() {
    let changes = UNSENT_CHANGES.take();
    if !changes.is_empty() {
        post_message(ToPage::Files(changes));
    }
}

/// The [`Host`] that forwards files and progress to the page.
struct PageHost;

impl Progress for PageHost {
    /// Never cancels: without shared memory, the page can only terminate the worker.
    fn report(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        let now = js_sys::Date::now();
        if now - LAST_PROGRESS_MS.get() >= PROGRESS_INTERVAL_MS {
            LAST_PROGRESS_MS.set(now);
            // Send internal files early, so that results survive a cancellation. An edit is sent
            // only when it is complete.
            if UNSENT_CHANGES
                .with_borrow(|changes| changes.iter().all(|change| is_internal(&change.path)))
            {
                send_changes();
            }
            post_message(ToPage::Progress(ProgressUpdate {
                name: stage.into(),
                done,
                total,
            }));
        }
        Ok(())
    }
}

impl Host for PageHost {
    fn send_partial(&self, json: String) {
        post_message(ToPage::Partial(json));
    }

    fn store(&self, path: &str, bytes: &mut dyn Read) -> io::Result<Arc<dyn Source>> {
        let mut first_bytes = Vec::new();
        let is_small = bytes
            .take(MAX_IN_MEMORY_BYTES as u64)
            .read_to_end(&mut first_bytes)?
            < MAX_IN_MEMORY_BYTES;
        let source = BlobSource::new(blob::write_blob(&mut first_bytes.as_slice().chain(bytes))?);
        queue_change(path, Some(source.clone()));
        Ok(if is_small {
            Arc::new(first_bytes)
        } else {
            source
        })
    }

    fn link(&self, source_path: &str, path: &str) {
        queue_change(path, get_source(source_path));
    }

    fn remove(&self, path: &str) {
        queue_change(path, None);
    }

    fn get_revision(&self, path: &str) -> Option<String> {
        REVISIONS.with_borrow(|by_path| by_path.get(path).cloned())
    }

    fn now_ms(&self) -> f64 {
        js_sys::Date::now()
    }
}
