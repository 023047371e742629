//! `gpubench occupancy`.

use super::Exit;
use crate::{Error, Result};

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn execute(_: Args) -> Result<Exit> {
    Err(Error::unsupported("not built into this release"))
}
