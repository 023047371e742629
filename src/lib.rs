//! A GPU analyser that runs kernels itself and puts them on a measured roofline.

#[doc(hidden)]
pub mod backend;
#[doc(hidden)]
pub mod cli;
mod error;
mod files;
mod host;
pub mod model;
mod report;

pub use error::{Error, ErrorKind, Result};
