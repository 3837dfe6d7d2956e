//! Several charts as one figure, with their titles and notes.

use super::Chart;
use super::canvas::{Anchor, ColorRole, draw_chart, estimate_width, truncate_to_width};
use super::plot::CHART_WIDTH;

const CHARTS_PER_ROW: usize = 3;
const MARGIN: i32 = 16;
const HEADING_HEIGHT: i32 = 28;
const NOTE_LINE_HEIGHT: i32 = 18;

/// Returns one SVG document with `charts`, their titles and `notes`.
pub fn render_figure(charts: &[Chart], notes: &[String]) -> String {
    let mut corners = Vec::new();
    let mut bottom = MARGIN;
    for row in charts.chunks(CHARTS_PER_ROW) {
        let lefts = (0..row.len() as i32).map(|column| MARGIN + column * (CHART_WIDTH + MARGIN));
        corners.extend(lefts.map(|left| (left, bottom + HEADING_HEIGHT)));
        let max_height = row.iter().map(|chart| chart.height).max().unwrap_or(0);
        bottom += HEADING_HEIGHT + max_height as i32 + MARGIN;
    }
    let width = MARGIN + charts.len().clamp(1, CHARTS_PER_ROW) as i32 * (CHART_WIDTH + MARGIN);
    let lines = notes
        .iter()
        .flat_map(|note| wrap_text(note, width - 2 * MARGIN));
    let lines: Vec<_> = lines.collect();
    let size = (
        width,
        bottom + NOTE_LINE_HEIGHT * lines.len() as i32 + MARGIN / 2,
    );

    let title = charts.first().map(|chart| chart.title.clone());
    let frame = draw_chart(
        title.unwrap_or_default(),
        notes.join(" "),
        size,
        &|canvas| {
            for (chart, &(left, top)) in charts.iter().zip(&corners) {
                canvas.draw_heading(
                    &truncate_to_width(&chart.title, CHART_WIDTH - 30),
                    (left, top - HEADING_HEIGHT / 2),
                );
            }
            for (row, line) in (0..).zip(&lines) {
                canvas.draw_text(
                    line,
                    (MARGIN, bottom + row * NOTE_LINE_HEIGHT),
                    Anchor::Start,
                    ColorRole::Muted,
                );
            }
        },
    );
    let mut svg = frame.svg;
    let nested = charts.iter().zip(&corners).map(|(chart, (left, top))| {
        format!(
            "<g transform=\"translate({left} {top})\">{}</g>\n",
            chart.svg
        )
    });
    let end = svg.rfind("</svg>").unwrap_or(svg.len());
    svg.insert_str(end, &nested.collect::<String>());
    svg
}

fn wrap_text(text: &str, max_width: i32) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if estimate_width(line) + estimate_width(word) < max_width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(truncate_to_width(word, max_width)),
        }
    }
    lines
}
