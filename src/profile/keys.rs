//! The keys of a point's `labels` and `metrics` that all profilers share.

pub(crate) use crate::model::roofline::{PEAK_BYTES, PEAK_FLOP};
use crate::model::{Point, Source};

pub(crate) const PROBLEM: &str = "problem";
/// The paradigm, if the program names its own.
pub(crate) const PARADIGM: &str = "paradigm";
pub(crate) const EXECUTABLE: &str = "executable";
pub(crate) const KERNEL_ID: &str = "launch";
pub(crate) const SIGNATURE: &str = "signature";
pub(crate) const GRID: &str = "grid";
pub(crate) const BLOCK: &str = "block";
pub(crate) const FILE: &str = "file";

/// The multiprocessor clock that the peaks hold for.
pub(crate) const SM_CLOCK: &str = "sm__cycles_elapsed.avg.per_second";
/// How many calls of a region the figures add up, where that is not one.
pub(crate) const CALLS: &str = "calls";
/// What the sampler saw, even where the duration is a kernel trace's.
pub(crate) const SAMPLED_DURATION: &str = "sampled_duration_s";
pub(crate) const SAMPLED_BYTES: &str = "sampled_dram_bytes";
/// Sampled traffic as seconds at the peak bandwidth, while that peak is unknown.
pub(crate) const SECONDS_AT_PEAK: &str = "dram_seconds_at_peak";
/// A table's Performance cell, where it does not follow from the row's other cells.
pub(crate) const STATED_PERFORMANCE: &str = "stated_flop_per_s";
/// A table's Arithmetic Intensity cell, likewise.
pub(crate) const STATED_INTENSITY: &str = "stated_flop_per_byte";

const OWN_PARADIGMS: [&str; 5] = ["opencl", "vulkan", "cuda", "wgpu", "cpu"];

impl Point {
    /// The label under `key`, or nothing.
    pub(crate) fn label(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", String::as_str)
    }

    /// The number under `key` in the metrics.
    pub(crate) fn figure(&self, key: &str) -> Option<f64> {
        self.metrics.get(key)?.as_f64()
    }

    pub(super) fn set_label(&mut self, key: &str, text: impl ToString) {
        let text = text.to_string();
        if !text.is_empty() {
            self.labels.insert(key.to_owned(), text);
        }
    }

    pub(super) fn set_figure(&mut self, key: &str, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into().filter(|value| value.is_finite()) {
            self.metrics.insert(key.to_owned(), value.into());
        }
    }

    /// Sets the paradigm that the program names, or else all that its source tells of it.
    pub(super) fn set_paradigm(&mut self, named: Option<&str>) {
        let sees_only_cuda = matches!(self.source, Source::Ncu | Source::Likwid);
        let presumed = if sees_only_cuda { "cuda" } else { "unknown" };
        let name = named.unwrap_or(presumed);
        // The label keeps the program's spelling, for ppbcc's table and chart.
        let own = OWN_PARADIGMS
            .iter()
            .find(|own| own.eq_ignore_ascii_case(name));
        own.copied().unwrap_or(name).clone_into(&mut self.paradigm);
        self.set_label(PARADIGM, named.unwrap_or_default());
    }

    /// `executable[region]`, which `--analytic-flop` searches.
    pub(crate) fn program_and_region(&self) -> String {
        let region = self.region.as_deref().unwrap_or_default();
        format!("{}[{region}]", self.label(EXECUTABLE))
    }
}
