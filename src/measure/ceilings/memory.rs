//! Main memory's bandwidth. The roof is the best of reading, writing, copying and the triad.

use super::{missing, race};
use crate::backend::DeviceInfo;
use crate::measure::bench::Bench;
use crate::model::{Ceiling, DataType};
use crate::workload::Class;
use crate::workload::roof::{self, Operation, Read};

pub(super) fn measure(bench: &Bench) -> Vec<Ceiling> {
    let device = bench.device();
    let streams = |operation| roof::streams(device, operation, None);
    let mut kinds = vec![
        (
            "dram_read",
            Read::shapes(device)
                .iter()
                .map(|shape| shape.memory(device))
                .collect(),
        ),
        ("dram_write", streams(Operation::Fill)),
        ("dram_copy", streams(Operation::Copy)),
        (
            "dram_triad",
            triads(device).into_iter().flat_map(streams).collect(),
        ),
    ];
    if bench.settings.quick {
        kinds.retain(|(name, _)| *name != "dram_write");
    }
    let measure = |(name, plans)| {
        race::fixed(bench, name, plans).unwrap_or_else(|error| vec![missing(device, name, &error)])
    };
    let mut ceilings: Vec<Ceiling> = kinds.into_iter().flat_map(measure).collect();
    let best = ceilings
        .iter()
        .reduce(|best, next| if next.value > best.value { next } else { best });
    let roof = best.map(|best| Ceiling {
        name: "dram".to_owned(),
        method: best
            .method
            .as_ref()
            .map(|shape| format!("{}: {shape}", best.name.trim_start_matches("dram_"))),
        ..best.clone()
    });
    ceilings.splice(..0, roof);
    ceilings
}

/// Software shaders load four lanes at a time, so fp64 moves twice the bytes for each load that
/// they wait for. Elsewhere a load has the same size in both precisions.
fn triads(device: &DeviceInfo) -> Vec<Operation> {
    let has_wider_loads = Class::of(device) == Class::SoftwareShaders && device.limits.fp64;
    let elements = has_wider_loads.then_some(DataType::F64).into_iter();
    elements
        .chain([DataType::F32])
        .map(Operation::Triad)
        .collect()
}
