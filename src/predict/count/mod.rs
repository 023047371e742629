//! Counting the sectors, lines and pages that a box of threads touches, by intervals.
//!
//! Addresses count elements. A *granule* is an aligned run of them, such as a sector.

mod phases;
mod spans;
mod stream;
#[cfg(test)]
mod tests;

pub(super) use phases::Phases;
pub(super) use spans::Spans;
pub(super) use stream::Stream;

/// Extents, or a position, along x, y and z.
pub(super) type Shape = [i64; 3];

/// The shape whose extent on each axis is `extent(axis)`.
pub(super) fn per_axis(extent: impl FnMut(usize) -> i64) -> Shape {
    std::array::from_fn(extent)
}

pub(super) fn volume(shape: Shape) -> i64 {
    shape.iter().product()
}

pub(super) fn dot(a: Shape, b: Shape) -> i64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// For positive numbers.
pub(super) fn ceil_div(a: i64, b: i64) -> i64 {
    (a - 1) / b + 1
}

/// The position of the thread with this number in a box, x varying fastest.
pub(super) fn position(number: i64, shape: Shape) -> Shape {
    let row = number / shape[0];
    [number % shape[0], row % shape[1], row / shape[1]]
}

/// After this many steps of `stride`, an address has the same place in its granule again.
fn period(stride: i64, granule: i64) -> i64 {
    let (mut a, mut b) = (granule, stride.rem_euclid(granule));
    while b != 0 {
        (a, b) = (b, a % b);
    }
    granule / a
}
