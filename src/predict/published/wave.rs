//! The published model's volumes of one wave of blocks, and what earlier waves left for it.

use std::ops::Range;

use super::{ELEMENT_BYTES, SECTOR, quirks, touched};
use crate::Result;
use crate::predict::count::{Phases, Shape, Spans, Stream, dot, per_axis, volume};
use crate::predict::kernel::{Access, Field, Kernel};

const SECTOR_BYTES: f64 = (SECTOR * ELEMENT_BYTES) as f64;

/// In bytes. Index 0 is for the blocks before the wave in x and y, 1 for the layer below it.
#[derive(Default)]
pub(super) struct WaveVolumes {
    pub(super) new: f64,
    pub(super) overlap: [f64; 2],
    pub(super) old: [f64; 2],
}

#[derive(Clone, Copy)]
struct Threads {
    origin: Shape,
    extents: Shape,
}

pub(super) struct Wave<'a> {
    kernel: &'a Kernel,
    current: Threads,
    before_in_x: Threads,
    before_in_y: Threads,
    below: Threads,
}

impl<'a> Wave<'a> {
    /// The wave at the far end of x and y, halfway along z.
    pub(super) fn new(kernel: &'a Kernel, blocks: i64) -> Self {
        let ([gx, gy, gz], block) = (kernel.grid(), kernel.block);
        let [mx, my, mz] = quirks::wave_rounded_up(blocks, kernel);
        let limits = quirks::thread_limits(kernel);
        let is_sliver = gy > 1 && 10 * (limits[1] - (gy - my) * block[1]) < block[1];
        let (y, z) = (gy - i64::from(is_sliver), gz / 2);
        let threads = |blocks: [Range<i64>; 3]| {
            let clip = |axis: usize, index: i64| (index * block[axis]).clamp(0, limits[axis]);
            let origin = per_axis(|axis| clip(axis, blocks[axis].start));
            let extents = per_axis(|axis| clip(axis, blocks[axis].end) - origin[axis]);
            Threads { origin, extents }
        };
        Self {
            kernel,
            current: threads([gx - mx..gx, y - my..y, z..z + mz]),
            before_in_x: threads([gx - 2 * mx..gx - mx, y - my..y, z..z + mz]),
            before_in_y: threads([0..gx, y - 2 * my..y - my, z..z + mz]),
            below: threads([0..gx, 0..gy, z - 1..z]),
        }
    }

    pub(super) fn threads(&self) -> i64 {
        volume(self.current.extents)
    }

    /// The sum over the fields, for the accesses that `side` picks of each.
    pub(super) fn volumes(&self, side: fn(&Field) -> &[Access]) -> Result<WaveVolumes> {
        let mut sum = WaveVolumes::default();
        for field in &self.kernel.fields {
            let streams = Stream::group(quirks::wave_addresses(self.kernel, field, side(field))?);
            let spans =
                |threads: Threads| touched(&streams, threads.origin, threads.extents, SECTOR);
            let (current, x, y) = (
                spans(self.current)?,
                spans(self.before_in_x)?,
                spans(self.before_in_y)?,
            );
            let (below, below_bytes) = match streams.as_slice() {
                [only] if only.is_compact() && is_stencil(side(field)) => (
                    spans(self.below_and_near(only.reach[1]))?,
                    self.bytes_below(only)?,
                ),
                _ => spans(self.below).map(|all| (all.clone(), bytes(&all)))?,
            };
            let shared = |old: &Spans| {
                current
                    .union(old)
                    .map(|all| bytes(&current) + bytes(old) - bytes(&all))
            };
            let before = x.union(&y)?;
            let shared_before: f64 = shared(&before)?;
            sum.new += bytes(&current);
            sum.overlap[0] += shared_before;
            sum.overlap[1] += shared(&before.union(&below)?)? - shared_before;
            sum.old[0] += bytes(&x) + bytes(&y);
            sum.old[1] += below_bytes;
        }
        Ok(sum)
    }

    /// The only rows of the layer below that can share a sector with the wave.
    fn below_and_near(&self, reach: i64) -> Threads {
        let mut near = self.below;
        let start = self.current.origin[1];
        let end = (start + self.current.extents[1] + reach).min(near.extents[1]);
        near.origin[1] = (start - reach).clamp(0, end);
        near.extents[1] = end - near.origin[1];
        near
    }

    fn bytes_below(&self, stream: &Stream) -> Result<f64> {
        if volume(self.below.extents) == 0 {
            return Ok(0.0);
        }
        let start = Phases::of([dot(stream.strides, self.below.origin)], SECTOR);
        Ok(stream.granules(self.below.extents, &start)? * SECTOR_BYTES)
    }
}

/// Whether each axis of the array follows the thread's position on that axis, and no other.
fn is_stencil(accesses: &[Access]) -> bool {
    let follows = |access: &Access, axis: usize| {
        (0..3).all(|other| (access.position[axis].slopes[other] != 0) == (other == axis))
    };
    accesses.iter().all(|a| (0..3).all(|axis| follows(a, axis)))
}

fn bytes(spans: &Spans) -> f64 {
    spans.granules(SECTOR, 0) as f64 * SECTOR_BYTES
}
