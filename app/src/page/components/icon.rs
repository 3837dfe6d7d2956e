use leptos::prelude::*;

#[derive(Clone, Copy)]
pub enum Icon {
    Close,
    Download,
    Folder,
    Share,
    Sliders,
    Theme,
}

/// A decorative icon. Its parent needs its own text or label.
pub fn icon(icon: Icon) -> AnyView {
    let path = match icon {
        Icon::Close => "M4 4l8 8M12 4l-8 8",
        Icon::Download => "M8 2v8M5 7l3 3 3-3M3 13.5h10",
        Icon::Folder => "M2 3.5h4l1.5 2H14V13H2z",
        Icon::Share => "M8 10V2M5 5l3-3 3 3M3 8.5v5h10v-5",
        Icon::Sliders => "M2 4.5h12M2 11.5h12M10.5 2v5M5.5 9v5",
        Icon::Theme => "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5.5h5M8 8h6M8 10.5h5",
    };
    view! { <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=path /></svg> }
        .into_any()
}
