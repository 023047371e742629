//! `gpubench report DIR` on many like devices.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::documents::{on_node, simple, triad};
use crate::support::{Outcome, Scratch};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        outliers_are_named_with_their_cause,
        a_healthy_fleet_has_no_outliers
    ]
}

/// Twenty nodes of four GPUs, each within 2% of the nominal figures before `alter` has it.
fn fleet(alter: impl Fn(&str, u32, &mut Value)) -> Scratch {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(7));
    for (node, index) in (0..80).map(|gpu| (format!("node{}", gpu / 4), gpu % 4)) {
        let mut document = on_node(simple(vec![triad(1e-3)]), &node, index);
        for ceiling in document["ceilings"].as_array_mut().unwrap() {
            ceiling["value"] =
                json!(ceiling["value"].as_f64().unwrap() * (0.98 + 0.04 * random.f64()));
        }
        alter(&node, index, &mut document);
        scratch.write(&format!("fleet/{node}-{index}.json"), document.to_string());
    }
    scratch
}

fn outliers_are_named_with_their_cause() -> Outcome {
    let scratch = fleet(|node, index, document| match (node, index) {
        ("node17", 2) => {
            document["ceilings"][1]["value"] = json!(0.82e12);
            document["ceilings"][1]["telemetry"] = json!({"throttle_reasons": ["power cap"]});
        }
        ("node3", 0) => {
            document["ceilings"][0]["status"] = json!("failed");
            document["devices"][0]["driver"] = json!("570.9");
        }
        ("node4", 1) => document["points"] = json!([]),
        _ => {}
    });
    let outliers = [
        "node17 GPU 2: DRAM 18% under the median; power-capped",
        "node3 GPU 0: fp32 failed; driver 570.9 against 580.1",
        "node4 GPU 1: no result for triad fp32 4096x4096",
    ];
    let finished = scratch.gpubench(&["report", "fleet"]).exits(0);
    let table = finished
        .says("cuda on 80 x Made-up GPU, 20 hosts")
        .says("820 GB/s")
        .stdout;
    let named: Vec<&str> = table
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("node"))
        .collect();
    assert_eq!(named, outliers);
    let document = scratch
        .gpubench(&["report", "fleet", "--json"])
        .exits(0)
        .json();
    assert!(
        document["warnings"][0]
            .as_str()
            .unwrap()
            .starts_with(outliers[0])
    );
    Ok(())
}

fn a_healthy_fleet_has_no_outliers() -> Outcome {
    // Another model's figures are no measure for this one's.
    let scratch = fleet(|node, _, document| {
        if node == "node5" {
            *document =
                serde_json::from_str(&document.to_string().replace("Made-up", "Small")).unwrap();
            document["ceilings"][1]["value"] = json!(0.5e12);
        }
    });
    let finished = scratch
        .gpubench(&["report", "fleet", "--roofline", "fleet.svg"])
        .exits(0);
    let table = finished
        .says("76 x Made-up GPU")
        .says("4 x Small GPU")
        .stdout;
    assert_eq!(table.matches("No outliers.").count(), 2);
    scratch
        .gpubench(&["report", "fleet", "--each"])
        .says("cuda on Made-up GPU on node19 #4");
    Ok(())
}
