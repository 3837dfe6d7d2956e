//! Charts as SVG, from plain numbers. A saved chart is dark on white; in a page it takes the
//! page's colours.

mod axis;
mod boxes;
mod canvas;
mod curves;
mod figure;
mod plot;
mod points;
mod scatter;

use serde::{Deserialize, Serialize};

pub use boxes::{BoxGroup, BoxPlot};
pub use curves::{Curve, CurvePlot, CurvePoint};
pub use figure::render_figure;
pub use scatter::{DiagonalCounts, RankPair, Scatter, ScatterAxis, ZOOM_RANK_COUNT};

const MAX_LABEL_NAMES: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    /// A text alternative, for screen readers.
    pub description: String,
    /// A whole document, in which every name is escaped.
    pub svg: String,
    pub width: u32,
    pub height: u32,
    /// In reading order.
    pub regions: Vec<ChartRegion>,
}

/// An interactive circle that represents some of the input, in SVG units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartRegion {
    pub x: i32,
    pub y: i32,
    pub radius: u32,
    pub label: String,
    /// Indices into the chart's input: a scatter's pairs, or the values of a box.
    pub items: Vec<usize>,
}

/// A number with at most this many decimals, and no trailing zeros.
fn format_rounded(value: f64, decimals: i32) -> String {
    let scale = 10f64.powi(decimals);
    ((value * scale).round() / scale + 0.0).to_string()
}

#[cfg(test)]
mod tests;
