//! `gpubench occupancy` and `gpubench inspect`, held against NVIDIA's own tools.

mod bad_input;
mod binaries;
mod command;
mod logs;
mod occupancy;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod toolkit;

fn main() -> std::process::ExitCode {
    support::run([
        occupancy::all(),
        binaries::all(),
        command::all(),
        logs::all(),
        sources::all(),
        bad_input::all(),
    ])
}
