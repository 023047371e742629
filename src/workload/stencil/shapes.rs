//! Each variant's parameters and launch shape.

use super::{Layout, Stencil, WEIGHTS};
use crate::Result;
use crate::backend::{DeviceInfo, Paradigm, Parameter, Program};
use crate::model::DataType;
use crate::workload::class::{vector_width, vector_widths};
use crate::workload::native::stencil::{self as native, Tiling};
use crate::workload::source::{blocks, source};
use crate::workload::stream::{streaming_pays, wants_one_stream};
use crate::workload::{Build, Case, Class, Source, Tunable};

const NAIVE: Source = source!(
    ["stencil.h", "stencil_naive.cl"],
    ["stencil.wgsl", "stencil_naive.wgsl"]
);
const GPU: Source = source!(
    ["stencil.h", "stencil_gpu.cl"],
    ["stencil.wgsl", "stencil_gpu.wgsl"]
);
const HOST: Source = source!(["stencil.h", "stencil_host.cl"], []);

pub(super) fn tunables(stencil: &Stencil, device: &DeviceInfo, case: &Case) -> Vec<Tunable> {
    let is_3d = stencil.dimensions == 3;
    if case.variant == "naive" {
        let block = [
            Tunable::new("block_x", 64, &[16, 32, 128, 256]),
            Tunable::new("block_y", 4, &[1, 2, 8, 16]),
        ];
        return if device.paradigm == Paradigm::Cpu {
            Vec::new()
        } else {
            block.into()
        };
    }
    let on_processor = Class::of(device) == Class::Processor;
    let choices: &[u32] = if matches!(device.paradigm, Paradigm::Cuda | Paradigm::Opencl) {
        &[0, 1]
    } else {
        &[]
    };
    let shape = Tunable {
        searched: false,
        ..Tunable::new("gpu_shape", (!on_processor).into(), choices)
    };
    let element = DataType::from(case.precision);
    let mut tunables = if *case.parameters.get(&shape.name).unwrap_or(&shape.default) == 0 {
        let bytes = 2.0 * case.size.volume() * element.bytes() as f64;
        let streaming = streaming_pays(device, bytes);
        let one_plane = wants_one_stream(device, bytes);
        vec![
            Tunable::new(
                "width",
                vector_width(device, element),
                &vector_widths(device, element),
            ),
            Tunable::new(
                "tile_y",
                rows_in_cache(stencil, case),
                if is_3d {
                    &[8, 16, 32, 64, 128, 256]
                } else {
                    &[]
                },
            ),
            Tunable::new(
                "tile_z",
                planes_per_tile(stencil, device, case),
                &[8, 16, 32, 64, 128, 256],
            ),
            Tunable::new("item_z", if one_plane { 1 } else { 4 }, &[1, 4]),
            Tunable::new(
                "prefetch_bytes",
                if is_3d { 2048 } else { 1024 },
                &[0, 512, 1024, 2048, 4096, 8192],
            ),
            Tunable::new("streaming", streaming.into(), &[0, 1]),
        ]
    } else {
        let width = if on_processor {
            16 / element.bytes() as u32
        } else {
            vector_width(device, element)
        };
        vec![
            Tunable::new("width", width, &[1, 2, 4]),
            Tunable::new(
                "block_x",
                if is_3d { 32 } else { 128 },
                &[8, 16, 32, 64, 128, 256],
            ),
            Tunable::new(
                "block_y",
                if is_3d { 8 } else { 1 },
                if is_3d { &[1, 2, 4, 16] } else { &[] },
            ),
            Tunable::new(
                "tile_z",
                16 * stencil.radius.min(2) as u32,
                &[4, 8, 16, 32, 64, 128],
            ),
        ]
    };
    tunables.push(shape);
    tunables
}

/// Deep tiles reload fewer planes, but every core needs a tile of its own.
fn planes_per_tile(stencil: &Stencil, device: &DeviceInfo, case: &Case) -> u32 {
    let deepest = 64 * stencil.radius as u64;
    let planes = case.size.0.last().copied().unwrap_or(1);
    let cores = device.device.compute_units.unwrap_or(1).max(1);
    1 << (planes / u64::from(cores)).clamp(16, deepest).ilog2()
}

/// The rows of a tile whose planes in use fit half of a core's second cache level. With more,
/// their halos and the output push them out.
fn rows_in_cache(stencil: &Stencil, case: &Case) -> u32 {
    const CACHE_BYTES: u64 = 512 << 10;
    if stencil.dimensions == 2 {
        return 1;
    }
    let row_bytes = case.size.0[0] * case.precision.bytes();
    let rows = CACHE_BYTES / (row_bytes * (2 * stencil.radius as u64 + 4));
    1 << rows.clamp(8, 256).ilog2()
}

pub(super) fn program(layout: Layout, device: &DeviceInfo, case: &Case) -> Result<Program> {
    let (element, entry) = (
        DataType::from(case.precision),
        format!("stencil_{}", case.variant),
    );
    let mut build = Build::new(&NAIVE, &entry, element);
    build.parameters = vec![Parameter::Input(element), Parameter::Output(element)];
    build
        .parameters
        .extend(WEIGHTS.map(|_| Parameter::Scalar(element)));
    let [nx, ny, nz] = [layout.nx, layout.ny, layout.nz].map(|extent| extent as u64);
    let [block_x, block_y, tile_y, tile_z, width] =
        ["block_x", "block_y", "tile_y", "tile_z", "width"].map(|name| case.get(name).max(1));
    let tiling = Tiling {
        tile_y: tile_y as usize,
        tile_z: tile_z as usize,
        item_z: if case.get("item_z") == 4 && layout.nz.is_multiple_of(4) {
            4
        } else {
            1
        },
        prefetch_bytes: case.get("prefetch_bytes") as usize,
        streaming: case.get("streaming") == 1,
    };
    (build.width, build.block) = (width, [block_x, block_y]);
    (build.source, build.grid) = match (case.variant.as_str(), case.get("gpu_shape")) {
        ("naive", _) if layout.dimensions == 2 => {
            (&NAIVE, [blocks(nx, block_x), blocks(nz, block_y), 1])
        }
        ("naive", _) => (
            &NAIVE,
            [blocks(nx, block_x), blocks(ny, block_y), blocks(nz, 1)],
        ),
        (_, 1) => (
            &GPU,
            [
                blocks(nx, block_x * width),
                blocks(ny, block_y),
                blocks(nz, tile_z),
            ],
        ),
        _ => (&HOST, [1, blocks(ny, tile_y), blocks(nz, tile_z)]),
    };
    let numbers = [
        ("DIMENSIONS", layout.dimensions),
        ("RADIUS", layout.radius),
        ("NX", layout.nx),
        ("NY", layout.ny),
        ("NZ", layout.nz),
        ("ORIGIN", layout.origin),
        ("IN_ROW", layout.in_row),
        ("IN_PLANE", layout.in_plane),
        ("OUT_ROW", layout.out_row),
        ("TILE_Y", tiling.tile_y),
        ("TILE_Z", tiling.tile_z),
        ("ITEM_Z", tiling.item_z),
        ("PREFETCH_BYTES", tiling.prefetch_bytes),
        ("STREAMING", tiling.streaming.into()),
    ];
    build.numbers = numbers.map(|(name, number)| (name, number as u64)).into();
    build.program(device, || {
        Ok(match (case.variant.as_str(), element) {
            ("naive", DataType::F32) => native::naive::<f32>(layout),
            ("naive", _) => native::naive::<f64>(layout),
            (_, DataType::F32) => native::tuned::<f32>(layout, tiling),
            _ => native::tuned::<f64>(layout, tiling),
        })
    })
}
