//! Scaled units, such as `Kbyte/cycle`, `usecond` and `GFLOP/s`.

use crate::{Error, Result};

/// The power of ten that turns a value in `unit` into base units. A time is then in nanoseconds
/// and a rate is per second, as ncu has them.
pub(crate) fn exponent(unit: &str) -> Result<i32> {
    const NANO: i32 = 9;
    let lower = unit.trim().to_lowercase();
    let (above, below) = lower.split_once('/').unwrap_or((&lower, ""));
    let above = time(above).map(|exponent| exponent + NANO).or(count(above));
    let exponents = above.zip(time(below).or(count(below)));
    exponents
        .map(|(above, below)| above - below)
        .ok_or_else(|| {
            Error::failed(format_args!(
                "the unit `{unit}` is unknown; export the file in base units"
            ))
        })
}

/// `value` times ten to the `exponent`, with one rounding.
pub(crate) fn scale(value: f64, exponent: i32) -> f64 {
    match exponent {
        0.. => value * 10f64.powi(exponent),
        _ => value / 10f64.powi(-exponent),
    }
}

fn time(unit: &str) -> Option<i32> {
    let prefix = (unit.strip_suffix("second")).or_else(|| unit.strip_suffix('s'))?;
    match prefix {
        "" => Some(0),
        "m" => Some(-3),
        "u" | "µ" | "μ" => Some(-6),
        "n" => Some(-9),
        _ => None,
    }
}

/// Counts of warps, requests and the like are never scaled.
fn count(unit: &str) -> Option<i32> {
    const SCALED: [&str; 8] = [
        "byte", "bytes", "b", "hz", "flop", "inst", "cycle", "sector",
    ];
    match SCALED.iter().find_map(|base| unit.strip_suffix(base)) {
        None | Some("") => Some(0),
        Some("k") => Some(3),
        Some("m") => Some(6),
        Some("g") => Some(9),
        Some("t") => Some(12),
        Some("p") => Some(15),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_units() {
        for (unit, expected) in [
            ("ns", 0),
            ("usecond", 3),
            ("ms", 6),
            ("s", 9),
            ("Mbyte", 6),
            ("Kbyte/cycle", 3),
            ("Tbyte/s", 12),
            ("sector/ns", 9),
            ("cycle/usecond", 6),
            ("Ghz", 9),
            ("sectors", 0),
            ("register/thread", 0),
            ("%", 0),
            ("", 0),
        ] {
            assert_eq!(exponent(unit), Ok(expected), "{unit}");
        }
        assert!(exponent("GiB").is_err());
    }
}
