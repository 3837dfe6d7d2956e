//! Box plots of counts, a row for each group: Figure 5 of the SIMFL paper.

use serde::{Deserialize, Serialize};

use super::axis::Axis;
use super::canvas::{
    Anchor, Canvas, ColorRole, MarkerShape, draw_chart, estimate_width, truncate_to_width,
};
use super::plot::PlotFrame;
use super::{Chart, MAX_LABEL_NAMES, format_rounded};
use crate::statistics::Quartiles;
use crate::text::format_count;

const ROW_HEIGHT: i32 = 38;
const BOX_HALF_HEIGHT: i32 = 10;
const MAX_LINEAR_VALUE: u32 = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BoxGroup {
    pub name: String,
    /// Each count, with the name of its item.
    pub values: Vec<(String, u32)>,
}

/// Whiskers extend to the last value within 1.5 times the interquartile range, and outliers are
/// points. A region's items are indices into the concatenated values of all groups.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BoxPlot {
    pub title: String,
    pub measure: String,
    /// The singular noun for an item, such as "fault".
    pub noun: String,
    /// The axis reaches at least this far, so that charts can share one.
    #[serde(rename = "reach")]
    pub min_axis_end: u32,
    pub groups: Vec<BoxGroup>,
}

impl BoxGroup {
    /// The whiskers' ends, with the quartiles between them.
    fn compute_five_numbers(&self) -> Option<[f64; 5]> {
        let values: Vec<_> = self.values.iter().map(|item| f64::from(item.1)).collect();
        values.first()?;
        let Quartiles {
            lower: lower_quartile,
            median,
            upper: upper_quartile,
            ..
        } = Quartiles::from_values(values.clone());
        let whisker_length = 1.5 * (upper_quartile - lower_quartile);
        let (low, high) = (
            lower_quartile - whisker_length,
            upper_quartile + whisker_length,
        );
        let within = || {
            values
                .iter()
                .copied()
                .filter(|item| (low..=high).contains(item))
        };
        let ends = (
            within().fold(lower_quartile, f64::min),
            within().fold(upper_quartile, f64::max),
        );
        Some([ends.0, lower_quartile, median, upper_quartile, ends.1])
    }
}

impl BoxPlot {
    pub fn to_chart(&self) -> Chart {
        let values = self.groups.iter().flat_map(|group| &group.values);
        let highest = values.fold(self.min_axis_end, |highest, value| highest.max(value.1));
        let mut axis = match highest {
            ..=MAX_LINEAR_VALUE => Axis::new_linear(self.measure.clone(), 0.0, highest.into(), 1.0),
            _ => Axis::new_log(self.measure.clone(), true, highest.into()),
        };
        axis.inset = 10;
        let widest = self
            .groups
            .iter()
            .map(|box_group| estimate_width(&box_group.name))
            .max();
        let frame = PlotFrame {
            left: widest.unwrap_or(0).clamp(44, 120) + 12,
            ..PlotFrame::new(0, ROW_HEIGHT * self.groups.len().max(1) as i32)
        };
        let description: Vec<_> = self
            .groups
            .iter()
            .map(|box_group| self.describe_group(box_group))
            .collect();
        let description = format!("{}. {}.", self.measure, description.join(". "));
        let title = self.title.clone();
        draw_chart(title, description, frame.canvas_size(), &|canvas| {
            frame.draw_x_axis(canvas, &axis);
            let mut first_item = 0;
            for (row, group) in (0..).zip(&self.groups) {
                let y = frame.top + row * ROW_HEIGHT + ROW_HEIGHT / 2;
                let name = truncate_to_width(&group.name, frame.left - 12);
                canvas.draw_text(&name, (frame.left - 6, y), Anchor::End, ColorRole::Text);
                let x = |value| frame.to_pixel_x(&axis, Some(value));
                self.draw_box(canvas, group, first_item, y, &x);
                first_item += group.values.len();
            }
        })
    }

    fn describe_group(&self, group: &BoxGroup) -> String {
        let prefix = format!(
            "{}: {}",
            group.name,
            format_count(group.values.len(), &self.noun)
        );
        match group
            .compute_five_numbers()
            .map(|numbers| numbers.map(|number| format_rounded(number, 2)))
        {
            Some([_, lower_quartile, median, upper_quartile, _]) => {
                format!(
                    "{prefix}, median {median}, quartiles {lower_quartile} and {upper_quartile}"
                )
            }
            None => prefix,
        }
    }

    fn draw_box(
        &self,
        canvas: &mut Canvas,
        group: &BoxGroup,
        first_item: usize,
        y: i32,
        x: &dyn Fn(f64) -> i32,
    ) {
        let Some(numbers) = group.compute_five_numbers() else {
            return canvas.draw_text("none", (x(0.0), y), Anchor::Start, ColorRole::Muted);
        };
        let [low, lower_quartile, median, upper_quartile, high] = numbers.map(x);
        let vertical_line = |x, half_height| [(x, y - half_height), (x, y + half_height)];
        for (end, edge) in [(low, lower_quartile), (high, upper_quartile)] {
            canvas.draw_line(&[(end, y), (edge, y)], ColorRole::Accent, 1);
            canvas.draw_line(
                &vertical_line(end, BOX_HALF_HEIGHT / 2),
                ColorRole::Accent,
                1,
            );
        }
        let corners = (
            (lower_quartile, y - BOX_HALF_HEIGHT),
            (upper_quartile, y + BOX_HALF_HEIGHT),
        );
        canvas.fill_rectangle(corners.0, corners.1, ColorRole::Accent, 0.2);
        canvas.draw_outline(corners.0, corners.1, ColorRole::Accent);
        canvas.draw_line(&vertical_line(median, BOX_HALF_HEIGHT), ColorRole::Text, 3);
        let items = (first_item..first_item + group.values.len()).collect();
        canvas.add_region(
            (median, y),
            BOX_HALF_HEIGHT as u32,
            self.describe_group(group),
            items,
        );

        let mut outliers = Vec::<(i32, Vec<usize>)>::new();
        for (index, &(_, value)) in group.values.iter().enumerate() {
            if !(numbers[0]..=numbers[4]).contains(&value.into()) {
                let x = x(value.into());
                match outliers.binary_search_by_key(&x, |outlier| outlier.0) {
                    Ok(outlier_index) => outliers[outlier_index].1.push(index),
                    Err(outlier_index) => outliers.insert(outlier_index, (x, vec![index])),
                }
            }
        }
        for (x, indices) in outliers {
            canvas.draw_marker((x, y), MarkerShape::Disc, 3, ColorRole::Accent, 0.25);
            let named = indices.iter().map(|&index| &group.values[index]);
            let named = named.map(|(name, value)| format!("{name}: {value}"));
            let label: Vec<_> = named.take(MAX_LABEL_NAMES).collect();
            let items = indices.iter().map(|index| first_item + index).collect();
            canvas.add_region((x, y), 3, label.join("\n"), items);
        }
    }
}
