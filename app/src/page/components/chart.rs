//! A chart from `core`, with its caption, interactive markers and export buttons.

use std::sync::Arc;

use faultlens_core::Result;
use faultlens_views::chart_view::{ChartMarker, ChartView};
use js_sys::{Array, Promise};
use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, BlobPropertyBag, CanvasRenderingContext2d, HtmlElement, Url};

use super::download::{save_blob, save_text};
use crate::page::boot::convert_js_error;
use crate::page::{notice, route};

/// PNG pixels per SVG unit; enough for print.
const PNG_SCALE: u32 = 3;

#[component]
pub fn Chart(chart: ChartView) -> impl IntoView {
    let chart = Arc::new(chart);
    let (for_svg, for_png) = (chart.clone(), chart.clone());
    let save_svg = move |_| {
        save_text(&format!("{}.svg", for_svg.name), &for_svg.svg)
            .unwrap_or_else(notice::show_error);
    };
    let save_png = move |_| notice::spawn_and_report(save_png(for_png.clone()));
    let markers = chart
        .markers
        .iter()
        .enumerate()
        .map(|(index, marker)| render_marker(&chart, marker, index == 0));
    view! {
        <figure class="chart" style:max-width=format!("{}rem", chart.width / 12)>
            <figcaption>
                <strong>{chart.title.clone()}</strong>
                <button class="quiet" title="Save as SVG" on:click=save_svg>"SVG"</button>
                <button class="quiet" title="Save as PNG" on:click=save_png>"PNG"</button>
            </figcaption>
            <div class="plot">
                <div role="img" aria-label=chart.description.clone() inner_html=chart.svg.clone()></div>
                <div on:keydown=move_focus>{markers.collect::<Vec<_>>()}</div>
            </div>
        </figure>
    }
}

/// Only the first marker is a tab stop. The arrow keys move between markers.
fn render_marker(chart: &ChartView, marker: &ChartMarker, is_first: bool) -> AnyView {
    let to_percent =
        |position: f64, size: u32| format!("{:.2}%", 100.0 * position / f64::from(size));
    let href = marker
        .link
        .as_ref()
        .map(|link| route::get_untracked().follow_link(link).to_string());
    view! {
        <a
            class="mark"
            class:right={2.0 * marker.x > f64::from(chart.width)}
            style:left=to_percent(marker.x, chart.width)
            style:width=to_percent(2.0 * marker.radius + 3.0, chart.width)
            style:top=to_percent(marker.y, chart.height)
            tabindex=if is_first { "0" } else { "-1" }
            role=href.is_none().then_some("img")
            href=href.clone()
            aria-label=marker.label.clone()
        ></a>
    }
    .into_any()
}

fn move_focus(event: ev::KeyboardEvent) {
    let current = event_target::<HtmlElement>(&event);
    let next = match &*event.key() {
        "ArrowRight" | "ArrowDown" => current.next_element_sibling(),
        "ArrowLeft" | "ArrowUp" => current.previous_element_sibling(),
        _ => return,
    };
    event.prevent_default();
    let _ = next.map(|next| next.unchecked_into::<HtmlElement>().focus());
}

async fn save_png(chart: Arc<ChartView>) -> Result<()> {
    save_blob(
        &format!("{}.png", chart.name),
        &render_png(&chart).await.map_err(convert_js_error)?,
    )
}

async fn render_png(chart: &ChartView) -> Result<Blob, JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type("image/svg+xml");
    let svg = Blob::new_with_str_sequence_and_options(&Array::of1(&(*chart.svg).into()), &options)?;
    let image = web_sys::HtmlImageElement::new()?;
    image.set_src(&Url::create_object_url_with_blob(&svg)?);
    JsFuture::from(image.decode()).await?;

    let (width, height) = (chart.width * PNG_SCALE, chart.height * PNG_SCALE);
    let canvas = document()
        .create_element("canvas")?
        .unchecked_into::<web_sys::HtmlCanvasElement>();
    canvas.set_width(width);
    canvas.set_height(height);
    let context: CanvasRenderingContext2d = canvas
        .get_context("2d")?
        .ok_or("no canvas")?
        .unchecked_into();
    context.set_fill_style_str("white");
    context.fill_rect(0.0, 0.0, width.into(), height.into());
    context.draw_image_with_html_image_element_and_dw_and_dh(
        &image,
        0.0,
        0.0,
        width.into(),
        height.into(),
    )?;
    Url::revoke_object_url(&image.src())?;
    let encoded = Promise::new(&mut |resolve, reject| {
        if let Err(error) = canvas.to_blob(&resolve) {
            let _ = reject.call1(&JsValue::NULL, &error);
        }
    });
    JsFuture::from(encoded).await?.dyn_into()
}
