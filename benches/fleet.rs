//! How `gpubench report DIR` grows with the number of result files: `cargo bench --bench fleet`.
//!
//! Each file is a node's copy of one real run, made here on the `cpu` paradigm.

#[path = "../tests/report/documents.rs"]
mod documents;
#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use support::Scratch;

const FILES: [u32; 2] = [1_000, 10_000];
const MOST_SECONDS: [f64; 2] = [3.0, 30.0];
const REPEATS: usize = 3;

fn seconds_to_report(scratch: &Scratch, folder: &str, files: u32) -> f64 {
    let start = Instant::now();
    let finished = scratch.gpubench(&["report", folder]);
    let seconds = start.elapsed().as_secs_f64();
    finished.exits(0).says(&format!("on {files} x"));
    seconds
}

fn main() -> std::io::Result<ExitCode> {
    let scratch = Scratch::new();
    let run = scratch.gpubench(&["run", "--paradigm", "cpu", "--quick", "--json"]);
    let run = run.exits(0);
    let (document, mut output) = (run.json(), std::io::stdout());
    writeln!(output, "each file holds {} kB", run.stdout.len() / 1000)?;
    for gpu in 0..FILES[1] {
        let copy = documents::on_node(document.clone(), &format!("node{}", gpu / 4), gpu % 4);
        let folder = if gpu < FILES[0] { "all/fewer" } else { "all" };
        scratch.write(&format!("{folder}/{gpu}.json"), format!("{copy:#}"));
    }
    let mut best = [f64::INFINITY; 2];
    for _ in 0..REPEATS {
        best[0] = best[0].min(seconds_to_report(&scratch, "all/fewer", FILES[0]));
        best[1] = best[1].min(seconds_to_report(&scratch, "all", FILES[1]));
    }
    let mut met = true;
    for ((files, seconds), most) in FILES.iter().zip(best).zip(MOST_SECONDS) {
        writeln!(
            output,
            "{files} files: {seconds:.2} s (target: at most {most} s)"
        )?;
        met &= seconds <= most;
    }
    writeln!(
        output,
        "ten times the files take {:.1} times as long",
        best[1] / best[0]
    )?;
    Ok(if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
