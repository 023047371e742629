//! Sampling, markers, ceilings, tuning and the worker process: written once, for all backends.

pub mod telemetry;
