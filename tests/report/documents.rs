//! Made-up result documents with round figures.
#![allow(dead_code, reason = "the benchmarks use a part")]

use gpubench::model::Results;
use serde_json::{Value, json};

pub const GPU: &str = "Made-up GPU";
pub const HOSTILE: &str =
    "=1+1 </script><img src=x onerror=alert(1)> <!-- \"a\" & 'b' | \u{1b}[31m";

/// `base` with the fields of `changes` set.
pub fn with(mut base: Value, changes: Value) -> Value {
    for (key, value) in changes.as_object().unwrap() {
        base[key] = value.clone();
    }
    base
}

pub fn device(paradigm: &str) -> Value {
    json!({
        "id": GPU, "name": GPU, "paradigm": paradigm, "kind": "gpu", "index": 0,
        "host": "node1", "driver": "580.1", "compute_units": 100,
    })
}

pub fn ceiling(paradigm: &str, name: &str, value: f64) -> Value {
    let unit = match name {
        "launch_latency" => "s",
        _ if name.contains("fp") || name.starts_with("tensor") => "FLOP/s",
        _ => "B/s",
    };
    json!({
        "paradigm": paradigm, "device": GPU, "name": name, "value": value, "unit": unit,
        "verified": true, "samples": samples(value),
    })
}

/// Eleven samples with a spread of 0.5% around `median`.
pub fn samples(median: f64) -> Vec<f64> {
    let steps = [0, 3, -2, 5, -4, 1, -1, 4, -5, 2, -3];
    steps
        .map(|step| median * (1.0 + 0.002 * f64::from(step)))
        .to_vec()
}

/// A verified fp32 point; `name` is `kernel/variant` or a kernel.
pub fn point(paradigm: &str, name: &str, seconds: f64, flop: f64, bytes: f64) -> Value {
    let (kernel, variant) = match name.split_once('/').filter(|_| name != HOSTILE) {
        Some((kernel, variant)) => (kernel, Some(variant)),
        None => (name, None),
    };
    json!({
        "paradigm": paradigm, "device": GPU, "kernel": kernel, "variant": variant,
        "precision": "fp32", "size": "4096x4096", "verified": true, "timer": "device", "cache": "warm",
        "duration_s": seconds, "samples_s": samples(seconds), "flop": flop,
        "bytes": {"dram": bytes}, "bytes_origin": "modelled", "compulsory_bytes": bytes,
        "summary": {"source_fingerprint": "00000000000000aa", "resources": {"registers": 40}},
    })
}

/// These points under roofs of 50 TFLOP/s and 1 TB/s, through CUDA.
pub fn simple(points: Vec<Value>) -> Value {
    json!({
        "format": 1,
        "devices": [device("cuda")],
        "ceilings": [ceiling("cuda", "fp32", 50e12), ceiling("cuda", "dram", 1e12)],
        "points": points,
    })
}

/// A kernel at 80% of the DRAM roof of [`simple`], if it takes 1 ms.
pub fn triad(seconds: f64) -> Value {
    point("cuda", "triad", seconds, 1e8, 8e8)
}

fn all_ceilings(paradigm: &str, scale: f64) -> Vec<Value> {
    let measured = |name, value: f64| ceiling(paradigm, name, value * scale);
    let cache =
        |name, value, bytes: u64| with(measured(name, value), json!({"capacity_bytes": bytes}));
    let theoretical = |name, value| {
        with(
            ceiling(paradigm, name, value),
            json!({"origin": "theoretical"}),
        )
    };
    vec![
        measured("fp16", 96e12),
        measured("fp32", 50e12),
        measured("fp64", 0.8e12),
        measured("tensor_fp16", 330e12),
        cache("l1", 20e12, 8 << 20),
        cache("l2", 4e12, 64 << 20),
        measured("shared", 24e12),
        measured("dram", 1e12),
        measured("launch_latency", 4e-6),
        theoretical("fp32", 54e12),
        theoretical("fp64", 0.84e12),
        theoretical("dram", 1.1e12),
    ]
}

fn all_points(paradigm: &str, slowdown: f64) -> Vec<Value> {
    let kernels = [
        ("matmul/naive", 30e-3, 137e9, 2e8),
        ("matmul/tiled", 18e-3, 137e9, 2e8),
        ("matmul/tuned", 3.4e-3, 137e9, 2e8),
        ("stencil2d5/naive", 0.9e-3, 4e8, 5e8),
        ("stencil2d5/tuned", 0.55e-3, 4e8, 5e8),
        ("stencil3d7/naive", 1.9e-3, 11e8, 1e9),
        ("stencil3d7/tuned", 1.2e-3, 11e8, 1e9),
        ("stencil3d25/naive", 4e-3, 39e8, 1e9),
        ("stencil3d25/tuned", 1.6e-3, 39e8, 1e9),
        ("triad", 1e-3, 1.6e8, 9.6e8),
    ];
    let details = json!({
        "occupancy": {"blocks_per_sm": 2, "warps_per_sm": 16, "occupancy_percent": 33.3, "limited_by": ["registers"]},
        "telemetry": {"samples": 20, "sm_clock_hz": 2.5e9, "power_w": 310.0, "temperature_c": 61.0},
    });
    let made = |(name, seconds, flop, bytes): (&str, f64, f64, f64)| {
        with(
            point(paradigm, name, seconds * slowdown, flop, bytes),
            details.clone(),
        )
    };
    kernels.map(made).to_vec()
}

/// One GPU through three paradigms, of which the first two have the same roofs.
pub fn full() -> Value {
    let paradigms = [
        ("cuda", 1.0, 1.0),
        ("opencl", 0.99, 1.3),
        ("vulkan", 0.8, 1.6),
    ];
    let sweep = (20..31).map(|power: u32| {
        let rate = [20e12, 4e12, 1e12][usize::from(power > 23) + usize::from(power > 26)];
        json!({"working_set_bytes": 1u64 << power, "bytes_per_s": rate})
    });
    let marker = |name, start: f64, end: f64| json!({"paradigm": "cuda", "device": GPU, "name": name, "start_s": 1.8e9 + start, "end_s": 1.8e9 + end});
    let readings = (0..40).map(f64::from).map(|tick| {
        json!({"device": GPU, "time_s": 1.8e9 + tick / 10.0, "sm_clock_hz": 2.5e9 - tick * 1e7, "power_w": 200.0 + tick * 5.0})
    });
    json!({
        "format": 1,
        "runs": [{"version": "0.1.0", "command": ["gpubench", "run", "-o", "my results.json"], "host": "node1"}],
        "devices": paradigms.map(|(name, ..)| device(name)),
        "ceilings": paradigms.map(|(name, scale, _)| all_ceilings(name, scale)).concat(),
        "points": paradigms.map(|(name, _, slowdown)| all_points(name, slowdown)).concat(),
        "sweeps": [{"paradigm": "cuda", "device": GPU, "steps": sweep.collect::<Value>()}],
        "markers": [marker("dram", 0.5, 1.5), marker("ceilings", 0.0, 2.0), marker("matmul/tuned", 2.5, 4.0)],
        "telemetry": readings.collect::<Value>(),
    })
}

pub fn push(document: &mut Value, list: &str, item: Value) {
    document[list].as_array_mut().unwrap().push(item);
}

/// `document` as measured on GPU `index` of `host`.
pub fn on_node(mut document: Value, host: &str, index: u32) -> Value {
    for device in document["devices"].as_array_mut().unwrap() {
        let identity = json!({"host": host, "index": index, "uuid": format!("{host}-{index}")});
        *device = with(device.take(), identity);
    }
    document
}

pub fn results(document: Value) -> Results {
    let mut results: Results = serde_json::from_value(document).unwrap();
    results.place_points();
    results
}
