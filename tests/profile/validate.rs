//! `gpubench validate`.

use libtest_mimic::Trial;

use crate::common::{LAUNCHES, assert_near, calls, ceilings_json, ncu_csv, points, run, tool};
use crate::export::{Export, MS};
use crate::support::{Outcome, Scratch, finish, program, project_path};
use crate::tables::{FIGURES, table};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        each_fault_of_a_table_is_named,
        a_locked_clock_is_allowed_for,
        ceilings_of_another_gpu_judge_nothing,
        a_profiler_is_refused_a_paradigm_that_it_cannot_see,
        a_sampler_is_held_against_the_timed_run,
        gpubench_marks_its_own_regions_for_likwid,
    ]
}

fn with_ceilings() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("c.json", ceilings_json("NVIDIA Card"));
    scratch
}

fn each_fault_of_a_table_is_named() -> Outcome {
    let scratch = with_ceilings();
    let kinds = |text: String, tolerance: &str| {
        scratch.write("t.csv", text);
        let finished = run(
            &scratch,
            "validate t.csv --ceilings c.json --json --tolerance",
            &[tolerance],
        );
        let findings = finished.json()["findings"].as_array().unwrap().clone();
        finished.exits(if findings.is_empty() { 0 } else { 3 });
        Vec::from_iter(findings.iter().map(|f| f["kind"].as_str().unwrap())).join(" ")
    };
    let changed = |index: usize, value: f64| {
        let mut figures = FIGURES;
        figures[index] = value;
        table(&[("Card", "FP32", "a", figures)])
    };
    assert_eq!(kinds(changed(3, 37e12), "1"), "");
    assert_eq!(kinds(changed(3, 48e12), "10"), "peak");
    assert_eq!(kinds(changed(3, 48e12), "25%"), "");
    assert_eq!(kinds(changed(3, 0.625e12), "10"), "wrong-precision");
    assert_eq!(kinds(changed(4, 1000.0), "10"), "unit");
    assert_eq!(kinds(changed(4, 8e12), "10"), "unit");
    assert_eq!(kinds(changed(4, 0.9e12), "5"), "measured-peak-in-sampler");
    assert_eq!(kinds(changed(2, 3e9), "10"), "above-roof");
    assert_eq!(
        kinds(changed(0, 0.002).replace(",0.002,", ",2.0,"), "10"),
        "unit"
    );
    run(&scratch, "validate t.csv --ceilings c.json", &[])
        .exits(3)
        .says("differ by 1000");
    Ok(())
}

fn a_locked_clock_is_allowed_for() -> Outcome {
    let scratch = with_ceilings();
    // Half of the ceilings' clock gives half of their arithmetic.
    let csv = ncu_csv(&LAUNCHES[1..2]).replace("\"128\"", "\"100\"");
    scratch.write("ncu.csv", &csv);
    let line = "validate ncu.csv --ceilings c.json -H Card --tolerance 1 --json";
    assert_near(
        &run(&scratch, line, &[]).exits(0).json()["peaks"][0]["theoretical"],
        20e12,
    );
    scratch.write("ncu.csv", csv.replace("\"8000\"", "\"16000\""));
    run(&scratch, line, &[]).exits(3).says("off by +100%");
    Ok(())
}

fn ceilings_of_another_gpu_judge_nothing() -> Outcome {
    let scratch = with_ceilings();
    for (hardware, words) in [("Other", "on that GPU"), ("", "--hardware")] {
        scratch.write("t.csv", table(&[(hardware, "FP32", "a", FIGURES)]));
        run(&scratch, "validate t.csv --ceilings c.json", &[])
            .exits(1)
            .says(words);
    }
    Ok(())
}

fn a_profiler_is_refused_a_paradigm_that_it_cannot_see() -> Outcome {
    let scratch = Scratch::new();
    run(
        &scratch,
        "validate --profiler likwid --paradigm vulkan",
        &[],
    )
    .exits(2)
    .says("cannot see");
    run(&scratch, "validate --profiler ngfx --paradigm opencl", &[])
        .exits(2)
        .says("cannot see");
    Ok(())
}

fn a_sampler_is_held_against_the_timed_run() -> Outcome {
    let scratch = Scratch::new();
    let line = "validate --profiler nsys --paradigm opencl --kernel triad --variant naive --size 100000 --iterations 2 -d kept --json";
    let validate = |tolerance: &str| {
        run(
            &scratch,
            line,
            &["--tolerance", tolerance, "--profiler-path", &tool("nsys")],
        )
    };
    Export::new(&scratch.path("replay.sqlite"), 1)
        .range("other", (0, MS))
        .busy(0, (0, MS), 90, 1);
    let missed = validate("10")
        .exits(3)
        .says("nsys missed triad")
        .says("is no GPU")
        .json();
    let case = &missed["cases"][0];
    let (name, bytes) = (
        case["kernel"].as_str().unwrap(),
        case["modelled_bytes"].as_f64().unwrap(),
    );
    assert!(
        calls(&scratch, "nsys")[0]
            .join(" ")
            .contains("run --paradigm opencl --precision fp32 --iterations 2")
    );

    std::fs::remove_file(scratch.path("replay.sqlite")).unwrap();
    let export = Export::new(&scratch.path("replay.sqlite"), 1);
    for start in [0, 10 * MS] {
        export
            .range(name, (start, start + 5 * MS))
            .busy(0, (start, start + 2 * MS), 90, 1);
    }
    drop(export);
    let case = &validate("10").exits(3).says("traffic of triad").json()["cases"][0];
    assert_near(&case["profiler_duration_s"], 2e-3);
    assert_near(
        &case["duration_error"],
        2e-3 / case["duration_s"].as_f64().unwrap() - 1.0,
    );
    assert_near(&case["bytes_error"], 2e7 / bytes - 1.0);
    validate("1e9").exits(0);
    Ok(())
}

fn gpubench_marks_its_own_regions_for_likwid() -> Outcome {
    let scratch = Scratch::new();
    let mut compile = std::process::Command::new(program("cc")?);
    compile
        .arg(project_path("tests/profile/liblikwid.c"))
        .args(["-shared", "-fPIC", "-o"]);
    finish(compile.arg(scratch.path("liblikwid.so.5"))).exits(0);
    let line = "profile --profiler likwid -O lib=. -O factor=1 --json --no-csv --";
    let inner = "run --paradigm cpu --kernel triad --variant naive --size 10000 --iterations 3";
    let inner = Vec::from_iter(
        [env!("CARGO_BIN_EXE_gpubench")]
            .into_iter()
            .chain(inner.split(' ')),
    );
    let point = &points(&run(&scratch, line, &inner).exits(0))[0];
    assert!(point["region"].as_str().unwrap().starts_with("triad"));
    assert_near(&point["bytes"]["dram"], 1500.0);
    Ok(())
}
