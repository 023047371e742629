//! The fast counting against brute force.

use std::collections::HashSet;

use fastrand::Rng;

use super::*;
use crate::expr::Affine;

fn stream(slopes: Shape, offsets: impl Iterator<Item = i64>) -> Stream {
    Stream::group(offsets.map(|constant| Affine { slopes, constant })).remove(0)
}

fn cell_by_cell(stream: &Stream, start: i64, extents: Shape, granule: i64) -> i64 {
    let mut touched = HashSet::new();
    for thread in 0..volume(extents) {
        let base = start + dot(stream.strides, position(thread, extents));
        let granule_of = |offset: &i64| (base + offset).div_euclid(granule);
        touched.extend(stream.offsets.iter().map(granule_of));
    }
    touched.len() as i64
}

#[test]
fn spans_are_exact_for_any_strides() {
    let mut random = Rng::with_seed(6);
    for _ in 0..3000 {
        let strides = per_axis(|_| random.i64(-9..=9) * [0, 1, 1, 7, 40][random.usize(..5)]);
        let (origin, extents) = (
            per_axis(|_| random.i64(..9).rem_euclid(9)),
            per_axis(|_| random.i64(1..9)),
        );
        let (granule, shift) = (1 << random.u32(..5), random.i64(-20..20));
        let coarser = granule << random.u32(..3);
        let stream = stream(strides, (0..random.u32(1..6)).map(|_| random.i64(-99..99)));
        let spans = stream.spans(origin, extents, granule).unwrap();
        let expected = cell_by_cell(&stream, shift + dot(strides, origin), extents, coarser);
        assert_eq!(
            spans.granules(coarser, shift),
            expected,
            "{stream:?} {extents:?}"
        );
    }
}

#[test]
fn extrapolation_is_exact_for_stencils_on_padded_arrays() {
    let mut random = Rng::with_seed(7);
    for _ in 0..300 {
        let extents = per_axis(|_| [1, 3, 29, 41][random.usize(..4)]);
        let steps = per_axis(|_| [1, 1, 2, 3, 11][random.usize(..5)]);
        let row = (extents[0] + 8) * steps[0] + random.i64(8..40);
        let pitches = [1, row, row * ((extents[1] + 8) * steps[1] + 8)];
        let mut order = [0, 1, 2];
        random.shuffle(&mut order);
        let offsets = (0..random.u32(1..5)).map(|_| dot(pitches, per_axis(|_| random.i64(-3..=3))));
        let stream = stream(order.map(|axis| steps[axis] * pitches[axis]), offsets);
        let extents = order.map(|axis| extents[axis]);
        let (granule, start) = (1 << random.u32(1..4), random.i64(0..8));
        let fast = stream.granules(extents, &Phases::of([start], granule));
        let expected = cell_by_cell(&stream, start, extents, granule) as f64;
        assert_eq!(fast, Ok(expected), "{stream:?} {extents:?} {granule}");
    }
}

#[test]
fn phases_sum_over_every_copy() {
    let mut random = Rng::with_seed(8);
    for _ in 0..500 {
        let pattern = Spans::of((0..5).map(|_| random.i64(-50..50)), 4);
        let (start, stride, count) = (random.i64(-9..9), random.i64(-40..40), random.i64(1..70));
        let phases = Phases::of([start], 16).repeated(stride, count);
        let each = (0..count).map(|copy| pattern.granules(4, start + copy * stride));
        assert_eq!(phases.total(&pattern, 4), each.sum::<i64>() as f64);
    }
}
