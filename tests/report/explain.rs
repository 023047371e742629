//! The account of what holds a kernel back.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::documents::{self, ceiling, point, push, results, simple, triad, with};
use crate::support::{self, Outcome, Scratch};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        the_bound_comes_with_its_share_and_the_gain,
        each_finding_needs_its_figure,
        nvidias_samples_get_nvidias_diagnosis,
    ]
}

fn account_of(document: Value) -> String {
    let mut results = results(document);
    gpubench::internals::analysis::explain(&mut results);
    let account = &results.points[0].account;
    assert!(
        account
            .iter()
            .all(|sentence| sentence.contains(char::is_numeric)),
        "{account:?}"
    );
    account.join(" ")
}

#[track_caller]
fn assert_says(account: &str, words: &str) {
    assert!(account.contains(words), "no `{words}` in: {account}");
}

fn the_bound_comes_with_its_share_and_the_gain() -> Outcome {
    assert_eq!(
        account_of(simple(vec![triad(1e-3)])),
        "Bound by DRAM bandwidth: 800 GB/s is 80% of the roof of 1.00 TB/s. \
         At the roof, the same work and traffic would take 800 µs, 1.25 times as fast."
    );
    let compute = account_of(simple(vec![point("cuda", "matmul", 1e-3, 30e9, 1e7)]));
    assert_says(
        &compute,
        "Bound by FP32 arithmetic: 30.0 TFLOP/s is 60% of the roof",
    );
    let slow = account_of(documents::full());
    assert_says(&slow, "undetermined");
    assert_says(&slow, "matmul/tuned does the same work 8.82 times as fast");
    let roofless = account_of(with(simple(vec![triad(1e-3)]), json!({"ceilings": []})));
    assert_says(&roofless, "--ceilings");
    assert_says(
        &account_of(simple(vec![triad(0.4e-3)])),
        "the roof is wrong",
    );
    Ok(())
}

fn each_finding_needs_its_figure() -> Outcome {
    let launch = json!({"grid": [5, 5, 1], "block": [256, 1, 1], "dynamic_shared_bytes": 0});
    let occupancy = json!({"blocks_per_sm": 1, "warps_per_sm": 8, "occupancy_percent": 16.7, "limited_by": ["registers"]});
    let findings = [
        (
            json!({"bytes_origin": "counted", "compulsory_bytes": 2e8}),
            "4 times the compulsory 200 MB",
        ),
        (
            json!({"occupancy": occupancy}),
            "17%, with 8 warps per multiprocessor, limited by registers (40",
        ),
        (
            json!({"summary": {"resources": {"local_bytes": 96}}}),
            "96 B outside the registers",
        ),
        (
            json!({"summary": {"launch": launch}}),
            "25 blocks for 100 compute units leave 75% of them idle",
        ),
        (
            json!({"duration_s": 8e-6, "bytes": {"dram": 1e3}}),
            "an empty launch takes 4.00 µs",
        ),
        (
            json!({"telemetry": {"samples": 8, "throttled_samples": 6}}),
            "throttled in 6 of 8 readings",
        ),
        (
            json!({"samples_s": [3.04e-3, 4e-3, 4.96e-3]}),
            "noisy: its 3 samples spread by ±12%",
        ),
    ];
    let account = |changes: Value| {
        let mut document = simple(vec![with(triad(4e-3), changes)]);
        push(
            &mut document,
            "ceilings",
            ceiling("cuda", "launch_latency", 4e-6),
        );
        account_of(document)
    };
    let plain = account(json!({}));
    for topic in [
        "compulsory",
        "Occupancy",
        "spills",
        "blocks",
        "launch",
        "throttled",
        "noisy",
    ] {
        assert!(!plain.contains(topic), "{plain}");
    }
    for (changes, words) in findings {
        assert_says(&account(changes), words);
    }
    Ok(())
}

fn nvidias_samples_get_nvidias_diagnosis() -> Outcome {
    let samples = support::installed("GPUBENCH_NCU_SAMPLES")?;
    let account = |name: &str| {
        let mut files = walkdir::WalkDir::new(&samples).into_iter().flatten();
        let file = files
            .find(|file| file.file_name() == &*format!("{name}.ncu-rep"))
            .unwrap();
        let arguments = [
            "report",
            file.path().to_str().unwrap(),
            "--explain",
            "--json",
        ];
        results(Scratch::new().gpubench(&arguments).exits(0).json()).points[0]
            .account
            .join(" ")
    };
    assert_says(&account("sobelDouble"), "Bound by FP64");
    assert!(!account("sobelFloat").contains("FP64"));
    assert_says(
        &account("addConstDouble3"),
        "moves 3 times the sectors it needs",
    );
    assert!(!account("addConstDouble").contains("sectors"));
    Ok(())
}
