//! The published model, digit for digit.

use serde_json::Value;

use crate::support::{Outcome, Scratch, project_path};
use crate::{assert_near, example};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![every_value_of_the_cases, the_papers_headlines]
}

fn every_value_of_the_cases() -> Outcome {
    let path = project_path("tests/predict/data/cases.json");
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let arguments = [
        "predict",
        path.to_str().unwrap(),
        "--model=published",
        "--json",
    ];
    let results = Scratch::new().gpubench(&arguments).exits(0).json();
    assert_eq!(cases.len(), 19);
    assert_eq!(results["devices"].as_array().unwrap().len(), 2);
    for (index, case) in cases.iter().enumerate() {
        for (name, expected) in case["expected"].as_object().unwrap() {
            let found = &results["points"][index]["metrics"][name];
            let agrees = match expected.as_f64().zip(found.as_f64()) {
                Some((expected, found)) => (found - expected).abs() <= 1e-9 * expected.abs(),
                None => found == expected,
            };
            assert!(agrees, "{} {name}: {found}, not {expected}", case["name"]);
        }
    }
    Ok(())
}

fn the_papers_headlines() -> Outcome {
    for (name, glups, bound) in [
        ("1d", 19.953, "DRAM"),
        ("2d", 86.550, "DRAM"),
        ("3d", 50.173, "L2"),
    ] {
        let file = example(&format!("published-{name}"));
        let results = Scratch::new().gpubench(&["predict", &file, "--model=published", "--json"]);
        let point = &results.exits(0).json()["points"][0];
        let rate = point["cells"].as_f64().unwrap() / point["duration_s"].as_f64().unwrap();
        assert_near(rate / 1e9, glups, 5e-5);
        assert_eq!(point["metrics"]["limV3"], bound);
    }
    Ok(())
}
