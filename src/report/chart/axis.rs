//! Linear and logarithmic axes, and the frame that two of them span.

use super::palette::{GRID, INK, MUTED};
use super::{Anchor, Canvas, Font, Rect, Stroke, Xy};
use crate::model::units;

/// Limits that keep the arithmetic finite, whatever a file holds.
const LEAST: f64 = 1e-30;
const MOST: f64 = 1e30;
const TICK_FONT: Font = Font::sized(11.0);

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    title: String,
    low: f64,
    high: f64,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
    minor_ticks: Vec<f64>,
}

impl Axis {
    /// From `low` to `high`, with ticks at round numbers.
    pub(crate) fn linear(title: &str, low: f64, high: f64) -> Self {
        let low = low.clamp(-MOST, MOST);
        let high = if high > low {
            high.min(MOST)
        } else {
            low + 1.0
        };
        let rough = (high - low) / 8.0;
        let decade = 10f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * decade);
        let step = steps.into_iter().find(|step| *step >= rough);
        let step = step.unwrap_or(10.0 * decade);
        let values = (0..=10).map(|index| ((low / step).ceil() + f64::from(index)) * step);
        Self::new(title, low, high, false).with_ticks(values.map(labelled))
    }

    /// From `low` to `high`, with ticks at the powers of ten, and between them if those are few.
    pub(crate) fn log(title: &str, low: f64, high: f64) -> Self {
        let low = low.clamp(LEAST, MOST);
        let high = high.min(MOST).max(low * 2.0);
        let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
        let multiples = |factors: &'static [f64]| {
            let of_decade = move |decade| factors.iter().map(move |f| f * 10f64.powi(decade));
            decades.clone().flat_map(of_decade)
        };
        let factors: &[f64] = if high / low < 150.0 {
            &[1.0, 2.0, 5.0]
        } else {
            &[1.0]
        };
        let mut axis =
            Self::new(title, low, high, true).with_ticks(multiples(factors).map(labelled));
        let minor = multiples(&[2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]);
        axis.minor_ticks = minor.filter(|value| axis.covers(*value)).collect();
        axis
    }

    fn new(title: &str, low: f64, high: f64, logarithmic: bool) -> Self {
        Self {
            title: title.to_owned(),
            low,
            high,
            logarithmic,
            ticks: Vec::new(),
            minor_ticks: Vec::new(),
        }
    }

    /// Replaces the ticks, which must rise. Labels that would touch are thinned out.
    pub(crate) fn with_ticks(mut self, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        let inside = ticks.into_iter().filter(|(value, _)| self.covers(*value));
        self.ticks = inside.collect();
        self.minor_ticks.clear();
        self
    }

    /// Keeps the ticks and writes them another way.
    pub(crate) fn with_labels(mut self, label: impl Fn(f64) -> String) -> Self {
        for (value, text) in &mut self.ticks {
            *text = label(*value);
        }
        self
    }

    pub(crate) fn range(&self) -> (f64, f64) {
        (self.low, self.high)
    }

    fn covers(&self, value: f64) -> bool {
        (-1e-9..=1.0 + 1e-9).contains(&self.fraction(value))
    }

    /// How far along the axis `value` lies.
    fn fraction(&self, value: f64) -> f64 {
        if self.logarithmic {
            (value.clamp(LEAST / 10.0, MOST * 10.0) / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        }
    }

    /// Every how many ticks a label fits along `length`, if each needs `extent` of it.
    fn label_stride(&self, length: f64, extent: impl Fn(&str) -> f64) -> usize {
        let apart = |(a, b): (&(f64, String), &(f64, String))| {
            let distance = (self.fraction(b.0) - self.fraction(a.0)).abs() * length;
            distance >= (extent(&a.1) + extent(&b.1)) / 2.0
        };
        let fits = |stride: &usize| {
            let shown = self.ticks.iter().step_by(*stride);
            shown.clone().zip(shown.skip(1)).all(apart)
        };
        (1..).find(fits).unwrap_or(1)
    }
}

/// A round number, without trailing zeros.
fn labelled(value: f64) -> (f64, String) {
    let text = match value.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e6 => format!("{value:.6}")
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        _ => format!("{:e}", units::significant(value).parse().unwrap_or(value)),
    };
    (value, text)
}

/// Two axes around an area.
pub(crate) struct Plot {
    /// Where the data goes.
    pub(crate) area: Rect,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
}

impl Plot {
    /// A plot that fills `outer` together with its tick labels and axis titles.
    pub(crate) fn new(outer: Rect, x: Axis, y: Axis) -> Self {
        let labels = y.ticks.iter().map(|(_, label)| TICK_FONT.width(label));
        let left = labels.fold(30.0, f64::max) + 32.0;
        let (top, right, bottom) = (8.0, 22.0, 44.0);
        let (width, height) = (outer.width - left - right, outer.height - top - bottom);
        let area = Rect::new(outer.left + left, outer.top + top, width, height);
        Self { area, x, y }
    }

    /// The position of a pair of values.
    pub(crate) fn at(&self, x: f64, y: f64) -> Xy {
        (
            self.area.left + self.x.fraction(x) * self.area.width,
            self.area.bottom() - self.y.fraction(y) * self.area.height,
        )
    }

    /// Draws the grid, the frame, the ticks and the titles; the data goes on top.
    pub(crate) fn draw(&self, canvas: &mut Canvas) {
        self.draw_x(canvas);
        self.draw_y(canvas);
        canvas.rect(self.area, None, Some(Stroke::new(INK, 0.9)));
    }

    fn draw_x(&self, canvas: &mut Canvas) {
        let (area, bottom) = (self.area, self.area.bottom());
        let position = |value: f64| self.at(value, self.y.low).0;
        let extent = |label: &str| TICK_FONT.width(label) + 8.0;
        let stride = self.x.label_stride(area.width, extent);
        for (index, (value, label)) in self.x.ticks.iter().enumerate() {
            let x = position(*value);
            canvas.line(&[(x, area.top), (x, bottom)], Stroke::new(GRID, 0.7));
            canvas.line(&[(x, bottom), (x, bottom + 5.0)], Stroke::new(INK, 0.9));
            if index % stride == 0 {
                canvas.text(
                    (x, bottom + 14.0),
                    label,
                    TICK_FONT.anchored(Anchor::Middle),
                );
            }
        }
        for x in self.x.minor_ticks.iter().copied().map(position) {
            canvas.line(&[(x, bottom), (x, bottom + 2.5)], Stroke::new(MUTED, 0.6));
        }
        let font = Font::BODY.anchored(Anchor::Middle);
        let title = font.shorten(&self.x.title, area.width);
        canvas.text((area.centre().0, bottom + 33.0), &title, font);
    }

    fn draw_y(&self, canvas: &mut Canvas) {
        let (area, left) = (self.area, self.area.left);
        let position = |value: f64| self.at(self.x.low, value).1;
        let stride = self.y.label_stride(area.height, |_| 15.0);
        let mut widest: f64 = 30.0;
        for (index, (value, label)) in self.y.ticks.iter().enumerate() {
            let y = position(*value);
            canvas.line(&[(left, y), (area.right(), y)], Stroke::new(GRID, 0.7));
            canvas.line(&[(left - 5.0, y), (left, y)], Stroke::new(INK, 0.9));
            if index % stride == 0 {
                canvas.text((left - 8.0, y), label, TICK_FONT.anchored(Anchor::End));
                widest = widest.max(TICK_FONT.width(label));
            }
        }
        for y in self.y.minor_ticks.iter().copied().map(position) {
            canvas.line(&[(left - 2.5, y), (left, y)], Stroke::new(MUTED, 0.6));
        }
        let font = Font::BODY.anchored(Anchor::Middle).turned(-90.0);
        let title = font.shorten(&self.y.title, area.height);
        canvas.text((left - widest - 22.0, area.centre().1), &title, font);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn ticks_are_round() {
        let linear = Axis::linear("", 0.0, 100.0);
        assert_eq!(labels(&linear), ["0", "20", "40", "60", "80", "100"]);
        let wide = Axis::log("", 0.05, 2e3);
        assert_eq!(labels(&wide), ["0.1", "1", "10", "100", "1000"]);
        assert_eq!(labels(&Axis::log("", 8e5, 6e6)), ["1e6", "2e6", "5e6"]);
    }

    #[test]
    fn any_range_gives_finite_positions() {
        let values = [0.0, 1e-300, 1e-9, 1.0, 1e18, 1e300, f64::INFINITY];
        for (low, high) in values.iter().flat_map(|a| values.map(|b| (*a, b))) {
            let axis = Axis::log("", low, high);
            assert!(values.iter().all(|value| axis.fraction(*value).is_finite()));
        }
    }
}
