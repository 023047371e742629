//! Parsers of the values that flags of several commands take.

use std::time::Duration;

use crate::model::Precision;
use crate::{Error, Result};

pub(super) fn seconds(text: &str) -> Result<Duration> {
    const A_YEAR_S: f64 = 3.2e7;
    let number = text.trim().trim_end_matches('s').parse().ok();
    let seconds = number.filter(|seconds| *seconds > 0.0 && *seconds <= A_YEAR_S);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| Error::usage("give a positive number of seconds, such as 30 or 0.5"))
}

/// A percentage as a fraction.
pub(super) fn fraction(percent: &str) -> Result<f64> {
    let number = percent.trim().trim_end_matches('%').trim().parse::<f64>();
    let usable = number.ok().filter(|n| n.is_finite() && *n >= 0.0);
    let usable =
        usable.ok_or_else(|| Error::usage("give a percentage of 0 or more, such as 5 or 2.5%"));
    Ok(usable? / 100.0)
}

/// `None` for `auto`.
pub(super) fn precision(text: &str) -> Result<Option<Precision>> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    text.parse().map(Some)
}
