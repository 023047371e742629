//! An open device with its markers and sensors, which carries out tasks in this process.

use super::markers::{self, Markers};
use super::sampling::{self, Budget, Samples};
use super::task::{Settings, Task, on_device};
use super::telemetry::Monitor;
use super::{conformance, kernel};
use crate::backend::{self, Backend, DeviceInfo};
use crate::model::{Point, Results, Telemetry};
use crate::workload::{Loaded, Plan, Verdict};
use crate::{Result, host};

pub(super) struct Bench {
    /// Dropped first: LIKWID closes its markers while the context still exists.
    pub markers: Markers,
    pub backend: Box<dyn Backend>,
    pub settings: Settings,
    pub monitor: Option<Monitor>,
    device: DeviceInfo,
}

/// Samples, and the device's state while they were taken.
pub(super) struct Measured {
    pub samples: Samples,
    pub telemetry: Option<Telemetry>,
}

impl Bench {
    pub(super) fn open(device: &DeviceInfo, settings: &Settings) -> Result<Self> {
        Ok(Self {
            backend: backend::open(device)?,
            settings: settings.clone(),
            markers: Markers::new(device),
            monitor: Monitor::start(&device.device),
            device: device.clone(),
        })
    }

    pub(super) fn device(&self) -> &DeviceInfo {
        &self.device
    }

    /// The part of the results that `task` gives. A failure is one of those.
    pub(super) fn execute(&self, task: &Task) -> Results {
        let point = |point: Point| Results {
            points: vec![on_device(point, &self.device)],
            ..Results::default()
        };
        let outcome = match task {
            Task::Ceiling(task) => task.measure(self),
            Task::Kernel(task) => kernel::measure(self, task).map(point),
            Task::Conformance(name) => conformance::run(name, &*self.backend).map(|()| {
                point(Point {
                    kernel: name.clone(),
                    verified: true,
                    ..Point::default()
                })
            }),
        };
        self.with_timeline(outcome.unwrap_or_else(|error| task.failure(&self.device, &error)))
    }

    /// Adds the markers and sensor readings since the last call.
    pub(super) fn with_timeline(&self, mut results: Results) -> Results {
        results.markers = self.markers.take();
        results.telemetry = self
            .monitor
            .iter()
            .flat_map(Monitor::take_samples)
            .collect();
        results
    }

    pub(super) fn budget(&self) -> Budget {
        let (warm_up_s, least_s, most_s) = match (self.device.runs_on_host(), self.settings.quick) {
            // A GPU's clocks take a few tenths of a second to rise.
            (false, false) => (0.3, 0.3, 1.0),
            (false, true) => (0.1, 0.05, 0.2),
            (true, false) => (0.03, 0.3, 0.5),
            (true, true) => (0.005, 0.05, 0.1),
        };
        Budget {
            warm_up_s,
            least_s,
            most_s,
            batch: true,
        }
    }

    pub(super) fn load(&self, plan: Plan) -> Result<Loaded<'_>> {
        self.markers
            .within(markers::LOAD, || Loaded::new(&*self.backend, plan))
    }

    pub(super) fn verify(&self, loaded: &Loaded<'_>) -> Result<Verdict> {
        self.markers.within(markers::CHECK, || loaded.verify())
    }

    /// One launch's time, roughly. The first may include the driver's compiling, and any one an
    /// interruption, so it is the better of two.
    pub(super) fn probe(&self, loaded: &Loaded<'_>) -> Result<f64> {
        let launch = || loaded.launch(1).map(|timing| sampling::seconds(&timing));
        self.markers
            .within(markers::WARM_UP, || Ok(launch()?.min(launch()?)))
    }

    /// Returns the launches that make up a sample.
    pub(super) fn warm_up(&self, loaded: &Loaded<'_>, budget: &Budget) -> Result<u32> {
        self.markers.within(markers::WARM_UP, || {
            sampling::warm_up(budget, |launches| loaded.launch(launches))
        })
    }

    /// Warms up, then samples within one entry of the range `name`.
    pub(super) fn sample(
        &self,
        name: &str,
        loaded: &Loaded<'_>,
        budget: &Budget,
    ) -> Result<Measured> {
        let batch = self.warm_up(loaded, budget)?;
        self.watch(|| {
            self.markers.within(name, || {
                sampling::sample(budget, batch, |launches| loaded.launch(launches))
            })
        })
    }

    /// Adds what the sensors read while `sample` ran.
    pub(super) fn watch(&self, sample: impl FnOnce() -> Result<Samples>) -> Result<Measured> {
        let start_s = host::now_s();
        let samples = sample()?;
        let telemetry = self
            .monitor
            .as_ref()
            .and_then(|monitor| monitor.over(start_s, host::now_s()));
        Ok(Measured { samples, telemetry })
    }
}

impl Measured {
    /// What a reader should know of the clocks behind these samples.
    pub(super) fn warnings(&self) -> Vec<String> {
        let throttled = self
            .telemetry
            .as_ref()
            .filter(|telemetry| telemetry.throttled_samples > 0);
        let throttled = throttled.map(
            |Telemetry {
                 samples,
                 throttled_samples,
                 throttle_reasons,
                 ..
             }| {
                format!(
                    "throttled in {throttled_samples} of {samples} readings: {}",
                    throttle_reasons.join(", ")
                )
            },
        );
        self.samples
            .warning
            .iter()
            .cloned()
            .chain(throttled)
            .collect()
    }
}
