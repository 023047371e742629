//! The occupancy model and its command.

use std::fs::File;
use std::process::Command;

use gpubench::internals::hardware::occupancy::{Architecture, Demand, Fit, Resource};
use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Finished, Outcome, Scratch, finish, program, project_path};
use crate::toolkit::Cuda;

pub fn all() -> Vec<Trial> {
    crate::trials![
        occupancy_matches_the_recorded_answers,
        occupancy_matches_nvidias_header_in_a_sweep,
        occupancy_of_one_block_is_an_object,
        occupancy_of_several_blocks_recommends_one,
        occupancy_says_why_a_kernel_will_not_launch,
        occupancy_refuses_bad_flags,
        occupancy_is_plotted,
    ]
}

fn occupancy(scratch: &Scratch, arguments: &str) -> Finished {
    finish((scratch.command(&["occupancy"])).args(shlex::split(arguments).unwrap()))
}

fn occupancy_matches_the_recorded_answers() -> Outcome {
    let rows: Vec<&str> = include_str!("data/occupancy.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 285);
    for row in rows {
        let cells: Vec<&str> = row.split(',').collect();
        let number = |column: usize| cells[column].parse::<u32>().unwrap();
        let demand = Demand::new(number(1), number(2), number(3).into());
        let fit = cells[0].parse::<Architecture>().unwrap().fit(&demand);
        assert_eq!((fit.blocks(), fit.warps()), (number(4), number(5)), "{row}");
        assert_eq!(format!("{:.2}", fit.percent()), cells[6], "{row}");
    }
    Ok(())
}

fn random_fit(random: &mut fastrand::Rng) -> Fit {
    let architecture = random.choice(Architecture::ALL).unwrap();
    // Mistakes hide one byte to either side of a step.
    let step =
        architecture.shared_bytes / random.u64(1..=32) - architecture.reserved_shared_bytes();
    let shared_bytes = match random.u8(..3) {
        0 => step / 128 * 128 + random.u64(..3) - 1,
        _ => random.u64(..240_000) >> random.u32(..18),
    };
    let threads = match random.bool() {
        true => 32 * random.u32(1..=33),
        false => random.u32(1..=1050),
    };
    let mut demand = Demand::new(random.u32(..=260) >> random.u32(..3), threads, shared_bytes);
    demand.barriers = random.u32(..=16) >> random.u32(..4);
    architecture.fit(&demand)
}

fn occupancy_matches_nvidias_header_in_a_sweep() -> Outcome {
    let (include, scratch) = (Cuda::V13.home()?.join("include"), Scratch::new());
    let mut compiler = Command::new(program("g++")?);
    compiler.arg(project_path("tests/inspect/data/calculator.cpp"));
    compiler
        .arg("-I")
        .arg(&include)
        .arg("-I")
        .arg(include.join("cccl"));
    finish(compiler.arg("-o").arg(scratch.path("calculator"))).exits(0);

    let mut random = fastrand::Rng::with_seed(89);
    let fits: Vec<Fit> = (0..200_000).map(|_| random_fit(&mut random)).collect();
    let question = |fit: &Fit| {
        let Demand {
            registers,
            block_threads,
            shared_bytes,
            barriers,
            ..
        } = fit.demand;
        let arch = fit.architecture.number;
        format!("{arch} {registers} {block_threads} {shared_bytes} {barriers}\n")
    };
    let questions = scratch.write("questions", fits.iter().map(question).collect::<String>());
    let mut calculator = Command::new(scratch.path("calculator"));
    let answers = finish(calculator.stdin(File::open(questions).unwrap())).exits(0);
    assert_eq!(answers.stdout.lines().count(), fits.len());
    for (fit, answer) in fits.iter().zip(answers.stdout.lines()) {
        let limit = |resource: &Resource| fit.limit(*resource).unwrap_or(i32::MAX as u32);
        let ours = std::iter::once(fit.blocks()).chain(Resource::ALL[..5].iter().map(limit));
        let theirs = answer
            .split(' ')
            .map(|number| number.parse::<u32>().unwrap());
        assert!(ours.eq(theirs), "{fit:?}: {answer}");
    }
    Ok(())
}

fn occupancy_of_one_block_is_an_object() -> Outcome {
    let scratch = Scratch::new();
    for arch in ["sm_89", "8.9", "rtx4090", "RTX 4090"] {
        let flags = format!("--arch '{arch}' --block 256 --shared 1296 --json --registers");
        let full = occupancy(&scratch, &format!("{flags} 38")).exits(0).json();
        assert_eq!(full["occupancy_percent"], 100.0);
        let answer = occupancy(&scratch, &format!("{flags} 47")).exits(0).json();
        assert_eq!([&answer["blocks_per_sm"], &answer["warps_per_sm"]], [5, 40]);
        assert_eq!(answer["limited_by"], json!(["registers"]));
        let limits = json!({"registers": 5, "shared memory": 42, "warps": 6, "blocks": 24});
        assert_eq!(answer["limits"], limits);
    }
    occupancy(&scratch, "--arch sm_89 --registers 47 --block 16x16")
        .says("83.3%")
        .says("40 registers instead of 47 gives 100%");
    Ok(())
}

fn occupancy_of_several_blocks_recommends_one() -> Outcome {
    let scratch = Scratch::new();
    let flags = "--arch 'RTX 5080' --registers 32 --shared '(bx+8)*(by+8)*4' --block 32,16x16 1024";
    let answers = occupancy(&scratch, &format!("{flags} --json")).json();
    let column = |key: &str| json!([answers[0][key], answers[1][key], answers[2][key]]);
    assert_eq!(column("shared_bytes"), json!([1440, 2304, 37152]));
    assert_eq!(column("warps_per_sm"), json!([24, 48, 32]));
    assert_eq!(column("recommended"), json!([false, true, false]));
    occupancy(&scratch, flags).says("Recommended: block 16x16 (100%)");
    occupancy(&scratch, "--arch sm_89 --registers 32 --block 1024").says("Recommended: block 256");
    Ok(())
}

fn occupancy_says_why_a_kernel_will_not_launch() -> Outcome {
    let scratch = Scratch::new();
    for (flags, reason) in [
        (
            "--registers 72 --block 1024",
            "holds 896 threads of 72 registers",
        ),
        (
            "--registers 32 --block 64x32",
            "over a block's limit of 1024",
        ),
        (
            "--registers 32 --block 32 --shared 101377",
            "limit of 101376",
        ),
    ] {
        let flags = format!("--arch sm_89 {flags}");
        let said = occupancy(&scratch, &flags).exits(0);
        said.says("will not launch").says(reason);
        let answer = occupancy(&scratch, &format!("{flags} --json")).json();
        assert_eq!(answer["blocks_per_sm"], 0);
    }
    Ok(())
}

fn occupancy_refuses_bad_flags() -> Outcome {
    for (flags, message) in [
        ("--arch sm_61", "unknown architecture `sm_61`"),
        ("--arch rtx4091", "rtx4090"),
        ("--arch mi210", "NVIDIA"),
        ("--arch sm_89 --block 0", "is no block"),
        ("--arch sm_89 --block 1x1x128", "at most 64"),
        ("--arch sm_89 --shared bw*4", "`bw`"),
        ("--arch sm_89 --shared 1-bx", "--shared"),
    ] {
        let said = occupancy(&Scratch::new(), &format!("--registers 32 {flags}"));
        said.exits(2).says(message);
    }
    Ok(())
}

fn occupancy_is_plotted() -> Outcome {
    let scratch = Scratch::new();
    occupancy(
        &scratch,
        "--arch sm_89 --registers 47 --block 256 2048 --plot o.svg",
    )
    .exits(0);
    let svg = std::fs::read_to_string(scratch.path("o.svg")).unwrap();
    for axis in [
        "Threads per block",
        "Registers per thread",
        "Shared memory per block",
    ] {
        assert!(svg.contains(axis), "{axis}");
    }
    assert_eq!(svg.matches("<title>256: 83.3%</title>").count(), 3);
    assert!(!svg.contains("NaN"));
    Ok(())
}
