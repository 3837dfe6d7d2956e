//! Draws the worker's tiles. Until a new tile arrives, the loaded ones are scaled to the camera.

use std::sync::Arc;

use faultlens_core::case::CellStatus;
use faultlens_core::explain::heatmap::{BinRange, BinShade};
use faultlens_views::matrix::{Camera, MAX_CELL_PIXELS, Tile};
use leptos::prelude::{document, window};
use wasm_bindgen::{Clamped, JsCast, JsValue};
use web_sys::{CanvasRenderingContext2d as Context2d, HtmlCanvasElement, ImageData};

/// These colours are legible in both themes, so a theme change needs no repaint.
const FAILING_COLOR: [u8; 3] = [217, 96, 15];
const OTHER_COLOR: [u8; 3] = [61, 114, 217];
const UNKNOWN_COLOR: [u8; 3] = [128, 134, 146];
const GRID_COLOR: &str = "#80869240";
const BORDER_COLOR: &str = "#808692b0";

/// From this size on, cells have borders, letters and labels.
pub const MIN_LEGIBLE_CELL_PIXELS: f64 = 11.0;
/// Pixels between the failing tests and the others.
const STRIP_GAP_PIXELS: f64 = 8.0;

/// The width of the failing tests' strip, and where the other tests start.
pub fn get_failing_strip(failing_count: u32) -> [f64; 2] {
    let width = (MAX_CELL_PIXELS * f64::from(failing_count)).min(5.0 * MAX_CELL_PIXELS);
    [
        width,
        if failing_count == 0 {
            0.0
        } else {
            width + STRIP_GAP_PIXELS
        },
    ]
}

/// A tile as a bitmap, with one pixel per bin.
pub struct Image {
    pub tile: Arc<Tile>,
    shades: Vec<u8>,
    pixels: HtmlCanvasElement,
}

fn get_context(canvas: &HtmlCanvasElement) -> Result<Context2d, JsValue> {
    Ok(canvas
        .get_context("2d")?
        .ok_or("no canvas")?
        .unchecked_into())
}

impl Image {
    pub fn new(tile: Arc<Tile>) -> Result<Self, JsValue> {
        let (shades, width) = (tile.decode_shades(), tile.failing_bins + tile.spans[0].bins);
        let palettes = [OTHER_COLOR, FAILING_COLOR].map(|color| {
            std::array::from_fn::<_, 256, _>(|byte| {
                let shade = BinShade(byte as u8);
                let ([red, green, blue], max_alpha) = if shade.mark() == Some(CellStatus::Unknown) {
                    (UNKNOWN_COLOR, 110.0)
                } else {
                    (color, 255.0)
                };
                [
                    red,
                    green,
                    blue,
                    if byte == 0 {
                        0
                    } else {
                        (max_alpha * (0.15 + 0.85 * shade.fraction().sqrt())) as u8
                    },
                ]
            })
        });
        let mut colors = vec![[0; 4]; shades.len()];
        let (mut column, failing_count) = (0, tile.failing_bins);
        for (color, &shade) in colors.iter_mut().zip(&shades) {
            *color = palettes[usize::from(column < failing_count)][usize::from(shade)];
            column = if column + 1 == width { 0 } else { column + 1 };
        }
        let pixels: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
        pixels.set_width(width);
        pixels.set_height(tile.spans[1].bins);
        let data = ImageData::new_with_u8_clamped_array(Clamped(colors.as_flattened()), width)?;
        get_context(&pixels)?.put_image_data(&data, 0.0, 0.0)?;
        Ok(Self {
            tile,
            shades,
            pixels,
        })
    }
}

pub struct Scene<'a> {
    pub camera: Camera,
    pub failing_count: u32,
    /// In drawing order, from coarsest to finest.
    pub images: &'a [Image],
    pub cursor: Option<[u32; 2]>,
    /// The rows of the function in focus.
    pub focus: Option<[u32; 2]>,
}

impl Scene<'_> {
    pub fn draw(&self, canvas: &HtmlCanvasElement) -> Result<(), JsValue> {
        let (camera, [_, start], ratio) = (
            self.camera,
            get_failing_strip(self.failing_count),
            window().device_pixel_ratio(),
        );
        let [width, height] = [start + camera.viewport_size[0], camera.viewport_size[1]];
        // Setting the size also clears it.
        canvas.set_width((width * ratio) as u32);
        canvas.set_height((height * ratio) as u32);
        let context = &get_context(canvas)?;
        context.scale(ratio, ratio)?;
        context.set_image_smoothing_enabled(false);
        let [right, bottom] = [
            start + camera.cell_to_pixel(0, camera.cell_counts[0]),
            camera.cell_to_pixel(1, camera.cell_counts[1]),
        ];
        self.draw_part(context, false, bottom)?;
        context.clear_rect(0.0, 0.0, start, height);
        self.draw_part(context, true, bottom)?;
        context.clear_rect(right, 0.0, width, height);
        context.clear_rect(0.0, bottom, width, height);

        context.set_fill_style_str(BORDER_COLOR);
        let mut previous_y = f64::NEG_INFINITY;
        for (row, _) in self
            .images
            .iter()
            .last()
            .iter()
            .flat_map(|image| &image.tile.functions)
        {
            let y = camera.cell_to_pixel(1, *row).round();
            if y - std::mem::replace(&mut previous_y, y) >= 6.0 {
                context.fill_rect(0.0, y, right, 1.0);
            }
        }
        context.set_line_width(2.0);
        if let Some([first, end]) = self.focus {
            let top = camera.cell_to_pixel(1, first);
            context.set_stroke_style_str("#808692");
            context.stroke_rect(
                1.0,
                top + 1.0,
                right.min(width) - 2.0,
                camera.cell_to_pixel(1, end) - top - 1.0,
            );
        }
        if let Some([column, row]) = self.cursor {
            let (x, cell_width) = match column.checked_sub(self.failing_count) {
                Some(column) => (
                    start + camera.cell_to_pixel(0, column),
                    camera.get_cell_size(0),
                ),
                None => (
                    f64::from(column) * self.get_failing_cell_width(),
                    self.get_failing_cell_width(),
                ),
            };
            // Black inside white is visible on any background.
            for (color, margin) in [("white", 3.0), ("black", 1.0)] {
                context.set_stroke_style_str(color);
                context.stroke_rect(
                    x - margin,
                    camera.cell_to_pixel(1, row) - margin,
                    cell_width + 2.0 * margin,
                    camera.get_cell_size(1) + 2.0 * margin,
                );
            }
        }
        Ok(())
    }

    fn get_failing_cell_width(&self) -> f64 {
        get_failing_strip(self.failing_count)[0] / f64::from(self.failing_count.max(1))
    }

    /// Draws the failing tests' strip if `is_failing`, else the other tests.
    fn draw_part(&self, context: &Context2d, is_failing: bool, bottom: f64) -> Result<(), JsValue> {
        let (camera, [strip_width, start]) = (self.camera, get_failing_strip(self.failing_count));
        let extent = |axis, span: BinRange| {
            (
                camera.cell_to_pixel(axis, span.start),
                f64::from(span.step) * camera.get_cell_size(axis),
            )
        };
        for (
            index,
            Image {
                tile,
                shades,
                pixels,
            },
        ) in self.images.iter().enumerate()
        {
            let [columns, rows] = tile.spans;
            let ((left, cell_width), (top, cell_height)) = (extent(0, columns), extent(1, rows));
            let (first, bins, left, cell_width) = match is_failing {
                true => (
                    0,
                    tile.failing_bins,
                    0.0,
                    strip_width / f64::from(tile.failing_bins.max(1)),
                ),
                false => (tile.failing_bins, columns.bins, start + left, cell_width),
            };
            let (width, height) = (
                cell_width * f64::from(bins),
                cell_height * f64::from(rows.bins),
            );
            context.clear_rect(left, top, width, height);
            context.draw_image_with_html_canvas_element_and_sw_and_sh_and_dx_and_dy_and_dw_and_dh(
                pixels,
                first.into(),
                0.0,
                bins.into(),
                rows.bins.into(),
                left,
                top,
                width,
                height,
            )?;
            if index + 1 < self.images.len()
                || cell_width.min(cell_height) < MIN_LEGIBLE_CELL_PIXELS
                || rows.step > 1
            {
                continue;
            }
            let get_visible_bins = |offset: f64, size: f64, viewport_size: f64, bins: u32| {
                (-offset / size) as u32..bins.min(((viewport_size - offset) / size) as u32 + 1)
            };
            let columns = get_visible_bins(left, cell_width, start + camera.viewport_size[0], bins);
            context.set_fill_style_str(GRID_COLOR);
            columns.clone().for_each(|column| {
                context.fill_rect(
                    (left + cell_width * f64::from(column + 1)).round() - 1.0,
                    0.0,
                    1.0,
                    bottom,
                )
            });
            context.set_font(&format!("{}px sans-serif", (0.7 * cell_height) as u32));
            context.set_text_align("center");
            for row in get_visible_bins(top, cell_height, camera.viewport_size[1], rows.bins) {
                let y = top + cell_height * f64::from(row + 1);
                context.set_fill_style_str(GRID_COLOR);
                context.fill_rect(left, y.round() - 1.0, width, 1.0);
                context.set_fill_style_str("white");
                for column in columns.clone() {
                    let shade = shades[(row * pixels.width() + first + column) as usize];
                    let letter = match BinShade(shade).mark() {
                        Some(CellStatus::Crash) => "c",
                        Some(CellStatus::Limit) => "t",
                        Some(CellStatus::Unknown) => "?",
                        _ => continue,
                    };
                    context.fill_text(
                        letter,
                        left + cell_width * (f64::from(column) + 0.5),
                        y - 0.3 * cell_height,
                    )?;
                }
            }
        }
        Ok(())
    }
}
