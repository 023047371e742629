//! Reading cache levels off a sweep: a level is a plateau that stands clear of the next one.

use crate::model::statistics::median;
use crate::model::{Level, SweepStep};

/// Steps within this fraction of a plateau's first belong to it.
const PLATEAU_FLOOR: f64 = 0.85;
/// A level is at least this much faster than the next.
const LEAST_DROP: f64 = 1.25;
/// Four steps span nearly a factor of three, which the slope between two levels does not.
const LEAST_STEPS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    /// The index of the step whose rate is the level's roof.
    pub fastest_step: usize,
    /// The largest working set that is nearer this level's rate than the next one's.
    pub capacity_bytes: u64,
}

/// The cache levels in `steps`, nearest first. The last step is taken to be main memory.
pub fn find(steps: &[SweepStep]) -> Vec<Found> {
    // No set is slower than a larger one but for noise or overhead, so dips are filled in.
    let mut rates: Vec<f64> = steps.iter().map(|step| step.bytes_per_s).collect();
    for index in (1..rates.len()).rev() {
        rates[index - 1] = rates[index - 1].max(rates[index]);
    }
    let Some(&memory_rate) = rates.last() else {
        return Vec::new();
    };

    let (mut found, mut next_rate) = (Vec::new(), memory_rate);
    for plateau in plateaus(&rates).into_iter().rev() {
        let rate = rates[(plateau.start + plateau.end) / 2];
        // The start of a further level's plateau still has hits in the nearer one.
        let pure_from = if plateau.start == 0 {
            0
        } else {
            (plateau.start + plateau.end) / 2
        };
        // Filling in would make a whole plateau of one quiet moment on a busy machine.
        let own = Vec::from_iter(steps[plateau.clone()].iter().map(|step| step.bytes_per_s));
        if median(&own).unwrap_or_default().min(rate) < LEAST_DROP * next_rate {
            continue;
        }
        let halfway = (rate * next_rate).sqrt();
        let last = rates
            .iter()
            .rposition(|rate| *rate >= halfway)
            .unwrap_or(plateau.start);
        found.push(Found {
            fastest_step: fastest(steps, pure_from),
            capacity_bytes: steps[last].working_set_bytes,
        });
        next_rate = rate;
    }
    found.truncate(3);
    found.reverse();
    found
}

fn fastest(steps: &[SweepStep], from: usize) -> usize {
    (from..steps.len())
        .max_by(|a, b| steps[*a].bytes_per_s.total_cmp(&steps[*b].bytes_per_s))
        .unwrap_or(from)
}

fn plateaus(falling_rates: &[f64]) -> Vec<std::ops::Range<usize>> {
    let (mut plateaus, mut start) = (Vec::new(), 0);
    while start < falling_rates.len() {
        let floor = PLATEAU_FLOOR * falling_rates[start];
        let length = falling_rates[start..]
            .iter()
            .take_while(|rate| **rate >= floor)
            .count();
        // The sweep starts within the first level, so less of that one is seen.
        let is_plateau = length >= LEAST_STEPS || (start == 0 && length == LEAST_STEPS - 1);
        if is_plateau {
            plateaus.push(start..start + length);
        }
        start += if is_plateau { length } else { 1 };
    }
    plateaus
}

/// Names the levels by their sizes, since a sweep can miss one. `cores` is given for a processor,
/// whose sweep sees the private caches of all cores together.
pub fn names(found: &[Found], cores: Option<u32>) -> Vec<Level> {
    let by_size = |found: &Found| match cores.map(|cores| found.capacity_bytes / u64::from(cores)) {
        Some(..=0x3_0000) => 0,
        Some(..=0x30_0000) => 1,
        Some(_) => 2,
        None => usize::from(found.capacity_bytes > 512 << 10),
    };
    let mut least = 0;
    let name = |(position, level): (usize, &Found)| {
        // Leaves a name for each of the levels that follow.
        let index = by_size(level).max(least).min(3 - (found.len() - position));
        least = index + 1;
        [Level::L1, Level::L2, Level::L3][index]
    };
    found.iter().enumerate().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sweep of a hierarchy in which each cache serves a share of a set too large for it.
    fn sweep(caches: &[(u64, f64)], memory: f64, noise: f64, seed: u64) -> Vec<SweepStep> {
        let mut random = fastrand::Rng::with_seed(seed);
        let sizes = (14..29).flat_map(|bits| [1u64 << bits, 3 << (bits - 1)]);
        let step = |working_set_bytes: u64| {
            let seconds = caches
                .iter()
                .rev()
                .fold(1.0 / memory, |beyond, (capacity, rate)| {
                    let hits = (*capacity as f64 / working_set_bytes as f64)
                        .powi(2)
                        .min(1.0);
                    hits / rate + (1.0 - hits) * beyond
                });
            SweepStep {
                working_set_bytes,
                bytes_per_s: (1.0 - noise * random.f64()) / seconds,
            }
        };
        sizes.map(step).collect()
    }

    #[test]
    fn a_gpus_two_levels_are_found_under_noise() {
        for seed in 0..200 {
            let steps = sweep(&[(128 << 10, 40e12), (72 << 20, 5e12)], 0.92e12, 0.1, seed);
            let found = find(&steps);
            assert_eq!(names(&found, None), [Level::L1, Level::L2], "seed {seed}");
            assert!(
                (64 << 20..=96 << 20).contains(&found[1].capacity_bytes),
                "{found:?}"
            );
            assert!((4.4e12..5.2e12).contains(&steps[found[1].fastest_step].bytes_per_s));
        }
    }

    #[test]
    fn a_processors_levels_are_named_by_size_even_if_one_is_missed() {
        let levels = [(96 << 10, 900e9), (2 << 20, 400e9), (32 << 20, 180e9)];
        let named = |caches: &[_]| names(&find(&sweep(caches, 70e9, 0.05, 1)), Some(2));
        assert_eq!(named(&levels), [Level::L1, Level::L2, Level::L3]);
        assert_eq!(named(&[levels[0], levels[2]]), [Level::L1, Level::L3]);
    }

    #[test]
    fn a_flat_noisy_sweep_has_no_level() {
        for seed in 0..200 {
            assert_eq!(find(&sweep(&[], 2e9, 0.15, seed)), [], "seed {seed}");
        }
        assert_eq!(find(&[]), []);
    }

    #[test]
    fn a_few_fast_steps_are_no_level() {
        let mut steps = sweep(&[], 2e9, 0.05, 1);
        steps[22..26]
            .iter_mut()
            .for_each(|step| step.bytes_per_s *= 1.5);
        assert_eq!(find(&steps), []);
    }
}
