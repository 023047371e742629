//! What a user can tell the readers.

use std::path::PathBuf;
use std::time::Duration;

use super::{Pattern, Settings};
use crate::Result;
use crate::model::{Level, Precision};

/// What a profiler's file does not say, or says otherwise.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The precision to count; by default the build's, or the one with the most instructions.
    pub(crate) precision: Option<Precision>,
    /// The memory level to hold points against; by default DRAM.
    pub(crate) level: Option<Level>,
    pub(crate) analytic_flop: Vec<AnalyticFlop>,
    pub(crate) peak_flop_per_s: Option<f64>,
    pub(crate) peak_bytes_per_s: Option<f64>,
    /// The name of the GPU, for files that do not name it.
    pub(crate) hardware: Option<String>,
    /// The report folder of a batch, whose files all come from one machine.
    pub(crate) batch_folder: Option<PathBuf>,
    /// The program that opens a binary report.
    pub(crate) tool: Option<PathBuf>,
    /// How long that program may take.
    pub(crate) timeout: Option<Duration>,
    pub(crate) settings: Settings,
}

/// A `REGEX=FLOP` rule: the work of one call of the regions that match.
#[derive(Clone, Debug)]
pub(crate) struct AnalyticFlop {
    pub(super) pattern: Pattern,
    pub(super) flop: Option<f64>,
}

impl AnalyticFlop {
    /// The rules in `texts`. As in ppbcc, a faulty one is no error; `warn` hears of it.
    pub(crate) fn parse_all(texts: &[String], warn: impl Fn(String)) -> Result<Vec<Self>> {
        let mut rules = Vec::new();
        for text in texts {
            let Some((pattern, number)) = text.rsplit_once('=') else {
                warn(format!(
                    "--analytic-flop `{text}` is skipped; write it as REGEX=FLOP"
                ));
                continue;
            };
            let flop = number.trim().replace('_', "").parse::<f64>().ok();
            let flop = flop.filter(|flop| flop.is_finite() && *flop >= 0.0);
            if flop.is_none() {
                warn(format!(
                    "--analytic-flop `{text}` gives no FLOP count; write a number such as 1.37e11"
                ));
            }
            let pattern = pattern.parse()?;
            rules.push(Self { pattern, flop });
        }
        Ok(rules)
    }
}
