use gloo::timers::callback::Timeout;
use leptos::prelude::*;

use crate::page::client::{self, WORKER_PROGRESS};
use crate::page::storage::PENDING_WRITE_COUNT;

/// A request that finishes within this time shows no indicator.
const DELAY_MS: u32 = 300;

/// The worker's progress, and the button that stops it.
#[component]
pub fn ProgressIndicator() -> impl IntoView {
    let is_busy = Memo::new(|_| WORKER_PROGRESS.read().is_some());
    let is_visible = RwSignal::new(false);
    // The effect keeps its timer, and cancels it by dropping it on the next run.
    Effect::new(move |_| {
        is_visible.set(false);
        is_busy
            .get()
            .then(|| Timeout::new(DELAY_MS, move || is_visible.set(true)))
    });
    let stage_name = || {
        WORKER_PROGRESS
            .get()
            .map(|update| update.name)
            .filter(|stage_name| !stage_name.is_empty())
    };
    let fraction_done = || {
        let update = WORKER_PROGRESS.get().filter(|update| update.total > 0)?;
        Some(format!("{:.3}", update.done as f64 / update.total as f64))
    };
    view! {
        <aside class="activity" aria-label="Progress" hidden=move || !is_visible.get() data-busy=move || is_busy.get() || PENDING_WRITE_COUNT.get() != 0>
            <span role="status">{move || stage_name().unwrap_or_else(|| "Working".into())}</span>
            <progress aria-label="Fraction done" value=fraction_done></progress>
            <button on:click=|_| client::cancel_all()>"Cancel"</button>
        </aside>
    }
}
