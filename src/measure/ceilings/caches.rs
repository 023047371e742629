//! Cache levels, from a sweep of the working set.

use super::{from_rate, levels, missing, range};
use crate::measure::bench::Bench;
use crate::measure::sampling::{self, Budget};
use crate::model::{Ceiling, Results, Sweep, SweepStep, units};
use crate::workload::roof::Read;
use crate::workload::{Class, Loaded};
use crate::{Error, Result};

const SMALLEST_WORKING_SET: u64 = 16 << 10;
/// Each launch rereads the set for about this long.
const LAUNCH_S: f64 = 0.003;
const STEP_BUDGET: Budget = Budget {
    warm_up_s: 0.0,
    least_s: 0.01,
    most_s: 0.02,
    batch: false,
};

pub(super) fn measure(bench: &Bench) -> Result<Results> {
    let device = bench.device();
    let shape = Read::shapes(device)[0];
    let mut loaded = bench.load(shape.memory(device)?)?;
    bench.warm_up(&loaded, &bench.budget())?;

    let steps = sweep(bench, &mut loaded, shape)?;
    let step = |step: &Ceiling| {
        Some(SweepStep {
            working_set_bytes: step.working_set_bytes?,
            bytes_per_s: step.value?,
        })
    };
    let sweep = Sweep {
        paradigm: device.paradigm.to_string(),
        device: device.device.id.clone(),
        steps: steps.iter().filter_map(step).collect(),
    };
    let found = levels::find(&sweep.steps);
    let cores = match Class::of(device) {
        Class::Processor => device.device.compute_units.or(Some(1)),
        // Every core reads the whole set.
        Class::SoftwareShaders => Some(1),
        Class::Gpu => None,
    };
    let named = levels::names(&found, cores).into_iter().zip(&found);
    let mut ceilings: Vec<Ceiling> = named
        .map(|(level, found)| Ceiling {
            name: level.to_string(),
            capacity_bytes: Some(found.capacity_bytes),
            ..steps[found.fastest_step].clone()
        })
        .collect();
    if ceilings.is_empty() {
        let (from, to) = (
            units::size(SMALLEST_WORKING_SET),
            units::size(Read::largest_repeated(device)),
        );
        let none = Error::unsupported(format_args!(
            "the sweep from {from} to {to} shows no cache level"
        ));
        ceilings.push(missing(device, "l2", &none));
    }
    Ok(Results {
        ceilings,
        sweeps: vec![sweep],
        ..Results::default()
    })
}

/// Each working set's best rate, by rising size.
fn sweep(bench: &Bench, loaded: &mut Loaded<'_>, shape: Read) -> Result<Vec<Ceiling>> {
    let device = bench.device();
    // From the largest set down, so that each step's rate is a lower limit for the next.
    let (mut steps, mut rate) = (Vec::new(), 0.0);
    for working_set in working_sets(Read::largest_repeated(device)) {
        let traffic = (rate * LAUNCH_S) as u64;
        loaded.relaunch_as(shape.repeated(device, working_set, traffic)?)?;
        bench.verify(loaded)?;
        let step = measure_step(bench, loaded)?;
        rate = step.value.unwrap_or(rate);
        steps.push((working_set, traffic, step));
    }
    // Other work that starts or ends during one pass would look like a level.
    for (working_set, traffic, best) in &mut steps {
        loaded.relaunch_as(shape.repeated(device, *working_set, *traffic)?)?;
        let again = measure_step(bench, loaded)?;
        if again.value > best.value {
            *best = again;
        }
    }
    let mut steps: Vec<Ceiling> = steps.into_iter().rev().map(|(_, _, step)| step).collect();
    // Sets are rounded to whole blocks, which can make the smallest ones equal.
    steps.dedup_by_key(|step| step.working_set_bytes);
    Ok(steps)
}

/// Powers of two and the sizes halfway between them, falling.
fn working_sets(largest: u64) -> impl Iterator<Item = u64> {
    let sizes = (SMALLEST_WORKING_SET.ilog2()..40).flat_map(|bits| [1 << bits, 3 << (bits - 1)]);
    sizes.filter(move |size| *size <= largest).rev()
}

fn measure_step(bench: &Bench, loaded: &Loaded<'_>) -> Result<Ceiling> {
    let device = bench.device();
    let launch = |launches| loaded.launch(launches);
    let measured = bench.watch(|| {
        bench.markers.within(&range("sweep"), || {
            sampling::sample(&STEP_BUDGET, 1, launch)
        })
    })?;
    let point = &loaded.plan.point;
    Ok(Ceiling {
        method: point.variant.as_ref().map(|shape| format!("read: {shape}")),
        working_set_bytes: point.working_set_bytes,
        ..from_rate(
            device,
            "l2",
            point.compulsory_bytes.unwrap_or(0.0),
            measured,
        )
    })
}
