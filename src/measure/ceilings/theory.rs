//! Theoretical ceilings, and holding measured ones against them at the clock that was observed.

use crate::backend::{self, Paradigm};
use crate::measure::bench::Bench;
use crate::model::{Ceiling, CeilingOrigin, Unit, units};

/// Sound kernels reach 95% of the arithmetic peak, and 85% to 93% of the memory's.
const CREDIBLE: std::ops::RangeInclusive<f64> = 0.75..=1.05;
/// GeForce cards boost about this far above the clock that they state.
const UNOBSERVED_BOOST: f64 = 1.2;

/// Only CUDA tells unit counts and clocks, so other paradigms ask it about the same GPU.
pub(super) fn ceilings(bench: &Bench) -> Vec<Ceiling> {
    let device = bench.device();
    let through_cuda = || {
        let twin = backend::devices(Paradigm::Cuda)
            .ok()?
            .into_iter()
            .find(|twin| twin.device.is_same_hardware(&device.device))?;
        Some(backend::open(&twin).ok()?.theoretical_ceilings())
    };
    let mut ceilings = bench.backend.theoretical_ceilings();
    if device.paradigm != Paradigm::Cuda && device.device.kind.is_gpu() {
        ceilings = through_cuda().unwrap_or_default();
    }
    for ceiling in &mut ceilings {
        (ceiling.paradigm, ceiling.device) =
            (device.paradigm.to_string(), device.device.id.clone());
    }
    ceilings
}

/// Adds a warning to `measured` if it is far from its counterpart among `known`.
pub(in crate::measure) fn hold_against_theory(measured: &mut Ceiling, known: &[Ceiling]) {
    let is_counterpart = |other: &&Ceiling| {
        other.origin == CeilingOrigin::Theoretical
            && (&other.name, &other.device, &other.paradigm)
                == (&measured.name, &measured.device, &measured.paradigm)
    };
    let theory = known
        .iter()
        .find(is_counterpart)
        .filter(|_| measured.origin == CeilingOrigin::Measured);
    let Some((theory, (value, peak))) =
        theory.and_then(|theory| Some((theory, measured.value.zip(theory.value)?)))
    else {
        return;
    };
    let is_memory = measured.unit == Unit::BytesPerSecond;
    let observed = measured.telemetry.as_ref().and_then(|seen| {
        if is_memory {
            seen.memory_clock_hz
        } else {
            seen.sm_clock_hz
        }
    });
    let (peak, clock, slack) = match observed.zip(theory.clock_hz) {
        Some((observed, stated)) => (
            peak * observed / stated,
            format!("the observed {}", units::si(observed, "Hz")),
            1.0,
        ),
        None => (
            peak,
            "its stated clock".to_owned(),
            if is_memory { 1.0 } else { UNOBSERVED_BOOST },
        ),
    };
    let share = value / peak;
    if share < *CREDIBLE.start() || share > CREDIBLE.end() * slack {
        let cause = if share < 1.0 {
            "other work may share the device"
        } else {
            "one of the two is wrong"
        };
        let (share, peak) = (units::percent(share), units::si(peak, measured.unit.name()));
        measured.warnings.push(format!(
            "is {share} of the theoretical {peak} at {clock}; {cause}"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Telemetry;

    fn warnings(value: f64, observed_hz: Option<f64>) -> Vec<String> {
        let fp32 = |origin, value| Ceiling::new("cuda", "gpu", "fp32", origin, value);
        let theory = Ceiling {
            clock_hz: Some(2.5e9),
            ..fp32(CeilingOrigin::Theoretical, 80e12)
        };
        let mut measured = fp32(CeilingOrigin::Measured, value);
        measured.telemetry = Some(Telemetry {
            sm_clock_hz: observed_hz,
            ..Telemetry::default()
        });
        hold_against_theory(&mut measured, &[theory]);
        measured.warnings
    }

    #[test]
    fn the_observed_clock_decides() {
        assert!(warnings(90e12, Some(2.85e9)).is_empty());
        assert!(warnings(90e12, Some(2.5e9))[0].contains("one of the two is wrong"));
        assert!(warnings(40e12, Some(1.3e9)).is_empty());
        assert!(
            warnings(40e12, Some(2.5e9))[0].starts_with("is 50% of the theoretical 80.0 TFLOP/s")
        );
        assert!(warnings(90e12, None).is_empty());
        assert_eq!(warnings(160e12, None).len(), 1);
    }
}
