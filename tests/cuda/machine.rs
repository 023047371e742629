//! A machine with stand-ins for NVIDIA's driver and libraries, and the real NVRTC.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{Finished, Missing, Scratch, finish, installed, program, project_path};

/// Set in the process that [`Machine::within`] starts.
const INSIDE: &str = "STAND_IN_INSIDE";

pub fn cuda_12() -> Result<PathBuf, Missing> {
    installed("GPUBENCH_TEST_CUDA_12")
}

pub fn cuda_13() -> Result<PathBuf, Missing> {
    installed("GPUBENCH_TEST_CUDA_13")
}

pub fn headers() -> Result<PathBuf, Missing> {
    installed("GPUBENCH_TEST_CUDA_HEADERS")
}

/// For tests of what is missing, which a toolkit in a standard place would supply.
pub fn has_own_toolkit() -> bool {
    let system = [
        "/usr/local/cuda",
        "/opt/cuda",
        "/usr/lib/nvidia-cuda-toolkit",
    ];
    system.iter().any(|folder| Path::new(folder).exists())
}

/// Builds the stand-ins if their sources have changed.
fn stand_ins() -> Result<&'static Path, Missing> {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let (make, headers, cupti) = (program("make")?, headers()?, cuda_12()?);
    Ok(BUILT.get_or_init(|| {
        let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stand-ins");
        if std::env::var_os(INSIDE).is_some() {
            return out;
        }
        // Make cannot name files with spaces, so it works in `out`, on a link to the sources.
        std::fs::create_dir_all(&out).unwrap();
        let lock = File::create(out.join("lock")).unwrap();
        lock.lock().unwrap();
        let _ = std::fs::remove_file(out.join("source"));
        std::os::unix::fs::symlink(project_path("tests/cuda/stand_in"), out.join("source"))
            .unwrap();
        let mut command = Command::new(make);
        command
            .current_dir(&out)
            .args(["-s", "-j2", "-f", "source/Makefile"]);
        command.env("HEADERS", headers.join("include"));
        command.env("CUPTI", cupti.join("nvidia/cuda_cupti/include"));
        finish(&mut command).exits(0);
        out
    }))
}

pub struct Machine {
    pub scratch: Scratch,
    stand_ins: &'static Path,
    libraries: Vec<PathBuf>,
    environment: BTreeMap<&'static str, OsString>,
}

impl Machine {
    /// One sm_89 GPU, a driver for CUDA 13.0, every stand-in, and NVRTC 13.5 from its wheel.
    pub fn new() -> Result<Self, Missing> {
        let machine = Self {
            scratch: Scratch::new(),
            stand_ins: stand_ins()?,
            libraries: Vec::new(),
            environment: BTreeMap::new(),
        };
        let (log, home) = (machine.scratch.path("log"), machine.scratch.path("home"));
        Ok(machine
            .libraries(&["driver", "nvml", "cublas", "cupti"])
            .set("PYTHONPATH", cuda_13()?)
            .set(
                "STAND_IN_REAL_CUPTI",
                cuda_12()?.join("nvidia/cuda_cupti/lib"),
            )
            .set("STAND_IN_LOG", log)
            .set("HOME", home))
    }

    /// The stand-ins on the loader's path, by their folders in the Makefile, or other folders.
    pub fn libraries(mut self, folders: &[impl AsRef<Path>]) -> Self {
        self.libraries = folders.iter().map(|f| self.stand_ins.join(f)).collect();
        self
    }

    pub fn set(mut self, variable: &'static str, value: impl Into<OsString>) -> Self {
        self.environment.insert(variable, value.into());
        self
    }

    /// The driver's version: `12040` for CUDA 12.4.
    pub fn driver(self, version: &str) -> Self {
        self.set("STAND_IN_DRIVER", version)
    }

    /// The GPUs' architectures, such as `89 120`.
    pub fn gpus(self, archs: &str) -> Self {
        self.set("STAND_IN_GPUS", archs)
    }

    /// Words that the stand-ins look for with `plays`.
    pub fn quirks(self, quirks: &str) -> Self {
        self.set("STAND_IN_QUIRKS", quirks)
    }

    fn run(&self, mut command: Command) -> Finished {
        for variable in [
            "CUDA_HOME",
            "CUDA_PATH",
            "CONDA_PREFIX",
            "VIRTUAL_ENV",
            "CUDA_VISIBLE_DEVICES",
        ] {
            command.env_remove(variable);
        }
        let loader_path = std::env::join_paths(&self.libraries).unwrap();
        command
            .env("LD_LIBRARY_PATH", loader_path)
            .env("PATH", "/usr/bin:/bin");
        let finished = finish(command.envs(&self.environment));
        assert_eq!(self.log("misuse: "), [""; 0], "{finished:?}");
        finished
    }

    /// Runs the unchanged binary, and fails if it broke one of the stand-ins' rules.
    pub fn gpubench(&self, arguments: &str) -> Finished {
        let arguments: Vec<&str> = arguments.split_whitespace().collect();
        self.run(self.scratch.command(&arguments))
    }

    /// Runs `body` on this machine. The loader reads its path once, so the calling test is started
    /// again in a process of its own, which ends here. A test can therefore do this only once.
    pub fn within(&self, body: impl FnOnce()) {
        const DONE: &str = "the body has run";
        let path = std::any::type_name_of_val(&body);
        if std::env::var_os(INSIDE).is_some() {
            body();
            std::fs::remove_dir_all(self.scratch.path("")).unwrap();
            eprintln!("{DONE}");
            std::process::exit(0);
        }
        let test = path.rsplit("::").find(|part| *part != "{{closure}}");
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", test.unwrap()]).env(INSIDE, "1");
        self.run(command).exits(0).says(DONE);
    }

    /// The lines that the stand-ins recorded and that start with `prefix`.
    pub fn log(&self, prefix: &str) -> Vec<String> {
        let log = std::fs::read_to_string(self.scratch.path("log")).unwrap_or_default();
        let lines = log.lines().filter(|line| line.starts_with(prefix));
        lines.map(str::to_owned).collect()
    }
}
