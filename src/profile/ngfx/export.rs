//! A GPU Trace export. Its `.xls` files are text: a name, then a value for each frame.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::files::text;
use crate::profile::text::numbers::Locale;
use crate::{Error, Result};

/// The second is used when the clocks were left unaltered.
const SUBFOLDERS: [&str; 2] = ["BASE", "BASE_UNLOCKED"];
const TIMES: &str = "FRAME.xls";
const METRICS: &str = "GPUTRACE_FRAME.xls";
const FRAME_TIME: &str = "gpu frame time";
const LARGEST_FILE_BYTES: u64 = 64 << 20;

type Lines = HashMap<String, Vec<Option<f64>>>;

pub(super) struct Export {
    /// Each frame's column and duration; never empty.
    frames: Vec<(usize, f64)>,
    metrics: Lines,
}

pub(super) struct Frame {
    pub(super) seconds: f64,
    metrics: HashMap<String, f64>,
}

/// Whether `folder` is what ngfx was given as its output folder.
pub(crate) fn is_export(folder: &Path) -> bool {
    subfolder(folder).is_some()
}

fn subfolder(root: &Path) -> Option<PathBuf> {
    let mut folders = SUBFOLDERS.iter().map(|name| root.join(name));
    folders.find(|folder| folder.join(METRICS).is_file())
}

/// The export that `path` is, or is one of the files of.
pub(super) fn root(path: &Path) -> Option<PathBuf> {
    let is_inner = |path: &Path| {
        SUBFOLDERS
            .iter()
            .chain(&[TIMES, METRICS])
            .any(|name| path.ends_with(name))
    };
    let path = path.canonicalize().ok()?;
    let root = path
        .ancestors()
        .find(|path| is_export(path) || !is_inner(path))?;
    is_export(root).then(|| root.to_owned())
}

impl Export {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let folder = subfolder(root).unwrap_or_default();
        let times = lines(&text::read(&folder.join(TIMES), LARGEST_FILE_BYTES)?);
        let milliseconds = times.get(FRAME_TIME).into_iter().flatten().enumerate();
        let frames: Vec<(usize, f64)> = milliseconds
            .filter_map(|(column, time)| Some((column, time.filter(|ms| *ms > 0.0)? / 1e3)))
            .collect();
        if frames.is_empty() {
            return Err(Error::failed(format_args!(
                "{TIMES} has no `GPU frame time` with a number; export the trace again"
            )));
        }
        let metrics = lines(&text::read(&folder.join(METRICS), LARGEST_FILE_BYTES)?);
        Ok(Self { frames, metrics })
    }

    pub(super) fn frame_seconds(&self) -> Vec<f64> {
        self.frames.iter().map(|(_, seconds)| *seconds).collect()
    }

    /// One real frame, so that time and traffic belong together.
    pub(super) fn median_frame(&self) -> Frame {
        let mut frames = self.frames.clone();
        frames.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (column, seconds) = frames[(frames.len() - 1) / 2];
        let value = |(name, values): (&String, &Vec<Option<f64>>)| {
            Some((name.clone(), (*values.get(column)?)?))
        };
        let metrics = self.metrics.iter().filter_map(value).collect();
        Frame { seconds, metrics }
    }
}

impl Frame {
    pub(super) fn get(&self, name: &str) -> Option<f64> {
        self.metrics
            .get(name)
            .copied()
            .filter(|value| *value >= 0.0)
    }
}

/// The values under each name, in lower case and without a prefix such as `FE_A.TriageSCG.`.
fn lines(text: &str) -> Lines {
    fn cells(line: &str) -> impl Iterator<Item = &str> {
        line.split(['\t', ';'])
            .map(|cell| cell.trim().trim_matches('"'))
    }
    let mut locale = Locale::default();
    text.lines()
        .flat_map(cells)
        .for_each(|cell| locale.observe(cell));
    locale.presume_point();
    let mut lines = Lines::new();
    for line in text.lines() {
        let mut cells = cells(line).skip_while(|cell| cell.is_empty());
        let name = cells.next().unwrap_or_default().to_lowercase();
        let prefix = name
            .find("__")
            .and_then(|unit_end| name[..unit_end].rfind('.'));
        let values: Vec<_> = cells
            .map(|cell| locale.parse(cell, false).ok().flatten())
            .collect();
        if values.iter().any(Option::is_some) {
            lines
                .entry(name[prefix.map_or(0, |dot| dot + 1)..].to_owned())
                .or_insert(values);
        }
    }
    lines
}
