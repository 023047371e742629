//! One file of each stored format, as a release wrote it. They are never edited: every later
//! release must open them whole. The description is in `tests/described/data`.

use gpubench::model::Results;
use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Outcome, Scratch, project_path};
use crate::words;

const FORMAT_1: &str = "tests/run/data/format-1";

pub fn trials() -> Vec<Trial> {
    crate::trials![results_open_whole, a_tuning_record_is_understood]
}

/// Keys may have been added since, but none may be lost or changed.
fn assert_kept(path: &str, stored: &Value, opened: &Value) {
    match stored {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, value)| assert_kept(&format!("{path}.{key}"), value, &opened[key])),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| assert_kept(path, item, &opened[index])),
        _ => assert_eq!(stored, opened, "{path}"),
    }
}

fn results_open_whole() -> Outcome {
    let path = project_path(FORMAT_1).join("results.json");
    let stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_kept(
        "",
        &stored,
        &serde_json::from_str(&Results::load(&path).unwrap().to_json()).unwrap(),
    );
    Scratch::new()
        .gpubench(&["report", path.to_str().unwrap()])
        .exits(0)
        .says("triad/tuned");
    Ok(())
}

/// The record is given this machine's device, driver and kernel, which it must match to be used.
fn a_tuning_record_is_understood() -> Outcome {
    let (scratch, case) = (
        Scratch::new(),
        "--paradigm cpu --kernel triad --variant tuned --size 4096",
    );
    scratch
        .gpubench(&words(&format!("tune {case} --budget 0.1")))
        .exits(0);
    let path = std::fs::read_dir(scratch.path("cache/tuning"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let read = |path: &std::path::Path| {
        serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()
    };
    let (fresh, mut stored) = (
        read(&path),
        read(&project_path(FORMAT_1).join("tuning.json")),
    );
    for key in ["device", "driver", "source_fingerprint"] {
        stored[key] = fresh[key].clone();
    }
    stored["parameters"]["width"] = fresh["parameters"]["width"].clone();
    std::fs::write(path, stored.to_string()).unwrap();
    let results = scratch
        .gpubench(&words(&format!("run {case} --quick --no-ceilings --json")))
        .exits(0)
        .json();
    assert_eq!(results["points"][0]["autotuned"], true);
    assert_eq!(results["points"][0]["parameters"], stored["parameters"]);
    Ok(())
}
