//! NVML, whose stand-in lists the GPUs in the reverse of CUDA's order.

use std::time::Duration;

use gpubench::internals::backend::{self, Paradigm};
use gpubench::internals::measure::telemetry::Monitor;
use gpubench::model::{Device, Telemetry};
use libtest_mimic::Trial;

use crate::machine::Machine;
use crate::support::Outcome;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        each_gpu_gets_its_own_readings,
        a_gpu_is_found_by_its_address_or_not_at_all,
        throttled_readings_are_counted_and_named,
        unsupported_sensors_stay_unknown,
    ]
}

fn gpu(index: usize) -> Device {
    backend::devices(Paradigm::Cuda)
        .unwrap()
        .remove(index)
        .device
}

/// The summary of at least four readings.
fn watch(monitor: &Monitor) -> Telemetry {
    let mut samples = Vec::new();
    while samples.len() < 4 {
        std::thread::sleep(Duration::from_millis(30));
        samples.extend(monitor.take_samples());
    }
    let telemetry = monitor.over(0.0, samples.last().unwrap().time_s).unwrap();
    assert_eq!(telemetry.samples as usize, samples.len());
    telemetry
}

fn each_gpu_gets_its_own_readings() -> Outcome {
    let machine = Machine::new()?.gpus("89 120");
    machine.within(|| {
        for (index, expected) in [[1.5e9, 5e9, 100.0, 60.0], [1.6e9, 5.1e9, 200.0, 61.0]]
            .iter()
            .enumerate()
        {
            let seen = watch(&Monitor::start(&gpu(index)).unwrap());
            let readings = [
                seen.sm_clock_hz,
                seen.memory_clock_hz,
                seen.power_w,
                seen.temperature_c,
            ];
            assert_eq!(readings, expected.map(Some));
            assert_eq!((seen.throttled_samples, seen.energy_j), (0, None));
        }
    });
    assert_eq!(machine.log("nvml: found by uuid").len(), 2);
    Ok(())
}

fn a_gpu_is_found_by_its_address_or_not_at_all() -> Outcome {
    Machine::new()?.gpus("89 120").quirks("mig").within(|| {
        let mut device = gpu(1);
        assert_eq!(
            watch(&Monitor::start(&device).unwrap()).power_w,
            Some(200.0)
        );
        device.pci_address = Some("0000:02:00.0".into());
        assert!(Monitor::start(&device).is_none());
    });
    Ok(())
}

fn throttled_readings_are_counted_and_named() -> Outcome {
    Machine::new()?.quirks("throttling").within(|| {
        let seen = watch(&Monitor::start(&gpu(0)).unwrap());
        assert_eq!(seen.throttled_samples, seen.samples / 2);
        assert_eq!(
            seen.throttle_reasons,
            ["hardware thermal slowdown", "power cap"]
        );
    });
    Ok(())
}

fn unsupported_sensors_stay_unknown() -> Outcome {
    Machine::new()?.quirks("few-sensors").within(|| {
        let monitor = Monitor::start(&gpu(0)).unwrap();
        let seen = watch(&monitor);
        assert_eq!((seen.sm_clock_hz, seen.power_w), (Some(1.5e9), None));
        assert_eq!(monitor.energy_j(), None);
    });
    Ok(())
}
