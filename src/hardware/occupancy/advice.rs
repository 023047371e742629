//! Which block size to take, and what would make room for one more block.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use super::{Demand, Fit, Resource, rounded};

/// Among block sizes of equal occupancy, those near this one start and end in small enough steps
/// to keep the multiprocessors evenly filled, and still share work within a block.
const USUAL_BLOCK_THREADS: u32 = 256;

/// The position of the fit that keeps the most threads resident, unless none will launch.
pub fn best_block(fits: &[Fit]) -> Option<usize> {
    let launches = |(_, fit): &(usize, &Fit)| fit.blocks() > 0;
    let best = fits
        .iter()
        .enumerate()
        .filter(launches)
        .min_by_key(|(_, fit)| {
            let threads = fit.demand.block_threads;
            let distance = threads.abs_diff(USUAL_BLOCK_THREADS);
            (Reverse(fit.blocks() * threads), distance)
        });
    best.map(|(position, _)| position)
}

/// Using less of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saving {
    /// What to use less of.
    pub resource: Resource,
    /// How much is used now.
    pub from: u64,
    /// The most that may be used.
    pub to: u64,
}

/// The least savings that make room for another block, and their effect.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// All of these are needed.
    pub savings: Vec<Saving>,
    /// Resident blocks after them.
    pub blocks_per_sm: u32,
    /// The occupancy after them.
    pub occupancy_percent: f64,
}

impl Fit {
    /// What would gain the next block, unless only another block size can.
    pub fn next_block(&self) -> Option<Gain> {
        let wanted = self.blocks() + 1;
        let mut improved = *self;
        let mut savings = Vec::new();
        for (resource, _) in self.limits().filter(|(_, blocks)| *blocks < wanted) {
            let from = amount(&self.demand, resource)?;
            let enough = |to| {
                let trial = self.architecture.fit(&with(self.demand, resource, to));
                trial.limit(resource).is_none_or(|blocks| blocks >= wanted)
            };
            let to = largest_below(from, enough)?;
            improved.demand = with(improved.demand, resource, to);
            savings.push(Saving { resource, from, to });
        }
        Some(Gain {
            savings,
            blocks_per_sm: improved.blocks(),
            occupancy_percent: improved.percent(),
        })
    }
}

/// How much of `resource` is used, if the kernel's author can change that.
fn amount(demand: &Demand, resource: Resource) -> Option<u64> {
    match resource {
        Resource::Registers => Some(demand.registers.into()),
        Resource::SharedMemory => Some(demand.shared_bytes),
        Resource::Barriers => Some(demand.barriers.into()),
        Resource::Warps | Resource::Blocks | Resource::LaunchBounds => None,
    }
}

fn with(mut demand: Demand, resource: Resource, amount: u64) -> Demand {
    match resource {
        Resource::Registers => demand.registers = amount as u32,
        Resource::Barriers => demand.barriers = amount as u32,
        _ => demand.shared_bytes = amount,
    }
    demand
}

/// The largest value under `end` that `passes`, which holds up to some value and not beyond.
fn largest_below(end: u64, passes: impl Fn(u64) -> bool) -> Option<u64> {
    let (mut passing, mut failing) = (passes(0).then_some(0)?, end);
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        if passes(middle) {
            passing = middle;
        } else {
            failing = middle;
        }
    }
    Some(passing)
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Saving { resource, from, to }) in self.savings.iter().enumerate() {
            let joint = if position == 0 { "" } else { " with " };
            let unit = match resource {
                Resource::SharedMemory => "bytes of ",
                _ => "",
            };
            write!(f, "{joint}{to} {unit}{resource} instead of {from}")?;
        }
        let percent = rounded(self.occupancy_percent);
        write!(f, " gives {percent}%")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::occupancy::Architecture;

    #[test]
    fn the_known_case() {
        let fit = Architecture::numbered(89)
            .unwrap()
            .fit(&Demand::new(47, 256, 1296));
        let advice = fit.next_block().unwrap().to_string();
        assert_eq!(advice, "40 registers instead of 47 gives 100%");
    }

    #[test]
    fn each_saving_is_enough_and_none_is_too_much() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut gains = 0;
        for _ in 0..5000 {
            let architecture = random.choice(Architecture::ALL).unwrap();
            let shared_bytes = random.u64(..300_000) >> random.u32(..8);
            let mut demand = Demand::new(random.u32(1..300), random.u32(1..=1024), shared_bytes);
            demand.barriers = random.u32(..=16);
            let fit = architecture.fit(&demand);
            let Some(gain) = fit.next_block() else {
                let fixed = |r: &Resource| matches!(r, Resource::Warps | Resource::Blocks);
                assert!(fit.limited_by().iter().any(fixed), "{fit:?}");
                continue;
            };
            gains += 1;
            let saved = (gain.savings.iter()).fold(demand, |d, s| with(d, s.resource, s.to));
            assert!(architecture.fit(&saved).blocks() > fit.blocks());
            for saving in &gain.savings {
                let one_more = with(saved, saving.resource, saving.to + 1);
                assert_eq!(architecture.fit(&one_more).blocks(), fit.blocks());
            }
        }
        assert!(gains > 1000);
    }
}
