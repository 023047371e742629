//! Showing a run's progress, and saving its results as they come.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::console;
use super::output::Output;
use crate::Result;
use crate::backend::DeviceInfo;
use crate::measure::Observer;
use crate::model::Results;
use crate::report::grid::printable;

/// A bar on a terminal; elsewhere, such as in a log, one line per device.
pub(super) struct Progress<'a> {
    bar: ProgressBar,
    device: String,
    output: Option<&'a Output>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(tasks: usize, output: Option<&'a Output>) -> Self {
        let mut bar = ProgressBar::hidden();
        if std::io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
            bar = ProgressBar::new(tasks as u64)
                .with_style(style.expect("the template is valid").progress_chars("=> "));
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Self {
            bar,
            device: String::new(),
            output,
        }
    }
}

impl Observer for Progress<'_> {
    fn starting(&mut self, info: &DeviceInfo, label: &str) {
        let device = format!("{} on {}", info.paradigm, info.device.label());
        if self.bar.is_hidden() && device != self.device {
            console::note(format_args!("measuring {device}"));
        }
        self.device = device;
        self.bar
            .set_message(printable(&format!("{} {label}", info.paradigm)));
    }

    fn finished(&mut self, results: &mut Results) -> Result<()> {
        self.bar.inc(1);
        // The first save prints the file's path.
        self.bar
            .suspend(|| self.output.map_or(Ok(()), |output| output.save(results)))
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
