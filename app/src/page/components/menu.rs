use leptos::prelude::*;
use leptos::{ev, html};
use wasm_bindgen::JsCast;

use super::{Icon, icon};

/// A drop-down menu. Escape, or a click anywhere but on its button, closes it.
#[component]
pub fn Menu(
    label: &'static str,
    icon_kind: Icon,
    #[prop(default = "button")] class: &'static str,
    children: Children,
) -> impl IntoView {
    let (menu, button) = (
        NodeRef::<html::Details>::new(),
        NodeRef::<html::Summary>::new(),
    );
    let close = move || menu.get_untracked().inspect(|menu| menu.set_open(false));
    let click_listener = window_event_listener(ev::click, move |event| {
        let target = event.target().and_then(|target| target.dyn_into().ok());
        if button
            .get_untracked()
            .is_some_and(|button| !button.contains(target.as_ref()))
        {
            close();
        }
    });
    on_cleanup(move || click_listener.remove());
    let on_key = move |event: ev::KeyboardEvent| {
        if event.key() == "Escape" && close().is_some() {
            let _ = button.get_untracked().map(|button| button.focus());
        }
    };
    view! {
        <details class="menu" node_ref=menu on:keydown=on_key>
            <summary class=class node_ref=button>{icon(icon_kind)}<span class="label">{label}</span></summary>
            <div>{children()}</div>
        </details>
    }
}
