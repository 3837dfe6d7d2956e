use gloo::timers::callback::Timeout;
use leptos::prelude::*;

use crate::page::file_input::read_file_list;
use crate::page::files::NamedBlobs;

/// A button that opens the browser's file picker.
#[component]
pub fn FileButton(
    on_select: impl Fn(NamedBlobs) + Copy + 'static,
    #[prop(optional)] directory: bool,
    #[prop(default = "button")] class: &'static str,
    children: Children,
) -> impl IntoView {
    let on_change = move |event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        let files = read_file_list(input.files());
        // Otherwise selecting the same files again would fire no change event.
        input.set_value("");
        if !files.is_empty() {
            // Defer to a new task: listing a large directory has already used much of this one.
            Timeout::new(0, move || on_select(files)).forget();
        }
    };
    view! {
        <label class=class>
            {children()}
            <input class="visually-hidden" type="file" multiple prop:webkitdirectory=directory on:change=on_change />
        </label>
    }
}
