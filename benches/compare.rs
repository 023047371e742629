//! How often `gpubench compare` errs on real runs, three a side: `cargo bench --bench compare`.
//!
//! Each run times the three matmul variants at two heights. The taller products have 25% more work,
//! and stand in for a kernel that got slower. A number after `--` sets the trials.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::process::ExitCode;

use gpubench::internals::analysis::compare::{CompareOptions, compare};
use gpubench::model::{Point, Results};
use support::Scratch;

/// Variants, their usual size, and the one with more work. A launch takes about a millisecond,
/// so that its overhead does not dilute the change.
const CASES: [(&str, &str, &str); 2] = [
    ("naive,tiled", "128x96x96", "160x96x96"),
    ("tuned", "384x384x384", "480x384x384"),
];
const RUNS_A_SIDE: usize = 3;
const MOST_ERRORS_IN_20: usize = 1;

fn measure(scratch: &Scratch) -> Results {
    let parts = CASES.map(|(variants, usual, more)| {
        let flags = format!(
            "run --paradigm opencl --kernel matmul --variant {variants} --size {usual},{more} \
             --quick --rounds 10 --no-ceilings --no-tuning --json -o run.json"
        );
        let arguments: Vec<&str> = flags.split(' ').collect();
        serde_json::from_value(scratch.gpubench(&arguments).exits(0).json()).expect("results")
    });
    gpubench::internals::analysis::merge(parts.into())
}

/// The runs at the usual size, but with more work for the variant `burdened`.
fn side(runs: &[Results], burdened: Option<&str>) -> Vec<Results> {
    let is_wanted = |point: &Point| {
        let has_more_work = CASES
            .iter()
            .any(|case| point.size.as_deref() == Some(case.2));
        has_more_work == (point.variant.as_deref() == burdened)
    };
    let mut runs = runs.to_vec();
    for run in &mut runs {
        run.points.retain(is_wanted);
        run.points.iter_mut().for_each(|point| point.size = None);
    }
    runs
}

/// The names of the cases that are called regressions.
fn regressions(old: &[Results], new: &[Results]) -> Vec<String> {
    let comparison = compare(old, new, &CompareOptions::default()).expect("cases in common");
    let regressed = comparison.cases.into_iter().filter(|case| case.regression);
    regressed.map(|case| case.name).collect()
}

fn main() -> std::io::Result<ExitCode> {
    let trials = std::env::args()
        .find_map(|argument| argument.parse().ok())
        .unwrap_or(20);
    let scratch = Scratch::new();
    let (mut false_alarms, mut caught) = (0, 0);
    let measure_side = || [(); RUNS_A_SIDE].map(|()| measure(&scratch));
    let mut new = measure_side();
    for burdened in ["naive", "tiled", "tuned"].into_iter().cycle().take(trials) {
        // As from one commit to the next, each new side is the next old one.
        let old = side(&std::mem::replace(&mut new, measure_side()), None);
        false_alarms += usize::from(!regressions(&old, &side(&new, None)).is_empty());
        let named = regressions(&old, &side(&new, Some(burdened)));
        caught += usize::from(named.iter().any(|name| name.contains(burdened)));
    }
    let mut output = std::io::stdout();
    writeln!(
        output,
        "false alarms on unchanged code: {false_alarms} of {trials} (target: at most 1 in 20)"
    )?;
    writeln!(
        output,
        "25% more work caught: {caught} of {trials} (target: at least 19 in 20)"
    )?;
    let met = false_alarms.max(trials - caught) * 20 <= MOST_ERRORS_IN_20 * trials;
    Ok(if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
