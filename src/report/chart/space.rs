//! Finding room for labels, so that no text covers other text or data.

use super::{Anchor, Canvas, Font, Rect, Stroke, Xy, palette};

/// A rectangle at any angle.
#[derive(Clone, Copy)]
struct Quad([Xy; 4]);

impl Quad {
    /// From `start` to `end` along a line through `(x, y)` at `angle` radians.
    fn along((x, y): Xy, angle: f64, (start, end): (f64, f64), half_height: f64) -> Self {
        let (sin, cos) = angle.sin_cos();
        let upright = Rect::new(start, -half_height, end - start, 2.0 * half_height);
        let turn = |(u, v): Xy| (x + u * cos - v * sin, y + u * sin + v * cos);
        Self(upright.corners().map(turn))
    }

    fn of_text(at: Xy, width: f64, font: Font) -> Self {
        let start = match font.anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => -width / 2.0,
            Anchor::End => -width,
        };
        let extent = (start - 2.0, start + width + 2.0);
        Self::along(at, font.angle.to_radians(), extent, font.size * 0.62)
    }

    /// Two rectangles are apart exactly if their shadows on some edge's direction are.
    fn touches(&self, other: &Self) -> bool {
        let shadow = |quad: &Self, (dx, dy): Xy| {
            let [a, b, c, d] = quad.0.map(|(x, y)| x * dx + y * dy);
            (a.min(b).min(c).min(d), a.max(b).max(c).max(d))
        };
        let edges = |Self([a, b, c, _]): Self| [(b.0 - a.0, b.1 - a.1), (c.0 - b.0, c.1 - b.1)];
        edges(*self).into_iter().chain(edges(*other)).all(|edge| {
            let (own, others) = (shadow(self, edge), shadow(other, edge));
            own.0 <= others.1 && others.0 <= own.1
        })
    }
}

/// What is drawn already within an area.
pub(crate) struct Space {
    area: Rect,
    solids: Vec<Quad>,
    lines: Vec<Quad>,
}

impl Space {
    pub(crate) fn new(area: Rect) -> Self {
        Self {
            area,
            solids: Vec::new(),
            lines: Vec::new(),
        }
    }

    pub(crate) fn reserve_marker(&mut self, at: Xy, radius: f64) {
        let reach = radius * 1.25;
        let square = Quad::along(at, 0.0, (-reach, reach), reach);
        self.solids.push(square);
    }

    pub(crate) fn reserve_line(&mut self, from: Xy, to: Xy) {
        let (dx, dy) = (to.0 - from.0, to.1 - from.1);
        let strip = Quad::along(from, dy.atan2(dx), (0.0, dx.hypot(dy)), 0.8);
        self.lines.push(strip);
    }

    /// Writes `text` at the first free spot; failing that, at one where it hides only lines.
    /// Returns the spot's index, or `None` if there was no room and nothing was written.
    pub(crate) fn label(
        &mut self,
        canvas: &mut Canvas,
        text: &str,
        spots: &[(Xy, Font)],
    ) -> Option<usize> {
        let width = spots.first()?.1.width(text);
        let quads = spots
            .iter()
            .map(|(at, font)| Quad::of_text(*at, width, *font));
        let clear_of = |quad: &Quad, others: &[Quad]| !others.iter().any(|o| quad.touches(o));
        let inside = |quad: &Quad| quad.0.iter().all(|corner| self.area.contains(*corner));
        let possible = |(_, quad): &(usize, Quad)| inside(quad) && clear_of(quad, &self.solids);
        let mut candidates = quads.enumerate().filter(possible).peekable();
        let first = *candidates.peek()?;
        let free = candidates.find(|(_, quad)| clear_of(quad, &self.lines));
        let (index, quad) = free.unwrap_or(first);
        if free.is_none() {
            canvas.polygon(&quad.0, Some(palette::PAPER), None);
        }
        canvas.text(spots[index].0, text, spots[index].1);
        self.solids.push(quad);
        Some(index)
    }

    /// Writes `text` beside the marker at `(x, y)`, with a thin line to it from further away.
    /// Returns whether there was room.
    pub(crate) fn label_beside(
        &mut self,
        canvas: &mut Canvas,
        (x, y): Xy,
        text: &str,
        font: Font,
    ) -> bool {
        const NEAR: f64 = 10.0;
        let mut spots = Vec::new();
        let mut add =
            |dx: f64, dy: f64, anchor| spots.push(((x + dx, y + dy), font.anchored(anchor)));
        add(NEAR, 0.0, Anchor::Start);
        add(-NEAR, 0.0, Anchor::End);
        add(0.0, 14.5, Anchor::Middle);
        add(0.0, -14.5, Anchor::Middle);
        let adjoining = 4;
        for dy in [8.0, 16.0, -16.0, 28.0, -28.0, 42.0, -42.0, 56.0] {
            add(2.0 * NEAR, dy, Anchor::Start);
            add(-2.0 * NEAR, dy, Anchor::End);
        }
        let placed = self.label(canvas, text, &spots);
        if let Some(index) = placed.filter(|index| *index >= adjoining) {
            let (dx, dy) = (spots[index].0.0 - x, spots[index].0.1 - y);
            let outside = 7.0 / dx.hypot(dy);
            let from = (x + dx * outside, y + dy * outside);
            let to = (x + dx * 0.88, y + dy);
            canvas.line(&[from, to], Stroke::new(palette::MUTED, 0.6));
            self.reserve_line(from, to);
        }
        placed.is_some()
    }
}
