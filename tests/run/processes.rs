//! Crashes, hangs, signals, closed pipes and full disks.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gpubench::model::{Results, Status};
use libtest_mimic::Trial;

use crate::support::{Missing, Outcome, Scratch, finish};
use crate::words;

/// Three cases of at least 0.3 s each.
const THREE_CASES: &str = "run --paradigm cpu --kernel matmul --size 32 --no-ceilings -o out.json";

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_crashed_worker_costs_one_case,
        a_hung_worker_costs_one_case,
        a_killed_run_keeps_its_results_and_leaves_no_worker,
        a_closed_pipe_is_quiet_and_the_results_are_saved,
        a_full_disk_leaves_the_old_file_whole,
        repeated_cases_leak_no_memory,
    ]
}

fn needs_procfs() -> Outcome {
    let present = std::path::Path::new("/proc/thread-self/children").exists();
    present
        .then_some(())
        .ok_or_else(|| Missing::Tool("/proc does not list child processes".into()))
}

fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "still waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn signal(name: &str, process: u32) {
    finish(Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &process.to_string()]))
        .exits(0);
}

/// Starts a run, and returns it with its worker once the first case is saved.
fn interrupted(scratch: &Scratch, line: &str) -> (Child, u32) {
    let run = scratch
        .command(&words(line))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_for("the first result", || {
        scratch.path("out.json").exists().then_some(())
    });
    let children =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.id())).unwrap();
    (run, children.trim().parse().unwrap())
}

fn costs_one_case(signal_name: &str, line: &str, message: &str) -> Outcome {
    needs_procfs()?;
    let scratch = Scratch::new();
    let (mut run, worker) = interrupted(&scratch, line);
    signal(signal_name, worker);
    assert_eq!(run.wait().unwrap().code(), Some(1));
    let (failed, ok): (Vec<_>, Vec<_>) = Results::load(scratch.path("out.json"))
        .unwrap()
        .points
        .into_iter()
        .partition(|p| p.status == Status::Failed);
    assert_eq!((failed.len(), ok.len()), (1, 2));
    assert!(
        failed[0].message.as_ref().unwrap().contains(message) && failed[0].duration_s.is_none(),
        "{failed:?}"
    );
    Ok(())
}

fn a_crashed_worker_costs_one_case() -> Outcome {
    costs_one_case("KILL", THREE_CASES, "crashed the worker")
}

fn a_hung_worker_costs_one_case() -> Outcome {
    costs_one_case(
        "STOP",
        &format!("{THREE_CASES} --timeout 8"),
        "timed out after 8 s",
    )
}

fn a_killed_run_keeps_its_results_and_leaves_no_worker() -> Outcome {
    needs_procfs()?;
    for name in ["INT", "KILL"] {
        let scratch = Scratch::new();
        let (mut run, worker) = interrupted(&scratch, THREE_CASES);
        signal(name, run.id());
        run.wait().unwrap();
        let status = || {
            std::fs::read_to_string(format!("/proc/{worker}/status"))
                .unwrap_or_else(|_| "zombie".into())
        };
        wait_for("the worker's end", || {
            status().contains("zombie").then_some(())
        });
        assert!(Results::load(scratch.path("out.json")).unwrap().points[0].verified);
    }
    Ok(())
}

fn a_closed_pipe_is_quiet_and_the_results_are_saved() -> Outcome {
    let scratch = Scratch::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let finished = finish(
        scratch
            .command(&words(&format!("{THREE_CASES} --quick")))
            .stdout(writer),
    )
    .exits(0);
    assert!(
        !finished.stderr.contains("error") && !finished.stderr.contains("panic"),
        "{finished:?}"
    );
    assert_eq!(
        Results::load(scratch.path("out.json"))
            .unwrap()
            .points
            .len(),
        3
    );
    Ok(())
}

/// A limit on file size fails a write part-way, as a full disk does.
fn a_full_disk_leaves_the_old_file_whole() -> Outcome {
    let scratch = Scratch::new();
    let old = scratch.write("out.json", "the old results");
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 1; exec "$@""#,
        "sh",
        env!("CARGO_BIN_EXE_gpubench"),
    ]);
    finish(
        limited
            .args(words(THREE_CASES))
            .current_dir(scratch.path("")),
    )
    .exits(1)
    .says("out.json: cannot write");
    assert_eq!(std::fs::read_to_string(old).unwrap(), "the old results");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
    Ok(())
}

/// A software device's memory is the worker's own, so a leak would show in its peak.
fn repeated_cases_leak_no_memory() -> Outcome {
    needs_procfs()?;
    const CASE_MIB: u64 = 48;
    let sizes: Vec<String> = (0..12)
        .map(|case| ((CASE_MIB << 20) / 12 + case).to_string())
        .collect();
    for paradigm in crate::PARADIGMS {
        crate::device(paradigm)?;
        let scratch = Scratch::new();
        let line = format!(
            "run --paradigm {paradigm} --kernel triad --variant tuned --quick --no-ceilings -o out.json --size {}",
            sizes.join(",")
        );
        let (mut run, worker) = interrupted(&scratch, &line);
        let peak_mib = || {
            let status = std::fs::read_to_string(format!("/proc/{worker}/status")).ok()?;
            let field = status
                .lines()
                .find_map(|line| line.strip_prefix("VmHWM:"))?;
            Some(field.trim().trim_end_matches(" kB").parse::<u64>().ok()? >> 10)
        };
        let first = peak_mib().unwrap();
        let mut last = first;
        wait_for("the run's end", || {
            last = peak_mib().unwrap_or(last);
            run.try_wait().unwrap()
        });
        assert!(run.wait().unwrap().success());
        assert!(
            last < first + 3 * CASE_MIB,
            "{paradigm} grew from {first} to {last} MiB"
        );
    }
    Ok(())
}
