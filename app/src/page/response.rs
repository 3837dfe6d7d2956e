//! A reactive request and its latest response.

use std::sync::Arc;

use faultlens_core::{Error, Result};
use faultlens_views::{Request, from_json, to_json};
use futures::StreamExt;
use futures::future::{AbortHandle, abortable};
use leptos::prelude::*;

use super::client::{self, Reply};
use super::workspace;

/// Retains the previous response while the next is pending, so that views do not flicker.
pub struct ResponseSignal<T: 'static> {
    value: RwSignal<Option<Arc<T>>>,
    status: RequestStatus,
}

impl<T> Clone for ResponseSignal<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ResponseSignal<T> {}

#[derive(Clone, Copy)]
struct RequestStatus {
    error: RwSignal<Option<Error>>,
    is_pending: RwSignal<bool>,
}

/// Sends the request whenever it or the workspace's files change. `None` sends nothing.
pub fn use_response<R: Request>(
    request: impl Fn() -> Option<R> + Send + Sync + 'static,
) -> ResponseSignal<R::Response> {
    let value = RwSignal::new(None);
    let json = Memo::new(move |_| request().map(|request| to_json(&request)));
    let set_value = Callback::new(move |json: Option<String>| {
        value.set(
            json.map(|json| from_json(&json).map(Arc::new))
                .transpose()?,
        );
        Ok(())
    });
    ResponseSignal {
        value,
        status: subscribe(R::NAME, json, set_value),
    }
}

/// The non-generic part of [`use_response`], so that it is compiled once.
fn subscribe(
    name: &'static str,
    request: Memo<Option<String>>,
    set_value: Callback<Option<String>, Result<()>>,
) -> RequestStatus {
    let (error, is_pending) = (RwSignal::new(None), RwSignal::new(true));
    let update_status = move |response: Result<Option<String>>, is_final: bool| {
        let failure = response.and_then(|json| set_value.run(json)).err();
        if failure.is_some() {
            let _ = set_value.run(None);
        }
        error.set(failure);
        is_pending.set(!is_final);
    };
    Effect::new(move || {
        workspace::track_files();
        let Some(json) = request.get() else {
            return update_status(Ok(None), true);
        };
        is_pending.set(true);
        let mut replies = client::enqueue_request(name, json);
        let (listener, handle): (_, AbortHandle) = abortable(async move {
            while let Some(reply) = replies.next().await {
                match reply {
                    Reply::Partial(json) => update_status(Ok(Some(json)), false),
                    Reply::Final(response) => update_status(response.map(Some), true),
                }
            }
        });
        leptos::task::spawn_local(async { _ = listener.await });
        on_cleanup(move || handle.abort());
    });
    RequestStatus { error, is_pending }
}

impl<T: Send + Sync> ResponseSignal<T> {
    pub fn get(&self) -> Option<Arc<T>> {
        self.value.get()
    }

    pub fn is_pending(&self) -> bool {
        self.status.is_pending.get()
    }

    /// The error of the latest request, if it failed.
    pub fn error(&self) -> RwSignal<Option<Error>> {
        self.status.error
    }
}
