//! `gpubench new`.

use std::path::{Path, PathBuf};

use super::{Exit, console};
use crate::files::atomic;
use crate::workload::described::starter;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gpubench new saxpy.cu
  gpubench new kernels.cl --entry transpose -o transpose.toml
  gpubench new blur.wgsl -o -";

/// Write a starting description of your own kernel, from its signature
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The kernel's source: .cu, .cl, .wgsl, .comp, .glsl or .spv
    file: PathBuf,
    /// The kernel, if the file has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Where to write it, or - for standard output [default: FILE with the extension .toml]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace an existing description
    #[arg(long)]
    force: bool,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    let output = args
        .output
        .unwrap_or_else(|| args.file.with_extension("toml"));
    let text = starter::describe(
        &args.file,
        &seen_from(&output, &args.file),
        args.entry.as_deref(),
    )?;
    if output == Path::new("-") {
        return console::print(text).map(|()| Exit::Done);
    }
    if output
        .canonicalize()
        .is_ok_and(|output| args.file.canonicalize().is_ok_and(|file| file == output))
    {
        return Err(Error::file(
            &output,
            "is the kernel's source; choose another `--output`",
        ));
    }
    if output.is_file() && !args.force {
        return Err(Error::file(
            &output,
            "exists already; choose another `--output`, or add `--force`",
        ));
    }
    atomic::write(&output, text.as_bytes())?;
    let path = output.display().to_string();
    let quoted = shlex::try_quote(&path).unwrap_or_default();
    console::print(format_args!(
        "Wrote {path}. Check its guesses, then: gpubench run --spec {quoted}\n"
    ))?;
    Ok(Exit::Done)
}

/// The path that leads from the folder of `description` to `source`.
fn seen_from(description: &Path, source: &Path) -> PathBuf {
    let resolved = |path: &Path| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .unwrap_or_else(|_| path.to_owned())
    };
    let folder = resolved(&description.parent().unwrap_or(Path::new("")).join("."));
    let source = resolved(source);
    let from = |(up, ancestor): (usize, &Path)| {
        let down = source.strip_prefix(ancestor).ok()?;
        Some(
            std::iter::repeat_n(Path::new(".."), up)
                .chain([down])
                .collect(),
        )
    };
    folder
        .ancestors()
        .enumerate()
        .find_map(from)
        .unwrap_or(source)
}
