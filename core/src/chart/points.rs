//! A scatter's points. Each represents all the pairs at its position.

use super::canvas::{
    Anchor, Canvas, ColorRole, MarkerShape, Pixel, estimate_width, truncate_to_width,
};
use super::plot::{FRAME_RIGHT, draw_legend_entry, get_legend_y};
use super::{MAX_LABEL_NAMES, RankPair, Scatter};

/// Above this many points, neighbours are merged, for legibility and speed.
const MAX_POINTS: usize = 300;
pub(crate) const MAX_RADIUS: f64 = 15.0;

impl Scatter {
    /// Merges overlapping pairs, but never across the diagonal, and never a faulty item with a
    /// correct one.
    pub(super) fn merge_points(&self, positions: &[(usize, Pixel)]) -> Vec<ScatterPoint> {
        let merge_on_grid = |cell_size: i32| {
            let (mut keys, mut points) = (Vec::new(), Vec::new());
            for &(index, position) in positions {
                let pair = &self.pairs[index];
                let kind = (
                    pair.is_faulty,
                    pair.compare_ranks(),
                    pair.x.is_none(),
                    pair.y.is_none(),
                );
                let key = (position.0 / cell_size, -position.1 / cell_size, kind);
                let point_index = keys.binary_search(&key).unwrap_or_else(|point_index| {
                    keys.insert(point_index, key);
                    points.insert(
                        point_index,
                        ScatterPoint {
                            position,
                            items: Vec::new(),
                        },
                    );
                    point_index
                });
                points[point_index].items.push(index);
                if points.len() > MAX_POINTS {
                    return None;
                }
            }
            Some(points)
        };
        // The coarsest grid has one cell.
        (0..10)
            .find_map(|power| merge_on_grid(1 << power))
            .unwrap_or_default()
    }

    pub(super) fn draw_points(&self, canvas: &mut Canvas, points: &[ScatterPoint]) {
        let max_item_count = points
            .iter()
            .map(|scatter_point| scatter_point.items.len())
            .max()
            .unwrap_or(1);
        // The area grows linearly with the count, at a lower rate if the largest point would exceed
        // `MAX_RADIUS`.
        let growth = ((MAX_RADIUS.powi(2) - 16.0) / (max_item_count as f64 - 1.0)).min(16.0);
        let radius = |scatter_point: &ScatterPoint| {
            (16.0 + growth * (scatter_point.items.len() - 1) as f64)
                .sqrt()
                .round() as u32
        };
        let is_faulty = |point: &ScatterPoint| self.pairs[point.items[0]].is_faulty;

        let (faults, others): (Vec<_>, Vec<_>) = points
            .iter()
            .partition(|scatter_point| is_faulty(scatter_point));
        for point in others.into_iter().chain(faults) {
            let (radius, count) = (radius(point), point.items.len().to_string());
            if is_faulty(point) {
                canvas.draw_marker(
                    point.position,
                    MarkerShape::Diamond,
                    radius + 1,
                    ColorRole::Highlight,
                    0.9,
                );
            } else {
                canvas.draw_marker(
                    point.position,
                    MarkerShape::Disc,
                    radius,
                    ColorRole::Accent,
                    0.25,
                );
            }
            if radius >= 8 && estimate_width(&count) < 2 * radius as i32 {
                canvas.draw_text(&count, point.position, Anchor::Middle, ColorRole::Text);
            }
        }
        if points.iter().any(is_faulty) {
            draw_legend_entry(
                canvas,
                (FRAME_RIGHT - 56, get_legend_y(1)),
                MarkerShape::Diamond,
                ColorRole::Highlight,
                "faulty",
            );
        }
        for point in points {
            let label = self.format_label(&point.items);
            canvas.add_region(point.position, radius(point), label, point.items.clone());
        }
    }

    fn format_label(&self, items: &[usize]) -> String {
        let pairs = || items.iter().map(|&index| &self.pairs[index]);
        let format_rank_range = |rank: fn(&RankPair) -> Option<u32>| match (
            pairs().filter_map(rank).min(),
            pairs().filter_map(rank).max(),
        ) {
            (Some(best), Some(worst)) if best < worst => format!("{best} to {worst}"),
            (Some(rank), _) => rank.to_string(),
            _ => "not ranked".into(),
        };
        let names = pairs()
            .take(MAX_LABEL_NAMES)
            .map(|pair| truncate_to_width(&pair.name, 700));
        let mut names = names.collect::<Vec<_>>().join(", ");
        if items.len() > MAX_LABEL_NAMES {
            names += &format!(" and {} more", items.len() - MAX_LABEL_NAMES);
        }
        if pairs().any(|pair| pair.is_faulty) {
            names += " (faulty)";
        }
        let Self { x_name, y_name, .. } = self;
        let (x, y) = (
            format_rank_range(|pair| pair.x),
            format_rank_range(|pair| pair.y),
        );
        format!("{names}\n{x_name}: {x}\n{y_name}: {y}")
    }
}

/// The pairs that are drawn as one.
pub(crate) struct ScatterPoint {
    position: Pixel,
    items: Vec<usize>,
}
