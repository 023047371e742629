//! `gpubench inspect`.

mod show;

use std::io::IsTerminal;
use std::path::PathBuf;

use regex::Regex;

use super::{Exit, console};
use crate::expr::Expr;
use crate::inspect::gate::Gate;
use crate::inspect::{self, Block, Found, Kernel, Launch, Options, Target, diff};
use crate::process::supervisor;
use crate::{Error, Result};

const EXAMPLES: &str = r"Examples:
  gpubench inspect libkernels.so --arch rtx4090
  gpubench inspect kernels.cu --arch sm_89 --block 128 256 1024
  gpubench inspect app --filter 'blur<(?<r>\d+)>' --block 16x16 --dynamic-shared '(bx+2*r)*(by+2*r)*4'
  gpubench inspect libkernels.so --deny-spills --min-occupancy 50
  gpubench inspect old.so --diff new.so
  gpubench inspect --builtin --arch sm_120
  nvcc -c -Xptxas -v kernels.cu 2>&1 | gpubench inspect -";

/// Lines of a verdict beyond these would bury the table.
const MOST_FINDINGS: usize = 50;

/// Show the registers, spills, shared memory and occupancy of compiled kernels, with no GPU
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Libraries, executables, objects, archives, .fatbin, .cubin, .cu, .ptx, .spv, .wgsl, saved
    /// output of cuobjdump or ptxas, or gpubench's JSON; - is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Inspect gpubench's own reference kernels
    #[arg(long)]
    builtin: bool,
    /// Take the code that this architecture or product would load, and compile source for it
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Target>,
    /// Take the kernels whose demangled or mangled name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Threads per block, such as 256 or 16x16 [default: the kernel's launch bounds, or 256]
    #[arg(long, num_args = 1..)]
    block: Vec<PathBuf>,
    /// Dynamic shared memory: bytes, or an expression in bx, by, bz, threads and the named
    /// captures of --filter
    #[arg(
        long = "dynamic-shared",
        visible_alias = "shared",
        value_name = "BYTES"
    )]
    shared: Option<Expr>,
    /// Exit with status 3 if a kernel uses stack or local memory
    #[arg(long)]
    deny_spills: bool,
    /// Exit with status 3 if a kernel's occupancy is lower, for any of the blocks
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_occupancy: Option<f64>,
    /// Print each kernel's whole summary
    #[arg(long, conflicts_with = "diff")]
    summary: bool,
    /// Print the summary of the kernel at this position, from 0
    #[arg(long, conflicts_with_all = ["diff", "work_item"])]
    index: Option<usize>,
    /// Print the summary of the kernel with this work-item id
    #[arg(long, value_name = "ID", conflicts_with = "diff")]
    work_item: Option<String>,
    /// Name each field that differs between FILE and this newer build
    #[arg(long, value_name = "NEW")]
    diff: Option<PathBuf>,
    /// Search all of a file for fatbins, and not only the sections where nvcc puts them
    #[arg(long)]
    scan: bool,
    /// A folder to search for the headers of .cu files
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<String>,
    /// A macro for .cu files
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Any other option for the compiler of .cu files, such as --use_fast_math
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    compiler_option: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn percentage(text: &str) -> Result<f64> {
    match text.trim().trim_end_matches('%').replace(',', ".").parse() {
        // The least occupancy of a kernel that launches is 1.6%, so this is meant as a fraction.
        Ok(fraction) if fraction > 0.0 && fraction < 1.0 => Err(Error::usage(format_args!(
            "give a percentage, such as {:.0}",
            fraction * 100.0
        ))),
        Ok(percent @ 0.0..=100.0) => Ok(percent),
        _ => Err(Error::usage("give a percentage from 0 to 100")),
    }
}

pub(super) fn execute(mut args: Args) -> Result<Exit> {
    let launch = Launch {
        blocks: args.take_blocks()?,
        filter: args.filter.take(),
        shared: args.shared.take(),
    };
    launch.check()?;
    if args.files.is_empty() && !args.builtin {
        if std::io::stdin().is_terminal() {
            return Err(Error::usage("give a FILE to inspect, or --builtin"));
        }
        args.files.push("-".into());
    }
    let (mut kernels, mut whole) = args.gather(&args.files, args.builtin, &launch)?;
    if let Some(path) = &args.diff {
        let (new, new_whole) = args.gather(std::slice::from_ref(path), false, &launch)?;
        let diff = diff::between(&kernels, &new);
        if args.json {
            console::print_json(&diff)?;
        } else {
            console::print(show::Changes(&diff))?;
        }
        (kernels, whole) = (new, whole && new_whole);
    } else {
        kernels = args.look_up(kernels)?;
        args.print(&kernels, &launch)?;
    }
    show::caveats(&kernels).iter().for_each(console::warn);
    let verdict = args.judge(&kernels);
    // The process is about to end, and freeing a large library's names would take a tenth of its time.
    std::mem::forget(kernels);
    Ok(match verdict {
        Exit::Done if !whole => Exit::Failed,
        exit => exit,
    })
}

impl Args {
    /// `--block` takes every word up to the next flag, so files that follow it are handed back.
    fn take_blocks(&mut self) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for word in std::mem::take(&mut self.block) {
            let text = word.to_string_lossy().into_owned();
            match text
                .split(',')
                .map(str::parse)
                .collect::<Result<Vec<Block>>>()
            {
                Ok(parsed) => blocks.extend(parsed),
                Err(_) if !blocks.is_empty() && (word.exists() || text == "-") => {
                    self.files.push(word);
                }
                Err(error) => return Err(error.context("--block")),
            }
        }
        Ok(blocks)
    }

    fn shows_summaries(&self) -> bool {
        self.summary || self.index.is_some() || self.work_item.is_some()
    }

    fn options(&self) -> Options {
        let includes = self.include.iter().map(|folder| format!("-I{folder}"));
        let defines = self.define.iter().map(|define| format!("-D{define}"));
        let others = self.compiler_option.iter().cloned();
        Options {
            gpu: None,
            supervise: Some(supervisor::around),
            scan: self.scan,
            fingerprints: self.json || self.diff.is_some() || self.shows_summaries(),
            compiler_options: includes.chain(defines).chain(others).collect(),
        }
    }

    /// The placed kernels of `files`, and whether all could be read. One bad file among several
    /// does not hide the others.
    fn gather(
        &self,
        files: &[PathBuf],
        builtin: bool,
        launch: &Launch,
    ) -> Result<(Vec<Kernel>, bool)> {
        let options = self.options();
        let read = |path: &PathBuf| inspect::read(path, &self.arch, &options);
        let builtin = builtin.then(|| inspect::builtin(&self.arch));
        let read = files
            .iter()
            .flat_map(read)
            .chain(builtin.into_iter().flatten());
        let (mut kernels, mut errors) = (Vec::new(), Vec::new());
        for outcome in read {
            match outcome {
                Ok(Found {
                    kernels: found,
                    warnings,
                }) => {
                    warnings.iter().for_each(console::warn);
                    if kernels.is_empty() {
                        kernels = found;
                    } else {
                        kernels.extend(found);
                    }
                }
                Err(error) => errors.push(error),
            }
        }
        let fatal = errors.pop_if(|_| kernels.is_empty());
        (errors.iter()).for_each(|error| console::note(format_args!("error: {error}")));
        let count = kernels.len();
        let kernels = launch.place(kernels)?;
        match (fatal, &launch.filter) {
            (Some(error), _) => Err(error),
            _ if !kernels.is_empty() => Ok((kernels, errors.is_empty())),
            (_, Some(filter)) if count > 0 => Err(Error::failed(format_args!(
                "none of the {count} kernels matches --filter `{filter}`; list them without it"
            ))),
            _ => Err(Error::failed("no kernels to inspect")),
        }
    }

    fn look_up(&self, mut kernels: Vec<Kernel>) -> Result<Vec<Kernel>> {
        let count = kernels.len();
        if let Some(index) = self.index {
            let kernel = kernels.into_iter().nth(index).ok_or_else(|| {
                Error::usage(format_args!(
                    "--index {index}: the last one is {}",
                    count - 1
                ))
            })?;
            return Ok(vec![kernel]);
        }
        if let Some(id) = &self.work_item {
            let example = kernels[0].summary.work_item_id.clone();
            kernels.retain(|kernel| kernel.summary.work_item_id == *id);
            if kernels.is_empty() {
                return Err(Error::usage(format_args!(
                    "no work item `{id}`; --summary lists them all, such as `{example}`"
                )));
            }
        }
        Ok(kernels)
    }

    fn print(&self, kernels: &[Kernel], launch: &Launch) -> Result<()> {
        if self.json {
            console::print(show::Json(kernels))
        } else if self.shows_summaries() {
            console::print(show::summaries(kernels))
        } else {
            console::print(show::table(kernels, launch))
        }
    }

    fn judge(&self, kernels: &[Kernel]) -> Exit {
        let gate = Gate {
            deny_spills: self.deny_spills,
            min_occupancy_percent: self.min_occupancy,
        };
        let verdict = gate.judge(kernels);
        for (label, lines) in [
            ("cannot judge", &verdict.unjudged),
            ("denied", &verdict.against),
        ] {
            for line in lines.iter().take(MOST_FINDINGS) {
                console::note(format_args!("{label}: {line}"));
            }
            if let Some(more @ 1..) = lines.len().checked_sub(MOST_FINDINGS) {
                console::note(format_args!("{label}: {more} more"));
            }
        }
        match (verdict.against.len(), verdict.unjudged.len()) {
            (0, 0) => Exit::Done,
            (0, _) => Exit::Failed,
            _ => Exit::VerdictAgainst,
        }
    }
}
