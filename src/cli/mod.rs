//! The command line: one file per command, each turning flags into a library call and output.

mod console;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{ErrorKind, Result};

/// How far is this kernel from what this device can do, and why?
#[derive(Parser)]
#[command(name = "gpubench", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

impl Command {
    fn execute(self) -> Result<Exit> {
        match self {}
    }
}

/// The process's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    VerdictAgainst = 3,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let exit = Cli::parse().command.execute().unwrap_or_else(|error| {
        console::note(format_args!("error: {error}"));
        match error.kind() {
            ErrorKind::Usage => Exit::Usage,
            _ => Exit::Failed,
        }
    });
    ExitCode::from(exit as u8)
}
