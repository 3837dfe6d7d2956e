use leptos::prelude::*;

use crate::page::components::{Icon, icon};
use crate::page::notice::{self, Notice};

pub(super) fn render_notice_bar() -> Option<AnyView> {
    let Notice { text, is_error } = notice::get_current()?;
    let role = if is_error { "alert" } else { "status" };
    let bar = view! {
        <div class="notice" class:problem=is_error role=role>
            <p>{text}</p>
            <button class="quiet" aria-label="Dismiss" on:click=|_| notice::clear()>{icon(Icon::Close)}</button>
        </div>
    };
    Some(bar.into_any())
}
