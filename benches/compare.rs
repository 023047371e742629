//! How often `gpubench compare` errs on real runs, three a side: `cargo bench --bench compare`.
//!
//! Each run times the three matmul variants at two depths. The deeper products have 25% more work,
//! and stand in for a kernel that got slower. A number after `--` sets the trials.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::process::ExitCode;

use gpubench::internals::analysis::compare::{CompareOptions, compare};
use gpubench::model::{Point, Results};
use support::Scratch;

const USUAL: &str = "96x96x96";
const MORE_WORK: &str = "96x96x120";
const RUNS_A_SIDE: usize = 3;
const MOST_ERRORS_IN_20: usize = 1;

fn measure(scratch: &Scratch) -> Results {
    let flags = format!(
        "run --paradigm opencl --kernel matmul --size {USUAL},{MORE_WORK} --quick --no-ceilings --no-tuning --json -o run.json"
    );
    let arguments: Vec<&str> = flags.split(' ').collect();
    serde_json::from_value(scratch.gpubench(&arguments).exits(0).json()).expect("results")
}

/// The runs at the usual size, but with more work for the variant `burdened`.
fn side(runs: &[Results], burdened: Option<&str>) -> Vec<Results> {
    let is_wanted = |point: &Point| {
        let has_more_work = point.size.as_deref() == Some(MORE_WORK);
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
    for burdened in ["naive", "tiled", "tuned"].into_iter().cycle().take(trials) {
        let [old, new] = [(); 2].map(|()| [(); RUNS_A_SIDE].map(|()| measure(&scratch)));
        let old = side(&old, None);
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
