//! `gpubench compare`.

use std::path::PathBuf;

use super::values::fraction;
use super::{Exit, console};
use crate::Result;
use crate::analysis::compare::{CompareOptions, compare};
use crate::analysis::inputs;
use crate::model::Results;
use crate::profile::{ReadOptions, UNNAMED_GPU};

const EXAMPLES: &str = "\
Examples:
  gpubench compare old.json new.json
  gpubench compare before/ after/ --threshold 10 > comment.md
  gpubench compare --old a1.json a2.json a3.json --new b1.json b2.json b3.json

Each file is one run; three a side show how far runs drift. The exit status is 3 on a regression.";

/// Call each kernel and ceiling faster, slower, the same or too noisy, as Markdown
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The old results: a file, several joined by commas, or a folder
    #[arg(value_name = "OLD", required_unless_present = "old", conflicts_with_all = ["old", "new"], requires = "new_side")]
    old_side: Option<PathBuf>,
    /// The new results, likewise
    #[arg(value_name = "NEW")]
    new_side: Option<PathBuf>,
    /// Several old files, in place of OLD
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "new")]
    old: Vec<PathBuf>,
    /// Several new files, in place of NEW
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "old")]
    new: Vec<PathBuf>,
    /// The slowdown beyond which a slower case is a regression
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = fraction, allow_negative_numbers = true)]
    threshold: f64,
    /// Hold one paradigm against another, where each side has only one
    #[arg(long)]
    across_paradigms: bool,
    /// Print JSON in place of Markdown
    #[arg(long)]
    json: bool,
}

/// The paths in a list with commas, unless a file has that very name.
fn split(path: PathBuf) -> Vec<PathBuf> {
    match path.to_str().filter(|_| !path.exists()) {
        Some(list) => list
            .split(',')
            .filter(|p| !p.is_empty())
            .map(PathBuf::from)
            .collect(),
        None => vec![path],
    }
}

/// A side's runs, and whether a file had to be skipped.
fn read_side(paths: impl Iterator<Item = PathBuf>) -> Result<(Vec<Results>, bool)> {
    let paths: Vec<PathBuf> = paths.flat_map(split).collect();
    // Each nameless GPU would otherwise be a device of its own, and no two files would be runs of one.
    let options = ReadOptions {
        hardware: Some(UNNAMED_GPU.to_owned()),
        ..ReadOptions::default()
    };
    let (mut runs, errors) = inputs::read(inputs::find(&paths), &options);
    super::report::drop_repeats(&mut runs);
    super::report::name_skipped(runs.len(), &errors)?;
    Ok((runs, !errors.is_empty()))
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    let (old, skipped_old) = read_side(args.old_side.into_iter().chain(args.old))?;
    let (new, skipped_new) = read_side(args.new_side.into_iter().chain(args.new))?;
    let options = CompareOptions {
        threshold: args.threshold,
        across_paradigms: args.across_paradigms,
    };
    let comparison = compare(&old, &new, &options)?;
    if args.json {
        console::print_json(&comparison)?;
    } else {
        console::print(&comparison)?;
    }
    Ok(if comparison.regressions > 0 {
        Exit::VerdictAgainst
    } else if skipped_old || skipped_new {
        Exit::Failed
    } else {
        Exit::Done
    })
}
