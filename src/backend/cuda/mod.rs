//! CUDA, through NVIDIA's driver API.

use super::Driver;
use crate::Error;

pub(super) const DRIVER: Driver = Driver {
    devices: || Err(Error::unsupported("not built into this release")),
    open: |_| Err(Error::unsupported("not built into this release")),
};
