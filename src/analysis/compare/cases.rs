//! Each side's cases with their runs, and which of them belong together.

use std::collections::HashMap;

use super::interval::{Run, Runs};
use crate::analysis::case_name::{CaseNames, executables, seconds_per_call};
use crate::collections::{distinct, group_by};
use crate::model::statistics::median;
use crate::model::{
    CeilingOrigin, Device, DeviceKind, Point, Results, Source, Status, Telemetry, Timer, Unit,
};
use crate::report::groups::{Group, groups};

/// What one run found for one case.
pub(super) struct Observation<'a> {
    pub(super) status: Status,
    pub(super) message: Option<&'a str>,
    value: Option<f64>,
    samples: Vec<f64>,
    pub(super) device: Option<&'a Device>,
    pub(super) timer: Option<Timer>,
    pub(super) telemetry: Option<&'a Telemetry>,
    pub(super) point: Option<&'a Point>,
    pub(super) version: Option<&'a String>,
}

/// One point or ceiling of one side.
pub(super) struct Case<'a> {
    pub(super) name: String,
    pub(super) paradigm: &'a str,
    pub(super) device: &'a str,
    pub(super) unit: Unit,
    pub(super) observations: Vec<Observation<'a>>,
}

/// The old and the new side of a case.
pub(super) type Pair<'a> = [Case<'a>; 2];

impl<'a> Case<'a> {
    fn valued(&self) -> impl Iterator<Item = (f64, &Observation<'a>)> {
        self.observations.iter().filter_map(|observation| {
            let usable = |value: &f64| *value > 0.0 && observation.status == Status::Ok;
            Some((observation.value.filter(usable)?, observation))
        })
    }

    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        self.valued().map(|(value, _)| value)
    }

    pub(super) fn has_value(&self) -> bool {
        self.values().next().is_some()
    }

    pub(super) fn has_status(&self, status: Status) -> bool {
        self.observations.iter().any(|o| o.status == status)
    }

    /// A rate as the time for one unit of work, so that more is slower; and the reverse.
    fn as_time(&self, value: f64) -> f64 {
        if self.unit == Unit::Seconds {
            value
        } else {
            value.recip()
        }
    }

    /// The value that `runs` of this case stand for.
    pub(super) fn value(&self, runs: &Runs) -> f64 {
        self.as_time(runs.time())
    }

    pub(super) fn runs(&self) -> Option<Runs> {
        let run = |(value, observation): (f64, &Observation<'_>)| Run {
            median: self.as_time(value),
            samples: observation
                .samples
                .iter()
                .map(|s| self.as_time(*s))
                .collect(),
        };
        let kind = self.last().device.map(|device| device.kind);
        let shares_cores = matches!(kind, Some(DeviceKind::Cpu | DeviceKind::Software));
        Runs::of(&self.valued().map(run).collect::<Vec<_>>(), shares_cores)
    }

    pub(super) fn last(&self) -> &Observation<'a> {
        self.observations
            .last()
            .expect("a case comes from an observation")
    }

    pub(super) fn device_label(&self) -> String {
        let device = self.last().device;
        device.map_or_else(|| self.device.to_owned(), Device::label)
    }

    fn description(&self) -> String {
        format!(
            "{} ({} on {})",
            self.name,
            self.paradigm,
            self.device_label()
        )
    }
}

fn observations<'a>(
    group: &Group<'a>,
    names: &CaseNames<'_>,
    version: Option<&'a String>,
) -> Vec<((String, Unit), Observation<'a>)> {
    let measured = (group.ceilings.iter()).filter(|c| c.origin == CeilingOrigin::Measured);
    let ceilings = measured.map(|ceiling| {
        let observation = Observation {
            status: ceiling.status,
            message: ceiling.message.as_deref(),
            value: ceiling.value,
            samples: ceiling.samples.clone(),
            device: group.device,
            timer: ceiling.timer,
            telemetry: ceiling.telemetry.as_ref(),
            point: None,
            version,
        };
        (
            (format!("{} ceiling", ceiling.name), ceiling.unit),
            observation,
        )
    });
    let of_point = |point: &'a Point| Observation {
        status: point.status,
        message: point.message.as_deref(),
        value: seconds_per_call(point),
        samples: point.samples_s.clone(),
        device: group.device,
        timer: point.timer,
        telemetry: point.telemetry.as_ref(),
        point: Some(point),
        version,
    };
    let mut all: Vec<_> = ceilings.collect();
    for (name, points) in group_by(group.points.iter().copied(), |point| names.name(point)) {
        let key = (name, Unit::Seconds);
        if points[0].source == Source::Measured || points.len() == 1 {
            all.extend(points.into_iter().map(|p| (key.clone(), of_point(p))));
            continue;
        }
        // A profiler's launches of one kernel are the samples of one run.
        let samples: Vec<f64> = points
            .iter()
            .copied()
            .filter_map(seconds_per_call)
            .collect();
        let failed = points.iter().find(|point| point.status == Status::Failed);
        let mut run = of_point(failed.unwrap_or(&points[0]));
        (run.value, run.samples) = (median(&samples), samples);
        all.push((key, run));
    }
    all
}

fn cases<'a>(side: &'a [Results], names: &CaseNames<'_>) -> Vec<Case<'a>> {
    let mut all = Vec::new();
    for results in side {
        let version = results.runs.last().map(|run| &run.version);
        for group in groups(results) {
            let place = (group.paradigm, group.id);
            let found = observations(&group, names, version).into_iter();
            all.extend(found.map(|(key, observation)| ((place, key), observation)));
        }
    }
    let by_case = group_by(all, |(key, _)| key.clone()).into_iter();
    let cases = by_case.map(|(((paradigm, device), (name, unit)), found)| Case {
        name,
        paradigm,
        device,
        unit,
        observations: found.into_iter().map(|entry| entry.1).collect(),
    });
    cases.collect()
}

type Place<'a> = (&'a str, &'a str);

/// For a paradigm and device that only the old side has, the only new one that can stand for it.
fn successors<'a>(
    sides: [&[Case<'a>]; 2],
    across_paradigms: bool,
) -> HashMap<Place<'a>, Place<'a>> {
    let [old, new] = sides.map(|side| distinct(side.iter().map(|c| (c.paradigm, c.device))));
    let kind = |place: &Place<'a>| if across_paradigms { "" } else { place.0 };
    let unmatched = |own: &[Place<'a>], other: &[Place<'a>]| -> HashMap<_, _> {
        let other: std::collections::HashSet<_> = other.iter().collect();
        let own = own.iter().copied().filter(|place| !other.contains(place));
        group_by(own, kind).into_iter().collect()
    };
    let (gone, come) = (unmatched(&old, &new), unmatched(&new, &old));
    let succession = gone.iter().filter_map(|(kind, gone)| {
        match (gone.as_slice(), come.get(kind)?.as_slice()) {
            ([gone], [come]) => Some((*gone, *come)),
            _ => None,
        }
    });
    succession.collect()
}

/// The cases of both sides in the new side's order, and the descriptions of each side's others.
pub(super) fn pair<'a>(
    old: &'a [Results],
    new: &'a [Results],
    across_paradigms: bool,
) -> (Vec<Pair<'a>>, [Vec<String>; 2]) {
    let mut names = CaseNames::of(old.iter().chain(new));
    names.by_executable |= !executables(old).is_disjoint(&executables(new));
    let (old, new) = (cases(old, &names), cases(new, &names));
    let successors = successors([&old, &new], across_paradigms);
    let key = |case: &Case<'a>| {
        let place = (case.paradigm, case.device);
        (
            *successors.get(&place).unwrap_or(&place),
            case.name.clone(),
            case.unit,
        )
    };
    let positions: HashMap<_, _> = old.iter().map(key).zip(0..).collect();
    let mut old: Vec<Option<Case<'a>>> = old.into_iter().map(Some).collect();
    let (mut pairs, mut only_new) = (Vec::new(), Vec::new());
    for case in new {
        match positions
            .get(&key(&case))
            .and_then(|index: &usize| old[*index].take())
        {
            Some(before) => pairs.push([before, case]),
            None => only_new.push(case.description()),
        }
    }
    let only_old = old.iter().flatten().map(Case::description).collect();
    (pairs, [only_old, only_new])
}
