//! The visible part of the matrix. In every pair, index 0 is the horizontal axis and 1 the
//! vertical.

use faultlens_core::explain::heatmap::BinRange;

/// The size of a cell at the maximum zoom.
pub const MAX_CELL_PIXELS: f64 = 22.0;
/// A bin is a block of cells that is drawn in one colour.
const MIN_BIN_PIXELS: f64 = 2.0;
const MAX_VISIBLE_BINS: f64 = 768.0;
/// Tiles start and end at multiples of this many bins, so that a small pan needs no new tile.
const TILE_ALIGNMENT_BINS: u32 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Camera {
    /// In pixels.
    pub viewport_size: [f64; 2],
    pub cell_counts: [u32; 2],
    /// The cell size in pixels, on any axis that then exceeds the viewport. 0 fits the whole
    /// matrix.
    pub zoom: f64,
    /// The cell in the top left corner.
    pub origin: [f64; 2],
}

impl Camera {
    fn get_fitting_cell_size(self, axis: usize) -> f64 {
        (self.viewport_size[axis].max(1.0) / f64::from(self.cell_counts[axis].max(1)))
            .min(MAX_CELL_PIXELS)
    }

    /// Pixels per cell along `axis`. Only the longer axis zooms until cells are square.
    pub fn get_cell_size(self, axis: usize) -> f64 {
        self.zoom
            .max(self.get_fitting_cell_size(axis))
            .min(MAX_CELL_PIXELS)
    }

    pub fn cell_to_pixel(self, axis: usize, cell: u32) -> f64 {
        (f64::from(cell) - self.origin[axis]) * self.get_cell_size(axis)
    }

    pub fn pixel_to_cell(self, axis: usize, pixel: f64) -> f64 {
        self.origin[axis] + pixel / self.get_cell_size(axis)
    }

    /// Pans by `offset` pixels, clamped to the matrix.
    pub fn pan(mut self, offset: [f64; 2]) -> Self {
        self.origin = [0, 1].map(|axis| {
            let last = f64::from(self.cell_counts[axis])
                - self.viewport_size[axis] / self.get_cell_size(axis);
            self.pixel_to_cell(axis, -offset[axis]).min(last).max(0.0)
        });
        self
    }

    /// Zooms by `factor`, keeping the cell under `pixel` fixed.
    pub fn zoom_at(mut self, factor: f64, pixel: [f64; 2]) -> Self {
        self.origin = [0, 1].map(|axis| self.pixel_to_cell(axis, pixel[axis]));
        self.zoom =
            (factor * self.get_cell_size(0).min(self.get_cell_size(1))).min(MAX_CELL_PIXELS);
        self.pan(pixel)
    }

    /// Pans by the minimum distance that makes `cell` visible.
    pub fn scroll_into_view(self, axis: usize, cell: u32) -> Self {
        let (position, mut offset) = (self.cell_to_pixel(axis, cell), [0.0; 2]);
        offset[axis] = position
            .min(self.viewport_size[axis] - self.get_cell_size(axis))
            .max(0.0)
            - position;
        self.pan(offset)
    }

    /// Zooms and pans so that the rows `start..end` fill the viewport.
    pub fn fit_rows(mut self, [start, end]: [u32; 2]) -> Self {
        self.zoom = self.viewport_size[1] / f64::from(end.saturating_sub(start).max(1));
        self.origin = [0.0, f64::from(start)];
        self.pan([0.0; 2])
    }

    /// The bins of a tile that covers the viewport and a margin along `axis`.
    pub fn get_tile_span(self, axis: usize) -> BinRange {
        let bin_pixels = MIN_BIN_PIXELS.max(self.viewport_size[axis] / MAX_VISIBLE_BINS);
        let step =
            ((bin_pixels / self.get_cell_size(axis)).ceil().max(1.0) as u32).next_power_of_two();
        let to_aligned_index =
            |pixel| self.pixel_to_cell(axis, pixel) as u32 / step / TILE_ALIGNMENT_BINS;
        let first = to_aligned_index(0.0).saturating_sub(1) * TILE_ALIGNMENT_BINS;
        let last = ((to_aligned_index(self.viewport_size[axis]) + 2) * TILE_ALIGNMENT_BINS)
            .min(self.cell_counts[axis].div_ceil(step));
        BinRange {
            start: first * step,
            step,
            bins: last.saturating_sub(first),
        }
    }

    /// The value of the route's camera parameter.
    pub fn to_param(self) -> String {
        format!(
            "{:.4}_{:.1}_{:.1}",
            self.zoom, self.origin[0], self.origin[1]
        )
    }

    pub fn from_param(param: &str) -> Self {
        let mut numbers = param.split('_').map(|number| number.parse().unwrap_or(0.0));
        let [zoom, left, top] = [(); 3].map(|()| numbers.next().unwrap_or(0.0));
        Self {
            zoom,
            origin: [left, top],
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use faultlens_core::explain::heatmap::MAX_TILE_BINS;

    use super::*;

    #[test]
    fn zoom_anchors_the_cell_under_the_pointer_and_tiles_cover_the_viewport() {
        for pixels in [[300.0, 500.0], [1000.0, 600.0], [7000.0, 4000.0]] {
            let mut camera = Camera {
                viewport_size: pixels,
                cell_counts: [4_000, 1_240_000],
                ..Camera::default()
            };
            let pointer = [250.0, 333.0];
            let anchor_cell = [0, 1].map(|axis| camera.pixel_to_cell(axis, pointer[axis]));
            for _ in 0..40 {
                camera = camera.zoom_at(1.5, pointer);
                for axis in [0, 1] {
                    let span = camera.get_tile_span(axis);
                    assert!(
                        (camera.pixel_to_cell(axis, pointer[axis]) - anchor_cell[axis]).abs()
                            < 1e-3
                    );
                    assert!(span.bins <= MAX_TILE_BINS);
                    assert!(
                        camera.cell_to_pixel(axis, span.start) <= 0.0
                            && camera.cell_to_pixel(axis, span.end()) >= pixels[axis] - 1e-3
                    );
                }
            }
            assert_eq!(
                [camera.get_cell_size(0), camera.get_cell_size(1)],
                [MAX_CELL_PIXELS; 2]
            );
        }
    }

    #[test]
    fn malformed_param_is_clamped_to_the_matrix() {
        for param in ["", "NaN_NaN_NaN", "inf_1e99_-5", "-1_x"] {
            let camera = Camera {
                viewport_size: [199.0; 2],
                cell_counts: [50; 2],
                ..Camera::from_param(param)
            }
            .pan([0.0; 2]);
            assert!(
                camera
                    .origin
                    .iter()
                    .all(|position| (0.0..50.0).contains(position))
                    && camera.get_tile_span(1).bins == 50,
                "{param}"
            );
        }
    }
}
