//! gpubench beside clpeak, CLBlast and OpenBLAS, in one run on the same devices.
//!
//! `cargo bench --bench peers [-- ceilings kernels costs]` prints each ratio with its target.
//! `scripts/setup/peers` installs the peers.

mod peers;

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Instant;

use gpubench::model::Results;
use tempfile::TempDir;

const PARADIGMS: [&str; 4] = ["cpu", "opencl", "vulkan", "wgpu"];
const ROUNDS: usize = 5;
const COST_ROUNDS: usize = 3;

/// Every reading of each figure. All sides take turns, so that a drift favours none.
#[derive(Default)]
struct Readings(BTreeMap<String, Vec<f64>>);

impl Readings {
    fn add(&mut self, name: String, value: Option<f64>) {
        self.0.entry(name).or_default().extend(value);
    }

    fn all(&self, name: &str) -> &[f64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    fn median(&self, name: &str) -> f64 {
        median(self.all(name).to_vec())
    }

    /// The furthest that a reading lies from the median, as a fraction of it.
    fn deviation(&self, name: &str) -> f64 {
        let deviations = self
            .all(name)
            .iter()
            .map(|value| (value / self.median(name) - 1.0).abs());
        deviations.reduce(f64::max).unwrap_or(f64::NAN)
    }

    /// The median of the rounds' ratios. With no `least`, it is only for information.
    fn ratio(&self, ours: &str, theirs: &str, least: Option<f64>) {
        let pairs = self.all(ours).iter().zip(self.all(theirs).iter().cycle());
        let ratio = median(pairs.map(|(a, b)| a / b).collect());
        let [a, b] = [ours, theirs].map(|name| self.median(name) / 1e9);
        row(
            &format!("{ours} / {theirs}"),
            &format!("{ratio:.3}  ({a:.1} / {b:.1} G/s)"),
            least.map(|least| (format!("at least {least:.3}"), ratio >= least)),
        );
    }

    /// A kernel's share of a ceiling, by its median and by its fastest sample.
    fn share(&self, kernel: &str, ceiling: &str, least: Option<f64>) {
        self.ratio(kernel, ceiling, least);
        self.ratio(&format!("{kernel}, fastest"), ceiling, None);
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn row(what: &str, figure: &str, target: Option<(String, bool)>) {
    let verdict =
        target.map(|(target, met)| format!("{target}: {}", if met { "met" } else { "MISSED" }));
    println!("{what:<62} {figure:<30} {}", verdict.unwrap_or_default());
}

fn at_most(what: &str, value: f64, most: f64, unit: &str) {
    row(
        what,
        &format!("{value:.1} {unit}"),
        Some((format!("at most {most} {unit}"), value <= most)),
    );
}

/// A home with no tuning records and no compiled kernels, as on a new machine.
fn new_home() -> TempDir {
    tempfile::tempdir().expect("a temporary folder")
}

/// Runs gpubench, and returns its results, seconds and peak memory in MiB.
fn gpubench(folder: &TempDir, line: &str) -> (Results, f64, f64) {
    let mut command = Command::new("time");
    command
        .args(["-f", "%M", "-o", "memory", env!("CARGO_BIN_EXE_gpubench")])
        .args(line.split(' '))
        .args(["-o", "out.json"]);
    command
        .current_dir(folder)
        .env("XDG_CACHE_HOME", folder.path())
        .stdout(Stdio::null());
    let start = Instant::now();
    let output = command.output().expect("GNU time is installed");
    let seconds = start.elapsed().as_secs_f64();
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let kibibytes = std::fs::read_to_string(folder.path().join("memory"))
        .ok()
        .and_then(|text| text.trim().parse().ok());
    (
        Results::load(folder.path().join("out.json")).expect("results"),
        seconds,
        kibibytes.unwrap_or(f64::NAN) / 1024.0,
    )
}

fn add_ceilings(readings: &mut Readings, paradigm: &str) {
    let (results, ..) = gpubench(
        &new_home(),
        &format!("ceilings --quick --paradigm {paradigm}"),
    );
    for ceiling in results.ceilings {
        readings.add(format!("{paradigm} {}", ceiling.name), ceiling.value);
    }
}

fn ceilings() {
    let mut readings = Readings::default();
    for _ in 0..ROUNDS {
        PARADIGMS
            .iter()
            .for_each(|paradigm| add_ceilings(&mut readings, paradigm));
    }
    for (name, value) in peers::clpeak() {
        readings.add(format!("clpeak {name}"), value);
    }
    for name in ["fp32", "fp64", "dram"] {
        readings.ratio(
            &format!("opencl {name}"),
            &format!("cpu {name}"),
            Some(if name == "dram" { 0.95 } else { 0.92 }),
        );
        readings.ratio(
            &format!("opencl {name}"),
            &format!("clpeak {name}"),
            Some(1.0),
        );
    }
    readings.ratio("vulkan fp32", "cpu fp32", Some(0.35));
    readings.ratio("wgpu fp32", "cpu fp32", Some(0.35));
    readings.ratio("wgpu fp32", "vulkan fp32", Some(0.95));
    readings.ratio("vulkan dram", "cpu dram", Some(1.3 / 30.0));
    for paradigm in PARADIGMS {
        for (name, most) in [("fp32", 5.0), ("fp64", 5.0), ("dram", 10.0)] {
            let deviation = 100.0 * readings.deviation(&format!("{paradigm} {name}"));
            at_most(
                &format!("{paradigm} {name}, furthest of {ROUNDS} runs from the median"),
                deviation,
                most,
                "%",
            );
        }
    }
}

/// Adds the rates of the tuned kernels that `choice` names: FLOP for matmul, else bytes.
fn add_kernels(readings: &mut Readings, paradigm: &str, choice: &str) {
    let (results, ..) = gpubench(
        &new_home(),
        &format!("run --no-ceilings --variant tuned --paradigm {paradigm} {choice}"),
    );
    for point in results.points {
        let (name, rate) = match (point.kernel.as_str(), point.roofline) {
            ("matmul", Some(place)) => {
                let routine = if point
                    .precision
                    .is_some_and(|precision| precision.bytes() == 4)
                {
                    "sgemm"
                } else {
                    "dgemm"
                };
                let size = point.size.unwrap_or_default();
                (
                    format!("{routine} {}", size.split('x').next().unwrap_or_default()),
                    place.flop_per_s,
                )
            }
            (kernel, place) => {
                let shape = if choice.contains("--size") {
                    " cube"
                } else {
                    ""
                };
                (
                    format!("{kernel}{shape}"),
                    place.and_then(|place| place.bytes_per_s),
                )
            }
        };
        // A ceiling is near its best sample, so on a busy machine only this compares like with like.
        let fastest_s = point.samples_s.iter().copied().reduce(f64::min);
        let gain = point
            .duration_s
            .zip(fastest_s)
            .map(|(usual, least)| usual / least);
        readings.add(
            format!("{paradigm} {name}, fastest"),
            rate.zip(gain).map(|(rate, gain)| rate * gain),
        );
        readings.add(format!("{paradigm} {name}"), rate);
    }
}

fn kernels() {
    let mut readings = Readings::default();
    for _ in 0..ROUNDS {
        for (paradigm, precisions, peer) in [
            ("cpu", "fp32,fp64", "OpenBLAS"),
            ("opencl", "fp32", "CLBlast"),
        ] {
            add_ceilings(&mut readings, paradigm);
            add_kernels(
                &mut readings,
                paradigm,
                "--kernel stencil2d5,stencil3d7,stencil3d25",
            );
            add_kernels(
                &mut readings,
                paradigm,
                "--kernel stencil3d7,stencil3d25 --size 320",
            );
            add_kernels(
                &mut readings,
                paradigm,
                &format!("--kernel matmul --size 1024,2048 --precision {precisions}"),
            );
            for (name, rate) in peers::in_child(peer) {
                readings.add(format!("{peer} {name}"), Some(rate));
            }
        }
        for paradigm in ["vulkan", "wgpu"] {
            add_kernels(&mut readings, paradigm, "--kernel matmul --size 1024");
        }
    }
    readings.ratio("cpu fp32", "OpenBLAS sgemm 2048", Some(1.05));
    for size in peers::SIZES {
        for routine in ["sgemm", "dgemm"] {
            readings.ratio(
                &format!("cpu {routine} {size}"),
                &format!("OpenBLAS {routine} {size}"),
                Some(0.9),
            );
        }
        readings.share(&format!("cpu sgemm {size}"), "cpu fp32", Some(0.6));
        readings.share(&format!("opencl sgemm {size}"), "opencl fp32", Some(0.75));
        readings.ratio(
            &format!("opencl sgemm {size}"),
            &format!("CLBlast sgemm {size}"),
            Some(6.0),
        );
    }
    for paradigm in ["vulkan", "wgpu"] {
        readings.ratio(&format!("{paradigm} sgemm 1024"), "cpu fp32", Some(0.015));
    }
    let stencils = [
        ("2d5", Some(0.8)),
        ("3d7", Some(0.8)),
        ("3d25", Some(0.5)),
        ("3d7 cube", None),
        ("3d25 cube", None),
    ];
    for paradigm in ["cpu", "opencl"] {
        for (stencil, least) in stencils {
            readings.share(
                &format!("{paradigm} stencil{stencil}"),
                &format!("{paradigm} dram"),
                least,
            );
        }
    }
}

fn costs() {
    let commands = PARADIGMS.map(|paradigm| {
        [
            ("run", 30.0),
            ("run --quick", 10.0),
            ("ceilings --quick", 5.0),
        ]
        .map(|(command, most_s)| (format!("{command} --paradigm {paradigm}"), most_s))
    });
    let mut readings = Readings::default();
    for (line, _) in (0..COST_ROUNDS).flat_map(|_| commands.as_flattened()) {
        let home = new_home();
        let (results, seconds, mebibytes) = gpubench(&home, line);
        let shares = (results.points.iter()).filter_map(|point| point.roofline?.share_of_roof);
        let share = shares.reduce(f64::max).map(|share| 100.0 * share);
        readings.add(format!("{line}: first time"), Some(seconds));
        readings.add(format!("{line}: memory"), Some(mebibytes));
        readings.add(format!("{line}: share of a roof"), share);
        // PoCL compiles slowly, and keeps what it has compiled.
        if line.ends_with("--quick --paradigm opencl") {
            readings.add(format!("{line}: again"), Some(gpubench(&home, line).1));
        }
    }
    for (line, most_s) in commands.as_flattened() {
        let figures = [
            ("first time", *most_s, "s"),
            ("again", *most_s, "s"),
            ("memory", 2048.0, "MiB"),
            ("share of a roof", 105.0, "%"),
        ];
        for (what, most, unit) in figures {
            let name = format!("{line}: {what}");
            let Some(highest) = readings.all(&name).iter().copied().reduce(f64::max) else {
                continue;
            };
            let value = if unit == "s" {
                readings.median(&name)
            } else {
                highest
            };
            at_most(&name, value, most, unit);
        }
    }
}

fn main() {
    if peers::as_child() {
        return;
    }
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (name, section) in [
        ("ceilings", ceilings as fn()),
        ("kernels", kernels),
        ("costs", costs),
    ] {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            println!("\n{name}");
            section();
        }
    }
}
