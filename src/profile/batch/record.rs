//! How an artefact was made, stored beside it.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Target;
use crate::files::{atomic, text};
use crate::model::{Precision, Source};
use crate::{Error, Result};

pub(super) const EXTENSION: &str = "record";
const LARGEST_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// What the table calls the program.
    pub(crate) name: String,
    pub(super) executable: PathBuf,
    fingerprint: String,
    arguments: Vec<String>,
    settings: Vec<String>,
    /// `None` until the profiler has finished, so that half a file is never taken for a whole one.
    pub(crate) collected: Option<Collected>,
}

/// What a reader needs to know of a collection, and the artefacts do not say.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Collected {
    /// How often the benchmark was told to repeat its work.
    pub(crate) iterations: Option<u64>,
    /// The precision that was counted, where only one is.
    pub(crate) precision: Option<Precision>,
}

impl Record {
    /// The record of a collection that has yet to run.
    pub(super) fn before(target: &Target, settings: Vec<String>) -> Result<Self> {
        let fingerprint = fingerprint(&target.path)
            .map_err(|cause| Error::file(&target.path, format_args!("cannot read: {cause}")))?;
        Ok(Self {
            name: target.name.clone(),
            executable: target.relative.display().to_string().into(),
            fingerprint,
            arguments: (target.arguments.iter().map(|a| a.display().to_string())).collect(),
            settings,
            collected: None,
        })
    }

    fn path(stem: &Path, source: Source) -> PathBuf {
        super::with_suffix(stem, &format!(".{source}.{EXTENSION}"))
    }

    pub(super) fn load(stem: &Path, source: Source) -> Option<Self> {
        let json = text::read(&Self::path(stem, source), LARGEST_FILE_BYTES).ok()?;
        Some(serde_json::from_str(&json).unwrap_or_default())
    }

    /// The record at `stem`, if there is one. It is an error if its collection did not finish.
    pub(crate) fn of_finished(stem: &Path, source: Source) -> Result<Option<Self>> {
        match Self::load(stem, source) {
            Some(record) if record.collected.is_none() => Err(Error::failed(format_args!(
                "comes from a run that failed or was interrupted; profile again, or delete {} to \
                 read it as it is",
                Self::path(stem, source).display()
            ))),
            record => Ok(record),
        }
    }

    pub(super) fn save(&self, stem: &Path, source: Source) -> Result<()> {
        let json = serde_json::to_string_pretty(self).map_err(Error::failed)? + "\n";
        atomic::write(&Self::path(stem, source), json.as_bytes())
    }

    /// Why this collection cannot stand in for the `wanted` one.
    pub(super) fn why_not(&self, wanted: &Self, asked: Option<Precision>) -> Option<&'static str> {
        let Some(collected) = self.collected else {
            return Some("the last run did not finish");
        };
        let other_precision = collected.precision.zip(asked).is_some_and(|(a, b)| a != b);
        if self.fingerprint != wanted.fingerprint {
            Some("the program has changed")
        } else if self.arguments != wanted.arguments {
            Some("its arguments have changed")
        } else if self.settings != wanted.settings || other_precision {
            Some("the profiler's options have changed")
        } else {
            None
        }
    }
}

fn fingerprint(path: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(format!("{:016x}", hash.digest())),
            length => hash.update(&buffer[..length]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the first release wrote it. Later ones must still read it.
    const FIRST_RELEASE: &str = r#"{"name": "app", "executable": "bin/app", "fingerprint": "00ff",
        "arguments": ["-n"], "settings": ["--set"], "collected": {"iterations": 3, "precision": "fp64"}}"#;

    #[test]
    fn the_first_release_s_record_opens_whole() {
        let record: Record = serde_json::from_str(FIRST_RELEASE).unwrap();
        let opened = serde_json::to_value(record).unwrap();
        let stored: serde_json::Map<_, _> = serde_json::from_str(FIRST_RELEASE).unwrap();
        assert!(stored.iter().all(|(key, value)| opened[key] == *value));
    }
}
