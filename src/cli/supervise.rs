//! The hidden command that stands between gpubench and a profiler.

use std::ffi::OsString;
use std::path::Path;

use super::Exit;
use crate::process::supervisor;
use crate::{Error, Result};

/// Runs a program, and ends all that it leaves behind
#[derive(clap::Args)]
pub(super) struct Args {
    program: OsString,
    arguments: Vec<OsString>,
}

pub(super) fn execute(Args { program, arguments }: Args) -> Result<Exit> {
    let status = supervisor::supervise(&program, &arguments)
        .map_err(|cause| Error::file(Path::new(&program), format_args!("cannot run: {cause}")))?;
    std::process::exit(status)
}
