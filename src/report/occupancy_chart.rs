//! Occupancy against block size, registers and shared memory.

use super::chart::{
    Axis, Canvas, Chart, Fill, Font, Key, Legend, Marker, Plot, Rect, Shape, Stroke, Xy, palette,
};
use crate::hardware::occupancy::{Demand, Fit, MAX_BLOCK_THREADS, MAX_REGISTERS, rounded};

const WIDTH: f64 = 900.0;
const MARGIN: f64 = 16.0;
const PANEL_HEIGHT: f64 = 220.0;
const KIB: f64 = 1024.0;

/// One block size that was asked about.
pub(crate) struct Case {
    /// The block as the user wrote it.
    pub(crate) block: String,
    pub(crate) fit: Fit,
    /// The same kernel with wider and narrower blocks, in rising order.
    pub(crate) other_sizes: Vec<Fit>,
}

/// A quantity along which occupancy is drawn while the other two stay as they are.
struct Panel {
    title: &'static str,
    end: f64,
    tick_step: u32,
    position: fn(&Demand) -> f64,
    curve: fn(&Case) -> Vec<Fit>,
    /// Whether the values between two of the curve's points are as the later one.
    stepped: bool,
}

/// Three panels, with a marker in each for every case. `cases` is not empty.
pub(crate) fn draw(cases: &[Case]) -> Chart {
    let Fit {
        architecture,
        demand,
    } = cases[0].fit;
    let title = format!(
        "Occupancy on {architecture} with {} registers per thread",
        demand.registers
    );
    let (mut canvas, inner) = (Canvas::default(), WIDTH - 2.0 * MARGIN);
    let mut top = canvas.paragraph((MARGIN, MARGIN), inner, &title, Font::TITLE) + 6.0;
    let mut legend = Legend::default();
    let entry = |(index, case): (usize, &Case)| (Key::Marker(marker(index)), label(case));
    legend.group("Block", cases.iter().enumerate().map(entry));
    top = legend.draw(&mut canvas, (MARGIN, top), inner) + 6.0;
    for panel in panels(architecture.shared_bytes as f64 / KIB) {
        let outer = Rect::new(MARGIN, top, inner, PANEL_HEIGHT);
        panel.draw(&mut canvas, outer, cases);
        top += PANEL_HEIGHT + 8.0;
    }
    let note = "Each panel varies one quantity. At 0% the kernel will not launch.";
    let font = Font::SMALL.coloured(palette::MUTED);
    let bottom = canvas.paragraph((MARGIN, top), inner, note, font);
    canvas.finish(&title, WIDTH, bottom + MARGIN)
}

fn label(Case { block, fit, .. }: &Case) -> String {
    let outcome = match fit.blocks() {
        0 => "will not launch".to_owned(),
        _ => format!("{}%", rounded(fit.percent())),
    };
    match fit.demand.shared_bytes {
        0 => format!("{block}: {outcome}"),
        bytes => format!("{block}, {bytes} B shared: {outcome}"),
    }
}

fn marker(index: usize) -> Marker {
    let shape = Shape::ALL[index % Shape::ALL.len()];
    Marker::new(shape, Fill::Solid, palette::series(index))
}

fn panels(shared_kib: f64) -> [Panel; 3] {
    [
        Panel {
            title: "Threads per block",
            end: MAX_BLOCK_THREADS.into(),
            tick_step: 128,
            position: |demand| demand.block_threads.into(),
            curve: |case| case.other_sizes.clone(),
            stepped: false,
        },
        Panel {
            title: "Registers per thread",
            end: (MAX_REGISTERS + 1).into(),
            tick_step: 16,
            position: |demand| demand.registers.into(),
            curve: |case| varied(case, 0..=MAX_REGISTERS, |demand, n| demand.registers = n),
            stepped: true,
        },
        Panel {
            title: "Shared memory per block (KiB)",
            end: shared_kib,
            tick_step: if shared_kib > 100.0 { 16 } else { 8 },
            position: |demand| demand.shared_bytes as f64 / KIB,
            curve: |case| {
                let architecture = case.fit.architecture;
                let step = architecture.shared_granularity() as usize;
                let sizes = (0..=architecture.shared_bytes).step_by(step);
                varied(case, sizes, |demand, bytes| demand.shared_bytes = bytes)
            },
            stepped: true,
        },
    ]
}

fn varied<T>(case: &Case, values: impl Iterator<Item = T>, set: fn(&mut Demand, T)) -> Vec<Fit> {
    let with = |value| {
        let mut fit = case.fit;
        set(&mut fit.demand, value);
        fit
    };
    values.map(with).collect()
}

impl Panel {
    fn draw(&self, canvas: &mut Canvas, outer: Rect, cases: &[Case]) {
        let ticks = |end: f64, step: u32| {
            let values = (0..=end as u32).step_by(step as usize);
            values.map(|value| (f64::from(value), value.to_string()))
        };
        let x = Axis::linear(self.title, 0.0, self.end).with_ticks(ticks(self.end, self.tick_step));
        let y = Axis::linear("Occupancy (%)", 0.0, 108.0).with_ticks(ticks(100.0, 25));
        let plot = Plot::new(outer, x, y);
        plot.draw(canvas);
        let place = |fit: &Fit| plot.at((self.position)(&fit.demand), fit.percent());
        let line = |case| self.line((self.curve)(case).iter().map(place));
        let lines: Vec<Vec<Xy>> = cases.iter().map(line).collect();
        if cases.len() > 1 && lines.iter().all(|line| *line == lines[0]) {
            canvas.line(&lines[0], Stroke::new(palette::MUTED, 1.8));
        } else {
            for (index, line) in lines.iter().enumerate() {
                canvas.line(line, Stroke::new(palette::series(index), 1.8));
            }
        }
        for (index, case) in cases.iter().enumerate() {
            if (self.position)(&case.fit.demand) <= self.end {
                let mark = |canvas: &mut Canvas| canvas.marker(place(&case.fit), marker(index));
                canvas.with_tooltip(&label(case), mark);
            }
        }
    }

    fn line(&self, points: impl Iterator<Item = Xy>) -> Vec<Xy> {
        let mut line: Vec<Xy> = Vec::new();
        for (x, y) in points {
            match line.as_mut_slice() {
                [.., before, last] if before.1 == y && last.1 == y => last.0 = x,
                &mut [.., (last_x, _)] if self.stepped => line.extend([(last_x, y), (x, y)]),
                _ => line.push((x, y)),
            }
        }
        line
    }
}
