//! The `sbatch` example on a real Slurm of two nodes, on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gpubench::model::Results;
use libtest_mimic::Trial;

use crate::support::{self, Missing, Outcome, Scratch};

const NODES: [&str; 2] = ["node1", "node2"];
const PATIENCE: Duration = Duration::from_secs(180);

pub fn trials() -> Vec<Trial> {
    crate::trials![a_killed_task_keeps_its_finished_results]
}

/// Daemons with their own configuration, key and ports, which end with this value.
struct Cluster {
    daemons: Vec<Child>,
    scratch: Scratch,
}

impl Cluster {
    fn start() -> Result<Self, Missing> {
        for program in ["munged", "slurmctld", "slurmd", "sbatch", "setpriv"] {
            support::program(program)?;
        }
        let mut cluster = Self {
            daemons: Vec::new(),
            scratch: Scratch::new(),
        };
        cluster.configure();
        cluster.daemon("munged --foreground --force --socket=munge.socket --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed");
        cluster.wait_for("munged", || {
            cluster.scratch.path("munge.socket").exists().then_some(())
        });
        cluster.daemon("slurmctld -D");
        for node in NODES {
            cluster.daemon(&format!("slurmd -D -N {node}"));
        }
        let idle = || cluster.run("sinfo --noheader --states=idle --format=%D") == "2";
        cluster.wait_for("two idle nodes", || idle().then_some(()));
        Ok(cluster)
    }

    fn configure(&self) {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.each_ref().map(|l| l.local_addr().unwrap().port());
        let configuration = include_str!("slurm.conf")
            .replace(
                "@FOLDER@",
                self.scratch
                    .path("")
                    .to_str()
                    .unwrap()
                    .trim_end_matches('/'),
            )
            .replace("@USER@", &self.run("id -un"))
            .replace("@CONTROLLER_PORT@", &ports[0].to_string())
            .replace("@NODE1_PORT@", &ports[1].to_string())
            .replace("@NODE2_PORT@", &ports[2].to_string());
        self.scratch.write("slurm.conf", configuration);
        // Any device file will do for Slurm to hand out as a GPU.
        self.scratch.write("gres.conf", "Name=gpu File=/dev/null\n");
        self.scratch.write(
            "munge.key",
            std::iter::repeat_with(|| fastrand::u8(..))
                .take(128)
                .collect::<Vec<_>>(),
        );
        self.run("chmod 600 munge.key");
        self.run("mkdir state spool-node1 spool-node2");
    }

    fn command(&self, line: &str) -> Command {
        let words: Vec<&str> = line.split_whitespace().collect();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.scratch.path(""));
        command.env("SLURM_CONF", self.scratch.path("slurm.conf"));
        command.env("GPUBENCH_CACHE_DIR", self.scratch.path("cache"));
        command
    }

    fn run(&self, line: &str) -> String {
        support::finish(&mut self.command(line))
            .stdout
            .trim()
            .to_owned()
    }

    fn daemon(&mut self, line: &str) {
        let mut log = std::fs::File::options();
        let log = log
            .create(true)
            .append(true)
            .open(self.scratch.path("daemons.log"));
        // The daemon then ends even if this process is killed.
        let mut command = self.command(&format!("setpriv --pdeathsig TERM {line}"));
        let daemon = command.stdout(Stdio::null()).stderr(log.unwrap()).spawn();
        self.daemons.push(daemon.unwrap());
    }

    fn wait_for<T>(&self, what: &str, ready: impl Fn() -> Option<T>) -> T {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            if let Some(value) = ready() {
                return value;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!(
            "waited in vain for {what}:\n{}",
            self.run("cat daemons.log job.log")
        );
    }

    /// What `node`'s task has saved so far.
    fn results_of(&self, node: &str) -> Option<Results> {
        let files = std::fs::read_dir(self.scratch.path("fleet"))
            .ok()?
            .flatten();
        let visible = files.filter(|file| file.path().extension().is_some_and(|e| e == "json"));
        let mut documents = visible.map(|file| Results::load(file.path()).unwrap());
        documents.find(|results| {
            results
                .devices
                .iter()
                .any(|d| d.host.as_deref() == Some(node))
        })
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.run("scancel --partition=all --signal=KILL --full");
        }
        for daemon in self.daemons.iter_mut().rev() {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}

fn a_killed_task_keeps_its_finished_results() -> Outcome {
    let cluster = Cluster::start()?;
    let binary = env!("CARGO_BIN_EXE_gpubench");
    let noting_its_pid = format!(
        "#!/bin/sh\n[ \"$1\" = report ] || echo $$ >\"$SLURMD_NODENAME.pid\"\nexec '{binary}' \"$@\"\n"
    );
    let wrapper = cluster.scratch.write("gpubench", noting_its_pid);
    cluster.run("chmod +x gpubench");
    let mut sbatch =
        cluster.command("sbatch --nodes=2 --ntasks-per-node=1 --gpus-per-node=1 --output=job.log");
    sbatch.arg(support::project_path("scripts/slurm.sbatch"));
    sbatch.args("fleet --paradigm cpu --quick --no-ceilings --kernel triad --variant naive --size 16..32768".split(' '));
    support::finish(sbatch.env("GPUBENCH", wrapper)).exits(0);

    let has_a_point = |results: &Results| !results.points.is_empty();
    let has_ended = || cluster.run("squeue --noheader").is_empty();
    let before = cluster.wait_for("a point", || {
        assert!(
            !has_ended(),
            "{}",
            cluster.run("cat job.log fleet/task-1.log")
        );
        cluster.results_of("node2").filter(has_a_point)
    });
    cluster.run(&format!("kill -9 {}", cluster.run("cat node2.pid")));
    cluster.wait_for("the job's end", || has_ended().then_some(()));

    let [whole, cut_short] = NODES.map(|node| cluster.results_of(node).unwrap());
    assert!(whole.points.iter().all(|point| point.verified));
    assert!(cut_short.points.len() < whole.points.len());
    assert!(cut_short.points.starts_with(&before.points));
    let log = cluster.run("cat job.log");
    assert!(
        log.contains("cpu on 2 x") && log.contains("2 hosts"),
        "{log}"
    );
    assert!(log.contains("node2 device 0: no result for"), "{log}");
    assert!(cluster.scratch.path("fleet/report.html").is_file());
    Ok(())
}
