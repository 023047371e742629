//! Robust statistics of samples.

/// The value below which `fraction` of the samples lie, interpolating between neighbours.
pub(crate) fn quantile(samples: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = fraction.clamp(0.0, 1.0) * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

pub(crate) fn median(samples: &[f64]) -> Option<f64> {
    quantile(samples, 0.5)
}

/// Half the interquartile range as a fraction of the median; unknown below three samples.
pub(crate) fn spread(samples: &[f64]) -> Option<f64> {
    let median = median(samples).filter(|median| *median > 0.0 && samples.len() >= 3)?;
    Some((quantile(samples, 0.75)? - quantile(samples, 0.25)?) / 2.0 / median)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values() {
        assert_eq!(median(&[]), None);
        assert_eq!(median(&[4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(spread(&[1.0, 2.0]), None);
        assert_eq!(spread(&[8.0, 9.0, 10.0, 11.0, 500.0]), Some(0.1));
    }

    #[test]
    fn half_of_the_samples_lie_on_each_side_of_the_median() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..200 {
            let samples: Vec<f64> = (0..length).map(|_| random.f64()).collect();
            let median = median(&samples).unwrap();
            assert_eq!(samples.iter().filter(|s| **s < median).count(), length / 2);
            assert_eq!(samples.iter().filter(|s| **s > median).count(), length / 2);
        }
    }
}
