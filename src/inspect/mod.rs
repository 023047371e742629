//! Readers of compiled kernels, none of which needs a GPU.
//!
//! [`read`] turns any supported file into [`Kernel`]s, and [`Launch::place`] gives each its
//! occupancy for each block size.

mod binary;
mod builtin;
mod compile;
mod demangle;
pub(crate) mod diff;
pub(crate) mod gate;
mod input;
mod kernel;
mod launch;
mod shader;
mod target;
mod text;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use binary::Bytes;
pub(crate) use builtin::builtin;
use input::Input;
pub(crate) use kernel::{Kernel, Stage};
pub(crate) use launch::{Block, Launch};
pub(crate) use target::Target;

use crate::{Error, Result};

const MOST_KERNELS: usize = 1_000_000;

/// How files are read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// Keeps only the code that this GPU would load, and compiles source for it.
    pub(crate) gpu: Option<Target>,
    /// Looks for fatbins outside their usual sections too.
    pub(crate) scan: bool,
    /// Hashes each kernel's machine code.
    pub(crate) fingerprints: bool,
    /// Passed to the compiler of `.cu` files.
    pub(crate) compiler_options: Vec<String>,
    /// Wraps a compiler's command so that it ends, with its children, when its input closes.
    pub(crate) supervise: Option<fn(&Command) -> std::io::Result<Command>>,
}

/// What one file holds.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) warnings: Vec<String>,
}

impl From<Vec<Kernel>> for Found {
    fn from(kernels: Vec<Kernel>) -> Self {
        let warnings = Vec::new();
        Self { kernels, warnings }
    }
}

impl Found {
    /// Keeps, of each kernel, the code that the chosen GPU would load.
    fn for_gpu(mut kernels: Vec<Kernel>, options: &Options) -> Result<Self> {
        let Some(gpu) = options.gpu.filter(|_| !kernels.is_empty()) else {
            return Ok(kernels.into());
        };
        let mut targets: HashMap<String, Option<Target>> = HashMap::new();
        for kernel in &kernels {
            let best = targets.entry(kernel.name.clone()).or_default();
            *best = gpu.choose(best.iter().copied().chain(kernel.target()));
        }
        let all: BTreeSet<Target> = kernels.iter().filter_map(Kernel::target).collect();
        kernels.retain(|kernel| {
            kernel
                .target()
                .is_some_and(|t| targets[&kernel.name] == Some(t))
        });
        if kernels.is_empty() {
            return Err(no_code_for(gpu, &all));
        }
        let mut found = Self::from(kernels);
        let left_out = targets.values().filter(|target| target.is_none()).count();
        if left_out > 0 {
            let warning = format!("kernels with no code for {gpu} are left out: {left_out}");
            found.warnings.push(warning);
        }
        Ok(found)
    }

    /// Gives the kernels their file, readable names and ids.
    fn label(&mut self, file: &str, gpu: Option<Target>) {
        demangle::all(&mut self.kernels);
        for kernel in &mut self.kernels {
            file.clone_into(&mut kernel.file);
            let summary = &mut kernel.summary;
            if summary.work_item_id.is_empty() {
                summary.kernel_id.clone_from(&kernel.demangled);
                let parts = [Some(kernel.name.as_str()), kernel.arch.as_deref()];
                summary.work_item_id = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
            }
            if let Some(target) = kernel.target() {
                let runs_on = gpu.map(|gpu| gpu.to_string()).or(kernel.runs_on.take());
                kernel.runs_on = runs_on.or_else(|| Some(target.to_string()));
            }
        }
    }
}

/// The kernels in the file at `path`, or on standard input for `-`: once for each of `gpus`, or
/// with none, once for all the architectures that it holds.
pub(crate) fn read(path: &Path, gpus: &[Target], options: &Options) -> Vec<Result<Found>> {
    let name = match path.to_str() {
        Some("-") => "standard input".to_owned(),
        _ => path.display().to_string(),
    };
    let input = match Input::open(path) {
        Ok(input) => input,
        Err(error) => return vec![Err(error.context(name))],
    };
    let for_gpu = |gpu| {
        let options = Options {
            gpu,
            ..options.clone()
        };
        named(&name, input::read(input.bytes(), path, &options), &options)
    };
    match gpus {
        [] => vec![for_gpu(None)],
        _ => gpus.iter().copied().map(Some).map(for_gpu).collect(),
    }
}

/// How many kernels are in a file's `contents`: the readers' entry point for mutation tests.
pub fn count_kernels(contents: &[u8]) -> Result<usize> {
    let options = Options {
        fingerprints: true,
        ..Options::default()
    };
    let found = input::read(Bytes::Memory(contents), Path::new(""), &options);
    let kernels = named("input", found, &options)?.kernels;
    Ok(Launch::default().place(kernels)?.len())
}

fn named(name: &str, found: Result<Found>, options: &Options) -> Result<Found> {
    let mut found = found.map_err(|error| error.context(name))?;
    if found.kernels.is_empty() {
        let warning = "its GPU code has no kernels, only data, device functions or templates \
                       that are never instantiated";
        found.warnings.push(warning.to_owned());
    }
    for warning in &mut found.warnings {
        *warning = format!("{name}: {warning}");
    }
    found.label(name, options.gpu);
    Ok(found)
}

fn check_count(kernels: usize) -> Result<()> {
    match kernels {
        ..=MOST_KERNELS => Ok(()),
        _ => Err(Error::failed(format_args!(
            "holds more than the limit of {MOST_KERNELS} kernels; choose one --arch, or split it"
        ))),
    }
}

fn no_code_for(gpu: Target, available: &BTreeSet<Target>) -> Error {
    let names: Vec<String> = available.iter().map(Target::to_string).collect();
    let only = match names.as_slice() {
        [] => "only code of other APIs".to_owned(),
        _ => format!("only code for {}", names.join(", ")),
    };
    Error::failed(format_args!(
        "holds no code that runs on {gpu}, {only}; change or drop --arch"
    ))
}
