//! The worker's client: a queue of requests, with progress and cancellation.
//!
//! A page on `file://` shares no memory with its worker, so it cannot interrupt it. Cancelling
//! terminates the worker and starts another. Only caches are lost, since the page has every file.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::sync::LazyLock;

use faultlens_core::{Error, Result};
use faultlens_views::file_import::IMPORTER_REQUESTS;
use faultlens_views::{READING_STAGE, Request, from_json, to_json};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use gloo::events::EventListener;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::MessageEvent;

use super::boot;
use super::files::{self, BLOB_BATCH_SIZE};
use crate::message::{FileChange, ProgressUpdate, ToPage, ToWorker, encode_message};

/// Milliseconds that an abandoned request may block queued requests before the worker restarts.
const ABANDONED_REQUEST_TIMEOUT_MS: f64 = 1000.0;
/// At this many misses, a request is assumed to read the whole study, and all packs are loaded.
const MAX_LAZY_LOAD_RETRIES: u32 = 3;

/// The worker's progress, or `None` when it is idle. The name is empty until the first report.
pub(super) static WORKER_PROGRESS: LazyLock<ArcRwSignal<Option<ProgressUpdate>>> =
    LazyLock::new(ArcRwSignal::default);

pub(super) enum Reply {
    Partial(String),
    Final(Result<String>),
}

struct Job {
    name: &'static str,
    json: String,
    replies: UnboundedSender<Reply>,
    retry_count: u32,
}

impl Job {
    fn send_reply(&self, reply: Reply) {
        // The receiver may have been dropped.
        let _ = self.replies.unbounded_send(reply);
    }

    fn is_abandoned(&self) -> bool {
        self.replies.is_closed()
    }
}

struct WorkerHandle {
    worker: web_sys::Worker,
    outbox: UnboundedSender<Vec<JsValue>>,
    is_importer: bool,
    _listeners: [EventListener; 2],
}

impl Drop for WorkerHandle {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

#[derive(Default)]
struct Client {
    worker: Option<WorkerHandle>,
    running: Option<Job>,
    start_ms: f64,
    queue: VecDeque<Job>,
}

thread_local! {
    static CLIENT: RefCell<Client> = RefCell::default();
    static FILE_LISTENER: OnceCell<fn(Vec<FileChange>)> = const { OnceCell::new() };
}

/// Sets the function to call with the files that the worker writes, after the file table is
/// updated.
pub fn set_file_listener(listener: fn(Vec<FileChange>)) {
    FILE_LISTENER.with(|cell| _ = cell.set(listener));
}

/// Sends one request. Views use [`use_response`](super::response::use_response) instead.
pub async fn send_request<R: Request>(request: R) -> Result<R::Response> {
    let mut replies = enqueue_request(R::NAME, to_json(&request));
    while let Some(reply) = replies.next().await {
        if let Reply::Final(response) = reply {
            return from_json(&response?);
        }
    }
    Err(Error::Cancelled)
}

/// Dropping the returned receiver abandons the request.
pub(super) fn enqueue_request(name: &'static str, json: String) -> UnboundedReceiver<Reply> {
    let (replies, receiver) = unbounded();
    CLIENT.with_borrow_mut(|client| {
        client.queue.push_back(Job {
            name,
            json,
            replies,
            retry_count: 0,
        })
    });
    start_next_job();
    receiver
}

pub(super) fn post_message(message: &ToWorker) {
    CLIENT.with_borrow(|client| {
        // A worker that starts later receives all files then.
        if let Some(WorkerHandle { outbox, .. }) = &client.worker {
            let parts = match message {
                ToWorker::Files(changes) => encode_batches(changes, ToWorker::Files),
                ToWorker::Copies(changes) => encode_batches(changes, ToWorker::Copies),
                other => vec![encode_message(other)],
            };
            let _ = outbox.unbounded_send(parts);
        }
    });
}

fn encode_batches(
    changes: &[FileChange],
    message: fn(Vec<FileChange>) -> ToWorker,
) -> Vec<JsValue> {
    let batches = changes.chunks(BLOB_BATCH_SIZE);
    batches
        .map(|batch| encode_message(&message(batch.to_vec())))
        .collect()
}

/// Posts `messages` in order, and yields to the event loop between the parts of each.
async fn deliver_messages(worker: web_sys::Worker, mut messages: UnboundedReceiver<Vec<JsValue>>) {
    while let Some(parts) = messages.next().await {
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                TimeoutFuture::new(0).await;
            }
            worker.post_message(part).expect("messages can be cloned");
        }
    }
}

/// Stops all work, and frees the worker's memory.
pub fn cancel_all() {
    let Client { running, queue, .. } = CLIENT.take();
    for job in running.into_iter().chain(queue) {
        job.send_reply(Reply::Final(Err(Error::Cancelled)));
    }
    WORKER_PROGRESS.set(None);
}

fn start_next_job() {
    let next = CLIENT.with_borrow_mut(|client| {
        client.queue.retain(|job| !job.is_abandoned());
        client.running.is_none().then(|| client.queue.pop_front())
    });
    match next {
        Some(Some(job)) => start_job(job),
        Some(None) => WORKER_PROGRESS.set(None),
        None => {}
    }
}

fn start_job(job: Job) {
    let is_importer = IMPORTER_REQUESTS.contains(&job.name);
    if CLIENT.with_borrow(|client| {
        client
            .worker
            .as_ref()
            .is_none_or(|worker| worker.is_importer != is_importer)
    }) {
        CLIENT.with_borrow_mut(|client| client.worker = Some(start_worker(is_importer)));
        files::build_initial_messages()
            .iter()
            .for_each(post_message);
    }
    post_message(&ToWorker::Ask {
        name: job.name.into(),
        json: job.json.clone(),
    });
    CLIENT.with_borrow_mut(|client| {
        (client.running, client.start_ms) = (Some(job), js_sys::Date::now())
    });
    WORKER_PROGRESS.set(Some(ProgressUpdate {
        name: String::new(),
        done: 0,
        total: 0,
    }));
}

fn start_worker(is_importer: bool) -> WorkerHandle {
    let worker = boot::start_worker(is_importer);
    let message = EventListener::new(&worker, "message", |event| {
        let data = event.unchecked_ref::<MessageEvent>().data();
        handle_message(
            serde_wasm_bindgen::from_value(data).expect("the worker uses the same message types"),
        );
    });
    // Running out of memory ends the worker with no panic to report.
    let error = EventListener::new(&worker, "error", |_| {
        handle_message(ToPage::Crashed("it may have run out of memory".into()));
    });
    let (outbox, messages) = unbounded();
    wasm_bindgen_futures::spawn_local(deliver_messages(worker.clone(), messages));
    WorkerHandle {
        worker,
        outbox,
        is_importer,
        _listeners: [message, error],
    }
}

fn handle_message(message: ToPage) {
    match message {
        ToPage::Progress(update) if update.name != READING_STAGE && should_preempt() => {
            abort_job(Error::Cancelled);
        }
        ToPage::Progress(update) => WORKER_PROGRESS.set(Some(update)),
        ToPage::Partial(json) => CLIENT.with_borrow(|client| {
            if let Some(job) = &client.running {
                job.send_reply(Reply::Partial(json));
            }
        }),
        ToPage::Files(changes) => {
            files::apply_changes(&changes);
            if let Some(listener) = FILE_LISTENER.with(|cell| cell.get().copied()) {
                listener(changes);
            }
        }
        ToPage::Answer(json) => finish_job(Ok(json)),
        ToPage::Error(error) => finish_job(Err(error)),
        ToPage::Needs(paths) => retry_with_files(paths),
        ToPage::Crashed(reason) => {
            abort_job(Error::Request(format!("The analysis stopped: {reason}")))
        }
    }
}

fn should_preempt() -> bool {
    CLIENT.with_borrow(|client| {
        client.running.as_ref().is_some_and(Job::is_abandoned)
            && client.queue.iter().any(|job| !job.is_abandoned())
            && js_sys::Date::now() - client.start_ms > ABANDONED_REQUEST_TIMEOUT_MS
    })
}

fn abort_job(error: Error) {
    CLIENT.with_borrow_mut(|client| client.worker = None);
    finish_job(Err(error));
}

fn finish_job(response: Result<String>) {
    if let Some(job) = CLIENT.with_borrow_mut(|client| client.running.take()) {
        job.send_reply(Reply::Final(response));
    }
    start_next_job();
}

/// Loads the pack `id` of a report, and sends its files to the worker.
pub async fn load_pack(id: &str) -> Result<()> {
    post_message(&ToWorker::Files(files::load_pack(id).await?));
    Ok(())
}

/// Loads the packs that contain `paths`, and sends the running request again.
fn retry_with_files(paths: Vec<String>) {
    let running = CLIENT.with_borrow_mut(|client| {
        let job = client.running.as_mut()?;
        job.retry_count += 1;
        Some((job.replies.clone(), job.retry_count))
    });
    let Some((reply_sender, retry_count)) = running else {
        return;
    };
    leptos::task::spawn_local(async move {
        let is_current = |job: &mut Job| job.replies.same_receiver(&reply_sender);
        let is_running =
            || CLIENT.with_borrow_mut(|client| client.running.as_mut().is_some_and(is_current));
        let packs =
            files::list_unloaded_packs((retry_count < MAX_LAZY_LOAD_RETRIES).then_some(&paths));
        for (done, pack) in packs.iter().enumerate() {
            WORKER_PROGRESS.set(Some(ProgressUpdate {
                name: "Loading cases".into(),
                done,
                total: packs.len(),
            }));
            match load_pack(pack).await {
                _ if !is_running() => return,
                Ok(()) => {}
                Err(error) => return finish_job(Err(error)),
            }
        }
        if let Some(job) = CLIENT.with_borrow_mut(|client| client.running.take_if(is_current)) {
            start_job(job);
        }
    });
}
