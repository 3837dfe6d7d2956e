//! The notice above the view, for messages that belong to no view, such as a rejected drop or a
//! failed save.

use std::fmt::Display;
use std::sync::LazyLock;

use leptos::prelude::*;

#[derive(Clone)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

static NOTICE: LazyLock<ArcRwSignal<Option<Notice>>> = LazyLock::new(ArcRwSignal::default);

pub fn show_info(text: impl Into<String>) {
    NOTICE.set(Some(Notice {
        text: text.into(),
        is_error: false,
    }));
}

pub fn show_error(error: impl Display) {
    NOTICE.set(Some(Notice {
        text: error.to_string(),
        is_error: true,
    }));
}

/// The current notice. Reading it subscribes to changes.
pub fn get_current() -> Option<Notice> {
    NOTICE.get()
}

pub fn clear() {
    NOTICE.set(None);
}

/// Spawns `task`, and shows its error as a notice unless it was cancelled.
pub fn spawn_and_report(task: impl Future<Output = faultlens_core::Result<()>> + 'static) {
    leptos::task::spawn_local(async {
        match task.await {
            Ok(()) | Err(faultlens_core::Error::Cancelled) => {}
            Err(error) => show_error(error),
        }
    });
}
