//! One GPU's samples, and the windows of compute activity in them. Times are in nanoseconds.
//!
//! Running totals make a window cost the same whatever its length.

use std::collections::BTreeMap;

use super::database::Database;
use super::ranges::Span;
use crate::Result;

/// A sample is active above this percentage of compute warps.
const IDLE_PERCENT: u16 = 1;
/// Active samples further apart than this belong to different windows.
const LONGEST_GAP: i64 = 500_000;
/// Only longer windows count.
const SHORTEST_WINDOW: i64 = 100_000;

/// The low bits of a `typeId` are the GPU.
const GPU_BITS: i64 = 0xff;
pub(super) const SERIES_NAMES: [&str; 3] = [
    "Compute Warps in Flight",
    "DRAM Read Bandwidth",
    "DRAM Write Bandwidth",
];

struct Sample {
    time: i64,
    /// Activity, reads and writes, in the order of [`SERIES_NAMES`].
    percent: [u16; 3],
}

/// A stretch of compute activity.
pub(super) struct Window {
    pub(super) nanoseconds: i64,
    pub(super) mean_activity: f64,
    /// Its traffic, as the time that it would take at the peak bandwidth.
    pub(super) seconds_at_peak: f64,
}

#[derive(Default)]
pub(super) struct Timeline {
    times: Vec<i64>,
    /// The sum of the activity up to and including each sample.
    activity: Vec<u64>,
    /// The same for traffic, in percent times nanoseconds. A sample covers the time since the one
    /// before it, as in ppbcc.
    traffic: Vec<u64>,
    /// The positions of the active samples.
    active: Vec<usize>,
    /// The first and last position of each chain of active samples that is long enough.
    chains: Vec<(usize, usize)>,
}

/// Which of the three series a metric is. The names vary with the version of nsys.
fn series_of(name: &str) -> Option<usize> {
    let name = name.to_lowercase().replace(" [throughput %]", "");
    let name = name
        .replace("throughput", "bandwidth")
        .replace("vram", "dram");
    SERIES_NAMES
        .iter()
        .position(|known| known.eq_ignore_ascii_case(name.trim()))
}

/// The timeline of each GPU that has all three series.
pub(super) fn load(database: &Database) -> Result<BTreeMap<i64, Timeline>> {
    let query = "SELECT typeId, metricId, metricName FROM TARGET_INFO_GPU_METRICS";
    let mut gpus = BTreeMap::<i64, [Option<(i64, i64)>; 3]>::new();
    database.each("TARGET_INFO_GPU_METRICS", query, |row| {
        let (type_id, metric_id): (i64, i64) = (row.get(0)?, row.get(1)?);
        if let Some(series) = series_of(&row.get::<_, String>(2)?) {
            gpus.entry(type_id & GPU_BITS).or_default()[series].get_or_insert((type_id, metric_id));
        }
        Ok(())
    })?;
    gpus.retain(|_, series| series.iter().all(Option::is_some));
    let keys: Vec<(i64, i64)> = gpus.values().flatten().flatten().copied().collect();
    let samples = scan(database, &keys)?;
    let sampled = gpus
        .into_keys()
        .zip(samples)
        .filter(|(_, samples)| !samples.is_empty());
    Ok(sampled
        .map(|(gpu, samples)| (gpu, Timeline::new(samples)))
        .collect())
}

/// One pass over the table. `keys` holds three series for each GPU.
fn scan(database: &Database, keys: &[(i64, i64)]) -> Result<Vec<Vec<Sample>>> {
    let mut gpus: Vec<Vec<Sample>> = keys.chunks(3).map(|_| Vec::new()).collect();
    if keys.is_empty() {
        return Ok(gpus);
    }
    let query = "SELECT metricId, typeId, timestamp, value FROM GPU_METRICS";
    database.each("GPU_METRICS", query, |row| {
        let metric_id = row.get_ref(0)?.as_i64()?;
        // Most rows of a real file belong to other metrics, and one column tells.
        if keys.iter().all(|key| key.1 != metric_id) {
            return Ok(());
        }
        let key = (row.get_ref(1)?.as_i64()?, metric_id);
        let Some(position) = keys.iter().position(|known| *known == key) else {
            return Ok(());
        };
        let (time, value) = (row.get_ref(2)?.as_i64()?, row.get_ref(3)?.as_i64()?);
        let samples = &mut gpus[position / 3];
        if samples.last().is_none_or(|last| last.time != time) {
            samples.push(Sample {
                time,
                percent: [0; 3],
            });
        }
        let last = samples.len() - 1;
        samples[last].percent[position % 3] = value.clamp(0, u16::MAX.into()) as u16;
        Ok(())
    })?;
    Ok(gpus)
}

impl Timeline {
    fn new(mut samples: Vec<Sample>) -> Self {
        samples.sort_unstable_by_key(|sample| sample.time);
        samples.dedup_by(|next, kept| {
            if next.time == kept.time {
                kept.percent =
                    [0, 1, 2].map(|series| kept.percent[series].max(next.percent[series]));
            }
            next.time == kept.time
        });
        samples.shrink_to_fit();
        let mut timeline = Self::default();
        samples.iter().for_each(|sample| timeline.push(sample));
        let long = |(first, last): &(usize, usize)| {
            timeline.times[*last].saturating_sub(timeline.times[*first]) > SHORTEST_WINDOW
        };
        timeline.chains.retain(long);
        timeline
    }

    fn push(&mut self, sample: &Sample) {
        let (position, [activity, read, write]) = (self.times.len(), sample.percent);
        let interval = self
            .times
            .last()
            .map_or(0, |last| sample.time.abs_diff(*last));
        // No window holds a longer interval, and leaving it out keeps the total from overflowing.
        let traffic = (u64::from(read) + u64::from(write)) * interval.min(LONGEST_GAP as u64);
        self.times.push(sample.time);
        self.activity
            .push(self.activity.last().unwrap_or(&0) + u64::from(activity));
        self.traffic
            .push(self.traffic.last().unwrap_or(&0).wrapping_add(traffic));
        if activity > IDLE_PERCENT {
            self.active.push(position);
            match self.chains.last_mut() {
                Some((_, last)) if sample.time.saturating_sub(self.times[*last]) <= LONGEST_GAP => {
                    *last = position;
                }
                _ => self.chains.push((position, position)),
            }
        }
    }

    /// The windows within `span`, both ends included.
    pub(super) fn windows(&self, span: Span) -> impl Iterator<Item = Window> {
        let time = |position: &usize| self.times[*position];
        let from = self.active.partition_point(|p| time(p) < span.start);
        let to = self.active.partition_point(|p| time(p) <= span.end);
        let (first, last, chains) = match self.active.get(from..to) {
            Some(&[first, .., last]) => {
                let from = self.chains.partition_point(|chain| chain.1 < first);
                let to = self.chains.partition_point(|chain| chain.0 <= last);
                (first, last, &self.chains[from..to])
            }
            _ => (0, 0, &[][..]),
        };
        let clipped = chains
            .iter()
            .map(move |chain| self.window(chain.0.max(first), chain.1.min(last)));
        clipped.filter(|window| window.nanoseconds > SHORTEST_WINDOW)
    }

    fn window(&self, first: usize, last: usize) -> Window {
        let before = first
            .checked_sub(1)
            .map_or(0, |before| self.activity[before]);
        Window {
            nanoseconds: self.times[last] - self.times[first],
            mean_activity: (self.activity[last] - before) as f64 / (last - first + 1) as f64,
            seconds_at_peak: self.traffic[last].wrapping_sub(self.traffic[first]) as f64
                / 100.0
                / 1e9,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rule as it is written, one sample at a time.
    fn plain_windows(samples: &[Sample], span: Span) -> Vec<(i64, f64, f64)> {
        let inside = |sample: &Sample| (span.start..=span.end).contains(&sample.time);
        let active: Vec<usize> = (0..samples.len())
            .filter(|i| inside(&samples[*i]) && samples[*i].percent[0] > 1)
            .collect();
        let chains = active.chunk_by(|a, b| samples[*b].time - samples[*a].time <= 500_000);
        let window = |chain: &[usize]| {
            let all = &samples[chain[0]..=chain[chain.len() - 1]];
            let activity: f64 = all.iter().map(|s| f64::from(s.percent[0])).sum();
            let step = |pair: &[Sample]| {
                i64::from(pair[1].percent[1] + pair[1].percent[2]) * (pair[1].time - pair[0].time)
            };
            let traffic = all.windows(2).map(step).sum::<i64>() as f64 / 100.0 / 1e9;
            (
                all[all.len() - 1].time - all[0].time,
                activity / all.len() as f64,
                traffic,
            )
        };
        chains
            .map(window)
            .filter(|window| window.0 > 100_000)
            .collect()
    }

    #[test]
    fn running_totals_give_the_windows_of_the_plain_rule() {
        let mut windows_seen = 0;
        for seed in 0..50 {
            let samples = || {
                let mut random = fastrand::Rng::with_seed(seed);
                let mut time = -1_000_000;
                let sample = |_| {
                    time += 50_000 * random.i64(1..6);
                    let activity = if random.bool() {
                        random.u16(0..3)
                    } else {
                        random.u16(0..100)
                    };
                    Sample {
                        time,
                        percent: [activity, random.u16(0..50), random.u16(0..50)],
                    }
                };
                (0..300).map(sample).collect::<Vec<_>>()
            };
            let mut random = fastrand::Rng::with_seed(seed);
            let (plain, mut shuffled) = (samples(), samples());
            random.shuffle(&mut shuffled);
            let timeline = Timeline::new(shuffled);
            for _ in 0..40 {
                let start = 50_000 * random.i64(-40..900);
                let span = Span {
                    start,
                    end: start + 50_000 * random.i64(0..200),
                };
                let found = timeline.windows(span);
                let found: Vec<_> = found
                    .map(|w| (w.nanoseconds, w.mean_activity, w.seconds_at_peak))
                    .collect();
                assert_eq!(found, plain_windows(&plain, span));
                windows_seen += found.len();
            }
        }
        assert!(windows_seen > 1000);
    }
}
