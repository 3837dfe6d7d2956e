//! Shapes and text at pixel positions, drawn by plotters.
//!
//! Nothing here measures text, as plotters' own axes and legends do: in WASM that needs the DOM,
//! which a worker lacks.

use std::fmt::Write;

use plotters::backend::{DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{
    Color, FontDesc, FontFamily, FontStyle, FontTransform, RGBColor, ShapeStyle,
};
use quick_xml::escape::escape;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Chart, ChartRegion};
use crate::text::escape_control_characters;

pub(crate) type Pixel = (i32, i32);

const FONT_SIZE: f64 = 13.0;
/// plotters divides a font's size by this factor.
const LINE_HEIGHT_FACTOR: f64 = 1.24;
/// An upper estimate of a character's mean width in pixels, since text is not measured.
pub(crate) const CHAR_WIDTH: i32 = 7;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ColorRole {
    Background,
    Grid,
    Border,
    Muted,
    Text,
    /// Blue and orange, which every kind of colour vision tells apart.
    Accent,
    Highlight,
}

/// For each [`ColorRole`], its colour in a saved file, and the CSS variable that overrides it in a
/// page.
const PALETTE: [(RGBColor, &str); 7] = [
    (RGBColor(0xff, 0xff, 0xff), "page"),
    (RGBColor(0xe1, 0xe4, 0xea), "line"),
    (RGBColor(0xc3, 0xc9, 0xd3), "line-strong"),
    (RGBColor(0x5a, 0x63, 0x72), "muted"),
    (RGBColor(0x1c, 0x21, 0x29), "text"),
    (RGBColor(0x24, 0x58, 0xc9), "accent"),
    (RGBColor(0xd9, 0x60, 0x0f), "heat"),
];

impl ColorRole {
    fn to_color(self) -> RGBColor {
        PALETTE[self as usize].0
    }

    fn to_stroke(self, width: u32) -> ShapeStyle {
        self.to_color().stroke_width(width)
    }

    fn to_fill(self, opacity: f64) -> ShapeStyle {
        self.to_color().mix(opacity).filled()
    }
}

/// Which part of a text lies at its position.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, of text that reads upwards.
    Rotated,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MarkerShape {
    Disc,
    Diamond,
}

/// Writing to a string cannot fail, so no method passes on plotters' results.
pub(crate) struct Canvas<'a> {
    backend: SVGBackend<'a>,
    regions: Vec<ChartRegion>,
}

pub(crate) fn draw_chart(
    title: String,
    description: String,
    (width, height): Pixel,
    paint: &dyn Fn(&mut Canvas),
) -> Chart {
    let mut svg = String::new();
    let size = (width as u32, height as u32);
    let mut canvas = Canvas {
        backend: SVGBackend::with_string(&mut svg, size),
        regions: Vec::new(),
    };
    canvas.fill_rectangle((0, 0), (width, height), ColorRole::Background, 1.0);
    paint(&mut canvas);
    let regions = std::mem::take(&mut canvas.regions);
    // This closes the document.
    drop(canvas);

    let head = format!(
        "<desc>{}. {}</desc>\n<style>{}</style>\n",
        escape(sanitise_text(&title)),
        escape(sanitise_text(&description)),
        build_theme_css()
    );
    svg.insert_str(svg.find('\n').map_or(0, |end| end + 1), &head);
    Chart {
        title,
        description,
        svg,
        width: size.0,
        height: size.1,
        regions,
    }
}

/// CSS rules that match only inside a `<figure>`, so that viewers without CSS variables still show
/// the saved file correctly.
fn build_theme_css() -> String {
    let mut rules = String::new();
    for (RGBColor(red, green, blue), name) in PALETTE {
        let hex = format!("#{red:02X}{green:02X}{blue:02X}");
        for attribute in ["fill", "stroke"] {
            let _ = write!(
                rules,
                "figure [{attribute}='{hex}']{{{attribute}:var(--{name},{hex})}}"
            );
        }
    }
    rules
}

/// Escapes or replaces the characters that XML forbids.
fn sanitise_text(text: &str) -> String {
    escape_control_characters(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub(crate) fn estimate_width(text: &str) -> i32 {
    sanitise_text(text).width().min(10_000) as i32 * CHAR_WIDTH
}

/// Truncates `text`, with an ellipsis, to an estimated width of at most `max_width` pixels.
pub(crate) fn truncate_to_width(text: &str, max_width: i32) -> String {
    if estimate_width(text) <= max_width {
        return text.into();
    }
    let mut used_width = CHAR_WIDTH;
    let fits = |character: &char| {
        used_width += character.width().unwrap_or(1) as i32 * CHAR_WIDTH;
        used_width <= max_width
    };
    sanitise_text(text)
        .chars()
        .take_while(fits)
        .chain(['…'])
        .collect()
}

impl Canvas<'_> {
    pub(crate) fn draw_line(&mut self, points: &[Pixel], color: ColorRole, width: u32) {
        let _ = (self.backend).draw_path(points.iter().copied(), &color.to_stroke(width));
    }

    pub(crate) fn draw_dashed_line(&mut self, points: &[Pixel], color: ColorRole, width: u32) {
        const DASH_PERIOD: f64 = 10.0;
        const DASH_FRACTION: f64 = 0.6;
        for ends in points.windows(2) {
            let (from, to) = (ends[0], ends[1]);
            let (dx, dy) = (f64::from(to.0 - from.0), f64::from(to.1 - from.1));
            let count = (libm::hypot(dx, dy) / DASH_PERIOD).ceil();
            let get_point = |dash: f64| {
                let step = |length: f64| (length * dash / count).round() as i32;
                (from.0 + step(dx), from.1 + step(dy))
            };
            for dash in (0..count as u32).map(f64::from) {
                self.draw_line(
                    &[get_point(dash), get_point(dash + DASH_FRACTION)],
                    color,
                    width,
                );
            }
        }
    }

    pub(crate) fn fill_polygon(&mut self, corners: &[Pixel], color: ColorRole, opacity: f64) {
        let _ = (self.backend).fill_polygon(corners.iter().copied(), &color.to_fill(opacity));
    }

    pub(crate) fn fill_rectangle(
        &mut self,
        from: Pixel,
        to: Pixel,
        color: ColorRole,
        opacity: f64,
    ) {
        self.fill_polygon(&[from, (to.0, from.1), to, (from.0, to.1)], color, opacity);
    }

    pub(crate) fn draw_outline(&mut self, from: Pixel, to: Pixel, color: ColorRole) {
        self.draw_line(&[from, (to.0, from.1), to, (from.0, to.1), from], color, 1);
    }

    /// A translucent shape with a solid outline, so that overlapping markers stay visible.
    pub(crate) fn draw_marker(
        &mut self,
        (x, y): Pixel,
        shape: MarkerShape,
        radius: u32,
        color: ColorRole,
        opacity: f64,
    ) {
        match shape {
            MarkerShape::Disc => {
                let _ = (self.backend).draw_circle((x, y), radius, &color.to_fill(opacity), true);
                let _ = (self.backend).draw_circle((x, y), radius, &color.to_stroke(1), false);
            }
            MarkerShape::Diamond => {
                let half_diagonal = radius as i32 * 4 / 3;
                let top = (x, y - half_diagonal);
                let corners = [
                    top,
                    (x + half_diagonal, y),
                    (x, y + half_diagonal),
                    (x - half_diagonal, y),
                    top,
                ];
                self.fill_polygon(&corners, color, opacity);
                self.draw_line(&corners, color, 1);
            }
        }
    }

    pub(crate) fn draw_text(
        &mut self,
        text: &str,
        position: Pixel,
        anchor: Anchor,
        color: ColorRole,
    ) {
        self.draw_styled_text(text, position, anchor, color, FontStyle::Normal);
    }

    pub(crate) fn draw_heading(&mut self, text: &str, position: Pixel) {
        self.draw_styled_text(
            text,
            position,
            Anchor::Start,
            ColorRole::Text,
            FontStyle::Bold,
        );
    }

    fn draw_styled_text(
        &mut self,
        text: &str,
        position: Pixel,
        anchor: Anchor,
        color: ColorRole,
        weight: FontStyle,
    ) {
        let (alignment, rotation) = match anchor {
            Anchor::Start => (HPos::Left, FontTransform::None),
            Anchor::Middle => (HPos::Center, FontTransform::None),
            Anchor::End => (HPos::Right, FontTransform::None),
            Anchor::Rotated => (HPos::Center, FontTransform::Rotate270),
        };
        let font = FontDesc::new(
            FontFamily::SansSerif,
            FONT_SIZE * LINE_HEIGHT_FACTOR,
            weight,
        );
        let style = (font.transform(rotation).color(&color.to_color()))
            .pos(Pos::new(alignment, VPos::Center));
        let _ = self
            .backend
            .draw_text(&sanitise_text(text), &style, position);
    }

    pub(crate) fn add_region(
        &mut self,
        (x, y): Pixel,
        radius: u32,
        label: String,
        items: Vec<usize>,
    ) {
        self.regions.push(ChartRegion {
            x,
            y,
            radius,
            label,
            items,
        });
    }
}
