//! A criterion benchmark of a kernel of your own, timed by the device's clock:
//! `cargo run --release --example criterion -- --bench`. In your crate this file goes in `benches/`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gpubench::Benchmark;

fn saxpy(criterion: &mut Criterion) {
    let description = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/saxpy.toml");
    let benchmark = Benchmark::new()
        .spec(description)
        .unwrap()
        .without_ceilings();
    let mut group = criterion.benchmark_group("saxpy");
    let results = benchmark.run_with(|kernel| {
        let point = kernel.point();
        group.throughput(Throughput::Bytes(point.compulsory_bytes.unwrap() as u64));
        group.bench_function(point.paradigm.clone(), |bencher| {
            bencher.iter_custom(|launches| kernel.time(launches).unwrap());
        });
    });
    group.finish();
    let results = results.unwrap();
    assert!(!results.has_failures(), "{}", results.to_json());
}

criterion_group!(benches, saxpy);
criterion_main!(benches);
