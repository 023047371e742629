//! The flags of `gpubench inspect`.

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Outcome, Scratch};
use crate::toolkit::{Cuda, KERNELS, fields, inspect, kernels, source, with_object};

pub fn all() -> Vec<Trial> {
    crate::trials![
        a_row_has_every_figure,
        a_gpu_gets_the_code_that_it_would_load,
        launch_bounds_and_barriers_are_honoured,
        shared_memory_follows_template_arguments,
        gates_exit_with_3,
        summaries_are_looked_up,
        a_diff_names_each_changed_field,
        one_bad_file_does_not_hide_the_others,
        summaries_in_results_are_shown,
    ]
}

fn a_row_has_every_figure() -> Outcome {
    let said = inspect(
        &with_object()?,
        "--block 32x32 k.o --arch sm_86 --filter transpose",
    );
    let row = said.exits(0).stdout.lines().nth(1).unwrap().to_owned();
    let words: Vec<&str> = row.split_whitespace().collect();
    let expected =
        "sm_86 14 0 4224 32x32 1 32 66.7% warps void transpose<32>(float*, float const*)";
    assert_eq!(words.join(" "), expected);
    Ok(())
}

fn a_gpu_gets_the_code_that_it_would_load() -> Outcome {
    let scratch = with_object()?;
    // sm_89 has places for 24 blocks, and sm_86 for 16.
    let found = kernels(&scratch, "k.o --arch rtx4090 --filter ^plain --block 32");
    let figures = ["arch", "runs_on", "occupancy/blocks_per_sm"];
    assert_eq!(fields(&found, &figures), ["sm_86 sm_89 24"]);
    inspect(&scratch, "k.o --arch rtx4090").says("sm_86 on sm_89");
    let refused = inspect(&scratch, "k.o --arch sm_75").exits(1);
    refused.says("no code that runs on sm_75").says("sm_90a");
    Ok(())
}

fn launch_bounds_and_barriers_are_honoured() -> Outcome {
    let scratch = with_object()?;
    scratch.write("old.o", Cuda::V12.object()?.bytes);
    for file in ["k.o", "old.o"] {
        let figures = [
            "summary/launch/block/0",
            "occupancy/blocks_per_sm",
            "occupancy/limited_by/0",
        ];
        let of = |flags| {
            fields(
                &kernels(&scratch, &format!("{file} --arch h100 {flags}")),
                &figures,
            )
        };
        assert_eq!(of("--filter bounded"), ["128 16 warps"]);
        assert_eq!(
            of("--filter bounded --block 128 256"),
            ["128 16 warps", "256 0 launch bounds"]
        );
        assert_eq!(of("--filter four_barriers --block 32"), ["32 16 barriers"]);
    }
    Ok(())
}

fn shared_memory_follows_template_arguments() -> Outcome {
    let scratch = with_object()?;
    let flags = r"k.o --arch sm_86 --block 16x16 --filter 'blur<(?<r>\d+)>' --shared";
    let found = kernels(&scratch, &format!("{flags} '(bx+2*r)*(by+2*r)*8'"));
    let figures = [
        "summary/launch/dynamic_shared_bytes",
        "occupancy/blocks_per_sm",
    ];
    assert_eq!(fields(&found, &figures), ["32768 3", "4608 6"]);
    inspect(&scratch, &format!("{flags} radius"))
        .exits(2)
        .says("`radius`");
    inspect(&scratch, "k.o --filter '(?<r>blur)' --shared r")
        .exits(2)
        .says("whole number");
    inspect(&scratch, "k.o --filter nothing")
        .exits(1)
        .says("none of the 30 kernels");
    Ok(())
}

fn gates_exit_with_3() -> Outcome {
    let scratch = with_object()?;
    let judge = |flags: &str| inspect(&scratch, &format!("k.o --arch sm_86 {flags}"));
    let denied = judge("--deny-spills --json")
        .exits(3)
        .says("denied: spilling");
    assert_eq!(denied.stderr.lines().count(), 3, "{}", denied.stderr);
    assert_eq!(denied.json()["kernels"].as_array().unwrap().len(), KERNELS);
    judge("--deny-spills --filter recursive")
        .exits(3)
        .says("unknown size");
    judge("--deny-spills --filter 'plain|blur'").exits(0);
    judge("--filter calling --min-occupancy 90")
        .exits(3)
        .says("40 registers instead of");
    judge("--filter plain --block 1024 --min-occupancy 66.7%").exits(0);
    judge("--filter plain --block 256 1024 --min-occupancy 67").exits(3);
    judge("--min-occupancy 0.5").exits(2).says("such as 50");
    Ok(())
}

fn summaries_are_looked_up() -> Outcome {
    let scratch = with_object()?;
    let all = kernels(&scratch, "k.o");
    assert_eq!(kernels(&scratch, "k.o --index 7"), all[7..8]);
    let [plain] = &kernels(&scratch, "k.o --work-item 'plain sm_120'")[..] else {
        panic!("not one kernel");
    };
    let summary = &plain["summary"];
    assert_eq!(summary["origin"], "binary");
    assert_eq!(summary["argument_count"], 3);
    assert_eq!(summary["subgroup_aligned"], true);
    // The offsets and sizes of two pointers and an int, on any machine and with any compiler.
    let layout = [0u64, 8, 8, 8, 16, 4].map(u64::to_le_bytes).concat();
    let hash = xxhash_rust::xxh3::xxh3_64(&layout);
    assert_eq!(summary["input_layout"], format!("{hash:016x}"));
    inspect(&scratch, "k.o --index 0").says("source_fingerprint");
    inspect(&scratch, "k.o --index 30")
        .exits(2)
        .says("the last one is 29");
    inspect(&scratch, "k.o --work-item plain")
        .exits(2)
        .says("no work item");
    Ok(())
}

fn a_diff_names_each_changed_field() -> Outcome {
    let scratch = with_object()?;
    let edited = source()
        .replace("__launch_bounds__(128)", "__launch_bounds__(64)")
        .replace("2.0f * in[i]", "3.0f * in[i]")
        .replace("void empty()", "void renamed()")
        .replace("Tile + 1", "Tile + 2");
    scratch.write("new.cu", edited);
    Cuda::V13.nvcc(
        &scratch,
        "-cubin -gencode=arch=compute_80,code=sm_86 new.cu",
    )?;
    let diff = inspect(&scratch, "k.o --diff new.cubin --arch sm_86 --json")
        .exits(0)
        .json();
    let changed = |name: &str| {
        let mut all = diff["changed"].as_array().unwrap().iter();
        let change = all.find(|change| change["kernel"]["name"] == name).unwrap();
        fields(change["fields"].as_array().unwrap(), &["field"])
    };
    assert_eq!(changed("plain"), ["source_fingerprint"]);
    let expected = [
        "launch.block",
        "occupancy_percent",
        "resources.max_block_threads",
    ];
    assert_eq!(changed("bounded"), expected);
    let others = json!([diff["added"][0]["name"], diff["removed"][0]["name"]]);
    assert_eq!(others, json!(["renamed", "empty"]));

    scratch.write("saved.json", inspect(&scratch, "k.o --json").stdout);
    inspect(&scratch, "saved.json --diff k.o").says("0 changed, 0 added, 0 removed, 30 the same");
    inspect(&scratch, "saved.json --diff new.cubin --arch sm_86")
        .says("resources.shared_bytes: 4224 -> 4352");
    Ok(())
}

fn one_bad_file_does_not_hide_the_others() -> Outcome {
    let scratch = with_object()?;
    inspect(&scratch, "missing.so k.o")
        .exits(1)
        .says("missing.so: cannot read")
        .says("30 rows");
    inspect(&Scratch::new(), ".").exits(1).says("is a folder");
    Ok(())
}

fn summaries_in_results_are_shown() -> Outcome {
    let scratch = Scratch::new();
    for (file, registers) in [("old.json", 40), ("new.json", 47)] {
        let summary =
            json!({"work_item_id": "triad fp32 1024", "resources": {"registers": registers}});
        let mut point = serde_json::to_value(gpubench::model::Point::default()).unwrap();
        point["summary"] = summary;
        point["paradigm"] = "opencl".into();
        scratch.write(file, json!({"format": 1, "points": [point]}).to_string());
    }
    let found = kernels(&scratch, "old.json --work-item 'triad fp32 1024'");
    assert_eq!(fields(&found, &["arch", "registers"]), ["opencl 40"]);
    inspect(&scratch, "old.json --diff new.json").says("resources.registers: 40 -> 47");
    Ok(())
}
