//! The accesses of one field that move through memory in step.

use std::collections::BTreeMap;

use super::{Phases, Shape, Spans, dot, period};
use crate::Result;
use crate::expr::Affine;

/// Reuse between threads further apart than this may be missed by [`Stream::granules`].
const FURTHEST_REACH: i64 = 64;

/// Flat addresses `offset + strides · thread`, for several offsets.
#[derive(Clone, Debug)]
pub(in crate::predict) struct Stream {
    pub(in crate::predict) strides: Shape,
    /// Sorted, without repeats.
    pub(in crate::predict) offsets: Vec<i64>,
    /// On each axis, how far apart two threads can be and still touch the same element.
    pub(in crate::predict) reach: Shape,
    /// The axes, by rising stride.
    order: [usize; 3],
}

impl Stream {
    /// The streams that `addresses` fall into.
    pub(in crate::predict) fn group(addresses: impl IntoIterator<Item = Affine>) -> Vec<Self> {
        let mut groups = BTreeMap::<Shape, Vec<i64>>::new();
        for Affine { slopes, constant } in addresses {
            groups.entry(slopes).or_default().push(constant);
        }
        let stream = |(strides, offsets)| Self::new(strides, offsets);
        groups.into_iter().map(stream).collect()
    }

    fn new(strides: Shape, mut offsets: Vec<i64>) -> Self {
        offsets.sort_unstable();
        offsets.dedup();
        let mut order = [0, 1, 2];
        order.sort_by_key(|axis| strides[*axis].abs());
        let mut reach = [0; 3];
        let mut rests: Vec<i64> = offsets.iter().map(|at| at - offsets[0]).collect();
        for axis in order.into_iter().rev().filter(|axis| strides[*axis] != 0) {
            let stride = strides[axis].abs();
            let (mut least, mut most) = (0, 0);
            for rest in &mut rests {
                let steps = (*rest + stride / 2).div_euclid(stride);
                *rest -= steps * stride;
                (least, most) = (steps.min(least), steps.max(most));
            }
            reach[axis] = most - least + 1;
        }
        Self {
            strides,
            offsets,
            reach,
            order,
        }
    }

    /// Whether [`Self::granules`] sees all of its reuse.
    pub(in crate::predict) fn is_compact(&self) -> bool {
        self.reach.iter().all(|reach| *reach <= FURTHEST_REACH)
    }

    /// What the threads from `origin` to `origin + extents` touch.
    pub(in crate::predict) fn spans(
        &self,
        origin: Shape,
        extents: Shape,
        granule: i64,
    ) -> Result<Spans> {
        let start = dot(self.strides, origin);
        let one = Spans::of(self.offsets.iter().map(|at| start + at), granule);
        let repeat =
            |spans: Spans, axis: &usize| spans.repeated(self.strides[*axis], extents[*axis]);
        self.order.iter().try_fold(one, repeat)
    }

    /// The granules that a box of threads touches, summed over boxes that start at `phases`.
    ///
    /// The cost does not grow with the box: past the stream's reach, each further period of rows
    /// adds the same number of granules. That takes rows and planes not to run into each other.
    pub(in crate::predict) fn granules(&self, extents: Shape, phases: &Phases) -> Result<f64> {
        let one = Spans::of(self.offsets.iter().copied(), phases.granule());
        self.extend(&one, &self.order, extents, phases)
    }

    fn extend(
        &self,
        spans: &Spans,
        axes: &[usize],
        extents: Shape,
        phases: &Phases,
    ) -> Result<f64> {
        let Some((&axis, outer)) = axes.split_first() else {
            return Ok(phases.total(spans, phases.granule()));
        };
        let (stride, count) = (self.strides[axis], extents[axis]);
        let with = |count| self.extend(&spans.repeated(stride, count)?, outer, extents, phases);
        let settled = self.reach[axis].min(FURTHEST_REACH) + 1;
        let period = period(stride, phases.granule());
        if spans.closes_up_at(stride) || count <= 2 * (settled + period) {
            return with(count);
        }
        let first = settled + (count - settled) % period;
        let (base, next) = (with(first)?, with(first + period)?);
        Ok(base + (next - base) * ((count - first) / period) as f64)
    }
}
