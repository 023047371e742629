//! Numbers as people read them.

/// `value` to three significant digits, or all of its whole digits if it has more.
pub(crate) fn significant(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    // Rounding may carry into a further digit, as in 9.996.
    let magnitude = (value.abs() * 1.0005).log10().floor() as i32;
    match magnitude {
        ..-5 => format!("{value:.2e}"),
        _ => format!("{value:.*}", (2 - magnitude).max(0) as usize),
    }
}

/// `value` with a decimal prefix: `82.6 TFLOP/s`, `6.10 µs`.
pub(crate) fn si(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 10] = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];
    if value == 0.0 || !value.is_finite() {
        return format!("{value} {unit}");
    }
    let step = ((value.abs() * 1.0005).log10() / 3.0)
        .floor()
        .clamp(-3.0, 6.0);
    let prefix = PREFIXES[(step + 3.0) as usize];
    format!("{} {prefix}{unit}", significant(value / 1000f64.powf(step)))
}

/// A size with a binary prefix: `72 MiB`, `1.50 GiB`.
pub(crate) fn size(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let step = bytes.checked_ilog2().unwrap_or(0) / 10;
    let (scale, unit) = (1u64 << (10 * step), UNITS[step as usize]);
    if bytes.is_multiple_of(scale) {
        format!("{} {unit}", bytes / scale)
    } else {
        format!("{} {unit}", significant(bytes as f64 / scale as f64))
    }
}

/// A fraction as a percentage, with one decimal below 10%.
pub(crate) fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent.abs() >= 9.95 || percent == 0.0 => format!("{percent:.0}%"),
        percent if percent.abs() < 0.05 => "<0.1%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_forms() {
        assert_eq!(si(82.58e12, "FLOP/s"), "82.6 TFLOP/s");
        assert_eq!(si(999.9e9, "B/s"), "1.00 TB/s");
        assert_eq!(si(6.1e-6, "s"), "6.10 µs");
        assert_eq!(significant(21117.4), "21117");
        assert_eq!(size(72 << 20), "72 MiB");
        assert_eq!(size(3 << 29), "1.50 GiB");
        assert_eq!(size(0), "0 B");
        assert_eq!(percent(0.0123), "1.2%");
    }

    #[test]
    fn three_digits_stay_within_half_a_percent() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let value = 10f64.powf(random.f64() * 24.0 - 12.0);
            let printed: f64 = significant(value).parse().unwrap();
            assert!((printed / value - 1.0).abs() <= 0.005, "{value} {printed}");
        }
    }
}
