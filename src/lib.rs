//! A GPU analyser that runs kernels itself and puts them on a measured roofline.

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod backend;
#[doc(hidden)]
pub mod cli;
mod error;
#[doc(hidden)]
pub mod expr;
mod files;
#[doc(hidden)]
pub mod hardware;
mod host;
#[doc(hidden)]
pub mod inspect;
#[doc(hidden)]
pub mod measure;
pub mod model;
pub mod predict;
mod process;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod report;
#[cfg(test)]
mod schema;
pub mod spec;

#[doc(hidden)]
pub mod workload;

pub use backend::Paradigm;
pub use error::{Error, ErrorKind, Result};
pub use measure::{Benchmark, Launcher};
pub use workload::Size;
