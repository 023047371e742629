//! `gpubench profile`: a drop-in for `ppbcc profile`.

mod args;
mod gather;
mod outputs;

pub(super) use args::{Args, ReadArgs};
pub(super) use gather::notify;

use super::{Exit, console};
use crate::model::Results;
use crate::profile::{self, aggregate};
use crate::{Error, Result};

pub(super) fn execute(args: Args) -> Result<Exit> {
    let mut options = args.read.options_of(&[args.profiler], args.precision)?;
    options.timeout = args.timeout;
    if let Some(folder) = &args.build_dir {
        std::env::set_current_dir(folder).map_err(|cause| {
            Error::file(
                folder,
                format_args!("cannot enter: {cause}; check --build-dir"),
            )
        })?;
    }
    let ceilings = args.ceilings.as_ref().map(Results::load).transpose()?;
    let outputs = outputs::Outputs::check(&args)?;
    let Some(mut gathered) = gather::gather(&args, &options)? else {
        return Ok(Exit::Done);
    };
    let results = &mut gathered.results;
    if let Some(ceilings) = &ceilings {
        profile::adopt_ceilings(results, ceilings);
        profile::warn_of_locked_clocks(results);
    }
    if !args.all_kernels {
        aggregate::drop_rows_outside_regions(results);
    }
    profile::AnalyticFlop::review(&options.analytic_flop, results);
    let delivered = outputs.deliver(results, &gathered.columns, options.hardware.as_deref());
    for (what, names) in [
        ("not profiled", &gathered.failed),
        ("not read", &gathered.unread),
    ] {
        if !names.is_empty() {
            console::warn(format_args!("{what}: {}", names.join(", ")));
        }
    }
    delivered?;
    let is_whole = gathered.unread.is_empty() && (gathered.failed.is_empty() || !args.strict);
    Ok(if is_whole { Exit::Done } else { Exit::Failed })
}
