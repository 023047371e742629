//! Racing several shapes of a kernel for one ceiling.

use super::{from_rate, missing, range};
use crate::backend::DeviceInfo;
use crate::measure::bench::Bench;
use crate::measure::markers;
use crate::measure::sampling::Budget;
use crate::model::{Ceiling, Unit};
use crate::workload::roof::Scalable;
use crate::workload::{Class, Loaded, Plan};
use crate::{Error, ErrorKind, Result};

/// Long enough to hide a launch's start and tail, and far from any watchdog.
const LAUNCH_S: f64 = 0.005;
/// A processor's launch has less to hide, and a short one is likelier to have the cores to itself.
const PROCESSOR_LAUNCH_S: f64 = 0.0015;
/// Other work can slow the host steadily for tenths of a second, so a low spread proves nothing
/// there, and the shapes of one race are sampled for at least this long together.
const LEAST_RACE_ON_HOST_S: f64 = 0.3;
/// Each shape's part of a kernel's sampling budget.
const BUDGET_SHARE: f64 = 0.5;

/// Races kernels that are first lengthened to suit the device's speed.
pub(super) fn scalable(
    bench: &Bench,
    name: &str,
    shapes: &[impl Scalable],
) -> Result<Vec<Ceiling>> {
    let device = bench.device();
    // On a processor the first shape follows from its registers, and compiling takes the time.
    let count = match Class::of(device) {
        _ if !bench.settings.quick => shapes.len(),
        Class::Processor => 1,
        _ => 2,
    };
    let mut budget = bench.budget().scaled(BUDGET_SHARE);
    if device.runs_on_host() {
        budget.least_s = budget.least_s.max(LEAST_RACE_ON_HOST_S / count as f64);
        budget.most_s = budget.most_s.max(budget.least_s);
    }
    let entrant = |shape: &dyn Scalable| {
        let mut loaded = bench.load(shape.plan(device, 1)?)?;
        lengthen(bench, &mut loaded, shape)?;
        run(bench, name, &loaded, &budget)
    };
    best(
        device,
        name,
        shapes.iter().take(count).map(|shape| entrant(shape)),
    )
}

fn lengthen(bench: &Bench, loaded: &mut Loaded<'_>, shape: &dyn Scalable) -> Result<()> {
    let launch_s = match Class::of(bench.device()) {
        Class::Processor => PROCESSOR_LAUNCH_S,
        _ => LAUNCH_S,
    };
    let mut trips = 1;
    while trips < shape.most_trips() {
        let factor = launch_s / bench.probe(loaded)?;
        if factor <= 1.0 {
            break;
        }
        trips =
            (trips * (factor.min(64.0).ceil() as u32).next_power_of_two()).min(shape.most_trips());
        loaded.relaunch_as(shape.plan(loaded.backend.info(), trips)?)?;
    }
    Ok(())
}

/// Races kernels of fixed length, which share their arrays where they can.
pub(super) fn fixed(bench: &Bench, name: &str, plans: Vec<Result<Plan>>) -> Result<Vec<Ceiling>> {
    let count = if bench.settings.quick { 1 } else { plans.len() };
    let mut previous: Option<Loaded<'_>> = None;
    best(
        bench.device(),
        name,
        plans.into_iter().take(count).map(|plan| {
            let loaded = match previous.take() {
                Some(loaded) => bench
                    .markers
                    .within(markers::LOAD, || loaded.recompile_as(plan?))?,
                None => bench.load(plan?)?,
            };
            run(
                bench,
                name,
                previous.insert(loaded),
                &bench.budget().scaled(BUDGET_SHARE),
            )
        }),
    )
}

fn run(bench: &Bench, name: &str, loaded: &Loaded<'_>, budget: &Budget) -> Result<Ceiling> {
    let point = &loaded.plan.point;
    let shape = point.variant.clone().unwrap_or_default();
    bench
        .verify(loaded)
        .map_err(|error| error.context(&shape))?;
    let measured = bench.sample(&range(name), loaded, budget)?;
    let is_bandwidth = Unit::of_ceiling(name) == Unit::BytesPerSecond;
    let amount = if is_bandwidth {
        point.compulsory_bytes
    } else {
        point.flop
    };
    let amount = amount.ok_or_else(|| Error::failed("the kernel's work is not known"))?;
    Ok(Ceiling {
        method: Some(shape),
        working_set_bytes: point
            .working_set_bytes
            .filter(|_| is_bandwidth && name != "shared"),
        ..from_rate(bench.device(), name, amount, measured)
    })
}

/// The fastest entrant, and then a failed `NAME_shape` for each that went wrong.
fn best(
    device: &DeviceInfo,
    name: &str,
    entrants: impl Iterator<Item = Result<Ceiling>>,
) -> Result<Vec<Ceiling>> {
    let (mut winner, mut errors) = (None::<Ceiling>, Vec::new());
    for entrant in entrants {
        match entrant {
            Ok(ceiling)
                if winner
                    .as_ref()
                    .is_none_or(|best| ceiling.value > best.value) =>
            {
                winner = Some(ceiling)
            }
            Ok(_) => {}
            Err(error) => errors.push(error),
        }
    }
    errors.sort_by_key(|error| error.kind() == ErrorKind::Unsupported);
    let Some(winner) = winner else {
        return Err(errors
            .into_iter()
            .next()
            .unwrap_or_else(|| Error::unsupported("no kernel fits the device")));
    };
    let failures = errors
        .iter()
        .filter(|error| error.kind() != ErrorKind::Unsupported);
    let failures = failures.map(|error| missing(device, &format!("{name}_shape"), error));
    Ok(std::iter::once(winner).chain(failures).collect())
}
