//! Translates pointer and keyboard events into camera and cursor movement.

use faultlens_views::matrix::Camera;
use leptos::ev;
use leptos::prelude::*;

use super::canvas::get_failing_strip;

/// An arrow key moves the cursor by a cell, or by this many pixels if that is further.
const MIN_MOVE_PIXELS: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct MatrixController {
    pub camera: RwSignal<Camera>,
    /// A column, counting the failing tests first, and a row.
    pub cursor: RwSignal<Option<[u32; 2]>>,
    pub failing_count: Memo<u32>,
    /// The pointer's last position, while its button is down.
    pub drag_position: RwSignal<Option<[f64; 2]>>,
}

impl MatrixController {
    pub fn update_camera(self, change: impl FnOnce(Camera) -> Camera) {
        self.camera.set(change(self.camera.get_untracked()));
    }

    /// Zooms at the cursor, or else at the top left corner, where the top-ranked function is.
    pub fn zoom(self, factor: f64) {
        let (camera, failing_count) = (
            self.camera.get_untracked(),
            self.failing_count.get_untracked(),
        );
        let cell = self
            .cursor
            .get_untracked()
            .map(|[column, row]| [column.saturating_sub(failing_count), row]);
        let pixel = |axis: usize| {
            cell.map_or(0.0, |cell| {
                camera
                    .cell_to_pixel(axis, cell[axis])
                    .min(camera.viewport_size[axis])
                    .max(0.0)
            })
        };
        self.camera
            .set(camera.zoom_at(factor, [pixel(0), pixel(1)]));
    }

    /// The pointer's position relative to the area right of the failing tests' strip.
    fn get_pointer_position(self, event: &ev::MouseEvent) -> [f64; 2] {
        [
            f64::from(event.offset_x()) - get_failing_strip(self.failing_count.get_untracked())[1],
            event.offset_y().into(),
        ]
    }

    pub fn handle_wheel(self, event: &ev::WheelEvent) {
        event.prevent_default();
        // Some browsers report wheel deltas in lines, and a pinch arrives as a wheel event with
        // Ctrl.
        let unit = if event.delta_mode() != 0 || event.ctrl_key() {
            0.02
        } else {
            0.004
        };
        let [x, y] = self.get_pointer_position(event);
        self.update_camera(|camera| {
            camera
                .zoom_at((-unit * event.delta_y()).exp(), [x.max(0.0), y])
                .pan([-event.delta_x(), 0.0])
        });
    }

    pub fn handle_pointer(self, event: &ev::PointerEvent) {
        let (pixel @ [x, y], camera, failing_count) = (
            self.get_pointer_position(event),
            self.camera.get_untracked(),
            self.failing_count.get_untracked(),
        );
        let is_down = event.buttons() == 1;
        if let Some([from_x, from_y]) = self
            .drag_position
            .get_untracked()
            .filter(|_| is_down && event.type_() == "pointermove")
        {
            self.camera.set(camera.pan([x - from_x, y - from_y]));
        } else {
            let [width, start] = get_failing_strip(failing_count);
            let column = match x < 0.0 {
                true => (((x + start) / width * f64::from(failing_count)) as u32)
                    .min(failing_count.saturating_sub(1)),
                false => failing_count + camera.pixel_to_cell(0, x) as u32,
            };
            let row = camera.pixel_to_cell(1, y) as u32;
            if column < failing_count + camera.cell_counts[0] && row < camera.cell_counts[1] {
                self.cursor.set(Some([column, row]));
            }
        }
        if is_down {
            // Capture the pointer, so that a drag continues outside the canvas. If that fails, the
            // drag stops at the edge.
            let _ = event_target::<web_sys::Element>(event).set_pointer_capture(event.pointer_id());
        }
        self.drag_position.set(is_down.then_some(pixel));
    }

    /// Returns whether `key` was handled.
    pub fn handle_key(self, key: &str) -> bool {
        let (camera, failing_count) = (
            self.camera.get_untracked(),
            self.failing_count.get_untracked(),
        );
        let (axis, pixels) = match key {
            "ArrowLeft" => (0, -MIN_MOVE_PIXELS),
            "ArrowRight" => (0, MIN_MOVE_PIXELS),
            "ArrowUp" => (1, -MIN_MOVE_PIXELS),
            "ArrowDown" => (1, MIN_MOVE_PIXELS),
            "PageUp" => (1, -camera.viewport_size[1]),
            "PageDown" => (1, camera.viewport_size[1]),
            "+" | "=" | "-" | "0" => {
                self.zoom(match key {
                    "-" => 0.5,
                    "0" => 0.0,
                    _ => 2.0,
                });
                return true;
            }
            _ => return false,
        };
        let cursor = self.cursor.get_untracked().map_or(
            [0, camera.origin[1].ceil() as u32],
            |mut cursor| {
                let is_among_failing = axis == 0 && cursor[0] <= failing_count;
                let cells = if is_among_failing {
                    1.0
                } else {
                    (pixels.abs() / camera.get_cell_size(axis)).ceil()
                };
                let last = [failing_count + camera.cell_counts[0], camera.cell_counts[1]][axis]
                    .saturating_sub(1);
                cursor[axis] =
                    ((f64::from(cursor[axis]) + cells.copysign(pixels)) as u32).min(last);
                cursor
            },
        );
        self.cursor.set(Some(cursor));
        let camera = cursor[0]
            .checked_sub(failing_count)
            .map_or(camera, |column| camera.scroll_into_view(0, column));
        self.camera.set(camera.scroll_into_view(1, cursor[1]));
        true
    }
}
