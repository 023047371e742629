//! How often `gpubench compare` errs on real runs, three a side: `cargo bench --bench compare`.
//!
//! Each run times two matmul variants at two heights. The taller products have 25% more work,
//! and stand in for a kernel that got slower. A number after `--` sets the trials.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::process::ExitCode;

use gpubench::internals::analysis::compare::{CompareOptions, Compared, compare};
use gpubench::model::{Point, Results};
use support::Scratch;

/// `tuned` is done so soon at these sizes that its launch would dilute the change.
const VARIANTS: [&str; 2] = ["naive", "tiled"];
const USUAL: &str = "128x96x96";
const MORE_WORK: &str = "160x96x96";
const RUNS_A_SIDE: usize = 3;
const MOST_ERRORS_IN_20: usize = 1;

fn measure(scratch: &Scratch) -> Results {
    let flags = format!(
        "run --paradigm opencl --kernel matmul --variant {} --size {USUAL},{MORE_WORK} \
         --quick --rounds 20 --no-ceilings --no-tuning --json -o run.json",
        VARIANTS.join(",")
    );
    let arguments: Vec<&str> = flags.split(' ').collect();
    serde_json::from_value(scratch.gpubench(&arguments).exits(0).json()).expect("results")
}

/// Every other run, at the usual size but with more work for the variant `burdened`.
fn side(runs: &[Results], burdened: Option<&str>) -> Vec<Results> {
    let is_wanted = |point: &Point| {
        let has_more_work = point.size.as_deref() == Some(MORE_WORK);
        has_more_work == (point.variant.as_deref() == burdened)
    };
    let mut runs = Vec::from_iter(runs.iter().step_by(2).cloned());
    for run in &mut runs {
        run.points.retain(is_wanted);
        run.points.iter_mut().for_each(|point| point.size = None);
    }
    runs
}

fn cases(old: &[Results], new: &[Results]) -> Vec<Compared> {
    let comparison = compare(old, new, &CompareOptions::default());
    comparison.expect("cases in common").cases
}

fn main() -> std::io::Result<ExitCode> {
    let trials = std::env::args()
        .find_map(|argument| argument.parse().ok())
        .unwrap_or(20);
    let (scratch, mut output) = (Scratch::new(), std::io::stdout());
    let (mut false_alarms, mut caught) = (0, 0);
    let mut runs = Vec::new();
    for burdened in VARIANTS.into_iter().cycle().take(trials) {
        // Old and new runs take turns. To halve the time, a trial shares half of them with the next.
        runs.drain(..runs.len().min(RUNS_A_SIDE));
        runs.resize_with(2 * RUNS_A_SIDE, || measure(&scratch));
        let (old, new) = (side(&runs, None), &runs[1..]);
        let unchanged = cases(&old, &side(new, None));
        false_alarms += usize::from(unchanged.iter().any(|case| case.regression));
        for case in cases(&old, &side(new, Some(burdened))) {
            if case.name.contains(burdened) {
                caught += usize::from(case.regression);
                let interval = case.interval.unwrap_or_default();
                writeln!(output, "{burdened}: {}, {interval:.2?}", case.verdict)?;
            }
        }
    }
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
