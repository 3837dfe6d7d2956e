//! A metric against the fraction of mutants kept: Tables 6 and 7 of the SIMFL paper, as a chart.

use serde::{Deserialize, Serialize};

use super::axis::Axis;
use super::canvas::{Anchor, Canvas, ColorRole, MarkerShape, Pixel, draw_chart};
use super::plot::{FRAME_LEFT, PlotFrame, draw_legend_entry, get_legend_y};
use super::{Chart, format_rounded};

/// One setting's result over its repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// Such as "5 a function".
    pub setting: String,
    /// The fraction of the mutants that it keeps, from 0 to 1.
    pub ratio: f64,
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub name: String,
    pub points: Vec<CurvePoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CurvePlot {
    pub title: String,
    /// The title of the y axis.
    pub measure: String,
    /// What `low` and `high` are, such as "range of 20 repeats".
    pub spread: String,
    /// The measure with every mutant.
    pub full: f64,
    pub curves: Vec<Curve>,
}

/// Curves differ in marker and line as well as in colour.
const STYLES: [(ColorRole, MarkerShape); 2] = [
    (ColorRole::Accent, MarkerShape::Disc),
    (ColorRole::Highlight, MarkerShape::Diamond),
];

impl CurvePlot {
    pub fn to_chart(&self) -> Chart {
        let frame = PlotFrame::new(2, 250);
        let mut x_axis = Axis::new_linear("Mutants kept (%)".into(), 0.0, 100.0, 20.0);
        let points = self.curves.iter().flat_map(|curve| &curve.points);
        let highest = points.fold(self.full, |highest, point| highest.max(point.high));
        let smallest_step = if highest > 1.0 { 1.0 } else { 0.01 };
        let mut y_axis = Axis::new_linear(self.measure.clone(), 0.0, highest, smallest_step);
        (x_axis.inset, y_axis.inset) = (10, 10);
        let to_pixel = |ratio: f64, value| {
            let x = frame.to_pixel_x(&x_axis, Some(100.0 * ratio));
            (x, frame.to_pixel_y(&y_axis, Some(value)))
        };
        let title = self.title.clone();
        draw_chart(title, self.describe(), frame.canvas_size(), &|canvas| {
            frame.draw_y_axis(canvas, &y_axis);
            frame.draw_x_axis(canvas, &x_axis);
            let full = to_pixel(1.0, self.full);
            canvas.draw_line(&[(frame.left, full.1), full], ColorRole::Muted, 1);
            let mut legend_position = (FRAME_LEFT, get_legend_y(0));
            for (curve, &(color, shape)) in self.curves.iter().zip(STYLES.iter().cycle()) {
                legend_position.0 =
                    draw_legend_entry(canvas, legend_position, shape, color, &curve.name);
                self.draw_curve(canvas, curve, (color, shape), &to_pixel);
            }
            draw_legend_entry(
                canvas,
                legend_position,
                MarkerShape::Disc,
                ColorRole::Text,
                "all mutants",
            );
            let note = format!("Means, with the {}", self.spread);
            canvas.draw_text(
                &note,
                (FRAME_LEFT, get_legend_y(1)),
                Anchor::Start,
                ColorRole::Muted,
            );
            canvas.draw_marker(full, MarkerShape::Disc, 4, ColorRole::Text, 1.0);
            let label = format!("All mutants\n{}: {}", self.measure, format_value(self.full));
            canvas.add_region(full, 4, label, Vec::new());
        })
    }

    fn draw_curve(
        &self,
        canvas: &mut Canvas,
        curve: &Curve,
        (color, shape): (ColorRole, MarkerShape),
        to_pixel: &dyn Fn(f64, f64) -> Pixel,
    ) {
        let mut points = Vec::<&CurvePoint>::new();
        for point in &curve.points {
            points.insert(
                points.partition_point(|curve_point| curve_point.ratio <= point.ratio),
                point,
            );
        }
        let to_pixels = |value: fn(&CurvePoint) -> f64| -> Vec<_> {
            points
                .iter()
                .map(|curve_point| to_pixel(curve_point.ratio, value(curve_point)))
                .collect()
        };
        let (lows, means, highs) = (
            to_pixels(|curve_point| curve_point.low),
            to_pixels(|curve_point| curve_point.mean),
            to_pixels(|curve_point| curve_point.high),
        );
        let band: Vec<_> = lows.iter().chain(highs.iter().rev()).copied().collect();
        canvas.fill_polygon(&band, color, 0.14);
        match shape {
            MarkerShape::Disc => canvas.draw_line(&means, color, 2),
            MarkerShape::Diamond => canvas.draw_dashed_line(&means, color, 2),
        }
        for (index, point) in points.iter().enumerate() {
            canvas.draw_line(&[lows[index], highs[index]], color, 1);
            canvas.draw_marker(means[index], shape, 4, color, 1.0);
            let label = format!(
                "{}, {}: {}% of the mutants\n{}: {} ({} to {})",
                curve.name,
                point.setting,
                format_rounded(100.0 * point.ratio, 0),
                self.measure,
                format_value(point.mean),
                format_value(point.low),
                format_value(point.high),
            );
            canvas.add_region(means[index], 4, label, Vec::new());
        }
    }

    fn describe(&self) -> String {
        let mut text = format!(
            "{} is {} with all mutants.",
            self.measure,
            format_value(self.full)
        );
        for Curve { name, points } in &self.curves {
            let describe_point = |curve_point: &CurvePoint| {
                format!(
                    "{} at {}%",
                    format_value(curve_point.mean),
                    format_rounded(100.0 * curve_point.ratio, 0)
                )
            };
            let descriptions: Vec<_> = points.iter().map(describe_point).collect();
            if !descriptions.is_empty() {
                text += &format!(" {name}: {}.", descriptions.join(", "));
            }
        }
        text
    }
}

fn format_value(value: f64) -> String {
    format_rounded(value, if value < 1.0 { 3 } else { 2 })
}
