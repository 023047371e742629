//! How many blocks a multiprocessor holds at once.

use super::warp;
use crate::hardware::gpus::Family;
use crate::hardware::occupancy::{Architecture, Demand, MAX_BLOCK_THREADS, Resource};
use crate::model::Occupancy;
use crate::predict::Target;
use crate::predict::count::volume;
use crate::predict::kernel::Kernel;
use crate::spec::shape_text;
use crate::{Error, Result};

pub(super) fn occupancy(kernel: &Kernel, target: &Target) -> Result<Occupancy> {
    let threads = u32::try_from(volume(kernel.block)).unwrap_or(u32::MAX);
    let demand = Demand::new(kernel.registers, threads, kernel.shared_bytes);
    let occupancy = match target.design.family {
        Family::Nvidia => {
            let fit = target.arch.parse::<Architecture>()?.fit(&demand);
            fit.refusal().map_or_else(|| Ok(fit.occupancy()), Err)
        }
        Family::Cdna | Family::Rdna => on_amd(&demand, target),
    };
    occupancy.map_err(|reason| {
        Error::unsupported(format_args!(
            "block {} fits on no SM of the {}: {reason}",
            shape_text(&kernel.block),
            target.device.name
        ))
    })
}

/// An estimate from vector registers, local data share and wave slots alone.
fn on_amd(demand: &Demand, target: &Target) -> Result<Occupancy, String> {
    const SHARED_BYTES: u64 = 64 << 10;
    let (simds, waves_per_simd, registers_per_lane) = match target.arch.as_str() {
        _ if target.design.family == Family::Rdna => (2, 16, 1024),
        "gfx908" => (4, 10, 256),
        _ => (4, 8, 512),
    };
    let waves = demand
        .block_threads
        .div_ceil(warp::lanes(&target.design) as u32);
    let slots = if demand.block_threads > MAX_BLOCK_THREADS {
        0
    } else {
        simds * waves_per_simd
    };
    let by_registers = registers_per_lane / 8 / demand.registers.max(1).div_ceil(8);
    let by_shared = SHARED_BYTES.checked_div(demand.shared_bytes);
    let limits = [
        (Resource::Warps, slots / waves),
        (Resource::Registers, simds * by_registers / waves),
        (
            Resource::SharedMemory,
            by_shared.map_or(u32::MAX, |blocks| blocks as u32),
        ),
    ];
    let blocks = limits
        .iter()
        .map(|(_, blocks)| *blocks)
        .fold(u32::MAX, u32::min);
    let tightest = limits.iter().filter(|(_, limit)| *limit == blocks);
    let limited_by: Vec<String> = tightest.map(|(resource, _)| resource.to_string()).collect();
    if blocks == 0 {
        return Err(format!("it needs too much of: {}", limited_by.join(", ")));
    }
    Ok(Occupancy {
        blocks_per_sm: blocks,
        warps_per_sm: blocks * waves,
        occupancy_percent: f64::from(blocks * waves) * 100.0 / f64::from(slots),
        limited_by,
    })
}
