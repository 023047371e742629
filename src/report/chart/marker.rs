//! The symbols that stand for points.

use std::f64::consts::TAU;

use super::palette::{INK, PAPER};
use super::{Canvas, Colour, Stroke, Xy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Circle,
    Square,
    Triangle,
    Diamond,
    DownTriangle,
    Star,
    Pentagon,
    Cross,
}

impl Shape {
    pub(crate) const ALL: [Self; 8] = [
        Self::Circle,
        Self::Square,
        Self::Triangle,
        Self::Diamond,
        Self::DownTriangle,
        Self::Star,
        Self::Pentagon,
        Self::Cross,
    ];

    /// The corners around the origin, for about the area of the unit circle; none for that.
    fn outline(self) -> Vec<Xy> {
        let (corners, first_turn, radii): (u32, f64, &[f64]) = match self {
            Self::Circle => (0, 0.0, &[]),
            Self::Square => (4, 0.125, &[1.25]),
            Self::Triangle => (3, 0.0, &[1.4]),
            Self::Diamond => (4, 0.0, &[1.3]),
            Self::DownTriangle => (3, 0.5, &[1.4]),
            Self::Star => (10, 0.0, &[1.5, 0.7]),
            Self::Pentagon => (5, 0.0, &[1.15]),
            Self::Cross => (12, 0.0, &[0.62, 1.35, 1.35]),
        };
        let corner = |(index, radius): (u32, &f64)| {
            let angle = TAU * (first_turn + f64::from(index) / f64::from(corners));
            (radius * angle.sin(), -radius * angle.cos())
        };
        (0..corners).zip(radii.iter().cycle()).map(corner).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fill {
    Solid,
    Pale,
    SolidWithDot,
    PaleWithDot,
    Hollow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Marker {
    pub(crate) shape: Shape,
    pub(crate) fill: Fill,
    pub(crate) colour: Colour,
    pub(crate) radius: f64,
}

impl Marker {
    pub(crate) fn new(shape: Shape, fill: Fill, colour: Colour) -> Self {
        Self {
            shape,
            fill,
            colour,
            radius: 5.5,
        }
    }
}

impl Canvas {
    pub(crate) fn marker(&mut self, (x, y): Xy, marker: Marker) {
        let Marker { colour, radius, .. } = marker;
        let (inside, edge) = match marker.fill {
            Fill::Solid | Fill::SolidWithDot => (colour, Stroke::new(INK, 0.8)),
            Fill::Pale | Fill::PaleWithDot => (colour.mix(PAPER, 0.6), Stroke::new(INK, 0.8)),
            Fill::Hollow => (PAPER, Stroke::new(colour, 1.8)),
        };
        let place = |(dx, dy): Xy| (x + dx * radius, y + dy * radius);
        let corners: Vec<Xy> = marker.shape.outline().into_iter().map(place).collect();
        match marker.shape {
            Shape::Circle => self.circle((x, y), radius, inside, Some(edge)),
            _ => self.polygon(&corners, Some(inside), Some(edge)),
        }
        match marker.fill {
            Fill::SolidWithDot => self.circle((x, y), radius / 3.0, PAPER, None),
            Fill::PaleWithDot => self.circle((x, y), radius / 3.0, INK, None),
            _ => {}
        }
    }
}
