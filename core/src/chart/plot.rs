//! A framed area with its axes, grid and legend.

use super::axis::{Axis, GUTTER_WIDTH};
use super::canvas::{
    Anchor, Canvas, ColorRole, MarkerShape, Pixel, estimate_width, truncate_to_width,
};

/// In pixels. A phone shows this width almost unscaled.
pub(crate) const CHART_WIDTH: i32 = 420;
pub(crate) const FRAME_LEFT: i32 = 56;
pub(crate) const FRAME_RIGHT: i32 = CHART_WIDTH - 18;
/// The pixels under the frame for tick labels and the axis title.
const FOOTER_HEIGHT: i32 = 46;
/// The height of a line of legend.
const LEGEND_LINE_HEIGHT: i32 = 19;
const SHADING_OPACITY: f64 = 0.09;

#[derive(Clone, Copy)]
pub(crate) struct PlotFrame {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl PlotFrame {
    /// A frame of `height` pixels, below `legend_lines` lines of legend.
    pub(crate) fn new(legend_lines: i32, height: i32) -> Self {
        let top = legend_lines * LEGEND_LINE_HEIGHT + 8;
        Self {
            left: FRAME_LEFT,
            top,
            right: FRAME_RIGHT,
            bottom: top + height,
        }
    }

    pub(crate) fn canvas_size(self) -> Pixel {
        (CHART_WIDTH, self.bottom + FOOTER_HEIGHT)
    }

    pub(crate) fn to_pixel_x(self, axis: &Axis, value: Option<f64>) -> i32 {
        axis.to_pixel(value, (self.left, self.right))
    }

    pub(crate) fn to_pixel_y(self, axis: &Axis, value: Option<f64>) -> i32 {
        axis.to_pixel(value, (self.bottom, self.top))
    }

    pub(crate) fn draw_x_axis(self, canvas: &mut Canvas, axis: &Axis) {
        let grid_line = |x| [(x, self.top), (x, self.bottom)];
        let label_y = self.bottom + 13;
        if let Some(x) = axis.find_shading_start((self.left, self.right)) {
            canvas.fill_rectangle(
                (x, self.top),
                (self.right, self.bottom),
                ColorRole::Highlight,
                SHADING_OPACITY,
            );
        }
        for (tick, name) in &axis.ticks {
            let x = self.to_pixel_x(axis, Some(*tick));
            canvas.draw_line(&grid_line(x), ColorRole::Grid, 1);
            canvas.draw_text(name, (x, label_y), Anchor::Middle, ColorRole::Muted);
        }
        if let Some(name) = axis.gutter {
            canvas.draw_dashed_line(&grid_line(self.right - GUTTER_WIDTH), ColorRole::Border, 1);
            let position = (self.to_pixel_x(axis, None) + 4, label_y);
            canvas.draw_text(name, position, Anchor::Middle, ColorRole::Muted);
        }
        canvas.draw_outline(
            (self.left, self.top),
            (self.right, self.bottom),
            ColorRole::Border,
        );
        let middle = ((self.left + self.right) / 2, label_y + 21);
        let title = truncate_to_width(&axis.title, 2 * (CHART_WIDTH - middle.0));
        canvas.draw_text(&title, middle, Anchor::Middle, ColorRole::Text);
    }

    pub(crate) fn draw_y_axis(self, canvas: &mut Canvas, axis: &Axis) {
        let grid_line = |y| [(self.left, y), (self.right, y)];
        let label_x = self.left - 6;
        if let Some(y) = axis.find_shading_start((self.bottom, self.top)) {
            canvas.fill_rectangle(
                (self.left, self.top),
                (self.right, y),
                ColorRole::Highlight,
                SHADING_OPACITY,
            );
        }
        for (tick, name) in &axis.ticks {
            let y = self.to_pixel_y(axis, Some(*tick));
            canvas.draw_line(&grid_line(y), ColorRole::Grid, 1);
            canvas.draw_text(name, (label_x, y), Anchor::End, ColorRole::Muted);
        }
        if let Some(name) = axis.gutter {
            canvas.draw_dashed_line(&grid_line(self.top + GUTTER_WIDTH), ColorRole::Border, 1);
            canvas.draw_text(
                name,
                (label_x, self.to_pixel_y(axis, None)),
                Anchor::End,
                ColorRole::Muted,
            );
        }
        let title = truncate_to_width(&axis.title, self.bottom - self.top);
        let middle = (9, (self.top + self.bottom) / 2);
        canvas.draw_text(&title, middle, Anchor::Rotated, ColorRole::Text);
    }
}

/// The middle of a line of legend.
pub(crate) fn get_legend_y(line: i32) -> i32 {
    line * LEGEND_LINE_HEIGHT + 11
}

/// Draws a marker and its name. Returns the x at which the next entry may start.
pub(crate) fn draw_legend_entry(
    canvas: &mut Canvas,
    (x, y): Pixel,
    shape: MarkerShape,
    color: ColorRole,
    name: &str,
) -> i32 {
    canvas.draw_marker((x + 5, y), shape, 4, color, 1.0);
    let name = truncate_to_width(name, CHART_WIDTH - x - 16);
    canvas.draw_text(&name, (x + 16, y), Anchor::Start, ColorRole::Text);
    x + estimate_width(&name) + 28
}
