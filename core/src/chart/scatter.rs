//! The same faults or elements ranked by two techniques: Figure 4 of the SIMFL paper.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::Chart;
use super::axis::Axis;
use super::canvas::{Anchor, ColorRole, draw_chart, truncate_to_width};
use super::plot::{FRAME_LEFT, FRAME_RIGHT, PlotFrame, get_legend_y};
use super::points::MAX_RADIUS;
use crate::text::format_count;

/// The number of top ranks that a zoomed chart shows.
pub const ZOOM_RANK_COUNT: u32 = 20;

/// One item's rank by each technique. `None` is worse than any rank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankPair {
    pub name: String,
    pub x: Option<u32>,
    pub y: Option<u32>,
    /// A known fault among a case's elements.
    pub is_faulty: bool,
}

impl RankPair {
    /// `Less` where the x technique does better, which is above the diagonal.
    pub fn compare_ranks(&self) -> Ordering {
        self.x.unwrap_or(u32::MAX).cmp(&self.y.unwrap_or(u32::MAX))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scatter {
    pub x_name: String,
    pub y_name: String,
    /// The singular noun for an item, such as "fault".
    pub noun: String,
    pub pairs: Vec<RankPair>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScatterAxis {
    X,
    Y,
}

/// How many pairs lie above, on and below the diagonal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiagonalCounts {
    pub above: usize,
    pub on: usize,
    pub below: usize,
}

fn is_in_zoom(rank: Option<u32>) -> bool {
    rank.is_some_and(|rank| rank <= ZOOM_RANK_COUNT)
}

impl Scatter {
    pub fn count_by_side(&self) -> DiagonalCounts {
        let count = |side| {
            self.pairs
                .iter()
                .filter(|rank_pair| rank_pair.compare_ranks() == side)
                .count()
        };
        DiagonalCounts {
            above: count(Ordering::Less),
            on: count(Ordering::Equal),
            below: count(Ordering::Greater),
        }
    }

    /// The whole scatter, then each technique's zoom.
    pub fn to_charts(&self) -> [Chart; 3] {
        [
            self.to_chart(),
            self.to_zoomed_chart(ScatterAxis::X),
            self.to_zoomed_chart(ScatterAxis::Y),
        ]
    }

    pub fn to_chart(&self) -> Chart {
        let Self { x_name, y_name, .. } = self;
        let DiagonalCounts { above, on, below } = self.count_by_side();
        let (x_short, y_short) = (
            truncate_to_width(x_name, 200),
            truncate_to_width(y_name, 200),
        );
        let legend = [
            format!("{above} above: {x_short} does better"),
            format!("{on} on the diagonal: the same rank"),
            format!("{below} below: {y_short} does better"),
        ];
        let title = format!("{x_name} against {y_name}");
        let axes = [self.build_log_axis(x_name), self.build_log_axis(y_name)];
        self.draw_plot(title, legend, axes, &|_| true)
    }

    /// The items in one technique's top 20, with a linear axis for its ranks.
    pub fn to_zoomed_chart(&self, side: ScatterAxis) -> Chart {
        let get_ranks = |pair: &RankPair| match side {
            ScatterAxis::X => (pair.x, pair.y),
            ScatterAxis::Y => (pair.y, pair.x),
        };
        let (own_name, other_name) = match side {
            ScatterAxis::X => (&self.x_name, &self.y_name),
            ScatterAxis::Y => (&self.y_name, &self.x_name),
        };
        let is_shown = |pair: &RankPair| is_in_zoom(get_ranks(pair).0);
        let shown: Vec<_> = self.pairs.iter().filter(|pair| is_shown(pair)).collect();
        let shared_count = shown
            .iter()
            .filter(|rank_pair| is_in_zoom(get_ranks(rank_pair).1))
            .count();
        let short_name = truncate_to_width(other_name, 175);
        let legend = [
            format_count(shown.len(), &self.noun),
            format!("{shared_count} also in the top {ZOOM_RANK_COUNT} of {short_name}"),
            match shown.len() - shared_count {
                0 => "None outside it".into(),
                outside => format!("{outside} outside it, in the shaded part"),
            },
        ];
        let mut zoomed_axis =
            Axis::with_ticks(format!("Rank by {own_name}"), &[1.0, 5.0, 10.0, 15.0, 20.0]);
        zoomed_axis.inset = MAX_RADIUS as i32 + 2;
        let mut other_axis = self.build_log_axis(other_name);
        other_axis.shading_threshold = Some(f64::from(ZOOM_RANK_COUNT) + 0.5);
        let axes = if side == ScatterAxis::X {
            [zoomed_axis, other_axis]
        } else {
            [other_axis, zoomed_axis]
        };
        self.draw_plot(
            format!("The top {ZOOM_RANK_COUNT} of {own_name}"),
            legend,
            axes,
            &is_shown,
        )
    }

    /// Both techniques get the same scale, so that equal ranks lie on the diagonal.
    fn build_log_axis(&self, name: &str) -> Axis {
        let ranks = || self.pairs.iter().flat_map(|pair| [pair.x, pair.y]);
        let highest = ranks().flatten().max().unwrap_or(1);
        let mut axis = Axis::new_log(format!("Rank by {name}"), false, highest.into());
        axis.inset = MAX_RADIUS as i32 + 2;
        axis.gutter = ranks().any(|rank| rank.is_none()).then_some("none");
        axis
    }

    fn draw_plot(
        &self,
        title: String,
        legend: [String; 3],
        [x_axis, y_axis]: [Axis; 2],
        is_shown: &dyn Fn(&RankPair) -> bool,
    ) -> Chart {
        let frame = PlotFrame::new(3, FRAME_RIGHT - FRAME_LEFT);
        let to_pixel = |x, y| (frame.to_pixel_x(&x_axis, x), frame.to_pixel_y(&y_axis, y));
        let pairs = self.pairs.iter().enumerate();
        let positions: Vec<_> = (pairs.filter(|(_, pair)| is_shown(pair)))
            .map(|(index, pair)| {
                (
                    index,
                    to_pixel(pair.x.map(f64::from), pair.y.map(f64::from)),
                )
            })
            .collect();
        let points = self.merge_points(&positions);
        let description = format!("{}.", legend.join(". "));
        draw_chart(title, description, frame.canvas_size(), &|canvas| {
            frame.draw_y_axis(canvas, &y_axis);
            frame.draw_x_axis(canvas, &x_axis);
            // Between a linear axis and a logarithmic one, the diagonal is a curve.
            let end = x_axis.high().min(y_axis.high());
            let steps = if x_axis.is_log() == y_axis.is_log() {
                1
            } else {
                24
            };
            let diagonal =
                (0..=steps).map(|step| Some(libm::pow(end, f64::from(step) / f64::from(steps))));
            let diagonal: Vec<_> = diagonal.map(|rank| to_pixel(rank, rank)).collect();
            canvas.draw_line(&diagonal, ColorRole::Muted, 1);
            for (line, text) in (0..).zip(&legend) {
                canvas.draw_text(
                    text,
                    (FRAME_LEFT, get_legend_y(line)),
                    Anchor::Start,
                    ColorRole::Text,
                );
            }
            self.draw_points(canvas, &points);
        })
    }
}
