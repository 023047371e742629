//! What it costs to reach the device: copies in each direction, and a launch.

use super::{blank, from_rate, range};
use crate::backend::{Direction, Timing};
use crate::measure::bench::Bench;
use crate::measure::sampling::{self, Budget};
use crate::model::{Ceiling, statistics};
use crate::workload::{Fill, memory_working_set, roof};
use crate::{Error, Result};

/// Pinning memory for a copy takes far longer than the copy, so there are only a few.
const COPIES: usize = 5;

pub(super) fn bandwidths(bench: &Bench) -> Result<Vec<Ceiling>> {
    let (device, backend) = (bench.device(), &*bench.backend);
    let bytes = (memory_working_set(device) / 4)
        .min(device.limits.buffer_bytes)
        .min(128 << 20)
        / 4
        * 4;
    let buffer = backend.allocate(bytes)?;
    let sent: Vec<u32> = Fill::Words { seed: 1 }.values(bytes as usize / 4);
    let copy = |name: &str, direction, data: &mut [u32]| {
        let mut once = || backend.transfer(direction, &buffer, bytemuck::cast_slice_mut(data));
        // The first touches every page.
        once()?;
        let measured = bench.watch(|| {
            let timings: Result<Vec<_>> = bench
                .markers
                .within(&range(name), || (0..COPIES).map(|_| once()).collect());
            Ok(sampling::Samples::of(&timings?, 1))
        })?;
        Ok::<_, Error>(Ceiling {
            working_set_bytes: Some(bytes),
            ..from_rate(device, name, bytes as f64, measured)
        })
    };
    let mut received = vec![0; sent.len()];
    let ceilings = vec![
        copy("host_to_device", Direction::HostToDevice, &mut sent.clone())?,
        copy("device_to_host", Direction::DeviceToHost, &mut received)?,
    ];
    if received != sent {
        return Err(Error::failed(
            "wrong result: data came back from the device changed",
        ));
    }
    Ok(ceilings)
}

/// The median round trip by the host's clock.
pub(super) fn latency(bench: &Bench) -> Result<Ceiling> {
    const NAME: &str = "launch_latency";
    let loaded = bench.load(roof::latency(bench.device())?)?;
    bench.verify(&loaded)?;
    let budget = Budget {
        warm_up_s: 0.002,
        least_s: 0.01,
        most_s: 0.05,
        batch: false,
    };
    bench.warm_up(&loaded, &budget)?;
    let dispatches = loaded.dispatches();
    let by_host = |_| {
        Ok(Timing {
            device_s: None,
            host_s: bench.backend.round_trip(&dispatches)?,
        })
    };
    let samples = bench
        .markers
        .within(&range(NAME), || sampling::sample(&budget, 1, by_host))?;
    Ok(Ceiling {
        value: statistics::median(&samples.seconds),
        verified: true,
        samples: samples.seconds,
        timer: Some(samples.timer),
        method: loaded.plan.point.variant.clone(),
        ..blank(bench.device(), NAME)
    })
}
