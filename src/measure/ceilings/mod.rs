//! Measuring what a device can do at best. Every kernel behind a ceiling has its output checked.

mod caches;
pub mod levels;
mod memory;
mod race;
mod theory;
mod transfers;

use serde::{Deserialize, Serialize};

pub(super) use self::theory::hold_against_theory;
use super::bench::{Bench, Measured};
use super::task::status_of;
use crate::backend::{DeviceInfo, Paradigm, cuda};
use crate::model::{Ceiling, DataType, Precision, Results, Unit, statistics};
use crate::workload::roof::{Peak, Shared, Tensor};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum CeilingTask {
    Theoretical,
    Arithmetic(DataType),
    /// An index into [`Tensor::NAMES`].
    Tensor(usize),
    Memory,
    Caches,
    Shared,
    Transfers,
    Latency,
}

impl CeilingTask {
    /// The ceilings of a run. With no `precisions`, a quick one takes fp32 and fp64, and a full
    /// one every kind of arithmetic.
    pub(super) fn all(device: &DeviceInfo, quick: bool, precisions: &[Precision]) -> Vec<Self> {
        use DataType::{F16, F32, F64, U32};
        let types = match precisions {
            [] if quick => vec![F32, F64],
            [] => vec![F32, F64, F16, U32],
            chosen => chosen.iter().map(|precision| (*precision).into()).collect(),
        };
        let mut tasks = vec![Self::Theoretical];
        tasks.extend(types.into_iter().map(Self::Arithmetic));
        if device.paradigm == Paradigm::Cuda && !quick && precisions.is_empty() {
            tasks.extend((0..Tensor::NAMES.len()).map(Self::Tensor));
        }
        tasks.push(Self::Memory);
        if !quick {
            tasks.extend([Self::Caches, Self::Shared, Self::Transfers]);
        }
        tasks.push(Self::Latency);
        tasks
    }

    pub(super) fn tensor(name: &str) -> Option<Self> {
        let index = Tensor::NAMES.iter().position(|known| *known == name);
        index.map(Self::Tensor)
    }

    /// The ceilings that a failure of this task leaves unknown.
    pub(super) fn names(self) -> Vec<&'static str> {
        match self {
            Self::Theoretical => Vec::new(),
            Self::Arithmetic(DataType::F16) => vec!["fp16"],
            Self::Arithmetic(DataType::F32) => vec!["fp32"],
            Self::Arithmetic(DataType::F64) => vec!["fp64"],
            Self::Arithmetic(_) => vec!["int32"],
            Self::Tensor(index) => vec![Tensor::NAMES[index]],
            Self::Memory => vec!["dram"],
            Self::Caches => vec!["l2"],
            Self::Shared => vec!["shared"],
            Self::Transfers => vec!["host_to_device", "device_to_host"],
            Self::Latency => vec!["launch_latency"],
        }
    }

    pub(super) fn failure(self, device: &DeviceInfo, error: &Error) -> Vec<Ceiling> {
        self.names()
            .into_iter()
            .map(|name| missing(device, name, error))
            .collect()
    }

    pub(super) fn measure(self, bench: &Bench) -> Result<Results> {
        let (device, names) = (bench.device(), self.names());
        let ceilings = match self {
            Self::Theoretical if device.runs_on_host() => Vec::new(),
            Self::Theoretical => cuda::theoretical_ceilings(device),
            Self::Arithmetic(element) => {
                race::scalable(bench, names[0], &Peak::shapes(device, element))?
            }
            Self::Tensor(_) => {
                let shapes = Tensor::shapes(device, names[0])?;
                let mut ceilings = race::scalable(bench, names[0], &shapes)?;
                ceilings[0].warnings.extend(shapes[0].caveat());
                ceilings
            }
            Self::Shared => race::scalable(bench, names[0], &Shared::shapes(device))?,
            Self::Memory => memory::measure(bench),
            Self::Caches => return caches::measure(bench),
            Self::Transfers => transfers::bandwidths(bench)?,
            Self::Latency => vec![transfers::latency(bench)?],
        };
        Ok(Results {
            ceilings,
            ..Results::default()
        })
    }
}

fn blank(device: &DeviceInfo, name: &str) -> Ceiling {
    Ceiling {
        paradigm: device.paradigm.to_string(),
        device: device.device.id.clone(),
        name: name.to_owned(),
        unit: Unit::of_ceiling(name),
        ..Ceiling::default()
    }
}

fn missing(device: &DeviceInfo, name: &str, error: &Error) -> Ceiling {
    Ceiling {
        status: status_of(error),
        message: Some(error.to_string()),
        ..blank(device, name)
    }
}

/// The ceiling of a checked kernel that does `amount` of work in each sampled time.
fn from_rate(device: &DeviceInfo, name: &str, amount: f64, measured: Measured) -> Ceiling {
    let samples: Vec<f64> = measured
        .samples
        .seconds
        .iter()
        .map(|seconds| amount / seconds)
        .collect();
    Ceiling {
        value: near_best(&samples),
        verified: true,
        samples,
        timer: Some(measured.samples.timer),
        warnings: measured.warnings(),
        telemetry: measured.telemetry,
        ..blank(device, name)
    }
}

/// Noise only ever slows a kernel, so a ceiling is near the top of its samples, short of the very
/// best, which may be a timer's slips: the third best, or of few, the 90th percentile.
fn near_best(samples: &[f64]) -> Option<f64> {
    let third_best = 1.0 - 2.0 / (samples.len() as f64 - 1.0).max(1.0);
    statistics::quantile(samples, third_best.max(0.9))
}

/// The marker range of a ceiling's samples.
fn range(name: &str) -> String {
    format!("ceiling/{name}")
}
