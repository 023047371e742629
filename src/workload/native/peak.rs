//! The ring of chains of `kernels/peak.cl`.

use pulp::Simd;
use rayon::prelude::*;

use super::simd::{store, with_simd};
use super::{Lane, kernel};
use crate::backend::NativeKernel;

/// `chains` is 12, which fills 16 registers, or 24, for 32.
pub fn peak<T: Lane>(width: u32, chains: u32, rounds_per_trip: u32) -> NativeKernel {
    kernel::<T>(move |arguments| {
        let (rounds, step) = (
            arguments.scalar::<u32>(0) * rounds_per_trip,
            arguments.scalar(1),
        );
        let seeds = arguments.inputs[0].par_chunks(width as usize);
        seeds
            .zip(arguments.output.par_chunks_mut(width as usize))
            .with_max_len(1)
            .for_each(|(seed, sum)| match chains {
                12 => with_simd!(|simd| ring::<_, T, 12>(simd, seed, sum, rounds, step)),
                _ => with_simd!(|simd| ring::<_, T, 24>(simd, seed, sum, rounds, step)),
            });
    })
}

#[inline(always)]
fn ring<S: Simd, T: Lane, const CHAINS: usize>(
    simd: S,
    seeds: &[T],
    sums: &mut [T],
    rounds: u32,
    step: T,
) {
    let factor = T::splat(simd, step);
    for index in (0..seeds.len()).step_by(T::width::<S>()) {
        let mut x = [T::load::<S>(seeds, index); CHAINS];
        for chain in 1..CHAINS {
            x[chain] = T::add(simd, x[chain - 1], x[0]);
        }
        for _ in 0..rounds {
            for chain in 0..CHAINS {
                x[chain] = T::mad(simd, x[(chain + 1) % CHAINS], factor, x[chain]);
            }
        }
        let mut sum = x[0];
        for value in &x[1..] {
            sum = T::add(simd, sum, *value);
        }
        store(simd, sums, index, sum);
    }
}
