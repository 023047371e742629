//! `gpubench validate`.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::profile::{ReadArgs, notify};
use super::values::{fraction, seconds};
use super::{Exit, console};
use crate::analysis::validate::{sampler, table};
use crate::model::{Results, Source};
use crate::profile::batch::Batch;
use crate::profile::{self, Profiler};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gpubench validate --profiler nsys --paradigm vulkan
  gpubench validate table.csv --ceilings results.json --tolerance 5

The exit status is 3 if anything is beyond the tolerance.";

/// ngfx counts uploads and warm-up launches among the submissions.
const NGFX_PROBES: &str = "12";

/// Hold a sampling profiler, or a table's peaks and points, against measured figures
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A ppbcc table or a profiler's file
    #[arg(required_unless_present = "profiler", requires = "ceilings")]
    #[arg(conflicts_with_all = ["profiler", "paradigm", "device", "kernel", "variant", "size", "iterations", "report_dir"])]
    table: Option<PathBuf>,
    /// Results of `gpubench run` or `ceilings` on the table's GPU
    #[arg(long, value_name = "FILE", conflicts_with = "profiler")]
    ceilings: Option<PathBuf>,
    /// The largest error that passes
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = fraction)]
    tolerance: f64,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,

    /// Run gpubench's own kernels under nsys, ngfx or likwid
    #[arg(long, value_name = "NAME", value_parser = profile::profiler, help_heading = "Under a profiler")]
    profiler: Option<&'static dyn Profiler>,
    /// The API that runs them [default: vulkan, or cuda for likwid]
    #[arg(long, value_name = "NAME", help_heading = "Under a profiler")]
    paradigm: Option<String>,
    /// The device, as for `gpubench run`
    #[arg(long, help_heading = "Under a profiler")]
    device: Option<String>,
    /// The kernels
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        default_value = "triad,matmul",
        help_heading = "Under a profiler"
    )]
    kernel: Vec<String>,
    /// Their variants [default: all]
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Under a profiler"
    )]
    variant: Vec<String>,
    /// The problem size, as for `gpubench run`
    #[arg(long, help_heading = "Under a profiler")]
    size: Option<String>,
    /// Launches of each kernel
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..), help_heading = "Under a profiler")]
    iterations: u32,
    /// Keep the last kernel's profile in this folder
    #[arg(
        short = 'd',
        long,
        value_name = "DIR",
        help_heading = "Under a profiler"
    )]
    report_dir: Option<PathBuf>,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Under a profiler")]
    timeout: Option<Duration>,
    /// Show the command lines; twice, also their output
    #[arg(short, long, action = clap::ArgAction::Count, help_heading = "Under a profiler")]
    verbose: u8,
    #[command(flatten)]
    read: ReadArgs,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    match (args.profiler, &args.table, &args.ceilings) {
        (Some(profiler), ..) => under_profiler(profiler, &args),
        (None, Some(path), Some(ceilings)) => against_ceilings(path, ceilings, &args),
        _ => Err(Error::usage("give a table and --ceilings, or --profiler")),
    }
}

fn against_ceilings(path: &Path, ceilings: &Path, args: &Args) -> Result<Exit> {
    let mut options = args.read.options(None)?;
    options.timeout = args.timeout;
    let (results, ceilings) = (profile::read(path, &options)?, Results::load(ceilings)?);
    let verdict = table::validate(results, &ceilings, args.tolerance);
    let verdict = verdict.map_err(|error| error.context(path.display()))?;
    deliver(&verdict, &verdict.warnings, verdict.passed, args.json)
}

fn under_profiler(profiler: &'static dyn Profiler, args: &Args) -> Result<Exit> {
    let request = request(profiler, args)?;
    let mut options = args.read.options_of(&[profiler], None)?;
    options.timeout = args.timeout;
    options.settings = options
        .settings
        .or("iterations", "1")
        .or("probes", NGFX_PROBES);
    let scratch =
        tempfile::tempdir().map_err(|cause| Error::failed(cause).context("no temporary folder"))?;
    let batch = Batch {
        profiler,
        tool: profiler.tool(options.tool.as_deref())?,
        folder: args
            .report_dir
            .clone()
            .unwrap_or_else(|| scratch.path().to_owned()),
        force: true,
        echo: args.verbose > 1,
        options: &options,
        notify: &|notice| notify(notice, args.verbose > 0),
    };
    let progress = |case: &str| console::note(format_args!("{}: {case}", profiler.source()));
    let verdict = sampler::validate(&request, &batch, progress)?;
    deliver(&verdict, &verdict.warnings, verdict.passed, args.json)
}

fn request(profiler: &dyn Profiler, args: &Args) -> Result<sampler::Request> {
    let (source, seen) = (profiler.source(), profiler.paradigms());
    if source == Source::Ncu {
        return Err(Error::usage(
            "ncu replays each kernel at a locked clock, so device events say nothing of its \
             error; check its peaks with `gpubench validate REPORT --ceilings FILE`",
        ));
    }
    let paradigm = args.paradigm.as_deref().unwrap_or(seen[0]).to_lowercase();
    if !seen.contains(&paradigm.as_str()) {
        let seen = seen.join(", ");
        return Err(Error::usage(format_args!(
            "{source} cannot see {paradigm}; choose from: {seen}"
        )));
    }
    let flags = [("device", &args.device), ("size", &args.size)].into_iter();
    let flags = flags.filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
    Ok(sampler::Request {
        paradigm,
        kernels: args.kernel.clone(),
        variants: args.variant.clone(),
        flags: flags.collect(),
        iterations: args.iterations,
        tolerance: args.tolerance,
    })
}

fn deliver(
    verdict: &(impl Display + serde::Serialize),
    warnings: &[String],
    passed: bool,
    json: bool,
) -> Result<Exit> {
    warnings.iter().for_each(console::warn);
    if json {
        console::print_json(verdict)?;
    } else {
        console::print(verdict)?;
    }
    Ok(if passed {
        Exit::Done
    } else {
        Exit::VerdictAgainst
    })
}
