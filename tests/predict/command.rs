//! The command as users type it.

use serde_json::json;

use crate::support::{Outcome, Scratch};
use crate::{assert_near, example};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        the_account_and_its_hints,
        reference_kernels_by_name,
        a_sweep_draws_its_heat_map,
        a_device_from_measured_ceilings,
        a_block_beyond_cudas_limits_is_predicted_with_a_warning,
    ]
}

fn the_account_and_its_hints() -> Outcome {
    let scratch = Scratch::new();
    let run = |arguments: &[&str]| {
        scratch
            .gpubench(&[&["predict"], arguments].concat())
            .exits(0)
    };
    run(&[&example("published-1d")])
        .says("bound: DRAM")
        .says("field A is uncoalesced: 3x the sectors");
    run(&[&example("star25"), "--block", "4x128x2", "--all"])
        .says("x faster")
        .says("L2LayerFill");
    run(&["--list-devices"]).says("mi300x").says("estimate: ");
    let point = &run(&[&example("d3q19"), "--size", "200", "--json"]).json()["points"][0];
    assert_eq!(
        (&point["source"], &point["cells"]),
        (&json!("predicted"), &json!(8e6))
    );
    assert_near(
        point["bytes"]["dram"].as_f64().unwrap() / 8e6,
        2.0 * 19.0 * 8.0,
        0.01,
    );
    Ok(())
}

fn reference_kernels_by_name() -> Outcome {
    let kernels = "--kernel=triad,stencil2d5,stencil3d7,stencil3d25";
    let arguments = [
        "predict",
        kernels,
        "--device=rtx4090",
        "--precision=fp32",
        "--json",
        "--roofline=r.svg",
    ];
    let scratch = Scratch::new();
    let results = scratch
        .gpubench(&arguments)
        .exits(0)
        .says("estimate")
        .json();
    for (index, (flop, bytes)) in [(2.0, 12.0), (6.0, 8.0), (8.0, 8.0), (29.0, 8.0)]
        .into_iter()
        .enumerate()
    {
        let point = &results["points"][index];
        let cells = point["cells"].as_f64().unwrap();
        assert_eq!(point["flop"], flop * cells);
        assert_near(
            point["bytes"]["dram"].as_f64().unwrap(),
            bytes * cells,
            0.05,
        );
    }
    assert!(scratch.path("r.svg").is_file());
    scratch
        .gpubench(&["predict", "--kernel=matmul", "--device=a100"])
        .exits(2)
        .says("stencil3d7");
    Ok(())
}

fn a_sweep_draws_its_heat_map() -> Outcome {
    let scratch = Scratch::new();
    let arguments = [
        "predict",
        "--kernel=stencil2d5",
        "--device=v100",
        "--sweep",
        "--plot=map.svg",
    ];
    scratch.gpubench(&arguments).exits(0).says("of best");
    let map = std::fs::read_to_string(scratch.path("map.svg")).unwrap();
    assert_eq!(map.matches(" GLup/s</title>").count(), 2 * 51);
    Ok(())
}

fn a_device_from_measured_ceilings() -> Outcome {
    let ceiling =
        |name, value| json!({"paradigm": "cuda", "device": "X", "name": name, "value": value});
    let results = json!({
        "format": 1,
        "devices": [{"id": "X", "name": "X", "paradigm": "cuda", "arch": "sm_86", "compute_units": 56}],
        "ceilings": [ceiling("dram", 6e11), ceiling("l2", 2e12), ceiling("fp64", 3e11)],
    });
    let scratch = Scratch::new();
    scratch.write("results.json", results.to_string());
    let arguments = [
        "predict",
        "--kernel=triad",
        "--device=results.json",
        "--json",
    ];
    scratch
        .gpubench(&arguments)
        .exits(2)
        .says("needs clock (GHz), sizeL2 (bytes);");
    let completed = [&arguments[..], &["--device-set=clock=1.6,sizeL2=5242880"]].concat();
    let point = &scratch.gpubench(&completed).exits(0).json()["points"][0];
    assert_eq!(point["device"], "X");
    assert_near(
        point["metrics"]["perfArithmetic"].as_f64().unwrap(),
        150.0,
        0.001,
    );
    assert_near(
        point["roofline"]["bytes_per_s"].as_f64().unwrap(),
        6e11,
        0.05,
    );
    Ok(())
}

fn a_block_beyond_cudas_limits_is_predicted_with_a_warning() -> Outcome {
    let finished = Scratch::new().gpubench(&["predict", &example("star25"), "--block=4x2x128"]);
    finished
        .exits(0)
        .says("predicted: ")
        .says("warning: ")
        .says("beyond CUDA's limits");
    Ok(())
}
