//! `gpubench inspect` beside `cuobjdump -res-usage` on large libraries, and its growth with size.
//!
//! `cargo bench --bench inspect -- [LIBRARY...]` takes cuRAND if no library is named. It needs the
//! variables that `scripts/setup/parts/inspect.sh` exports.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

const ROUNDS: usize = 7;
const LEAST_SPEED_UP: f64 = 2.0;
/// Ten times the input may take this many times the time and the memory.
const GREATEST_GROWTH: f64 = 15.0;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    /// Peak resident memory, where the system tells.
    mebibytes: f64,
}

fn main() -> ExitCode {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let named = std::env::args().skip(1).filter(|a| !a.starts_with("--"));
    let mut libraries: Vec<PathBuf> = named.map(PathBuf::from).collect();
    if libraries.is_empty() {
        libraries.extend(variable("GPUBENCH_TEST_CURAND"));
    }
    let Some(toolkit) = variable("GPUBENCH_TEST_NVCC_13").filter(|_| !libraries.is_empty()) else {
        eprintln!("first source scripts/setup/common.sh and scripts/setup/parts/inspect.sh");
        return ExitCode::FAILURE;
    };
    let mut met = true;
    for library in &libraries {
        met &= outruns_cuobjdump(&toolkit.join("bin/cuobjdump"), library);
    }
    met &= grows_linearly();
    ExitCode::from(u8::from(!met))
}

fn inspect(file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpubench"));
    command.arg("inspect").arg(file);
    command
}

fn outruns_cuobjdump(cuobjdump: &Path, library: &Path) -> bool {
    let mut theirs = Command::new(cuobjdump);
    theirs.arg("-res-usage").arg(library);
    let mut json = inspect(library);
    json.arg("--json");
    let [theirs, ours, json] = side_by_side([theirs, inspect(library), json]);
    println!("{}", library.display());
    for (name, cost) in [
        ("cuobjdump", theirs),
        ("inspect", ours),
        ("inspect --json", json),
    ] {
        let (milliseconds, ratio) = (cost.seconds * 1e3, theirs.seconds / cost.seconds);
        println!(
            "  {name:15}{milliseconds:7.0} ms{:6.0} MiB{ratio:6.1}x",
            cost.mebibytes
        );
    }
    theirs.seconds >= LEAST_SPEED_UP * ours.seconds
}

fn grows_linearly() -> bool {
    let folder = tempfile::tempdir().unwrap();
    let log = |kernels: usize| {
        let path = folder.path().join(kernels.to_string());
        let entry = |n| format!("Function _Z1kILi{n}EEvPf:\nREG:32 STACK:0 SHARED:0 LOCAL:0\n");
        let entries: String = (0..kernels).map(entry).collect();
        std::fs::write(&path, format!("arch = sm_89\n{entries}")).unwrap();
        inspect(&path)
    };
    let [small, large] = side_by_side([log(10_000), log(100_000)]);
    let (time, memory) = (
        large.seconds / small.seconds,
        large.mebibytes / small.mebibytes,
    );
    println!("100,000 kernels against 10,000: {time:.1}x the time, {memory:.1}x the memory");
    time.max(memory) <= GREATEST_GROWTH
}

/// The median cost of each command, over rounds in which they take turns.
fn side_by_side<const N: usize>(mut commands: [Command; N]) -> [Cost; N] {
    let rounds: Vec<[Cost; N]> = (0..ROUNDS).map(|_| commands.each_mut().map(cost)).collect();
    std::array::from_fn(|position| {
        let mut costs: Vec<Cost> = rounds.iter().map(|round| round[position]).collect();
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        costs[ROUNDS / 2]
    })
}

fn cost(command: &mut Command) -> Cost {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mebibytes = wait(child.unwrap());
    let seconds = start.elapsed().as_secs_f64();
    Cost { seconds, mebibytes }
}

#[cfg(target_os = "linux")]
fn wait(child: std::process::Child) -> f64 {
    let mut status = -1;
    // SAFETY: zeros are a valid `rusage`, both pointers are to locals, and the child is ours.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "a command failed");
    usage.ru_maxrss as f64 / 1024.0
}

#[cfg(not(target_os = "linux"))]
fn wait(mut child: std::process::Child) -> f64 {
    assert!(child.wait().unwrap().success(), "a command failed");
    f64::NAN
}
