//! The analysis of nsys samples, on generated traces of known truth.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::common::{assert_near, ceilings_json, in_region, points, run};
use crate::export::{Export, GPU, MS};
use crate::support::{Outcome, Scratch};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        subtraction_removes_the_first_call_and_keeps_one_off_phases,
        without_a_reference_totals_are_divided_only_if_asked,
        transfer_phases_are_dropped,
        each_name_gets_a_row_and_counts_its_work_once,
        each_gpu_is_analysed_alone,
        kernels_belong_to_the_range_that_launched_them,
        bytes_follow_the_theoretical_peak_and_roofs_the_measured_one,
    ]
}

fn analyse(scratch: &Scratch, more: &str) -> Vec<Value> {
    points(
        &run(
            scratch,
            &format!("profile --profiler nsys -s -d . -r . --no-csv --json {more}"),
            &[],
        )
        .exits(0),
    )
}

fn subtraction_removes_the_first_call_and_keeps_one_off_phases() -> Outcome {
    let scratch = Scratch::new();
    Export::benchmark(&scratch.path("app.sqlite"), 20);
    Export::benchmark(&scratch.path("app.ref.sqlite"), 1);
    let points = analyse(&scratch, "--analytic-flop solve=1e9");
    let (init, solve) = (in_region(&points, "init"), in_region(&points, "solve"));
    assert_near(&solve["duration_s"], 2e-3);
    assert_near(&solve["bytes"]["dram"], 1.2e9);
    assert_near(&solve["flop"], 1e9);
    assert_eq!(
        solve["labels"]["signature"],
        "sampled compute activity: 20 compute window(s), minus a 7.000 ms reference run, over 19 call(s)"
    );
    assert_near(&init["duration_s"], 3e-3);
    assert!(init["flop"].is_null());
    assert!(
        init["labels"]["signature"]
            .as_str()
            .unwrap()
            .ends_with("entered 1 time(s) in both runs")
    );
    Ok(())
}

fn without_a_reference_totals_are_divided_only_if_asked() -> Outcome {
    let scratch = Scratch::new();
    Export::benchmark(&scratch.path("app.sqlite"), 5);
    for (more, calls) in [("", 5.0), ("-O iterations=5", 1.0)] {
        let points = analyse(&scratch, &format!("--analytic-flop solve=1e9 {more}"));
        assert_near(&in_region(&points, "solve")["duration_s"], calls * 3e-3);
        assert_near(&in_region(&points, "solve")["flop"], calls * 1e9);
    }
    Ok(())
}

fn transfer_phases_are_dropped() -> Outcome {
    let scratch = Scratch::new();
    Export::new(&scratch.path("app.sqlite"), 1)
        .busy(0, (0, 4 * MS), 20, 90)
        .busy(0, (5 * MS, 7 * MS), 95, 30)
        .busy(0, (8 * MS, 8 * MS + MS / 10), 100, 100)
        .busy(0, (9 * MS, 12 * MS), 1, 100);
    let point = &analyse(&scratch, "")[0];
    assert_near(&point["duration_s"], 2e-3);
    assert_near(&point["bytes"]["dram"], 6e8);
    assert_eq!(point["metrics"]["windows_dropped"], 1);
    assert_near(
        &analyse(&scratch, "-O activity-ratio=0.1")[0]["duration_s"],
        6e-3,
    );
    Ok(())
}

fn each_name_gets_a_row_and_counts_its_work_once() -> Outcome {
    let scratch = Scratch::new();
    Export::new(&scratch.path("app.sqlite"), 1)
        .busy(0, (0, 8 * MS), 90, 50)
        .range("recurse", (2 * MS, 4 * MS))
        .range("recurse", (0, 8 * MS))
        .range("inner", (MS, 2 * MS))
        .range("inner", (2 * MS, 4 * MS))
        .range("never closed", (99 * MS, 99 * MS));
    let points = analyse(&scratch, "");
    assert_eq!(points.len(), 2);
    for (region, seconds, entries) in [("recurse", 8e-3, 1), ("inner", 3e-3, 2)] {
        assert_near(&in_region(&points, region)["duration_s"], seconds);
        assert_eq!(in_region(&points, region)["metrics"]["entries"], entries);
    }
    Ok(())
}

fn each_gpu_is_analysed_alone() -> Outcome {
    let scratch = Scratch::new();
    Export::new(&scratch.path("app.sqlite"), 3)
        .busy(0, (0, 4 * MS), 90, 50)
        .busy(1, (3000, 2 * MS + 3000), 40, 10)
        .busy(2, (0, 4 * MS), 0, 0);
    let points = analyse(&scratch, "");
    assert_eq!(points.len(), 2);
    assert_ne!(points[0]["device"], points[1]["device"]);
    assert_near(&points[0]["bytes"]["dram"], 2e9);
    assert_near(&points[1]["bytes"]["dram"], 2e8);
    Ok(())
}

fn kernels_belong_to_the_range_that_launched_them() -> Outcome {
    let scratch = Scratch::new();
    Export::new(&scratch.path("app.sqlite"), 1)
        .range("launch", (0, MS))
        .kernel(10, (2 * MS, 5 * MS))
        .kernel(20, (4 * MS, 6 * MS))
        .busy(0, (2 * MS, 6 * MS), 90, 50);
    let point = &analyse(&scratch, "")[0];
    assert_near(&point["duration_s"], 4e-3);
    assert!(point["timer"] == "trace" && point["bytes"]["dram"].is_null());
    Ok(())
}

fn bytes_follow_the_theoretical_peak_and_roofs_the_measured_one() -> Outcome {
    let scratch = Scratch::new();
    Export::new(&scratch.path("app.sqlite"), 1).busy(0, (0, MS), 90, 50);
    scratch.write("same.json", ceilings_json(&format!("NVIDIA {GPU}")));
    scratch.write("other.json", ceilings_json("Test Double 9000 Ti"));
    for (file, roof) in [("same", 0.9e12), ("other", 1e12)] {
        let point = &analyse(&scratch, &format!("--ceilings {file}.json"))[0];
        assert_near(&point["bytes"]["dram"], 5e8);
        assert_near(&point["roofline"]["memory_roof"], roof);
    }
    run(&scratch, "report app.sqlite --ceilings other.json", &[]).says("gets none of the ceilings");
    run(&scratch, "report app.sqlite --peak-bandwidth 9e11", &[]).says("percentages of 1.00 TB/s");

    scratch.write("trace/BASE_UNLOCKED/FRAME.xls", "GPU frame time\t9\t2\t1\n");
    let share = "FBSP.Triage.dramc__throughput.avg.pct_of_peak_sustained_elapsed\t1\t25\t3\n";
    scratch.write("trace/BASE_UNLOCKED/GPUTRACE_FRAME.xls", share);
    let finished = run(
        &scratch,
        "report trace --json --ceilings same.json -H",
        &[GPU],
    );
    assert_near(&points(&finished.exits(0))[0]["bytes"]["dram"], 5e8);
    Ok(())
}
