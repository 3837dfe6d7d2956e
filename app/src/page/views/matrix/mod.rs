//! The kill matrix as a canvas with pan and zoom.

mod canvas;
mod controller;
mod labels;

use std::sync::Arc;

use faultlens_views::matrix::{
    Camera, CellDetails, GetCellDetails, GetMatrixExtent, GetTile, MatrixExtent, MatrixOrder, Tile,
};
use gloo::timers::callback::Timeout;
use leptos::prelude::*;
use leptos::{ev, html};
use send_wrapper::SendWrapper;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::ResizeObserver;

use crate::page::components::elements::{button, diff, div, link, reactive, span};
use crate::page::components::{RankingToolbar, get_ranking_params, segmented_control};
use crate::page::response::{ResponseSignal, use_response};
use crate::page::route;
use canvas::{Image, Scene, get_failing_strip};
use controller::MatrixController;

/// The route's parameters.
const ORDER: &str = "order";
const CAMERA: &str = "camera";
/// The camera is written to the route after it has been unchanged for this long.
const CAMERA_DEBOUNCE_MS: u32 = 300;

const HELP: &str = "A filled cell is a kill (c: by a crash, t: by a time or memory limit), and ? marks a test that was not run. \
    Drag and scroll, or use the arrow keys with + and −. Enter or a double click explains a function.";

pub fn render() -> AnyView {
    let order = Memo::new(|_| MatrixOrder {
        params: get_ranking_params(),
        by_rank: route::get_current().get(ORDER) != Some("name"),
    });
    let extent = use_response(move || {
        Some(GetMatrixExtent(
            order.get(),
            route::get_current().get_focus(),
        ))
    });
    let controller = MatrixController {
        camera: RwSignal::new(Camera::from_param(
            route::get_untracked().get(CAMERA).unwrap_or_default(),
        )),
        cursor: RwSignal::new(None),
        failing_count: Memo::new(move |_| extent.get().map_or(0, |extent| extent.failing_count)),
        drag_position: RwSignal::new(None),
    };
    let tile = use_response(move || {
        let camera = Some(controller.camera.get())
            .filter(|camera| camera.cell_counts[1] > 0 && camera.viewport_size[1] > 0.0)?;
        Some(GetTile(
            order.get(),
            [camera.get_tile_span(0), camera.get_tile_span(1)],
        ))
    });
    let cell_details =
        use_response(move || Some(GetCellDetails(order.get(), controller.cursor.get()?)));
    Effect::new(move |_: Option<Option<Timeout>>| {
        let camera = Some(controller.camera.get()).filter(|camera| camera.cell_counts[1] > 0)?;
        let camera_param = Vec::from_iter((camera.zoom > 0.0).then(|| camera.to_param()));
        Some(Timeout::new(CAMERA_DEBOUNCE_MS, move || {
            route::replace(|route| route.with_all(CAMERA, camera_param))
        }))
    });

    let status = move || match (cell_details.get(), extent.get()) {
        (Some(cell_details), _) => vec![
            link(
                "",
                "why",
                &cell_details.location,
                vec![span("", &cell_details.description)],
            ),
            cell_details.diff.as_ref().map(diff).into_any(),
        ],
        (None, Some(extent)) => vec![span("", &extent.summary), span("muted", HELP)],
        (None, None) => Vec::new(),
    };
    view! {
        <RankingToolbar hide_level=true>
            {segmented_control("Order", ORDER, &[("rank", "By rank"), ("name", "By name")], "rank")}
            {reactive(move || render_controls(controller, extent))}
        </RankingToolbar>
        {extent.render_error()}
        <div class="matrix" hidden=move || extent.get().is_none()>
            {render_canvas(controller, order, extent, tile, cell_details)}
            <div class="cell-details" role="status" tabindex="0">{reactive(status)}</div>
        </div>
    }
    .into_any()
}

fn render_controls(
    controller: MatrixController,
    extent: ResponseSignal<MatrixExtent>,
) -> Vec<AnyView> {
    let zoom = |text, factor| {
        button(
            "",
            text,
            Some(Callback::new(move |()| controller.zoom(factor))),
        )
    };
    let mut controls = vec![div(
        "segments",
        vec![
            zoom("Zoom in", 2.0),
            zoom("Zoom out", 0.5),
            zoom("Fit", 0.0),
        ],
    )];
    if let Some((name, rows)) = extent.get().and_then(|extent| extent.focus.clone()) {
        let go_to_focus =
            Callback::new(move |()| controller.update_camera(|camera| camera.fit_rows(rows)));
        controls.push(button(
            "clipped",
            format!("Go to {name}"),
            Some(go_to_focus),
        ));
    }
    controls
}

fn render_canvas(
    controller: MatrixController,
    order: Memo<MatrixOrder>,
    extent: ResponseSignal<MatrixExtent>,
    tile: ResponseSignal<Tile>,
    cell_details: ResponseSignal<CellDetails>,
) -> AnyView {
    let MatrixController {
        camera,
        cursor,
        failing_count,
        ..
    } = controller;
    let canvas = NodeRef::<html::Canvas>::new();
    let resized = observe_resize(canvas);
    Effect::new(move || {
        resized.track();
        if let Some((canvas, extent)) = canvas
            .get()
            .zip(extent.get())
            .filter(|(canvas, _)| canvas.client_height() > 0)
        {
            let viewport_size = [
                f64::from(canvas.client_width()) - get_failing_strip(extent.failing_count)[1],
                canvas.client_height().into(),
            ];
            controller.update_camera(|camera| {
                Camera {
                    viewport_size,
                    cell_counts: extent.cell_counts,
                    ..camera
                }
                .pan([0.0; 2])
            });
        }
    });

    // Keep the largest tile so far under the latest one, so that a fast pan shows no gap.
    let images = RwSignal::new_local(Vec::<Image>::new());
    Effect::new(move || {
        order.track();
        images.update(Vec::clear);
        cursor.set(None);
    });
    Effect::new(move || {
        let get_area = |tile: &Arc<Tile>| {
            tile.spans
                .map(|span| u64::from(span.step * span.bins))
                .iter()
                .product::<u64>()
        };
        if let Some(Ok(image)) = tile.get().map(Image::new) {
            images.update(|images| {
                images.truncate(usize::from(
                    images
                        .first()
                        .is_some_and(|largest| get_area(&largest.tile) > get_area(&image.tile)),
                ));
                images.push(image);
            });
        }
    });
    Effect::new(move || {
        let focus = extent
            .get()
            .and_then(|extent| Some(extent.focus.as_ref()?.1));
        let scene = Scene {
            camera: camera.get(),
            failing_count: failing_count.get(),
            images: &images.read(),
            cursor: cursor.get(),
            focus,
        };
        // If the browser provides no canvas, the matrix stays blank, but the cursor's text still
        // works.
        let _ = canvas.get().map(|canvas| scene.draw(&canvas));
    });

    let explain = move || {
        if let Some(cell_details) = untrack(|| cell_details.get()) {
            route::navigate(|route| route.with_focus(&cell_details.location).with_view("why"));
        }
    };
    let on_key = move |event: ev::KeyboardEvent| match &*event.key() {
        "Enter" => explain(),
        key if !event.ctrl_key()
            && !event.meta_key()
            && !event.alt_key()
            && controller.handle_key(key) =>
        {
            event.prevent_default()
        }
        _ => {}
    };
    let render_axis = |class, render_labels: fn(Camera, &Tile, u32) -> Vec<AnyView>| {
        div(
            class,
            vec![reactive(move || {
                tile.get()
                    .map(|tile| render_labels(camera.get(), &tile, failing_count.get()))
                    .unwrap_or_default()
            })],
        )
    };
    view! {
        {render_axis("columns", labels::render_column_labels)}
        {render_axis("rows", |camera, tile, _| labels::render_row_labels(camera, tile))}
        <canvas
            node_ref=canvas
            role="application"
            aria-label="Kill matrix. Arrow keys move from cell to cell, plus and minus zoom, and Enter explains."
            tabindex="0"
            on:wheel=move |event| controller.handle_wheel(&event)
            on:pointerdown=move |event| controller.handle_pointer(&event)
            on:pointermove=move |event| controller.handle_pointer(&event)
            on:dblclick=move |_| explain()
            on:keydown=on_key
        ></canvas>
    }
    .into_any()
}

/// Notifies when the canvas changes its size on the page.
fn observe_resize(canvas: NodeRef<html::Canvas>) -> Trigger {
    let resized = Trigger::new();
    let callback = Closure::<dyn Fn()>::new(move || resized.notify());
    if let Ok(observer) = ResizeObserver::new(callback.as_ref().unchecked_ref()) {
        let observer_guard = SendWrapper::new((observer.clone(), callback));
        canvas.on_load(move |canvas| observer.observe(&canvas));
        on_cleanup(move || observer_guard.0.disconnect());
    }
    resized
}
