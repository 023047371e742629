//! A user's own kernel.

use serde::{Deserialize, Serialize};

use super::Workload;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {}

pub fn read(_: &std::path::Path) -> Result<Source> {
    Err(Error::unsupported("not built into this release"))
}

pub fn load(_: &Source) -> Result<Box<dyn Workload>> {
    Err(Error::unsupported("not built into this release"))
}
