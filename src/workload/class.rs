//! Kinds of device that want different kernel shapes and problem sizes.

use crate::backend::{DeviceInfo, Limits, Paradigm};
use crate::model::{DataType, Device, DeviceKind};

/// A processor's cache line.
pub(super) const LINE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Gpu,
    /// Native code, or an OpenCL driver that compiles to it: a thread is a core with its vectors.
    Processor,
    /// A shader driver on the host's processor: threads are SIMD lanes, and loads are slow.
    SoftwareShaders,
}

impl Class {
    pub fn of(device: &DeviceInfo) -> Self {
        match device.paradigm {
            _ if !device.runs_on_host() => Self::Gpu,
            Paradigm::Vulkan | Paradigm::Wgpu => Self::SoftwareShaders,
            _ => Self::Processor,
        }
    }
}

/// Enough data to come from main memory: eight times the last cache level, since with less a
/// part still hits. Where the cache is not known, as on most GPUs, 128 MiB is assumed.
pub fn memory_working_set(device: &DeviceInfo) -> u64 {
    let assumed_cache = match device.device.kind {
        _ if device.runs_on_host() && device.limits.cache_bytes.is_some() => 32 << 20,
        // A simulated GPU is far slower than any cache effect.
        DeviceKind::Software if !device.runs_on_host() => 1 << 20,
        _ => 128 << 20,
    };
    // Software shaders are slower than any memory, so a few hits cannot flatter them.
    let factor = match Class::of(device) {
        Class::SoftwareShaders => 4,
        _ => 8,
    };
    let wanted = factor * device.limits.cache_bytes.unwrap_or(0).max(assumed_cache);
    wanted
        .min(4 << 30)
        .min(device.limits.memory_bytes.unwrap_or(u64::MAX) / 4)
}

/// The lanes of the vector that the device loads best: a processor's register, or 16 bytes.
pub(super) fn vector_width(device: &DeviceInfo, element: DataType) -> u32 {
    let lanes = |bytes: u32| (bytes / element.bytes() as u32).max(1);
    match Class::of(device) {
        Class::Processor => lanes(device.limits.vector_bytes.unwrap_or(16).max(16)).min(16),
        Class::Gpu => lanes(16).min(4),
        Class::SoftwareShaders => 4,
    }
}

/// The vector widths that the paradigm's kernels can be built with.
pub(super) fn vector_widths(device: &DeviceInfo, element: DataType) -> Vec<u32> {
    let widest = vector_width(device, element);
    let narrowest = if device.paradigm == Paradigm::Cpu {
        widest
    } else {
        1
    };
    [1, 2, 4, 8, 16]
        .into_iter()
        .filter(|width| (narrowest..=widest.max(4)).contains(width))
        .collect()
}

/// A large discrete GPU that is not there, for building kernels without a device.
pub fn nominal_gpu(paradigm: Paradigm) -> DeviceInfo {
    let device = Device {
        kind: DeviceKind::Gpu,
        ..Device::named("nominal GPU")
    };
    let limits = Limits {
        memory_bytes: Some(16 << 30),
        buffer_bytes: 2 << 30,
        shared_bytes: 48 << 10,
        block_threads: 1024,
        block: [1024, 1024, 64],
        grid: [i32::MAX as u32, 65_535, 65_535],
        subgroup_size: Some(32),
        cache_bytes: Some(64 << 20),
        vector_bytes: None,
        fp16: true,
        fp64: true,
    };
    DeviceInfo::new(paradigm, 0, device, limits)
}
