//! Time, work, traffic and peaks, from whichever counters a launch has. An absent counter makes
//! a figure unknown, never zero.

use super::launch::Launch;
use super::metrics::{DURATION, FLOP_KEYS, LEVELS, OPERATIONS, instruction_metric};
use crate::model::{Level, Occupancy, Precision};
use crate::profile::keys;

const SECTOR_BYTES: f64 = 32.0;
/// Compute capabilities 10.0 and 10.3 also have instructions on pairs of FP32 values.
pub(super) const PAIRED_OPERATIONS: [&str; 3] = ["add2", "mul2", "fma2"];

/// NVIDIA counts each FP16 instruction as working on a pair.
pub(crate) fn values_per_instruction(precision: Precision) -> f64 {
    if precision == Precision::Fp16 {
        2.0
    } else {
        1.0
    }
}

impl Launch {
    pub(super) fn get(&self, name: &str) -> Option<f64> {
        self.metrics
            .get(name)
            .copied()
            .filter(|value| *value >= 0.0)
    }

    /// The clock of `unit`, or of another unit in the multiprocessors' clock domain.
    fn clock_hz(&self, unit: &str) -> Option<f64> {
        let of = |unit| self.get(&format!("{unit}__cycles_elapsed.avg.per_second"));
        [unit, "sm", "smsp", "gpc"]
            .into_iter()
            .find_map(of)
            .filter(|hz| *hz > 0.0)
    }

    pub(super) fn duration_s(&self) -> Option<f64> {
        let from_cycles =
            |unit| Some(self.get(&format!("{unit}__cycles_elapsed.avg"))? / self.clock_hz(unit)?);
        let timed = self.get(DURATION).map(|nanoseconds| nanoseconds / 1e9);
        let duration = timed.or_else(|| ["sm", "smsp"].into_iter().find_map(from_cycles));
        duration.filter(|seconds| *seconds > 0.0)
    }

    pub(super) fn instructions(&self, precision: Precision, operation: &str) -> Option<f64> {
        let names =
            ["smsp", "sm"].map(|unit| (unit, instruction_metric(unit, precision, operation)));
        let from_rate = |(unit, name): &(&str, String)| {
            let per_cycle = self.get(&format!("{name}.per_cycle_elapsed"))?;
            Some(per_cycle * self.clock_hz(unit)? * self.duration_s()?)
        };
        let counted = names.iter().find_map(|(_, name)| self.get(name));
        counted.or_else(|| names.iter().find_map(from_rate))
    }

    pub(super) fn flop(&self, precision: Precision) -> Option<f64> {
        let of = |[add, mul, fma]: [&str; 3]| {
            let count = |operation| self.instructions(precision, operation);
            Some(count(add)? + count(mul)? + 2.0 * count(fma)?)
        };
        let paired = of(PAIRED_OPERATIONS).map_or(0.0, |flop| 2.0 * flop);
        Some(of(OPERATIONS)? * values_per_instruction(precision) + paired)
    }

    /// The precision with the most instructions; FP32 on a tie.
    pub(super) fn busiest_precision(&self) -> Precision {
        let total = |precision| -> f64 {
            let operations = OPERATIONS.iter().chain(&PAIRED_OPERATIONS);
            operations
                .filter_map(|o| self.instructions(precision, o))
                .sum()
        };
        let precisions = FLOP_KEYS.iter().map(|(precision, ..)| *precision);
        let busier = |best, next| {
            if total(next) > total(best) {
                next
            } else {
                best
            }
        };
        precisions.reduce(busier).unwrap_or_default()
    }

    pub(super) fn bytes(&self, level: Level) -> Option<f64> {
        let (_, counter, _) = LEVELS.iter().find(|(known, ..)| *known == level)?;
        self.get(&format!("{counter}.sum")).or_else(|| match level {
            Level::Dram => self.dram_bytes(),
            Level::L2 => Some(self.get("lts__t_sectors.sum")? * SECTOR_BYTES),
            _ => None,
        })
    }

    /// Sectors come first, because they are never scaled and so never rounded.
    fn dram_bytes(&self) -> Option<f64> {
        let both_ways = |counter: &str| {
            let way = |way| self.get(&format!("dram__{counter}_{way}.sum"));
            Some(way("read")? + way("write")?)
        };
        let sectors = self.get("dram__sectors.sum");
        let sectors = sectors
            .or_else(|| both_ways("sectors"))
            .or_else(|| both_ways("sectors_op"));
        (sectors.map(|sectors| sectors * SECTOR_BYTES))
            .or_else(|| both_ways("bytes"))
            .or_else(|| both_ways("bytes_op"))
            .or_else(|| Some(self.get("dram__bytes.sum.per_second")? * self.duration_s()?))
    }

    pub(super) fn peak_flop_per_s(&self, precision: Precision) -> Option<f64> {
        let of = |unit| self.get(&(instruction_metric(unit, precision, "fma") + ".peak_sustained"));
        let per_cycle =
            2.0 * values_per_instruction(precision) * of("sm").or_else(|| of("smsp"))?;
        Some(per_cycle * self.get(keys::SM_CLOCK).or_else(|| self.clock_hz("sm"))?)
    }

    pub(super) fn peak_bytes_per_s(&self, level: Level) -> Option<f64> {
        let (_, counter, clock) = LEVELS.iter().find(|(known, ..)| *known == level)?;
        Some(self.get(&format!("{counter}.sum.peak_sustained"))? * self.get(clock)?)
    }

    /// What the launch could reach, as opposed to the achieved occupancy among the metrics.
    pub(super) fn occupancy(&self) -> Option<Occupancy> {
        const WARP_THREADS: f64 = 32.0;
        let limit = |(metric, resource)| {
            Some((
                self.get(&format!("launch__occupancy_limit_{metric}"))?,
                resource,
            ))
        };
        let resources = [
            ("registers", "registers"),
            ("shared_mem", "shared memory"),
            ("warps", "warps"),
            ("blocks", "blocks"),
            ("barriers", "barriers"),
        ];
        let limits: Vec<(f64, &str)> = resources.into_iter().filter_map(limit).collect();
        let blocks = limits.iter().map(|(blocks, _)| *blocks).reduce(f64::min)?;
        let warps = (self.get("sm__maximum_warps_avg_per_active_cycle"))
            .or_else(|| Some(blocks * (self.get("launch__block_size")? / WARP_THREADS).ceil()))?;
        let most_warps = self.get("device__attribute_max_warps_per_multiprocessor");
        let percent = (self.get("sm__maximum_warps_per_active_cycle_pct"))
            .or_else(|| Some(100.0 * warps / most_warps.filter(|most| *most > 0.0)?))?;
        let binding = limits.iter().filter(|(limit, _)| *limit == blocks);
        Some(Occupancy {
            blocks_per_sm: blocks as u32,
            warps_per_sm: warps as u32,
            occupancy_percent: percent,
            limited_by: binding
                .map(|(_, resource)| (*resource).to_owned())
                .collect(),
        })
    }
}
