//! Colours that readers with any common colour blindness can tell apart.

/// Red, green and blue, as `0xRRGGBB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Colour(pub(crate) u32);

pub(crate) const INK: Colour = Colour(0x1a1a1a);
pub(crate) const MUTED: Colour = Colour(0x666666);
pub(crate) const GRID: Colour = Colour(0xe2e2e2);
pub(crate) const PAPER: Colour = Colour(0xffffff);

impl Colour {
    /// The colour `fraction` of the way to `other`.
    pub(crate) fn mix(self, other: Self, fraction: f64) -> Self {
        let (from, to) = (self.0.to_be_bytes(), other.0.to_be_bytes());
        let channel = |i: usize| {
            let (from, to) = (f64::from(from[i]), f64::from(to[i]));
            (from + (to - from) * fraction).round() as u8
        };
        Self(u32::from_be_bytes(std::array::from_fn(channel)))
    }
}

impl std::fmt::Display for Colour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "#{:06x}", self.0)
    }
}

/// Okabe and Ito's colours, then three of Paul Tol's.
const SERIES: [u32; 10] = [
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x332288, 0x999933, 0x882255,
    0xf0e442,
];

/// The colour of the series at `index`; they repeat after ten.
pub(crate) fn series(index: usize) -> Colour {
    Colour(SERIES[index % SERIES.len()])
}

/// The viridis scale: dark at 0, light at 1.
pub(crate) fn sequential(fraction: f64) -> Colour {
    const STOPS: [u32; 5] = [0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725];
    let position = fraction.clamp(0.0, 1.0) * (STOPS.len() - 1) as f64;
    let below = (position as usize).min(STOPS.len() - 2);
    Colour(STOPS[below]).mix(Colour(STOPS[below + 1]), position - below as f64)
}
