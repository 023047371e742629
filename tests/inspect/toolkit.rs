//! NVIDIA's compilers, what they build from the test kernels, and cuobjdump's figures for that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

use crate::support::{Finished, Missing, Scratch, finish, installed, project_path};

pub const KERNELS: usize = 10;
/// Two generations with and without the reserve in their shared memory, and PTX.
pub const SEVERAL: &str = "-gencode=arch=compute_80,code=[sm_86,compute_80] \
    -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_120,code=sm_120";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cuda {
    V12,
    V13,
}

/// A file that nvcc made, and what nvcc printed.
#[derive(Clone)]
pub struct Built {
    pub bytes: Vec<u8>,
    pub log: String,
}

impl Cuda {
    pub fn home(self) -> Result<PathBuf, Missing> {
        installed(match self {
            Self::V12 => "GPUBENCH_TEST_NVCC_12",
            Self::V13 => "GPUBENCH_TEST_NVCC_13",
        })
    }

    /// Runs nvcc in `scratch`, and returns what it printed.
    pub fn nvcc(self, scratch: &Scratch, arguments: &str) -> Result<String, Missing> {
        let home = self.home()?;
        let mut nvcc = Command::new(home.join("bin/nvcc"));
        nvcc.args(arguments.split_whitespace());
        nvcc.arg("-L").arg(home.join("lib"));
        Ok(finish(nvcc.current_dir(scratch.path(""))).exits(0).stderr)
    }

    /// The test kernels, compiled once for each set of `options`.
    pub fn build(self, options: &str) -> Result<Built, Missing> {
        type Builds = BTreeMap<(Cuda, String), Arc<OnceLock<Built>>>;
        static BUILDS: Mutex<Builds> = Mutex::new(BTreeMap::new());
        self.home()?;
        let key = (self, options.to_owned());
        let slot = BUILDS.lock().unwrap().entry(key).or_default().clone();
        let compile = || {
            let scratch = Scratch::new();
            scratch.write("kernels.cu", source());
            let log = self.nvcc(
                &scratch,
                &format!("{options} -Xptxas -v kernels.cu -o out.o"),
            );
            let bytes = std::fs::read(scratch.path("out.o")).unwrap();
            let log = log.ok().unwrap();
            Built { bytes, log }
        };
        Ok(slot.get_or_init(compile).clone())
    }

    /// An object file for several architectures: LZ4 from nvcc 12, Zstandard from nvcc 13.
    pub fn object(self) -> Result<Built, Missing> {
        self.build(&format!(
            "-c -Xcompiler -fPIC -Xfatbin -compress-all {SEVERAL}"
        ))
    }
}

pub fn source() -> String {
    std::fs::read_to_string(project_path("tests/inspect/data/kernels.cu")).unwrap()
}

/// A folder with nvcc 13's object file as `k.o`.
pub fn with_object() -> Result<Scratch, Missing> {
    let scratch = Scratch::new();
    scratch.write("k.o", Cuda::V13.object()?.bytes);
    Ok(scratch)
}

pub fn cuobjdump(path: &Path) -> Result<String, Missing> {
    let mut command = Command::new(Cuda::V13.home()?.join("bin/cuobjdump"));
    Ok(finish(command.arg("-res-usage").arg(path)).exits(0).stdout)
}

/// `gpubench inspect` with `arguments`, split as a shell would, and none of NVIDIA's tools in reach.
pub fn inspect_command(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = scratch.command(&["inspect"]);
    command.args(shlex::split(arguments).unwrap());
    command
        .env("PATH", "")
        .env("CUDA_HOME", scratch.path(""))
        .env_remove("CUDA_PATH");
    command
}

pub fn inspect(scratch: &Scratch, arguments: &str) -> Finished {
    finish(&mut inspect_command(scratch, arguments))
}

pub fn kernels_in(finished: Finished) -> Vec<Value> {
    let document = finished.exits(0).json();
    document["kernels"].as_array().unwrap().clone()
}

pub fn kernels(scratch: &Scratch, arguments: &str) -> Vec<Value> {
    kernels_in(inspect(scratch, &format!("--json {arguments}")))
}

/// The given fields of each kernel, as sorted lines.
pub fn fields(kernels: &[Value], pointers: &[&str]) -> Vec<String> {
    let line = |kernel: &Value| {
        let text = |pointer: &&str| match kernel.pointer(&format!("/{pointer}")).unwrap() {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        pointers.iter().map(text).collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<String> = kernels.iter().map(line).collect();
    lines.sort();
    lines
}

pub const FIGURES: [&str; 6] = [
    "name",
    "arch",
    "registers",
    "stack_bytes",
    "shared_bytes",
    "local_bytes",
];

/// The [`FIGURES`] in cuobjdump's output, read without any of gpubench's code.
pub fn dumped_figures<'a>(dump: &'a str, mut arch: &'a str) -> Vec<String> {
    let mut figures = Vec::new();
    let lines: Vec<&str> = dump.lines().map(str::trim).collect();
    for pair in lines.windows(2) {
        arch = pair[0].strip_prefix("arch = ").unwrap_or(arch);
        if pair[1].starts_with("REG:") && pair[1].contains("CONSTANT[0]") {
            let name = &pair[0]["Function ".len()..pair[0].len() - 1];
            let words = pair[1].split([' ', ':']).skip(1).step_by(2).take(4);
            let numbers = words
                .collect::<Vec<_>>()
                .join(" ")
                .replace("UNKNOWN", "null");
            figures.push(format!("{name} {arch} {numbers}"));
        }
    }
    figures.sort();
    figures
}
