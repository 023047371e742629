//! Where in a granule the copies of a pattern start.

use super::{Spans, period};

/// For each place in a granule, how many copies start there.
#[derive(Clone, Debug)]
pub(in crate::predict) struct Phases(Vec<f64>);

impl Phases {
    /// One copy at each of `starts`.
    pub(in crate::predict) fn of(starts: impl IntoIterator<Item = i64>, granule: i64) -> Self {
        let mut copies = vec![0.0; granule as usize];
        for start in starts {
            copies[start.rem_euclid(granule) as usize] += 1.0;
        }
        Self(copies)
    }

    /// Each copy repeated `count` times, `stride` apart.
    pub(in crate::predict) fn repeated(&self, stride: i64, count: i64) -> Self {
        let granule = self.granule();
        let period = period(stride, granule);
        let mut steps = Self::of([], granule);
        for step in 0..period.min(count) {
            let place = (step * stride.rem_euclid(granule)) % granule;
            steps.0[place as usize] = ((count - 1 - step) / period + 1) as f64;
        }
        self.at_each(&steps)
    }

    /// All the copies once at each start of `other`.
    pub(in crate::predict) fn at_each(&self, other: &Self) -> Self {
        let mut all = Self::of([], self.granule());
        for (a, first) in self.iter() {
            for (b, second) in other.iter() {
                all.0[((a + b) & (self.granule() - 1)) as usize] += first * second;
            }
        }
        all
    }

    /// The granules of `pattern`, summed over the copies.
    pub(in crate::predict) fn total(&self, pattern: &Spans, granule: i64) -> f64 {
        let each = |(place, copies)| copies * pattern.granules(granule, place) as f64;
        self.iter().map(each).sum()
    }

    /// The places at which copies start, and how many do.
    pub(in crate::predict) fn iter(&self) -> impl Iterator<Item = (i64, f64)> {
        (0..).zip(self.0.iter().copied()).filter(|(_, n)| *n > 0.0)
    }

    pub(in crate::predict) fn granule(&self) -> i64 {
        self.0.len() as i64
    }
}
