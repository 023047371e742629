//! The account of what holds each kernel back. Every sentence rests on a figure.

mod bound;
mod evidence;

use std::collections::HashMap;

use crate::collections::group_by;
use crate::model::roofline::{Roofs, roofs_by_device};
use crate::model::{Device, Placement, Point, Results, Source};
use crate::report::groups::Devices;

/// A point, with all that is known around it.
struct Case<'a> {
    point: &'a Point,
    placement: Placement,
    device: Option<&'a Device>,
    roofs: &'a Roofs<'a>,
    /// The fastest variant that did the same work on the same device.
    fastest: Option<&'a Point>,
}

impl Case<'_> {
    fn roof(&self, name: &str) -> Option<f64> {
        self.roofs.get(&self.point.paradigm, name)?.value
    }

    /// Whether so little is left to gain that looking for causes would mislead.
    fn is_near_roof(&self) -> bool {
        self.placement
            .share_of_roof
            .is_some_and(|share| share >= 0.8)
    }

    fn account(&self) -> Vec<String> {
        let evidence = evidence::ALL.iter().filter_map(|find| find(self));
        bound::sentences(self).into_iter().chain(evidence).collect()
    }
}

fn work(point: &Point) -> impl Eq + std::hash::Hash + Clone + '_ {
    let place = (&point.paradigm, &point.device, point.cache);
    (place, &point.kernel, point.precision, &point.size)
}

/// Fills each point's [`account`](Point::account), from its place under the roofs.
pub fn explain(results: &mut Results) {
    results.place_points();
    let accounts = accounts(results);
    for (point, account) in results.points.iter_mut().zip(accounts) {
        point.account = account;
    }
}

fn accounts(results: &Results) -> Vec<Vec<String>> {
    let (devices, roofs) = (Devices::of(results), roofs_by_device(&results.ceilings));
    let no_roofs = Roofs::default();
    let is_rival = |p: &&Point| p.source == Source::Measured && p.verified && p.roofline.is_some();
    let mut fastest = HashMap::new();
    for (work, rivals) in group_by(results.points.iter().filter(is_rival), |point| work(point)) {
        let time = |point: &&Point| point.duration_s.unwrap_or(f64::INFINITY);
        let best = rivals
            .into_iter()
            .min_by(|a, b| time(a).total_cmp(&time(b)));
        fastest.extend(best.map(|best| (work, best)));
    }
    let cases = results.points.iter().map(|point| {
        Some(Case {
            point,
            placement: point.roofline?,
            device: devices.get(&point.paradigm, &point.device),
            roofs: roofs.get(point.device.as_str()).unwrap_or(&no_roofs),
            fastest: fastest.get(&work(point)).copied(),
        })
    });
    let accounts = cases.map(|case| case.as_ref().map(Case::account).unwrap_or_default());
    accounts.collect()
}

/// A factor as it is spoken: `3 times`, `1.16 times`.
fn times(factor: f64) -> String {
    let digits = crate::model::units::significant(factor);
    let digits = match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.'),
        false => &digits,
    };
    format!("{digits} times")
}
