//! A verified kernel whose sampling is left to the caller.

use std::time::Duration;

use super::bench::{Bench, Measured};
use super::kernel;
use super::sampling::{self, Samples};
use super::task::{KernelTask, on_device};
use crate::backend::Timing;
use crate::model::{CacheState, Point};
use crate::workload::Loaded;
use crate::{Error, Result, host};

/// No submission is planned to last longer, however many launches are asked for.
const LONGEST_SUBMISSION_S: f64 = 0.1;

/// A kernel that is on its device and has been checked.
pub struct Launcher<'a> {
    bench: &'a Bench,
    loaded: Loaded<'a>,
    point: Point,
    most_launches: u32,
    /// Each call's time, per launch.
    timings: Vec<Timing>,
    error: Option<Error>,
}

impl Launcher<'_> {
    /// The case: its paradigm, name, precision, size and work per launch.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// Launches the kernel that often and returns the time on the device, as criterion's
    /// `iter_custom` wants it. After an error the case counts as failed.
    pub fn time(&mut self, launches: u64) -> Result<Duration> {
        let region = self.point.region.as_deref().unwrap_or_default();
        let parts = self.bench.markers.within(region, || {
            let starts = (0..launches).step_by(self.most_launches as usize);
            let part = |start: u64| {
                self.loaded
                    .launch((launches - start).min(self.most_launches.into()) as u32)
            };
            starts.map(part).collect::<Result<Vec<Timing>>>()
        });
        let parts = parts.inspect_err(|error| self.error = Some(error.clone()))?;
        if launches > 0 {
            let device_s: Option<f64> = parts.iter().map(sampling::credible_device_s).sum();
            let host_s: f64 = parts.iter().map(|part| part.host_s).sum();
            self.timings.push(Timing {
                device_s: device_s.map(|total| total / launches as f64),
                host_s: host_s / launches as f64,
            });
        }
        Ok(Duration::from_secs_f64(
            parts.iter().map(sampling::seconds).sum(),
        ))
    }
}

/// The case's point, if `sample` timed it.
pub(super) fn measure_with(
    bench: &Bench,
    task: &KernelTask,
    sample: &mut dyn FnMut(&mut Launcher<'_>),
) -> Result<Option<Point>> {
    let (loaded, point) = kernel::prepare(bench, task)?;
    let most_launches = sampling::launches_within(LONGEST_SUBMISSION_S, bench.probe(&loaded)?);
    let point = on_device(point, bench.device());
    let mut launcher = Launcher {
        bench,
        loaded,
        point,
        most_launches,
        timings: Vec::new(),
        error: None,
    };
    let start_s = host::now_s();
    sample(&mut launcher);
    let Launcher {
        mut point,
        timings,
        error,
        ..
    } = launcher;
    error.map_or(Ok(()), Err)?;
    if timings.is_empty() {
        return Ok(None);
    }
    let telemetry = bench
        .monitor
        .as_ref()
        .and_then(|monitor| monitor.over(start_s, host::now_s()));
    kernel::record(
        &mut point,
        Measured {
            samples: Samples::of(&timings, 1),
            telemetry,
        },
        CacheState::Warm,
    );
    point.launches_per_sample = None;
    Ok(Some(point))
}
