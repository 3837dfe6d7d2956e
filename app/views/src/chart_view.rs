use faultlens_core::chart::{Chart, ChartRegion};
use serde::{Deserialize, Serialize};

use crate::Route;

/// A rendered chart with its interactive markers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartView {
    /// The file name for saving, without an extension.
    pub name: String,
    pub title: String,
    /// The text alternative for screen readers.
    pub description: String,
    /// Inserted into the page as raw HTML, so user text in it must already be escaped.
    pub svg: String,
    pub width: u32,
    pub height: u32,
    /// In the order that the arrow keys visit them.
    #[serde(rename = "marks")]
    pub markers: Vec<ChartMarker>,
}

impl ChartView {
    /// `get_link` returns the link of each region of `chart`.
    pub fn new(chart: Chart, get_link: &dyn Fn(&ChartRegion) -> Option<Route>) -> Self {
        let to_marker = |region: &ChartRegion| ChartMarker {
            x: region.x.into(),
            y: region.y.into(),
            radius: region.radius.into(),
            label: region.label.clone(),
            link: get_link(region),
        };
        let words = chart
            .title
            .split(|character: char| !character.is_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(8).collect();
        Self {
            name: words.join("-").to_lowercase(),
            markers: chart.regions.iter().map(to_marker).collect(),
            title: chart.title,
            description: chart.description,
            svg: chart.svg,
            width: chart.width,
            height: chart.height,
        }
    }
}

/// A point with a tooltip and an optional link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartMarker {
    /// In the SVG's own units.
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    pub label: String,
    /// Applied to the current route with [`Route::follow_link`].
    pub link: Option<Route>,
}
