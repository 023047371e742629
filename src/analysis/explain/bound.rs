//! What bounds a kernel, and how much there is to gain.

use super::{Case, times};
use crate::model::units::{percent, si, significant};
use crate::model::{Level, Precision, Source};
use crate::report::wording;

/// From this share on, a roof or a pipe is named as the bound.
const BINDING_SHARE: f64 = 0.5;
const BINDING_UTILISATION: f64 = 0.7;

const FP64_PIPE: &str = "the FP64 pipe";
/// Nsight Compute's counters of how busy a unit is, in percent.
const UNITS: [(&str, &str); 9] = [
    ("sm__pipe_fp64_cycles_active", FP64_PIPE),
    ("sm__pipe_fma_cycles_active", "the FP32 multiply-add pipe"),
    ("sm__pipe_alu_cycles_active", "the integer and logic pipe"),
    ("sm__pipe_tensor_cycles_active", "the tensor pipe"),
    ("sm__inst_executed_pipe_lsu", "the load and store pipe"),
    ("sm__inst_executed_pipe_xu", "the special-function pipe"),
    ("l1tex__throughput", "the L1 cache"),
    ("lts__throughput", "the L2 cache"),
    ("gpu__dram_throughput", "DRAM"),
];

pub(super) fn sentences(case: &Case<'_>) -> Vec<String> {
    if let Some(above) = wording::above_roof(case.point) {
        return vec![format!("{above}.")];
    }
    let share = case.placement.share_of_roof.filter(|share| *share > 0.0);
    // Counters see work that the roofline does not, such as conversions and comparisons.
    let unit = busiest_unit(case).filter(|(unit, busy)| {
        let roof_tells_as_much = share.is_some_and(|share| share > busy - 0.1);
        *busy >= BINDING_UTILISATION && (*unit == FP64_PIPE || !roof_tells_as_much)
    });
    match (unit, share) {
        (Some((unit, busy)), _) => bound_by_unit(case, unit, busy),
        (None, Some(share)) if share >= BINDING_SHARE => bound_by_roof(case, share),
        (None, Some(share)) => far_below(case, share),
        (None, None) => vec![without_roof(case)],
    }
}

fn busiest_unit(case: &Case<'_>) -> Option<(&'static str, f64)> {
    let busy = |(counter, unit): &(&str, &'static str)| {
        let over = |cycles| {
            case.point
                .figure(&format!("{counter}.avg.pct_of_peak_sustained_{cycles}"))
        };
        Some((*unit, over("elapsed").or_else(|| over("active"))? / 100.0))
    };
    UNITS
        .iter()
        .filter_map(busy)
        .max_by(|a, b| a.1.total_cmp(&b.1))
}

fn level_name(level: Level) -> String {
    level.name().to_uppercase()
}

/// The lower roof at the point's intensity: what it stands for, and the point's rate against it.
fn nearest_roof(case: &Case<'_>, share: f64) -> (String, String) {
    let placement = case.placement;
    let compute = placement.flop_per_s.zip(placement.compute_roof);
    let (resource, rate, unit) = match compute.filter(|(rate, roof)| rate / roof >= share) {
        Some((rate, _)) => {
            let ceiling = case.point.compute_ceiling().unwrap_or("fp32");
            (
                format!("{} arithmetic", crate::report::wording::roof_name(ceiling)),
                rate,
                "FLOP/s",
            )
        }
        None => {
            let resource = format!("{} bandwidth", level_name(placement.level));
            (resource, placement.bytes_per_s.unwrap_or_default(), "B/s")
        }
    };
    let (own, roof) = (si(rate, unit), si(rate / share, unit));
    (
        resource,
        format!("{own} is {} of the roof of {roof}", percent(share)),
    )
}

fn gain(case: &Case<'_>, share: f64) -> String {
    let time = si(case.point.duration_s.unwrap_or_default() * share, "s");
    format!("{time}, {} as fast", times(share.recip()))
}

fn bound_by_roof(case: &Case<'_>, share: f64) -> Vec<String> {
    let (resource, standing) = nearest_roof(case, share);
    let verb = match case.point.source {
        Source::Predicted => "Predicted to be bound",
        _ => "Bound",
    };
    let outlook = if share >= 0.95 {
        let less = if resource.ends_with("bandwidth") {
            "moving fewer bytes"
        } else {
            "doing fewer operations"
        };
        format!("At most 5% is left to gain, except by {less}.")
    } else {
        format!(
            "At the roof, the same work and traffic would take {}.",
            gain(case, share)
        )
    };
    vec![format!("{verb} by {resource}: {standing}."), outlook]
}

fn bound_by_unit(case: &Case<'_>, unit: &str, busy: f64) -> Vec<String> {
    let cause = if unit == FP64_PIPE { "FP64" } else { unit };
    let mut sentences = vec![format!(
        "Bound by {cause}: {unit} works at {} of its peak, so without less work there it can be at most {} as fast.",
        percent(busy),
        times(busy.min(1.0).recip())
    )];
    if let Some(share) = case.placement.share_of_roof.filter(|share| *share > 0.0) {
        let (resource, standing) = nearest_roof(case, share);
        sentences.push(format!(
            "In {resource}, {standing}; at that roof it would take {}.",
            gain(case, share)
        ));
    }
    let roofs = case
        .roof(Precision::Fp32.name())
        .zip(case.roof(Precision::Fp64.name()));
    if let Some((single, double)) = roofs.filter(|_| unit == FP64_PIPE) {
        sentences.push(format!(
            "This device's FP32 roof is {} its FP64 roof, which is the gain on offer where single precision will do.",
            times(single / double)
        ));
    }
    sentences
}

fn far_below(case: &Case<'_>, share: f64) -> Vec<String> {
    let (resource, standing) = nearest_roof(case, share);
    let mut sentences = vec![
        format!(
            "No roof clearly bounds it. The lowest at its intensity is {resource}, where {standing}."
        ),
        format!("At that roof it would take {}.", gain(case, share)),
    ];
    let only_modelled = wording::has_only_compulsory_bytes(case.point);
    let traffic = case.placement.bytes_per_s.zip(case.placement.memory_roof);
    if let Some((rate, roof)) = traffic.filter(|(rate, _)| only_modelled && *rate > 0.0) {
        sentences.push(format!(
            "The bound is undetermined, because the bytes are only the modelled minimum: {} would be the limit if it really moved {} as many.",
            level_name(case.placement.level),
            times(roof / rate)
        ));
    } else if let Some((unit, busy)) = busiest_unit(case) {
        sentences.push(format!(
            "The busiest unit is {unit}, at {} of its peak.",
            percent(busy)
        ));
    }
    sentences
}

fn without_roof(case: &Case<'_>) -> String {
    let (point, placement) = (case.point, case.placement);
    let standing = |rate: Option<f64>, roof: Option<f64>, unit: &str| {
        let share =
            roof.map(|roof| format!(" ({} of the roof)", percent(rate.unwrap_or(0.0) / roof)));
        Some(si(rate?, unit) + &share.unwrap_or_default())
    };
    let known = [
        point.duration_s.map(|seconds| si(seconds, "s")),
        standing(placement.flop_per_s, placement.compute_roof, "FLOP/s"),
        standing(placement.bytes_per_s, placement.memory_roof, "B/s"),
        (placement.intensity).map(|intensity| format!("{} FLOP per byte", significant(intensity))),
    ];
    let needs_compute_roof = placement.compute_roof.is_none() && point.flop != Some(0.0);
    let lacking = [
        (point.flop.is_none(), "a FLOP count"),
        (placement.bytes_per_s.is_none(), "a byte count"),
        (
            needs_compute_roof || placement.memory_roof.is_none(),
            "this device's roofs (give --ceilings)",
        ),
    ];
    let lacking: Vec<&str> = lacking.iter().filter(|l| l.0).map(|l| l.1).collect();
    let known = known.into_iter().flatten().collect::<Vec<_>>().join(", ");
    match lacking.is_empty() {
        true => format!("It does no arithmetic and moves no data: {known}."),
        false => format!(
            "The bound cannot be told without {}. Known: {known}.",
            lacking.join(" and ")
        ),
    }
}
