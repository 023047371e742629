//! How profiled points are named, and held against roofs.

use libtest_mimic::Trial;

use crate::common::{LAUNCHES, assert_near, ceilings_json, in_region, ncu_csv, points, run, text};
use crate::support::{Outcome, Scratch, sample};
use crate::tables::{FIGURES, table};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_locked_clock_is_named_under_measured_roofs,
        a_share_does_not_depend_on_other_files,
        a_point_without_flop_has_no_precision_and_a_note_in_the_chart,
        flop_rules_say_what_they_hit_and_assume,
        a_bound_is_named_from_half_of_the_roof_on,
        a_rated_bandwidth_passes_without_a_theoretical_ceiling,
        a_table_s_names_become_gpubench_s,
        a_json_name_is_refused_for_the_table,
        profiles_under_other_names_compare_as_runs,
    ]
}

const LOOP: &str = "profilers/nsys/a100-loop.sqlite";

fn a_locked_clock_is_named_under_measured_roofs() -> Outcome {
    let scratch = Scratch::new();
    for name in ["a.csv", "b.csv"] {
        scratch.write(name, ncu_csv(&[("gemm()", "", 10.0, 'f', 9e10)]));
    }
    scratch.write("c.json", ceilings_json("Card"));
    scratch.write("other.json", ceilings_json("Other"));
    let line = "report a.csv b.csv --hardware Card --ceilings other.json --ceilings c.json";
    run(&scratch, line, &[])
        .exits(0)
        .says("1.25 GHz")
        .says("90% of a peak")
        .says("none (in b.csv)");
    Ok(())
}

fn a_share_does_not_depend_on_other_files() -> Outcome {
    let scratch = Scratch::new();
    scratch.write("a.csv", ncu_csv(&LAUNCHES));
    scratch.write("b.csv", ncu_csv(&LAUNCHES).replace("\"128\"", "\"256\""));
    let all = points(&run(
        &scratch,
        "report a.csv b.csv --hardware Card --json",
        &[],
    ));
    assert_near(&all[2]["roofline"]["share_of_roof"], 1.0 / 1.28);
    assert_near(&all[5]["roofline"]["share_of_roof"], 1.0 / 2.56);
    assert_eq!(all[5]["roofline"]["bound"], "undetermined");
    Ok(())
}

fn a_point_without_flop_has_no_precision_and_a_note_in_the_chart() -> Outcome {
    let scratch = Scratch::new();
    scratch.write("a.csv", ncu_csv(&LAUNCHES));
    let all = points(&run(&scratch, "report a.csv --json --roofline a.svg", &[]));
    assert_eq!(all[1]["precision"], "fp32");
    assert!(all[2]["precision"].is_null());
    let chart = std::fs::read_to_string(scratch.path("a.svg")).unwrap();
    assert!(chart.contains("78% of the dram roof"));
    Ok(())
}

fn flop_rules_say_what_they_hit_and_assume() -> Outcome {
    let line = "report --analytic-flop [Profile_Loop]=5e10 --analytic-flop zzz=1";
    run(&Scratch::new(), line, &[text(&sample(LOOP)?)])
        .says("regions: ")
        .says("`zzz=1` hits no region")
        .says("fp32 assumed; give --precision");
    Ok(())
}

fn a_bound_is_named_from_half_of_the_roof_on() -> Outcome {
    let line = "report --json --analytic-flop Loop=5e10";
    let all = points(&run(&Scratch::new(), line, &[text(&sample(LOOP)?)]));
    assert_eq!(
        in_region(&all, "Profile_Loop")["roofline"]["bound"],
        "memory"
    );
    Ok(())
}

fn a_rated_bandwidth_passes_without_a_theoretical_ceiling() -> Outcome {
    let scratch = Scratch::new();
    scratch.write(
        "c.json",
        ceilings_json("Card").replace("theoretical", "supplied"),
    );
    let with_peak = |peak: f64| {
        let mut figures = FIGURES;
        (figures[3], figures[4]) = (36e12, peak);
        scratch.write("t.csv", table(&[("Card", "FP32", "a", figures)]));
        run(&scratch, "validate t.csv --ceilings c.json", &[])
    };
    with_peak(1.05e12)
        .exits(0)
        .says("passes as a theoretical one");
    with_peak(1.1e12).exits(3);
    Ok(())
}

fn a_table_s_names_become_gpubench_s() -> Outcome {
    let scratch = Scratch::new();
    scratch.write("t.csv", table(&[("Card", "FP32", "evaluate", FIGURES)]));
    let all = points(&run(&scratch, "report t.csv --json --roofline t.svg", &[]));
    assert_eq!(all[0]["paradigm"], "vulkan");
    assert_eq!(all[0]["labels"]["launch"], "0");
    let chart = std::fs::read_to_string(scratch.path("t.svg")).unwrap();
    assert!(chart.contains(">evaluate<") && !chart.contains(">compute window<"));
    Ok(())
}

fn a_json_name_is_refused_for_the_table() -> Outcome {
    run(&Scratch::new(), "profile -o p.json -- app", &[])
        .exits(2)
        .says("--json > p.json");
    Ok(())
}

fn profiles_under_other_names_compare_as_runs() -> Outcome {
    let scratch = Scratch::new();
    for (name, milliseconds) in [("a", 1.0), ("b", 1.01), ("c", 1.5), ("d", 1.51)] {
        let launch = ("gemm()", "", milliseconds, 'f', 4e9);
        scratch.write(&format!("{name}.csv"), ncu_csv(&[launch; 2]));
    }
    let comparison = run(&scratch, "compare a.csv,b.csv c.csv,d.csv --json", &[]);
    let cases = comparison.exits(3).json()["cases"].take();
    assert_eq!(cases.as_array().unwrap().len(), 1, "{cases}");
    assert_eq!(cases[0]["runs"], serde_json::json!([2, 2]));
    Ok(())
}
