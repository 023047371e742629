//! The kernels of `kernels/read.cl`, `stream.cl` and `count.cl`.

use bytemuck::Zeroable;
use pulp::Simd;
use rayon::prelude::*;

use super::simd::{finish_streaming, is_aligned, prefetch, store_at, with_simd};
use super::{Lane, kernel};
use crate::backend::NativeKernel;

/// Each block keeps to its own chunk, as with a stride of 0. `streams` is 1 or 4.
pub fn read_sum(width: u32, streams: u32) -> NativeKernel {
    kernel::<u32>(move |arguments| {
        let [chunks, items, passes] =
            [0, 1, 2].map(|index| arguments.scalar::<u32>(index) as usize);
        let data = arguments.inputs[0].par_chunks(items * width as usize);
        data.zip(&mut arguments.output[..chunks])
            .for_each(|(chunk, sum)| {
                *sum = match streams {
                    1 => with_simd!(|simd| sum_words::<_, 1, 8>(simd, chunk, passes)),
                    _ => with_simd!(|simd| sum_words::<_, 4, 2>(simd, chunk, passes)),
                };
            });
    })
}

#[inline(always)]
fn sum_words<S: Simd, const STREAMS: usize, const UNROLL: usize>(
    simd: S,
    chunk: &[u32],
    passes: usize,
) -> u32 {
    let mut sums = [[u32::splat(simd, 0); UNROLL]; STREAMS];
    for _ in 0..passes {
        // Keeps the compiler from summing once and multiplying.
        let vectors: &[S::u32s] = bytemuck::cast_slice(std::hint::black_box(chunk));
        let (groups, _) = vectors.as_chunks::<UNROLL>();
        let length = groups.len() / STREAMS;
        let streams: [_; STREAMS] =
            std::array::from_fn(|stream| &groups[stream * length..][..length]);
        for position in 0..length {
            for (sums, stream) in sums.iter_mut().zip(streams) {
                for (sum, vector) in sums.iter_mut().zip(stream[position]) {
                    *sum = u32::add(simd, *sum, vector);
                }
            }
        }
    }
    let words: &[u32] = bytemuck::cast_slice(sums.as_flattened());
    words.iter().copied().fold(0, u32::wrapping_add)
}

/// How a streaming kernel walks its arrays.
#[derive(Clone, Copy)]
pub struct Walk {
    /// Elements that one thread takes at a time.
    pub run: usize,
    pub streams: usize,
    pub streaming: bool,
}

/// Sets each vector of `$output` to `$value`, an expression in its first element's `$index`.
macro_rules! for_each_vector {
    ($walk:expr, $output:expr, $type:ty, |$simd:ident, $index:ident| $value:expr) => {
        $output
            .par_chunks_mut($walk.run)
            .enumerate()
            .for_each(|(run, output)| {
                let start = run * $walk.run;
                with_simd!(|$simd| walk_run::<_, $type>(
                    $simd,
                    $walk,
                    output,
                    #[inline(always)]
                    |offset| {
                        let $index = start + offset;
                        $value
                    }
                ));
            })
    };
}

#[inline(always)]
fn walk_run<S: Simd, T: Lane>(
    simd: S,
    walk: Walk,
    output: &mut [T],
    value: impl Fn(usize) -> T::Vector<S>,
) {
    match walk.streams {
        2 if output.len() == walk.run => interleave::<S, T, 2>(simd, walk, output, value),
        4 if output.len() == walk.run => interleave::<S, T, 4>(simd, walk, output, value),
        8 if output.len() == walk.run => interleave::<S, T, 8>(simd, walk, output, value),
        _ => interleave::<S, T, 1>(simd, walk, output, value),
    }
    finish_streaming();
}

/// A fill has under ten cycles for each line, so nothing is checked within the loop.
#[inline(always)]
fn interleave<S: Simd, T: Lane, const STREAMS: usize>(
    simd: S,
    walk: Walk,
    output: &mut [T],
    value: impl Fn(usize) -> T::Vector<S>,
) {
    let (width, first) = (T::width::<S>(), output.as_mut_ptr());
    let vectors = output.len() / (STREAMS * width);
    let streaming = walk.streaming && is_aligned::<S, T>(first);
    for position in 0..vectors {
        let offset = |stream: usize| (stream * vectors + position) * width;
        // All loads come first: one would wait for a store to the same place in another page.
        let mut values = [T::Vector::<S>::zeroed(); STREAMS];
        for (stream, vector) in values.iter_mut().enumerate() {
            *vector = value(offset(stream));
        }
        for (stream, vector) in values.into_iter().enumerate() {
            // SAFETY: that is one of the output's whole vectors.
            unsafe { store_at(simd, first.add(offset(stream)), vector, streaming) };
        }
    }
}

#[inline(always)]
fn vector_at<S: Simd, T: Lane>(_: S, values: &[T], index: usize) -> T::Vector<S> {
    T::load::<S>(values, index)
}

#[inline(always)]
fn load<S: Simd, T: Lane>(simd: S, walk: Walk, values: &[T], index: usize) -> T::Vector<S> {
    const AHEAD_BYTES: usize = 1024;
    if walk.streaming {
        prefetch(
            values
                .as_ptr()
                .wrapping_add(index)
                .wrapping_byte_add(AHEAD_BYTES),
        );
    }
    vector_at(simd, values, index)
}

pub fn fill(walk: Walk) -> NativeKernel {
    const LANES: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    kernel::<u32>(move |arguments| {
        for_each_vector!(walk, arguments.output, u32, |simd, index| {
            let indices = u32::add(
                simd,
                u32::splat(simd, index as u32),
                vector_at(simd, &LANES, 0),
            );
            let scrambled = u32::mul(simd, indices, u32::splat(simd, 0x9e37_79b1));
            u32::mad(simd, scrambled, scrambled, scrambled)
        });
    })
}

pub fn copy(walk: Walk) -> NativeKernel {
    kernel::<u32>(move |arguments| {
        let b = arguments.inputs[0];
        for_each_vector!(walk, arguments.output, u32, |simd, index| load(
            simd, walk, b, index
        ));
    })
}

pub fn triad<T: Lane>(walk: Walk) -> NativeKernel {
    kernel::<T>(move |arguments| {
        let (b, c, s) = (
            arguments.inputs[0],
            arguments.inputs[1],
            arguments.scalar(0),
        );
        for_each_vector!(walk, arguments.output, T, |simd, index| {
            T::mad(
                simd,
                T::splat(simd, s),
                load(simd, walk, c, index),
                load(simd, walk, b, index),
            )
        });
    })
}

/// A launch wakes every thread of the pool, as any parallel kernel must.
pub fn count() -> NativeKernel {
    kernel::<u32>(|arguments| {
        rayon::broadcast(|_| ());
        arguments.output[0] += 1;
    })
}
