//! The corrected model against measurements on real GPUs. `--nocapture` prints the errors.

use std::collections::BTreeSet;
use std::process::Command;

use gpubench::model::Point;
use gpubench::predict::{Model, Target, predict};
use gpubench::spec::Description;
use serde_json::Value;

use crate::support::{Missing, Outcome, finish, installed, sample};
use crate::{assert_near, metric};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        range_4_star,
        other_sets_beat_the_published_model,
        sectors_of_nvidias_samples
    ]
}

/// A measured row, and the point that one model predicts for it.
struct Case {
    row: Value,
    point: Point,
}

fn cases(set_name: &str, model: Model) -> Result<Vec<Case>, Missing> {
    let file = std::fs::read(sample("estimator/measured-v100.json")?).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let sets = file["sets"].as_array().unwrap();
    let set = sets.iter().find(|set| set["name"] == set_name).unwrap();
    let shape = |value: &Value, usual| serde_json::from_value(value.clone()).unwrap_or(usual);
    let case = |row: &Value| {
        let folding: [i64; 3] = shape(&row["blocking_factors"], [1; 3]);
        let (offsets, registers) = match set_name {
            "3d_star_range4" => (star(4), 64),
            "3d_star_range2_folded" => (star(2), row["registers"].as_i64().unwrap()),
            _ => (square(row["range"].as_i64().unwrap()), 32),
        };
        let description = stencil(&offsets, folding[2])
            .domain(shape(&set["array"], [15000, 15000, 1]))
            .block(shape(&row["block"], [32, 8, 1]))
            .flop_per_cell(offsets.len() as f64)
            .registers(registers);
        let point = predict(&description, &Target::named("V100").unwrap(), model).unwrap();
        Case {
            row: row.clone(),
            point,
        }
    };
    Ok(set["rows"].as_array().unwrap().iter().map(case).collect())
}

fn star(range: i64) -> BTreeSet<[i64; 3]> {
    (-range..=range)
        .flat_map(|by| [[by, 0, 0], [0, by, 0], [0, 0, by]])
        .collect()
}

fn square(range: i64) -> BTreeSet<[i64; 3]> {
    (-range..=range)
        .flat_map(|x| (-range..=range).map(move |y| [x, y, 0]))
        .collect()
}

fn stencil(offsets: &BTreeSet<[i64; 3]>, depth: i64) -> Description {
    let address = |[x, y, z]: [i64; 3]| {
        let moved = |name: String, by| {
            if by == 0 {
                name
            } else {
                format!("{name}{by:+}")
            }
        };
        [
            moved("tidx".into(), x),
            moved("tidy".into(), y),
            moved(format!("{depth}*tidz"), z),
        ]
    };
    let folded = |[x, y, z]: &[i64; 3]| (0..depth).map(|k| [*x, *y, z + k]).collect::<Vec<_>>();
    let mut description = Description::new("stencil").blocking_factors([1, 1, depth]);
    for [x, y, z] in offsets
        .iter()
        .flat_map(folded)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(address)
    {
        description = description.load("A", &[&x, &y, &z]).unwrap();
    }
    for [x, y, z] in folded(&[0; 3]).into_iter().map(address) {
        description = description.store("B", &[&x, &y, &z]).unwrap();
    }
    description
}

fn mean_error(cases: &[Case], column: &str) -> f64 {
    let error = |Case { row, point }: &Case| {
        let predicted = match column {
            "L2Load" => metric(point, "L2LoadV2"),
            "memLoad" => metric(point, "memLoadV3"),
            "GLups" => metric(point, "perfV3"),
            _ => point.flop.unwrap() / point.duration_s.unwrap() / 1e9,
        };
        (predicted / row[column].as_f64().unwrap() - 1.0).abs()
    };
    cases.iter().map(error).sum::<f64>() / cases.len() as f64
}

/// The mean errors of the corrected and the published model.
fn errors(set: &str, column: &str) -> Result<(f64, f64), Missing> {
    let corrected = mean_error(&cases(set, Model::Corrected)?, column);
    let published = mean_error(&cases(set, Model::Published)?, column);
    println!("{set} {column}: corrected {corrected:.3}, published {published:.3}");
    Ok((corrected, published))
}

fn range_4_star() -> Outcome {
    for (column, most) in [("L2Load", 0.08), ("memLoad", 0.11), ("GLups", 0.25)] {
        assert!(errors("3d_star_range4", column)?.0 <= most, "{column}");
    }
    let cases = cases("3d_star_range4", Model::Corrected)?;
    let measured = |case: &Case| case.row["GLups"].as_f64().unwrap();
    let predicted = |case: &&Case| metric(&case.point, "perfV3");
    let choice = cases
        .iter()
        .max_by(|a, b| predicted(a).total_cmp(&predicted(b)))
        .unwrap();
    let best = cases.iter().map(measured).fold(0.0, f64::max);
    println!(
        "first choice {}: {:.3} of the best",
        choice.row["block"],
        measured(choice) / best
    );
    assert_near(measured(choice), best, 0.05);
    Ok(())
}

fn other_sets_beat_the_published_model() -> Outcome {
    for (set, column) in [
        ("3d_star_range2_folded", "L2Load"),
        ("3d_star_range2_folded", "memLoad"),
        ("2d_box_volumes", "L2Load"),
        ("2d_box_volumes", "memLoad"),
        ("2d_box_speed", "GFlops"),
    ] {
        let (corrected, published) = errors(set, column)?;
        assert!(corrected < published && corrected < 0.1, "{set} {column}");
    }
    Ok(())
}

/// The reports are of an RTX A4500, whose multiprocessors are the A40's.
fn sectors_of_nvidias_samples() -> Outcome {
    let (ncu, samples) = (
        installed("GPUBENCH_NCU")?,
        installed("GPUBENCH_NCU_SAMPLES")?,
    );
    for (report, components) in [("addConstDouble3", 3), ("addConstDouble", 1)] {
        let mut description = Description::new(report).domain([(3 << 20) / components, 1, 1]);
        for component in 0..components {
            let address = format!("{components}*tidx + {component}");
            description = description.load("in", &[&address]).unwrap();
            description = description.store("out", &[&address]).unwrap();
        }
        let point = predict(
            &description,
            &Target::named("A40").unwrap(),
            Model::Corrected,
        )
        .unwrap();
        let path = samples.join(format!("uncoalescedGlobalAccesses/{report}.ncu-rep"));
        let options = ["--page", "raw", "--print-units", "base", "--import"];
        let raw = finish(
            Command::new(&ncu)
                .args(options)
                .arg(path)
                .env("LC_ALL", "C"),
        )
        .exits(0)
        .stdout;
        let counter = |name: &str| -> f64 {
            let line = raw
                .lines()
                .find(|line| line.split_whitespace().next() == Some(name));
            line.unwrap()
                .split_whitespace()
                .last()
                .unwrap()
                .replace(',', "")
                .parse()
                .unwrap()
        };
        let bytes = |name| metric(&point, name) * point.cells.unwrap();
        assert_eq!(
            metric(&point, "loadSectors"),
            counter("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum")
        );
        assert_eq!(
            metric(&point, "storeSectors"),
            counter("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum")
        );
        assert_near(
            bytes("L2LoadV2") / 32.0,
            counter("lts__t_sectors_srcunit_tex_op_read.sum"),
            0.01,
        );
        assert_near(bytes("memLoadV3"), counter("dram__bytes_read.sum"), 0.01);
    }
    Ok(())
}
