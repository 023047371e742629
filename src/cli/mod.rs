//! The command line: one file per command, each turning flags into a library call and output.

mod compare;
mod console;
mod inspect;
mod new;
mod occupancy;
mod output;
mod predict;
mod profile;
mod report;
mod validate;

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
enum Command {
    Occupancy(Box<occupancy::Args>),
    Inspect(Box<inspect::Args>),
    Predict(Box<predict::Args>),
    Profile(Box<profile::Args>),
    Validate(Box<validate::Args>),
    Report(Box<report::Args>),
    Compare(Box<compare::Args>),
    New(Box<new::Args>),
}

impl Command {
    fn execute(self) -> Result<Exit> {
        match self {
            Self::Occupancy(args) => occupancy::execute(*args),
            Self::Inspect(args) => inspect::execute(*args),
            Self::Predict(args) => predict::execute(*args),
            Self::Profile(args) => profile::execute(*args),
            Self::Validate(args) => validate::execute(*args),
            Self::Report(args) => report::execute(*args),
            Self::Compare(args) => compare::execute(*args),
            Self::New(args) => new::execute(*args),
        }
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
