//! Shrinking a default size until its launch is far from a GPU's watchdog.

use super::bench::Bench;
use crate::Result;
use crate::workload::{Case, Loaded, Size};

/// The strictest watchdogs fire at half a second.
const LONGEST_LAUNCH_S: f64 = 0.25;
const MOST_HALVINGS: usize = 18;
/// A kernel that leaves the cache can slow down eightfold, so no long step aims nearer than that.
const SPARE_DOUBLINGS: usize = 3;

/// `case` on the device, at the largest of its size and that size's halves that launches in time.
pub(super) fn load_in_time<'a>(bench: &'a Bench, case: &Case) -> Result<Loaded<'a>> {
    let sizes = std::iter::successors(Some(case.size.clone()), Size::halved);
    let sizes: Vec<Size> = sizes.take(MOST_HALVINGS + 1).collect();
    let longest_s = LONGEST_LAUNCH_S / if bench.settings.tuning { 10.0 } else { 1.0 };
    climb(sizes.len() - 1, longest_s, |halvings| {
        let case = Case {
            size: sizes[halvings].clone(),
            ..case.clone()
        };
        let loaded = bench.load(case.plan(bench.device())?)?;
        Ok((bench.probe(&loaded)?, loaded))
    })
}

/// Works upwards from `most` halvings, so that no trial comes near the watchdog either.
fn climb<T>(
    most: usize,
    longest_s: f64,
    mut trial: impl FnMut(usize) -> Result<(f64, T)>,
) -> Result<T> {
    let (mut halvings, mut least) = (most, 0);
    loop {
        let (seconds, loaded) = trial(halvings)?;
        let room = (longest_s / seconds).log2();
        if room < 0.0 && halvings < most {
            halvings += 1;
            least = halvings;
        } else if room < 1.0 || halvings == least {
            return Ok(loaded);
        } else {
            let step = (room as usize).saturating_sub(SPARE_DOUBLINGS).max(1);
            halvings = halvings.saturating_sub(step).max(least);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_slows_on_leaving_the_cache_still_ends_in_time() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let full_s = 10f64.powf(4.0 * random.f64() - 3.0);
            let (cached_from, speedup) = (random.usize(1..12), 1.0 + 7.0 * random.f64());
            let seconds = |halvings: usize| {
                let speedup = if halvings >= cached_from {
                    speedup
                } else {
                    1.0
                };
                5e-6 + full_s / f64::from(1 << halvings) / speedup
            };
            let mut slowest = 0f64;
            let trial = |halvings| {
                slowest = slowest.max(seconds(halvings));
                Ok((seconds(halvings), halvings))
            };
            let chosen = climb(MOST_HALVINGS, 0.25, trial).unwrap();
            assert!(seconds(chosen) <= 0.25);
            assert!(chosen == 0 || seconds(chosen - 1) > 0.24);
            // One doubling can still meet the cache's edge.
            assert!(slowest <= 0.25 * speedup);
        }
    }
}
