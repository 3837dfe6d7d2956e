//! The row and column labels that fit beside the canvas.

use faultlens_views::matrix::{AxisLabel, Camera, Tile};
use leptos::prelude::*;

use super::canvas::{MIN_LEGIBLE_CELL_PIXELS, get_failing_strip};

/// The height of a function's name, in pixels.
const LINE_HEIGHT_PIXELS: f64 = 18.0;

fn render_label(class: &'static str, side: &str, offset: f64, size: f64, text: &str) -> AnyView {
    view! { <span class=class style=format!("{side}: {offset:.1}px; line-height: {size:.1}px")>{text.to_owned()}</span> }.into_any()
}

/// The visible `labels` along `axis` with their pixel offsets, or none if the cells are too small.
fn list_legible(
    camera: Camera,
    axis: usize,
    labels: &[AxisLabel],
) -> impl Iterator<Item = (f64, &str)> {
    let size = camera.get_cell_size(axis);
    let positioned = labels
        .iter()
        .map(move |(cell, text)| (camera.cell_to_pixel(axis, *cell), &**text));
    positioned.filter(move |(offset, _)| {
        size >= MIN_LEGIBLE_CELL_PIXELS
            && (-size / 2.0..camera.viewport_size[axis]).contains(offset)
    })
}

pub fn render_row_labels(camera: Camera, tile: &Tile) -> Vec<AnyView> {
    let (mut labels, mut next_free_offset) = (Vec::new(), 0.0);
    let size = LINE_HEIGHT_PIXELS.max(camera.get_cell_size(1));
    // The label of the top row's function stays visible while the rows scroll.
    let first = tile
        .functions
        .partition_point(|(row, _)| camera.cell_to_pixel(1, *row) <= 0.0)
        .saturating_sub(1);
    for (row, text) in &tile.functions[first..] {
        let offset = camera.cell_to_pixel(1, *row).max(0.0);
        if (next_free_offset..camera.viewport_size[1]).contains(&offset) {
            labels.push(render_label("function", "top", offset, size, text));
            next_free_offset = offset + size - 1.0;
        }
    }
    labels.extend(
        list_legible(camera, 1, &tile.mutants).map(|(offset, text)| {
            render_label("edit", "top", offset, camera.get_cell_size(1), text)
        }),
    );
    labels
}

pub fn render_column_labels(camera: Camera, tile: &Tile, failing_count: u32) -> Vec<AnyView> {
    let [width, start] = get_failing_strip(failing_count);
    let size = width / f64::from(failing_count.max(1));
    let failing_labels = tile
        .failing
        .iter()
        .filter(|_| size >= MIN_LEGIBLE_CELL_PIXELS);
    let mut labels: Vec<_> = failing_labels
        .map(|(column, text)| {
            render_label(
                "failing",
                "left",
                size * f64::from(*column),
                size,
                &format!("✗ {text}"),
            )
        })
        .collect();
    if labels.is_empty() && failing_count > 0 {
        labels.push(render_label(
            "failing",
            "left",
            0.0,
            width,
            &format!("✗ {failing_count} failing"),
        ));
    }
    let previous_count = labels.len();
    labels.extend(list_legible(camera, 0, &tile.tests).map(|(offset, text)| {
        render_label("", "left", start + offset, camera.get_cell_size(0), text)
    }));
    if labels.len() == previous_count && camera.cell_counts[0] > 0 {
        let [first, last] = [0.0, camera.viewport_size[0]]
            .map(|pixel| (camera.pixel_to_cell(0, pixel) as u32 + 1).min(camera.cell_counts[0]));
        labels.push(render_label(
            "range",
            "left",
            start,
            LINE_HEIGHT_PIXELS,
            &format!("Other tests {first} to {last}"),
        ));
    }
    labels
}
