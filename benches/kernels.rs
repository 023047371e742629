//! `cargo bench`: every reference kernel on every available paradigm, through criterion.
//!
//! Criterion is given the device's time. Afterwards the ceilings are measured, and the results
//! and the roofline are saved under `gpubench-results/`.

use std::process::ExitCode;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use gpubench::report::{self, RooflineOptions};
use gpubench::{Benchmark, Launcher};

const RESULTS: &str = "gpubench-results/cargo-bench.json";
const CHART: &str = "gpubench-results/cargo-bench.svg";

fn sample(criterion: &mut Criterion, launcher: &mut Launcher<'_>) {
    let point = launcher.point().clone();
    let mut group = criterion.benchmark_group(&point.paradigm);
    // A matrix product's elements are its FLOP; the other kernels are judged by their bytes.
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(match point.cells {
            None => Throughput::Elements(point.flop.unwrap_or(0.0) as u64),
            Some(_) => Throughput::BytesDecimal(point.compulsory_bytes.unwrap_or(0.0) as u64),
        });
    let id = BenchmarkId::new(point.name(), point.size.as_deref().unwrap_or_default());
    group.bench_function(id, |bencher| {
        bencher.iter_custom(|launches| {
            launcher
                .time(launches)
                .expect("the kernel ran when it was checked")
        });
    });
    group.finish();
}

fn run() -> gpubench::Result<ExitCode> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let results = Benchmark::new().run_with(|launcher| sample(&mut criterion, launcher))?;
    criterion.final_summary();
    if !results.points.is_empty() {
        print!("{}", report::table(&results));
        results.save(RESULTS)?;
        println!("saved results: {RESULTS}");
        for path in report::save_charts(&results, CHART, &RooflineOptions::default())? {
            println!("saved chart: {}", path.display());
        }
    }
    Ok(ExitCode::from(u8::from(results.has_failures())))
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
