//! Carrying out tasks on one device, in this process or in a worker.

use std::time::Duration;

use super::bench::Bench;
use super::worker::{Request, Worker};
use super::{Settings, Task};
use crate::Result;
use crate::backend::{self, DeviceInfo, Paradigm};
use crate::model::Results;

/// Where drivers run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Isolation {
    InProcess,
    /// In a worker that is given this long for each task. Only the `gpubench` binary can be one.
    Worker(Duration),
}

impl Isolation {
    pub(crate) fn devices(self, paradigm: Paradigm) -> Result<Vec<DeviceInfo>> {
        match self {
            Self::Worker(timeout) if paradigm != Paradigm::Cpu => {
                list(&Request::Devices(paradigm), timeout)
            }
            _ => backend::devices(paradigm),
        }
    }

    /// The GPUs that `CUDA_VISIBLE_DEVICES` leaves, also where CUDA has no compiler.
    pub(super) fn visible_gpus(self) -> Result<Vec<DeviceInfo>> {
        match self {
            Self::Worker(timeout) => list(&Request::VisibleGpus, timeout),
            Self::InProcess => backend::cuda::visible_gpus(),
        }
    }
}

fn list(request: &Request, timeout: Duration) -> Result<Vec<DeviceInfo>> {
    // A short limit meant for kernels must not cut off a driver that is slow to start.
    const LEAST_TIMEOUT: Duration = Duration::from_secs(30);
    Worker::spawn()?.ask(request, timeout.max(LEAST_TIMEOUT))
}

pub(crate) struct Executor {
    pub device: DeviceInfo,
    pub settings: Settings,
    isolation: Isolation,
    bench: Option<Bench>,
    worker: Option<Worker>,
}

impl Executor {
    /// The device is opened by the first task.
    pub(crate) fn new(device: DeviceInfo, settings: Settings, isolation: Isolation) -> Self {
        Self {
            device,
            settings,
            isolation,
            bench: None,
            worker: None,
        }
    }

    /// The part of the results that `task` gives, be it figures or a failure.
    pub(crate) fn execute(&mut self, task: &Task) -> Results {
        let outcome = match self.isolation {
            Isolation::InProcess => self.bench().map(|bench| bench.execute(task)),
            Isolation::Worker(timeout) => self.ask_worker(task, timeout),
        };
        let results = outcome.unwrap_or_else(|error| task.failure(&self.device, &error));
        // Some errors stick to a context, and a stray write may have hit anything in the process.
        if results.has_failures() {
            (self.bench, self.worker) = (None, None);
        }
        results
    }

    pub(super) fn bench(&mut self) -> Result<&Bench> {
        let mut bench = self
            .bench
            .take()
            .map_or_else(|| Bench::open(&self.device, &self.settings), Ok)?;
        bench.settings.clone_from(&self.settings);
        Ok(self.bench.insert(bench))
    }

    fn ask_worker(&mut self, task: &Task, timeout: Duration) -> Result<Results> {
        let mut worker = self.worker.take().map_or_else(Worker::spawn, Ok)?;
        let request = Request::Execute(
            Box::new(self.device.clone()),
            self.settings.clone(),
            task.clone(),
        );
        let results = worker.ask(&request, timeout)?;
        self.worker = Some(worker);
        Ok(results)
    }
}
