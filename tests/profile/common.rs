//! What these tests share.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::support::{Finished, Scratch, project_path};

#[track_caller]
pub fn assert_near(actual: &Value, expected: f64) {
    assert_within(actual, &expected.into(), 1e-9, "");
}

/// Both are null, or both are numbers that agree.
#[track_caller]
pub fn assert_within(actual: &Value, expected: &Value, tolerance: f64, what: &str) {
    let agree = match (actual.as_f64(), expected.as_f64()) {
        (Some(a), Some(b)) => (a - b).abs() <= tolerance * b.abs(),
        _ => actual.is_null() && expected.is_null(),
    };
    assert!(agree, "{what}: {actual} is not {expected}");
}

pub fn points(finished: &Finished) -> Vec<Value> {
    finished.json()["points"].as_array().unwrap().clone()
}

#[track_caller]
pub fn in_region<'a>(points: &'a [Value], region: &str) -> &'a Value {
    let found = points
        .iter()
        .find(|point| point["region"].as_str().unwrap_or("") == region);
    found.unwrap_or_else(|| panic!("no region `{region}` in {points:#?}"))
}

/// Runs gpubench with the words of `line`, and then `more`.
pub fn run(scratch: &Scratch, line: &str, more: &[&str]) -> Finished {
    scratch.gpubench(&[&Vec::from_iter(line.split_whitespace()), more].concat())
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

pub fn tool(name: &str) -> String {
    text(&project_path("tests/profile/tools").join(name)).to_owned()
}

/// A folder with copies of the benchmark's double under `names`, and [`ncu_csv`] to replay.
pub fn with_programs(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for name in names {
        // A copy written by this process could still be open in a child that another test forks.
        let mut install = std::process::Command::new("install");
        install
            .args(["-D", &tool("benchmark")])
            .arg(scratch.path(name));
        assert!(install.status().unwrap().success());
    }
    scratch.write("replay.csv", ncu_csv(&LAUNCHES));
    scratch
}

/// The calls of `program` that the doubles have logged, each as its arguments.
pub fn calls(scratch: &Scratch, program: &str) -> Vec<Vec<String>> {
    let log = std::fs::read_to_string(scratch.path("calls.log")).unwrap_or_default();
    let here = format!("{}/", text(&scratch.path("").canonicalize().unwrap()));
    let lines = log
        .lines()
        .filter_map(|line| line.strip_prefix(program)?.strip_prefix('|'));
    lines
        .map(|line| {
            line.split('|')
                .map(|word| word.replace(&here, ""))
                .collect()
        })
        .collect()
}

pub fn csv_rows(path: &Path) -> (Vec<String>, Vec<HashMap<String, String>>) {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let header = reader
        .headers()
        .unwrap()
        .iter()
        .map(str::to_owned)
        .collect();
    (header, reader.deserialize().map(Result::unwrap).collect())
}

/// A kernel's signature, region, milliseconds, and the letter and count of its fma instructions.
pub type Launch = (&'static str, &'static str, f64, char, f64);

pub const LAUNCHES: [Launch; 3] = [
    ("fill(float *)", "", 0.5, 'f', 0.0),
    ("void ns::force<float>(float *, int)", "step", 2.0, 'f', 4e9),
    ("move(float *)", "step", 1.0, 'f', 0.0),
];

/// A details page in which each launch moves 1 GB, under peaks of 20 TFLOP/s and 1.28 TB/s.
pub fn ncu_csv(launches: &[Launch]) -> String {
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(Vec::new());
    let header = "ID,thread Domain:Push/Pop_Range:PL_Type,Kernel Name,Block Size,Grid Size,CC,Metric Name,Metric Unit,Metric Value";
    writer.write_record(header.split(',')).unwrap();
    for (id, (kernel, region, milliseconds, letter, count)) in launches.iter().enumerate() {
        let instructions =
            |name: &str| format!("sm__sass_thread_inst_executed_op_{name}_pred_on.sum");
        let mut metrics = vec![
            (
                "gpu__time_duration.sum".to_owned(),
                "msecond",
                *milliseconds,
            ),
            ("sm__cycles_elapsed.avg.per_second".to_owned(), "Ghz", 1.25),
            ("dram__bytes.sum".to_owned(), "Gbyte", 1.0),
            ("lts__t_bytes.sum".to_owned(), "byte", 3e9),
            (
                "dram__bytes.sum.peak_sustained".to_owned(),
                "byte/cycle",
                128.0,
            ),
            ("dram__cycles_elapsed.avg.per_second".to_owned(), "hz", 1e10),
        ];
        for own in ['f', 'd', 'h'] {
            let fma = instructions(&format!("{own}fma"));
            metrics.push((format!("{fma}.peak_sustained"), "inst/cycle", 8000.0));
            metrics.push((fma, "inst", if own == *letter { *count } else { 0.0 }));
            metrics.extend(
                ["add", "mul"].map(|op| (instructions(&format!("{own}{op}")), "inst", 0.0)),
            );
        }
        let ranges = match *region {
            "" => String::new(),
            name => format!("7  \"<default domain>:{name}:none:none:none:none:ASCII:{name}\" "),
        };
        for (name, unit, value) in metrics {
            let (id, value) = (id.to_string(), value.to_string());
            let cells = [
                &id,
                &ranges,
                *kernel,
                "(128, 1, 1)",
                "(64, 2, 1)",
                "8.9",
                &name,
                unit,
                &value,
            ];
            writer.write_record(cells).unwrap();
        }
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

/// Made-up ceilings of `name`: 40 TFLOP/s (at 2.5 GHz) and 1 TB/s in theory, 90% of that measured.
pub fn ceilings_json(name: &str) -> String {
    let ceilings = [("fp32", 40e12), ("fp64", 0.625e12), ("dram", 1e12)].into_iter().flat_map(|(ceiling, value)| {
        let unit = if ceiling == "dram" { "B/s" } else { "FLOP/s" };
        [("theoretical", value, Some(2.5e9)), ("measured", 0.9 * value, None)].map(|(origin, value, clock)| {
            serde_json::json!({"paradigm": "cuda", "device": name, "name": ceiling, "unit": unit,
                "value": value, "origin": origin, "clock_hz": clock})
        })
    });
    let device = serde_json::json!({"id": name, "name": name, "paradigm": "cuda"});
    serde_json::json!({"format": 1, "devices": [device], "ceilings": Vec::from_iter(ceilings)})
        .to_string()
}
