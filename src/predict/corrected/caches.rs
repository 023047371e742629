//! How much of the counted reuse the caches lose.
//!
//! A reuse is lost if too much other data passes through the cache in between. Each miss rate is
//! therefore a function of that volume over the cache's size, which is called the fill.

use super::footprint::{Footprint, Tiled};
use crate::predict::Target;
use crate::predict::count::volume;
use crate::predict::estimate::{Flow, Metrics, Traffic};
use crate::predict::kernel::Kernel;

/// The fill at which L1 loses all reuse between warps. Fitted to stencils on a V100.
const L1_FILL_LOSING_ALL: f64 = 1.75;
/// The fill at which L2 loses all reuse between nearby blocks. Fitted likewise.
const L2_FILL_LOSING_ALL: f64 = 3.0;
/// The fills over which L2 loses data that is swept through in order: a straight line through
/// the published curve for reuse between layers.
const SWEPT_FILLS: (f64, f64) = (0.75, 1.75);

/// The share of each kind of reuse that is lost.
pub(super) struct Misses {
    /// Between the warps of a block, in L1. Above 1, reuse within a warp is lost too.
    between_warps: f64,
    /// Between blocks that run at the same time, in L2.
    within_wave: f64,
    between_rows: f64,
    between_layers: f64,
    pub(super) between_launches: f64,
    /// Sectors that leave L2 before the last of the blocks that share them has written its part.
    half_written: f64,
}

impl Misses {
    /// `resident` blocks share each multiprocessor.
    pub(super) fn new(
        kernel: &Kernel,
        target: &Target,
        fields: &[Footprint],
        resident: f64,
        m: &mut Metrics,
    ) -> Self {
        let total = |part: fn(&Footprint) -> f64| fields.iter().map(part).sum::<f64>();
        let [_, rows_per_layer, layers] = kernel.grid().map(|blocks| blocks as f64);
        let blocks = volume(kernel.grid()) as f64;

        // The other blocks of a multiprocessor are on average halfway through their loads.
        let allocated = m.put("blockL1LoadAlloc", total(|f| f.l1_allocated) / blocks);
        let l1_fill = allocated * (resident + 1.0) / 2.0 / l1_bytes(kernel, target, resident);

        let row = total(|f| f.dram_loads.row + f.dram_stores.row) / (rows_per_layer * layers);
        let layer = total(|f| f.dram_loads.layer + f.dram_stores.layer) / layers;
        let working_set = total(|f| f.working_set);
        let wave_rows = resident * target.sm_count / blocks * rows_per_layer * layers;
        let wave = row * wave_rows.min(1.0) + layer / rows_per_layer * (wave_rows - 1.0).max(0.0);
        let mut fill = |name, bytes: f64| m.put(name, bytes.min(working_set) / target.l2_bytes);
        let (wave, row) = (fill("L2WaveFill", wave), fill("L2RowFill", row));
        let (layer, all) = (
            fill("L2LayerFill", layer),
            fill("L2DomainFill", working_set),
        );
        let in_l2 = |fill: f64| (fill / L2_FILL_LOSING_ALL).powi(3).min(1.0);
        Self {
            between_warps: (m.put("L1Fill", l1_fill) / L1_FILL_LOSING_ALL).powi(3),
            within_wave: in_l2(wave),
            between_rows: in_l2(wave.max(row)),
            between_layers: swept(layer).max(in_l2(wave)),
            between_launches: swept(all),
            half_written: wave.min(1.0),
        }
    }

    /// One field's bytes per cell.
    pub(super) fn traffic(&self, field: &Footprint, cells: f64) -> Traffic {
        let (loads, stores) = (&field.load_requests, &field.store_requests);
        let at_risk = (loads.warp_bytes - field.l2_load).max(0.0);
        let l2_load = (field.l2_load + at_risk * self.between_warps).min(loads.bytes);
        let rewritten =
            (field.dram_stores.block - field.dram_stores.domain).max(0.0) * self.half_written;
        // A sector that is evicted half written is read back.
        let dram_load = self.fetched(&field.dram_loads, l2_load) + rewritten;
        let dram_store = field.dram_stores.domain + rewritten;
        let per_cell = |load: f64, store: f64| Flow {
            load: load / cells,
            store: store / cells,
        };
        Traffic {
            l1: per_cell(loads.bytes, stores.bytes),
            // L1 writes through.
            l2: per_cell(l2_load, stores.bytes),
            dram: per_cell(
                dram_load * self.between_launches,
                dram_store * self.between_launches,
            ),
        }
    }

    fn fetched(&self, loads: &Tiled, l2_load: f64) -> f64 {
        let lost = |without: f64, with: f64, miss_rate: f64| (without - with).max(0.0) * miss_rate;
        loads.domain
            + lost(loads.layer, loads.domain, self.between_layers)
            + lost(loads.row, loads.layer, self.between_rows)
            + lost(l2_load, loads.row, self.within_wave)
    }
}

fn swept(fill: f64) -> f64 {
    let (first, last) = SWEPT_FILLS;
    ((fill - first) / (last - first)).clamp(0.0, 1.0)
}

/// On NVIDIA's GPUs shared memory is carved out of L1, of which about an eighth always stays.
fn l1_bytes(kernel: &Kernel, target: &Target, resident: f64) -> f64 {
    let carved = if target.is_nvidia() {
        kernel.shared_bytes as f64 * resident
    } else {
        0.0
    };
    (target.l1_bytes - carved).max(target.l1_bytes / 8.0)
}
