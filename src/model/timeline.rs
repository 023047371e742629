//! What happened when. Times are seconds since the Unix epoch, so that processes agree on them.

use serde::{Deserialize, Serialize};

/// One entry into a named range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Marker {
    /// The paradigm at work.
    pub paradigm: String,
    /// The [`Device::id`](super::Device::id).
    pub device: String,
    /// The range's text, as sent to NVTX.
    pub name: String,
    /// When it was entered.
    pub start_s: f64,
    /// When it was left.
    pub end_s: f64,
}

/// One reading of a device's sensors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct TelemetrySample {
    /// The [`Device::id`](super::Device::id).
    pub device: String,
    /// When it was taken.
    pub time_s: f64,
    /// The multiprocessor clock.
    pub sm_clock_hz: Option<f64>,
    /// The memory clock.
    pub memory_clock_hz: Option<f64>,
    /// The power draw.
    pub power_w: Option<f64>,
    /// The temperature.
    pub temperature_c: Option<f64>,
    /// Why the clocks were held down, if they were.
    pub throttle_reasons: Vec<String>,
}
