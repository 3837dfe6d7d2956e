use leptos::html;
use leptos::prelude::*;

use super::{Icon, icon};
use crate::page::notice;

/// A modal dialog. Its content exists only while it is open.
#[component]
pub fn Dialog(title: &'static str, is_open: RwSignal<bool>, children: ChildrenFn) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || match (dialog.get(), is_open.get()) {
        (Some(dialog), true) => drop(dialog.show_modal()),
        (Some(dialog), false) => dialog.close(),
        (None, _) => {}
    });
    view! {
        <dialog node_ref=dialog aria-label=title on:close=move |_: web_sys::Event| is_open.set(false)>
            <header>
                <h2>{title}</h2>
                <button class="quiet" aria-label="Close" on:click=move |_| is_open.set(false)>
                    {icon(Icon::Close)}
                </button>
            </header>
            <div class="stack padded">{move || is_open.get().then(|| children())}</div>
        </dialog>
    }
}

/// The error of a dialog's last action. The dialog stays open, with its input.
#[derive(Clone, Copy, Default)]
pub struct DialogError(RwSignal<Option<String>>);

impl DialogError {
    /// Like [`notice::spawn_and_report`], but shows the error in the dialog while that is open.
    pub fn spawn_and_report(
        self,
        task: impl Future<Output = faultlens_core::Result<()>> + 'static,
    ) {
        self.0.set(None);
        notice::spawn_and_report(async move {
            match task.await {
                Err(error) if error != faultlens_core::Error::Cancelled => {
                    let is_closed = self.0.try_set(Some(error.to_string())).is_some();
                    if is_closed { Err(error) } else { Ok(()) }
                }
                other => other,
            }
        });
    }

    pub fn render(self) -> AnyView {
        let render_text =
            |text| view! { <div class="notice problem" role="alert"><p>{text}</p></div> };
        (move || self.0.get().map(render_text)).into_any()
    }
}
