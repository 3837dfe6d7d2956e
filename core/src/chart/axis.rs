//! Maps values to pixels, and chooses ticks.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::format_rounded;

/// The pixels reserved at the end of an axis for missing values.
pub(crate) const GUTTER_WIDTH: i32 = 34;

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Linear,
    /// The logarithm of the value plus this shift, which lets the axis show 0.
    Log(f64),
}

#[derive(Clone)]
pub(crate) struct Axis {
    pub title: String,
    scale: Scale,
    low: f64,
    high: f64,
    pub ticks: Vec<(f64, String)>,
    /// The label of the gutter for missing values, if the axis has one.
    pub gutter: Option<&'static str>,
    /// Values above this have a shaded background.
    pub shading_threshold: Option<f64>,
    /// Pixels kept clear at each end, so that markers stay inside the frame.
    pub inset: i32,
}

impl Axis {
    /// From `low` to a round number that is no less than `high`.
    pub(crate) fn new_linear(title: String, low: f64, high: f64, smallest_step: f64) -> Self {
        let high = high.max(low + smallest_step);
        let round_values = RangedCoordf64::from(0.0..high - low).key_points(7);
        let step = round_values
            .get(1)
            .map_or(1.0, |next| next - round_values[0]);
        let step = step.max(smallest_step);
        // The tolerance keeps a sum such as 0.1 + 0.2 from adding a tick.
        let (first, last) = ((low / step).floor(), (high / step - 1e-9).ceil());
        let ticks = (first as i64..=last as i64).map(|tick| tick as f64 * step);
        Self::new(title, Scale::Linear, ticks.collect())
    }

    pub(crate) fn with_ticks(title: String, ticks: &[f64]) -> Self {
        Self::new(title, Scale::Linear, ticks.to_vec())
    }

    /// From 1, or from 0, to a round number that is no less than `high`.
    pub(crate) fn new_log(title: String, has_zero: bool, high: f64) -> Self {
        let steps: &[f64] = match high {
            ..=200.0 => &[1.0, 2.0, 5.0],
            ..=3000.0 => &[1.0, 3.0],
            _ => &[1.0],
        };
        let round_values =
            (0..12).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        let mut ticks = Vec::from_iter(has_zero.then_some(0.0));
        for tick in round_values {
            ticks.push(tick);
            if tick >= high.max(5.0) {
                break;
            }
        }
        Self::new(title, Scale::Log(f64::from(u8::from(has_zero))), ticks)
    }

    fn new(title: String, scale: Scale, ticks: Vec<f64>) -> Self {
        let label_tick = |&tick: &f64| match tick {
            1e6.. => (tick, format!("{}M", format_rounded(tick / 1e6, 3))),
            1e4.. => (tick, format!("{}k", format_rounded(tick / 1e3, 3))),
            _ => (tick, format_rounded(tick, 6)),
        };
        Self {
            title,
            scale,
            low: ticks[0],
            high: ticks[ticks.len() - 1],
            ticks: ticks.iter().map(label_tick).collect(),
            gutter: None,
            shading_threshold: None,
            inset: 0,
        }
    }

    pub(crate) fn is_log(&self) -> bool {
        self.scale != Scale::Linear
    }

    /// The pixel at which the shaded background starts, if any of it is visible.
    pub(crate) fn find_shading_start(&self, pixels: (i32, i32)) -> Option<i32> {
        match self.shading_threshold? {
            limit if limit < self.high => Some(self.to_pixel(Some(limit), pixels)),
            _ => self
                .gutter
                .map(|_| pixels.1 - (pixels.1 - pixels.0).signum() * GUTTER_WIDTH),
        }
    }

    pub(crate) fn high(&self) -> f64 {
        self.high
    }

    /// The pixel of `value` between `start` and `end`. `None` maps to the middle of the gutter.
    pub(crate) fn to_pixel(&self, value: Option<f64>, (start, end): (i32, i32)) -> i32 {
        let direction = (end - start).signum();
        let Some(value) = value else {
            return end - direction * GUTTER_WIDTH / 2;
        };
        let apply_scale = |value: f64| match self.scale {
            Scale::Linear => value,
            Scale::Log(shift) => libm::log(value + shift),
        };
        let gutter = self.gutter.map_or(0, |_| GUTTER_WIDTH);
        let pixels = (
            start + direction * self.inset,
            end - direction * (self.inset + gutter),
        );
        RangedCoordf64::from(apply_scale(self.low)..apply_scale(self.high))
            .map(&apply_scale(value.clamp(self.low, self.high)), pixels)
    }
}
