//! The kernels of `kernels/stencil_naive.cl` and `stencil_host.cl`.

use pulp::Simd;
use rayon::prelude::*;

use super::matmul::Real;
use super::simd::{finish_streaming, prefetch, shifted, store, with_simd};
use super::{Arguments, Lane, kernel};
use crate::backend::NativeKernel;
use crate::workload::stencil::{Layout, WEIGHTS};

fn weights<T: Lane>(arguments: &Arguments<'_, T>) -> [T; WEIGHTS.len()] {
    std::array::from_fn(|distance| arguments.scalar(distance))
}

/// One cell at a time.
pub fn naive<T: Lane + Real>(layout: Layout) -> NativeKernel {
    kernel::<T>(move |arguments| {
        let (input, weights, strides) =
            (arguments.inputs[0], weights(&arguments), layout.strides());
        arguments
            .output
            .par_chunks_mut(layout.out_row)
            .enumerate()
            .for_each(|(row, output)| {
                let start = layout.input_at(row % layout.ny, row / layout.ny);
                for (centre, cell) in (start..).zip(&mut output[..layout.nx]) {
                    let mut result = weights[0] * input[centre];
                    for distance in 1..=layout.radius {
                        let mut ring = T::zeroed();
                        for stride in &strides {
                            ring += input[centre - distance * stride];
                            ring += input[centre + distance * stride];
                        }
                        result += weights[distance] * ring;
                    }
                    *cell = result;
                }
            });
    })
}

/// A thread's share of the cells, and how it is written.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub tile_y: usize,
    pub tile_z: usize,
    /// Planes at a time: 1 or 4, and a divisor of both `tile_z` and the planes.
    pub item_z: usize,
    pub prefetch_bytes: usize,
    pub streaming: bool,
}

pub fn tuned<T: Lane>(layout: Layout, tiling: Tiling) -> NativeKernel {
    let slab = match (layout.dimensions, layout.radius, tiling.item_z) {
        (2, _, 1) => slab::<T, 2, 1, 1>,
        (2, _, _) => slab::<T, 2, 1, 4>,
        (_, 1, 1) => slab::<T, 3, 1, 1>,
        (_, 1, _) => slab::<T, 3, 1, 4>,
        (_, _, 1) => slab::<T, 3, 4, 1>,
        (_, _, _) => slab::<T, 3, 4, 4>,
    };
    kernel::<T>(move |arguments| {
        let (input, weights) = (arguments.inputs[0], weights(&arguments));
        let slabs = arguments
            .output
            .par_chunks_mut(tiling.tile_z * layout.ny * layout.out_row);
        slabs.enumerate().for_each(|(index, output)| {
            slab(
                &Slab {
                    layout,
                    tiling,
                    input,
                    weights,
                    first_z: index * tiling.tile_z,
                },
                output,
            );
        });
    })
}

struct Slab<'a, T> {
    layout: Layout,
    tiling: Tiling,
    input: &'a [T],
    weights: [T; WEIGHTS.len()],
    first_z: usize,
}

fn slab<T: Lane, const DIMENSIONS: usize, const RADIUS: usize, const ITEM_Z: usize>(
    slab: &Slab<'_, T>,
    output: &mut [T],
) {
    let Slab { layout, tiling, .. } = *slab;
    let plane = layout.ny * layout.out_row;
    for first_y in (0..layout.ny).step_by(tiling.tile_y) {
        for (z, planes) in (slab.first_z..)
            .step_by(ITEM_Z)
            .zip(output.chunks_mut(ITEM_Z * plane))
        {
            with_simd!(
                |simd| for y in first_y..layout.ny.min(first_y + tiling.tile_y) {
                    rows::<_, T, DIMENSIONS, RADIUS, ITEM_Z>(simd, slab, y, z, planes);
                }
            );
        }
    }
    finish_streaming();
}

/// Row `y` of `ITEM_Z` planes from `z` on.
#[inline(always)]
fn rows<S: Simd, T: Lane, const DIMENSIONS: usize, const RADIUS: usize, const ITEM_Z: usize>(
    simd: S,
    slab: &Slab<'_, T>,
    y: usize,
    z: usize,
    planes: &mut [T],
) {
    let Slab {
        layout,
        tiling,
        input,
        weights,
        ..
    } = *slab;
    let (start, in_row, in_plane) = (layout.input_at(y, z), layout.in_row, layout.in_plane);
    // A plane is longer than a vector, so this also covers the vectors to each side.
    let (reach, width) = (RADIUS * in_plane, T::width::<S>());
    // Every load lies in this window, so it is checked once and not 25 times per vector.
    let window = &input[start - reach..start + (ITEM_Z - 1) * in_plane + reach + layout.out_row];
    for x in (0..layout.nx).step_by(width) {
        let base = window.as_ptr().wrapping_add(x);
        // SAFETY: no offset below is further from `x` in one of these rows than `reach`, and `x`
        // plus a vector is within the padded row.
        let at =
            |offset: usize| unsafe { base.add(offset).cast::<T::Vector<S>>().read_unaligned() };
        let mut column = [at(0); 12];
        for (plane, value) in column.iter_mut().enumerate().take(ITEM_Z + 2 * RADIUS) {
            *value = at(plane * in_plane);
        }
        let mut results = [column[0]; ITEM_Z];
        for (item, result) in results.iter_mut().enumerate() {
            let (centre, middle) = (reach + item * in_plane, item + RADIUS);
            prefetch(
                base.wrapping_add(centre + reach)
                    .wrapping_byte_add(tiling.prefetch_bytes),
            );
            let (before, after) = (at(centre - width), at(centre + width));
            *result = T::mul(simd, T::splat(simd, weights[0]), column[middle]);
            for distance in 1..RADIUS + 1 {
                let left = shifted::<S, T>(before, column[middle], width.wrapping_sub(distance));
                let right = shifted::<S, T>(column[middle], after, distance);
                let (left, right) = (
                    left.unwrap_or(at(centre - distance)),
                    right.unwrap_or(at(centre + distance)),
                );
                let mut ring = T::add(simd, left, right);
                if DIMENSIONS == 3 {
                    ring = T::add(
                        simd,
                        ring,
                        T::add(
                            simd,
                            at(centre - distance * in_row),
                            at(centre + distance * in_row),
                        ),
                    );
                }
                ring = T::add(
                    simd,
                    ring,
                    T::add(simd, column[middle - distance], column[middle + distance]),
                );
                *result = T::mad(simd, T::splat(simd, weights[distance]), ring, *result);
            }
        }
        for (item, result) in results.into_iter().enumerate() {
            store(
                simd,
                planes,
                (item * layout.ny + y) * layout.out_row + x,
                result,
                tiling.streaming,
            );
        }
    }
}
