//! Old results against new ones: faster, slower, the same or too noisy.

mod cases;
mod changes;
mod interval;
mod machines;
mod markdown;

use serde::Serialize;

use self::cases::{Case, Pair};
use self::interval::{Estimate, Runs};
use crate::model::{Results, Status, Unit, named_enum};
use crate::{Error, Result};

/// An interval that holds 1 and reaches further than this shows nothing either way.
const WIDEST_FOR_SAME: f64 = 0.10;

named_enum! {
    /// How a case's new results stand to its old ones.
    Verdict as "verdict" {
        /// It had figures, and now fails or is unsupported.
        Broken = "broken",
        /// The whole interval lies above 1.
        Slower = "slower",
        /// The whole interval lies below 1.
        Faster = "faster",
        /// It had no figures, and now has.
        Repaired = "repaired",
        /// The interval holds 1 and is too wide to rule out a change.
        TooNoisy = "too noisy",
        /// The interval holds 1 and is narrow.
        Same = "same",
    }
}

/// How to compare.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The slowdown beyond which a slower case is a regression, as a fraction.
    pub threshold: f64,
    /// Whether to pair cases of different paradigms, where each side has only one.
    pub across_paradigms: bool,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            threshold: 0.05,
            across_paradigms: false,
        }
    }
}

/// One point or ceiling that both sides have.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// The kernel with its precision and size, or the ceiling.
    pub name: String,
    /// The new side's paradigm.
    pub paradigm: String,
    /// The new side's device.
    pub device: String,
    /// The unit of `old` and `new`.
    pub unit: Unit,
    /// The typical value of the old runs.
    pub old: Option<f64>,
    /// The typical value of the new runs.
    pub new: Option<f64>,
    /// How many old and how many new runs gave a value.
    pub runs: [usize; 2],
    /// How many of those were far slower than the others, and left out.
    pub disturbed_runs: [usize; 2],
    /// New time over old time for the same work, also for rates: above 1 is slower.
    pub ratio: Option<f64>,
    /// The ratio's interval. Those of all cases hold together, with 95% confidence.
    pub interval: Option<[f64; 2]>,
    /// What the figures show.
    pub verdict: Verdict,
    /// Whether it is broken, or slower by more than the threshold.
    pub regression: bool,
    /// Whether the kernel or its launch changed; `None` if the results do not tell.
    pub kernel_changed: Option<bool>,
    /// What differs between the sides, such as `registers: 40 -> 64`.
    pub changes: Vec<String>,
}

/// The outcome of [`compare`]. `Display` writes it as Markdown.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The threshold, as a fraction.
    #[serde(rename = "threshold_fraction")]
    pub threshold: f64,
    /// How many cases are regressions.
    pub regressions: usize,
    /// The cases of both sides.
    pub cases: Vec<Compared>,
    /// The cases that only the old side has.
    pub only_old: Vec<String>,
    /// The cases that only the new side has.
    pub only_new: Vec<String>,
}

/// Compares the points and measured ceilings of two sides, of which each document is one run.
///
/// Fails if the sides have no case in common.
pub fn compare(old: &[Results], new: &[Results], options: &CompareOptions) -> Result<Comparison> {
    let fleets = machines::told_apart([old, new]);
    let (old, new) = fleets.as_ref().map_or((old, new), |[old, new]| (old, new));
    let (pairs, [only_old, only_new]) = cases::pair(old, new, options.across_paradigms);
    let pairs: Vec<&Pair<'_>> = pairs
        .iter()
        .filter(|p| p.iter().any(Case::has_value))
        .collect();
    if pairs.is_empty() {
        return Err(nothing_in_common(&only_old, &only_new));
    }
    let runs: Vec<Option<[Runs; 2]>> = (pairs.iter())
        .map(|[old, new]| Some(interval::without_disturbed([old.runs()?, new.runs()?])))
        .collect();
    let estimates = interval::estimates(&runs);
    let judged = pairs.into_iter().zip(runs).zip(estimates);
    let cases: Vec<Compared> = judged
        .map(|((pair, runs), estimate)| judge(pair, runs, estimate, options.threshold))
        .collect();
    Ok(Comparison {
        threshold: options.threshold,
        regressions: cases.iter().filter(|case| case.regression).count(),
        cases,
        only_old,
        only_new,
    })
}

fn nothing_in_common(old: &[String], new: &[String]) -> Error {
    let list = |cases: &[String]| match cases {
        [] => "nothing with figures".to_owned(),
        _ => crate::report::wording::some_of(&cases.iter().map(String::as_str).collect::<Vec<_>>()),
    };
    Error::failed(format_args!(
        "the two sides have nothing in common to compare\n  old: {}\n  new: {}\n\
         run both with the same --paradigm, --kernel, --precision and --size, \
         or give --across-paradigms to hold one paradigm against another",
        list(old),
        list(new)
    ))
}

fn verdict(estimate: Estimate, threshold: f64) -> Verdict {
    let [low, high] = estimate.interval;
    let narrow = high / estimate.ratio - 1.0 <= WIDEST_FOR_SAME.max(threshold);
    let small = estimate.ratio.max(estimate.ratio.recip()) - 1.0 <= threshold;
    match () {
        () if low > 1.0 => Verdict::Slower,
        () if high < 1.0 => Verdict::Faster,
        () if narrow && small => Verdict::Same,
        () => Verdict::TooNoisy,
    }
}

fn judge(
    pair @ [old, new]: &Pair<'_>,
    runs: Option<[Runs; 2]>,
    estimate: Option<Estimate>,
    threshold: f64,
) -> Compared {
    let newly_failing = new.has_status(Status::Failed) && !old.has_status(Status::Failed);
    let verdict = match estimate {
        Some(_) if newly_failing => Verdict::Broken,
        Some(estimate) => verdict(estimate, threshold),
        None if old.has_value() => Verdict::Broken,
        None => Verdict::Repaired,
    };
    let beyond_threshold = estimate.is_some_and(|estimate| estimate.ratio > 1.0 + threshold);
    let (kernel_changed, changes) = changes::between(pair);
    let [old_runs, new_runs] = runs.map_or_else(|| [old.runs(), new.runs()], |both| both.map(Some));
    let disturbed = |runs: &Option<Runs>| runs.as_ref().is_some_and(|runs| runs.was_disturbed);
    Compared {
        disturbed_runs: [&old_runs, &new_runs].map(|runs| usize::from(disturbed(runs))),
        name: new.name.clone(),
        paradigm: new.paradigm.to_owned(),
        device: new.device_label(),
        unit: new.unit,
        old: old_runs.map(|runs| old.value(&runs)),
        new: new_runs.map(|runs| new.value(&runs)),
        runs: [old, new].map(|case| case.values().count()),
        ratio: estimate.map(|estimate| estimate.ratio),
        interval: estimate.map(|estimate| estimate.interval),
        verdict,
        regression: verdict == Verdict::Broken || (verdict == Verdict::Slower && beyond_threshold),
        kernel_changed,
        changes,
    }
}
