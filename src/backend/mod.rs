//! One trait over every API: allocate, copy, compile, launch and time.
//!
//! Each paradigm is a folder with the same core files: `mod.rs` (the trait's implementation),
//! `devices.rs` (discovery) and `compile.rs`. Drivers are loaded at run time. Nothing here knows
//! a particular kernel, and nothing here samples or checks results.

mod cpu;
pub mod cuda;
mod data;
mod info;
mod opencl;
mod pages;
mod pinning;
pub mod processor;
mod program;
pub mod shader;
mod vulkan;
mod wgpu;

use std::any::Any;
use std::time::Instant;

pub use crate::model::{DataType, Paradigm};
pub use data::Scalar;
pub use info::{DeviceInfo, Limits, format_pci_address, format_uuid};
pub use program::{Code, Language, NativeArgument, NativeKernel, Parameter, Program};

use crate::model::{Bytes, Occupancy, Precision, Summary};
use crate::{Error, Result};

/// A paradigm's two entry points.
struct Driver {
    /// Lists the devices, at least one, or says why there are none and what to install.
    devices: fn() -> Result<Vec<DeviceInfo>>,
    open: fn(&DeviceInfo) -> Result<Box<dyn Backend>>,
}

impl Paradigm {
    fn driver(self) -> Driver {
        match self {
            Self::Cuda => cuda::DRIVER,
            Self::Opencl => opencl::DRIVER,
            Self::Vulkan => vulkan::DRIVER,
            Self::Wgpu => wgpu::DRIVER,
            Self::Cpu => cpu::DRIVER,
        }
    }
}

/// The devices that `paradigm` finds. With none, the error gives the cause and what to install.
pub fn devices(paradigm: Paradigm) -> Result<Vec<DeviceInfo>> {
    (paradigm.driver().devices)()
}

/// Opens a device that [`devices`] listed.
pub fn open(info: &DeviceInfo) -> Result<Box<dyn Backend>> {
    let open = || (info.paradigm.driver().open)(info);
    match info.paradigm {
        Paradigm::Vulkan | Paradigm::Wgpu if info.runs_on_host() => {
            pinning::with_lavapipe_pinned(open)
        }
        _ => open(),
    }
}

/// An open device. Every call returns once its work is done.
///
/// Callers have checked sizes, ranges and launch shapes against [`Limits`], and arguments against
/// the program's parameters. Buffer sizes and copy ranges are multiples of 4 bytes.
pub trait Backend {
    fn info(&self) -> &DeviceInfo;

    /// Device memory with undefined contents.
    fn allocate(&self, bytes: u64) -> Result<Buffer>;

    fn write(&self, buffer: &Buffer, offset: u64, data: &[u8]) -> Result<()>;

    fn read(&self, buffer: &Buffer, offset: u64, data: &mut [u8]) -> Result<()>;

    /// Fails as unsupported if the kernel needs more than the device has.
    fn compile(&self, program: &Program) -> Result<Kernel>;

    /// Runs `dispatches` in order, `repeats` times over, each after the one before has finished,
    /// and times the whole.
    fn launch(&self, dispatches: &[Dispatch<'_>], repeats: u32) -> Result<Timing>;

    /// Seconds by the host's clock from one launch to seeing it done, with no timer in the way.
    fn round_trip(&self, dispatches: &[Dispatch<'_>]) -> Result<f64> {
        Ok(self.launch(dispatches, 1)?.host_s)
    }

    /// Copies all of `data` to or from the start of `buffer` by the fastest route that the API
    /// has, such as pinned memory, and times only the copy across the bus.
    fn transfer(&self, direction: Direction, buffer: &Buffer, data: &mut [u8]) -> Result<Timing> {
        Timing::on_host(|| match direction {
            Direction::HostToDevice => self.write(buffer, 0, data),
            Direction::DeviceToHost => self.read(buffer, 0, data),
        })
    }

    /// Runs `dispatches` under hardware counters, once per pass that the counters need.
    fn count(&self, _range: &str, _dispatches: &[Dispatch<'_>]) -> Result<Counts> {
        Err(Error::unsupported(
            "hardware counters need `--paradigm cuda`",
        ))
    }
}

/// Device memory, freed when dropped.
pub struct Buffer {
    pub bytes: u64,
    handle: Box<dyn Any>,
}

impl Buffer {
    /// The whole buffer as a kernel's argument.
    pub fn whole(&self) -> Argument<'_> {
        Argument::Buffer {
            buffer: self,
            offset: 0,
            bytes: self.bytes,
        }
    }
}

/// A compiled kernel, released when dropped.
pub struct Kernel {
    pub summary: Summary,
    /// The driver's own answer, where it has one.
    pub occupancy: Option<Occupancy>,
    handle: Box<dyn Any>,
}

/// The backend's own object behind a [`Buffer`] or a [`Kernel`].
fn own<T: 'static>(handle: &dyn Any) -> Result<&T> {
    let foreign = || Error::failed("a buffer or kernel was used with another paradigm's device");
    handle.downcast_ref().ok_or_else(foreign)
}

/// The error for a device that was listed and is no longer there.
fn vanished(info: &DeviceInfo) -> Error {
    Error::failed(format_args!(
        "{} is gone; check the driver",
        info.device.name
    ))
}

/// A multiple of every API's alignment for the start of a buffer argument.
pub const ARGUMENT_ALIGNMENT: u64 = 4096;

/// What a kernel is given in one position of its argument list.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// Part of a buffer; `offset` is a multiple of [`ARGUMENT_ALIGNMENT`].
    Buffer {
        buffer: &'a Buffer,
        offset: u64,
        bytes: u64,
    },
    Scalar(Scalar),
}

/// One launch. The block and dynamic shared memory are those that the kernel was compiled with.
#[derive(Clone)]
pub struct Dispatch<'a> {
    pub kernel: &'a Kernel,
    pub arguments: Vec<Argument<'a>>,
    pub grid: [u32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
}

/// One stretch of work, by both clocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// By the device's clock; `None` if it has none. Timestamps out of order give 0 or less.
    pub device_s: Option<f64>,
    /// By the host's clock, from before the work could start until it was seen to be done.
    pub host_s: f64,
}

impl Timing {
    fn on_host(work: impl FnOnce() -> Result<()>) -> Result<Self> {
        let start = Instant::now();
        work()?;
        let host_s = start.elapsed().as_secs_f64();
        Ok(Self {
            device_s: None,
            host_s,
        })
    }
}

/// What hardware counters saw of one run of some dispatches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    pub bytes: Bytes,
    /// Executed operations, for each precision that was counted.
    pub flop: Vec<(Precision, f64)>,
    /// Every counter, under its own name.
    pub metrics: Vec<(String, f64)>,
}
