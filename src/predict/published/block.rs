//! The published model's volumes of one block, and its pages.

use super::{ELEMENT_BYTES, SECTOR, quirks, touched};
use crate::Result;
use crate::expr::Affine;
use crate::predict::count::{Shape, Stream, dot, per_axis, position, volume};
use crate::predict::kernel::{Access, Field, Kernel};

const LINE: i64 = 16;
const REGION: i64 = 128;
const PAGE: i64 = 1 << 18;
const BANKS: usize = 16;

/// Volumes are in bytes per block.
#[derive(Default)]
pub(super) struct BlockVolumes {
    pub(super) l1_allocated: f64,
    pub(super) l1_load: f64,
    pub(super) warp_l1_load: f64,
    pub(super) l2_load: f64,
    pub(super) l2_store: f64,
    /// Per warp.
    pub(super) l1_cycles: f64,
    pub(super) pages: i64,
}

pub(super) fn volumes(kernel: &Kernel, wave: Shape, l2_fetch_bytes: i64) -> Result<BlockVolumes> {
    let block = kernel.block;
    let (warp, half_warp) = (quirks::warp_shape(32, block), quirks::warp_shape(16, block));
    let sampled_warps = |axis: usize| {
        let sample = wave[axis].min(4);
        (sample * block[axis] / warp[axis]) as f64 / sample as f64
    };
    let warps: f64 = (0..3).map(sampled_warps).product();
    let whole_warps = volume(per_axis(|axis| block[axis] / warp[axis])) as f64;
    let wave_threads = per_axis(|axis| block[axis] * wave[axis]);
    let mut sum = BlockVolumes::default();
    for field in &kernel.fields {
        let loads = addresses(kernel, field, &field.loads)?;
        let stores = addresses(kernel, field, &field.stores)?;
        sum.l1_allocated += bytes(&loads, block, LINE)?;
        sum.l2_load += bytes(&loads, block, l2_fetch_bytes / ELEMENT_BYTES)?;
        sum.warp_l1_load += whole_warps * bytes(&loads, warp, SECTOR)?;
        for load in &loads {
            sum.l1_load += warps * bytes(&[*load], warp, SECTOR)?;
        }
        for store in &stores {
            sum.l2_store += warps * bytes(&[*store], warp, SECTOR)?;
        }
        let merged = quirks::merged(&loads, &stores);
        for address in merged {
            let regions = granules(&[*address], half_warp, REGION)?;
            sum.l1_cycles += 2.0 * bank_conflicts(address, half_warp).max(regions) as f64;
        }
        sum.pages += granules(merged, wave_threads, PAGE)?;
    }
    let BlockVolumes {
        l1_allocated,
        l1_load,
        warp_l1_load,
        l2_load,
        l2_store,
        ..
    } = &mut sum;
    for bytes in [l1_allocated, l1_load, warp_l1_load, l2_load, l2_store] {
        *bytes = bytes.max(1.0);
    }
    Ok(sum)
}

fn addresses(kernel: &Kernel, field: &Field, accesses: &[Access]) -> Result<Vec<Affine>> {
    let flat = |access| quirks::flat_address(kernel, field, access);
    accesses.iter().map(flat).collect()
}

fn granules(addresses: &[Affine], threads: Shape, granule: i64) -> Result<i64> {
    let streams = Stream::group(addresses.iter().copied());
    let spans = touched(&streams, quirks::SAMPLED_POSITION, threads, granule)?;
    Ok(spans.granules(granule, 0))
}

fn bytes(addresses: &[Affine], threads: Shape, granule: i64) -> Result<f64> {
    Ok((granules(addresses, threads, granule)? * granule * ELEMENT_BYTES) as f64)
}

/// The most distinct addresses in any one bank.
fn bank_conflicts(address: &Affine, lanes: Shape) -> i64 {
    let of_lane = |lane| address.constant + dot(address.slopes, position(lane, lanes));
    let mut addresses: Vec<i64> = (0..volume(lanes)).map(of_lane).collect();
    addresses.sort_unstable();
    addresses.dedup();
    let mut banks = [0; BANKS];
    for address in addresses {
        banks[address.rem_euclid(BANKS as i64) as usize] += 1;
    }
    banks.into_iter().max().unwrap_or(0)
}
