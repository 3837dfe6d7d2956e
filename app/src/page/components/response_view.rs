//! Rendering of a request's response or error.

use std::sync::Arc;

use faultlens_core::Error;
use leptos::prelude::*;

use super::elements::render_message;
use crate::page::response::ResponseSignal;
use crate::page::workspace;

impl<T: Send + Sync> ResponseSignal<T> {
    /// Renders the request's error, if there is one.
    pub fn render_error(&self) -> AnyView {
        render_error_signal(self.error())
    }

    /// Renders each response with `render_value`, or else the error.
    pub fn render<V: IntoView + 'static>(
        self,
        render_value: impl Fn(Arc<T>) -> V + Send + 'static,
    ) -> AnyView {
        (self.render_error(), move || {
            self.get().map(|value| render_value(value).into_any())
        })
            .into_any()
    }
}

/// Not generic, so that it is compiled once.
fn render_error_signal(error: RwSignal<Option<Error>>) -> AnyView {
    let render_error = move |error| match error {
        Error::Cancelled => view! {
            <div class="empty" role="status">
                <h2>"Cancelled"</h2>
                <button on:click=|_| workspace::repeat_requests()>"Start again"</button>
            </div>
        }
        .into_any(),
        Error::Unavailable(reason) | Error::NoRanking(reason) => view! {
            <div class="empty" role="status">
                <h2>"Nothing to show yet"</h2>
                <p>{render_message(&reason)}</p>
            </div>
        }
        .into_any(),
        error => view! {
            <div class="notice problem" role="alert"><p>{error.to_string()}</p></div>
        }
        .into_any(),
    };
    (move || error.get().map(render_error)).into_any()
}
