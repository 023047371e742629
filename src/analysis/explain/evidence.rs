//! Findings beside the roofline. Each says nothing unless its figure is known and matters.

use super::{Case, times};
use crate::model::units::{percent, si, size};
use crate::model::{DeviceKind, Level, Source, statistics};
use crate::report::wording;

/// Less excess over the least possible than this factor is not worth a sentence.
const NOTABLE_EXCESS: f64 = 1.2;
const LOW_OCCUPANCY_PERCENT: f64 = 50.0;
const NOTABLE_LAUNCH_SHARE: f64 = 0.1;
const NOTABLE_SPREAD: f64 = 0.05;

pub(super) const ALL: [fn(&Case<'_>) -> Option<String>; 11] = [
    cached,
    traffic,
    sectors,
    bank_conflicts,
    occupancy,
    spills,
    too_few_blocks,
    launch_overhead,
    throttling,
    noise,
    faster_variant,
];

/// Whether threads are hardware threads, for which residency and local memory have a cost.
fn is_on_gpu(case: &Case<'_>) -> bool {
    let kind = case.device.map(|device| device.kind);
    !matches!(kind, Some(DeviceKind::Cpu | DeviceKind::Software))
}

fn cached(case: &Case<'_>) -> Option<String> {
    let level = Some(case.placement.level).filter(|level| *level != Level::Dram)?;
    let capacity = case
        .roofs
        .get(&case.point.paradigm, level.name())?
        .capacity_bytes?;
    let working_set = case
        .point
        .working_set_bytes
        .filter(|bytes| *bytes <= capacity)?;
    Some(format!(
        "Its {} of data fit in {} ({}), so it is held against that roof and not DRAM's.",
        size(working_set),
        level.name().to_uppercase(),
        size(capacity)
    ))
}

fn traffic(case: &Case<'_>) -> Option<String> {
    let point = case.point;
    let is_the_minimum = wording::has_only_compulsory_bytes(point);
    let moved = point.bytes.dram.filter(|_| !is_the_minimum)?;
    let least = point.compulsory_bytes.filter(|bytes| *bytes > 0.0)?;
    let (amount, minimum, excess) = (si(moved, "B"), si(least, "B"), moved / least);
    let remark = match excess {
        NOTABLE_EXCESS.. => "better reuse could save the rest",
        ..0.9 => "the caches supply the rest",
        _ => "reuse has nothing to add",
    };
    Some(format!(
        "DRAM traffic is {amount}, {} the compulsory {minimum}; {remark}.",
        times(excess)
    ))
}

/// A counter, its ideal and their ratio, if that is notable.
fn excess(case: &Case<'_>, counter: &str) -> Option<(f64, f64, String)> {
    let actual = case.point.figure(counter)?;
    let ideal = case
        .point
        .figure(&format!("{counter}_ideal"))
        .filter(|ideal| *ideal > 0.0)?;
    (actual / ideal >= NOTABLE_EXCESS).then(|| (actual, ideal, times(actual / ideal)))
}

fn sectors(case: &Case<'_>) -> Option<String> {
    let (actual, ideal, factor) = excess(case, "memory_l2_theoretical_sectors_global")?;
    let units = [
        "gpu__dram_throughput",
        "lts__throughput",
        "l1tex__throughput",
    ];
    let loads = units.iter().filter_map(|unit| {
        let over = |cycles| {
            case.point
                .figure(&format!("{unit}.avg.pct_of_peak_sustained_{cycles}"))
        };
        over("elapsed").or_else(|| over("active"))
    });
    let remark = match loads.reduce(f64::max).filter(|load| *load < 30.0) {
        Some(load) => format!(
            "; with no memory level above {} of its peak, that is not the limit now",
            percent(load / 100.0)
        ),
        None => String::new(),
    };
    Some(format!(
        "Its global accesses are not coalesced: it moves {factor} the sectors it needs ({actual:.0} against {ideal:.0}){remark}."
    ))
}

fn bank_conflicts(case: &Case<'_>) -> Option<String> {
    let (actual, ideal, factor) = excess(case, "memory_l1_wavefronts_shared")?;
    Some(format!(
        "Bank conflicts make shared memory take {factor} the wavefronts it needs ({actual:.0} against {ideal:.0})."
    ))
}

fn occupancy(case: &Case<'_>) -> Option<String> {
    let occupancy = case.point.occupancy.as_ref()?;
    if occupancy.occupancy_percent > LOW_OCCUPANCY_PERCENT {
        return None;
    }
    let limiter = match occupancy.limited_by.join(" and ") {
        unknown if unknown.is_empty() => unknown,
        resources => format!(", limited by {}", resources.replace('_', " ")),
    };
    let registers = case
        .point
        .summary
        .as_ref()
        .and_then(|s| s.resources.registers);
    let registers = registers.filter(|_| limiter.contains("register"));
    let registers = registers.map(|count| format!(" ({count} registers per thread)"));
    let remark = if case.is_near_roof() {
        "; this near the roof, that does no harm"
    } else {
        ""
    };
    Some(format!(
        "Occupancy is {}, with {} per multiprocessor{limiter}{}{remark}.",
        percent(occupancy.occupancy_percent / 100.0),
        wording::count(occupancy.warps_per_sm as usize, "warp"),
        registers.unwrap_or_default()
    ))
}

fn spills(case: &Case<'_>) -> Option<String> {
    let counted = |kind| {
        case.point
            .figure(&format!("sass__inst_executed_local_{kind}"))
    };
    let accesses = counted("loads").zip(counted("stores"));
    if let Some((loads, stores)) = accesses.filter(|(loads, stores)| loads + stores > 0.0) {
        return Some(format!(
            "Spills or private arrays cost {loads:.0} loads and {stores:.0} stores of local memory."
        ));
    }
    let bytes = case.point.summary.as_ref()?.resources.local_bytes?;
    (bytes > 0 && is_on_gpu(case)).then(|| {
        let bytes = size(bytes);
        format!("Each thread keeps {bytes} outside the registers, as spills or private arrays.")
    })
}

fn too_few_blocks(case: &Case<'_>) -> Option<String> {
    let grid = case.point.summary.as_ref().and_then(|s| s.launch?.grid);
    let blocks = grid.map(|grid| grid.iter().copied().map(f64::from).product());
    let blocks: f64 = blocks.or_else(|| case.point.figure("launch__grid_size"))?;
    let units = case
        .device
        .and_then(|device| device.compute_units)
        .map(f64::from);
    let units = units.or_else(|| case.point.figure("device__attribute_multiprocessor_count"))?;
    let launched = wording::count(blocks as usize, "block");
    if blocks < units {
        let idle = percent(1.0 - blocks / units);
        return Some(format!(
            "Too few blocks: {launched} for {units:.0} compute units leave {idle} of them idle."
        ));
    }
    let room = units * f64::from(case.point.occupancy.as_ref()?.blocks_per_sm);
    (blocks < room && !case.is_near_roof()).then(|| {
        let filled = percent(blocks / room);
        format!("Too few blocks: {launched} fill {filled} of the {room:.0} that the device can hold at once.")
    })
}

fn launch_overhead(case: &Case<'_>) -> Option<String> {
    let (latency, duration) = case.roof("launch_latency").zip(case.point.duration_s)?;
    (latency >= NOTABLE_LAUNCH_SHARE * duration).then(|| {
        let (latency, duration) = (si(latency, "s"), si(duration, "s"));
        format!("Launch overhead matters at this size: an empty launch takes {latency}, and this kernel {duration}.")
    })
}

fn throttling(case: &Case<'_>) -> Option<String> {
    let telemetry = case.point.telemetry.as_ref()?;
    let clock =
        (telemetry.sm_clock_hz).map(|hz| format!(", at a median clock of {}", si(hz, "Hz")));
    let throttling = wording::throttling(telemetry)?;
    Some(format!(
        "The device was {throttling}{}.",
        clock.unwrap_or_default()
    ))
}

fn noise(case: &Case<'_>) -> Option<String> {
    let samples = &case.point.samples_s;
    let spread = statistics::spread(samples).filter(|spread| *spread >= NOTABLE_SPREAD)?;
    Some(format!(
        "The timing is noisy: its {} samples spread by ±{}, and these figures are no surer than that.",
        samples.len(),
        percent(spread)
    ))
}

fn faster_variant(case: &Case<'_>) -> Option<String> {
    let measured = case.point.source == Source::Measured;
    let fastest = case
        .fastest
        .filter(|p| measured && p.variant != case.point.variant)?;
    let factor = case.point.duration_s? / fastest.duration_s?;
    (factor >= NOTABLE_EXCESS).then(|| {
        format!(
            "{} does the same work {} as fast here.",
            fastest.name(),
            times(factor)
        )
    })
}
