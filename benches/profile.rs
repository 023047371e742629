//! The analysis of an nsys export against SQLite's scan of the same file, side by side.
//!
//! `cargo bench --bench profile [SAMPLES]`. The targets, for two million samples of three
//! metrics, are twice the scan and 150 MB.

#[path = "../tests/profile/export.rs"]
mod export;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use export::{Export, STEP};
use gpubench::internals::profile::{ReadOptions, read};

const REPEATS: usize = 3;
const SAMPLES_PER_RANGE: i64 = 20;
const ANALYSE: &str = "--analyse";

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, path] = arguments.as_slice()
        && flag == ANALYSE
    {
        return analyse(Path::new(path));
    }
    let samples = arguments
        .iter()
        .find_map(|a| a.parse().ok())
        .unwrap_or(2_000_000);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.sqlite");
    Export::new(&path, 1).busy(0, (0, (samples - 1) * STEP), 80, 60);
    println!(
        "{samples} samples of three metrics\n ranges   names  scan [s]  analysis [s]  ratio  memory [MB]"
    );
    let ranges = samples / SAMPLES_PER_RANGE;
    for (ranges, names) in [(0, 0), (ranges, 100), (ranges, ranges)] {
        set_ranges(&path, ranges, names);
        let (mut scan_s, mut analysis_s, mut megabytes) = (f64::MAX, f64::MAX, String::new());
        for _ in 0..REPEATS {
            scan_s = scan_s.min(seconds(|| scan(&path)));
            // A process of its own has a peak of memory of its own.
            let mut child = Command::new(std::env::current_exe().unwrap());
            analysis_s = analysis_s.min(seconds(|| {
                let output = child.arg(ANALYSE).arg(&path).output().unwrap();
                assert!(output.status.success());
                megabytes = String::from_utf8(output.stdout).unwrap();
            }));
        }
        let ratio = analysis_s / scan_s;
        println!(
            "{ranges:7} {names:7} {scan_s:9.2} {analysis_s:13.2} {ratio:6.2} {:>12}",
            megabytes.trim()
        );
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

fn set_ranges(path: &Path, ranges: i64, names: i64) {
    let connection = rusqlite::Connection::open(path).unwrap();
    connection
        .execute_batch("BEGIN; DELETE FROM NVTX_EVENTS")
        .unwrap();
    let export = Export(connection);
    for range in 0..ranges {
        let start = range * SAMPLES_PER_RANGE * STEP;
        let end = start + (SAMPLES_PER_RANGE - 1) * STEP;
        export.range(&format!("step {}", range % names), (start, end));
    }
}

/// Reads the four columns that any analysis needs, and does nothing with them.
fn scan(path: &Path) {
    let connection = rusqlite::Connection::open(path).unwrap();
    let query = "SELECT timestamp, typeId, metricId, value FROM GPU_METRICS";
    let mut statement = connection.prepare(query).unwrap();
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next().unwrap() {
        std::hint::black_box(
            [0, 1, 2, 3].map(|column| row.get_ref_unwrap(column).as_i64().unwrap()),
        );
    }
}

fn analyse(path: &Path) {
    let results = read(path, &ReadOptions::default()).unwrap();
    assert!(
        results
            .points
            .iter()
            .all(|point| point.bytes.dram.is_some())
    );
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    match peak.and_then(|kibibytes| kibibytes.parse::<f64>().ok()) {
        Some(kibibytes) => println!("{:.0}", kibibytes * 1024.0 / 1e6),
        None => println!("-"),
    }
}
