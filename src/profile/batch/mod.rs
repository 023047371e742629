//! Profiling programs one after another, and reusing what earlier runs collected.

mod context;
mod discover;
mod record;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) use context::Context;
pub(crate) use discover::{Selection, Target};
pub(crate) use record::Collected;
pub(super) use record::Record;

use super::{Profiler, ReadOptions};
use crate::model::Results;
use crate::process::{self, Finished};
use crate::{Error, ErrorKind, Result};

/// What a batch has to say while it runs.
pub(crate) enum Notice {
    Warning(String),
    /// A command line that is about to run.
    Command(String),
}

/// How to profile.
pub(crate) struct Batch<'a> {
    pub(crate) profiler: &'static dyn Profiler,
    /// The profiler's program, if it has one.
    pub(crate) tool: Option<PathBuf>,
    /// Where artefacts go.
    pub(crate) folder: PathBuf,
    pub(crate) force: bool,
    /// Whether to show the output of the tool and the program.
    pub(crate) echo: bool,
    pub(crate) options: &'a ReadOptions,
    pub(crate) notify: &'a dyn Fn(Notice),
}

/// One program's turn.
pub(crate) struct Job<'a> {
    batch: &'a Batch<'a>,
    pub(super) target: &'a Target,
    pub(super) options: &'a ReadOptions,
    /// The absolute path that its artefacts' names start with.
    pub(super) stem: PathBuf,
}

/// An earlier collection.
pub(crate) struct Stored {
    /// What `--regex` is searched in.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

impl Batch<'_> {
    /// Profiles `target`, unless the stored artefacts still hold, and reads the outcome.
    pub(crate) fn profile(&self, target: &Target) -> Result<Results> {
        let (source, settings) = (self.profiler.source(), &self.options.settings);
        let stem = self.stem_of(target);
        let artefacts = self.profiler.artefacts(&stem, settings);
        Self::check_replaceable(&artefacts[0], target)?;
        let mut record = Record::before(target, settings.of_collection(self.profiler))?;
        let warn =
            |text: String| (self.notify)(Notice::Warning(format!("{}: {text}", target.name)));
        if !self.force && artefacts.iter().all(|path| path.exists()) {
            match self.why_stale(&record, &stem, &artefacts[0]) {
                Some(reason) => warn(format!("profiling it again, because {reason}")),
                None => {
                    warn("reusing the stored profile; --force profiles it again".to_owned());
                    return super::read(&artefacts[0], self.options);
                }
            }
        }
        record.save(&stem, source)?;
        artefacts.iter().try_for_each(|path| remove(path))?;
        let job = Job {
            batch: self,
            target,
            options: self.options,
            stem: std::path::absolute(&stem).map_err(|cause| Error::file(&stem, cause))?,
        };
        if target.is_benchmark {
            remove(&Context::path(&stem))?;
        }
        record.collected = Some(self.profiler.collect(&job)?);
        record.save(&stem, source)?;
        let results = super::read(&artefacts[0], self.options);
        if results
            .as_ref()
            .is_err_and(|e| e.kind() == ErrorKind::Failed)
        {
            record.collected = None;
            record.save(&stem, source)?;
        }
        results
    }

    /// An ngfx folder is named exactly like its program, so the name may be that of the program
    /// itself or of a folder of the user's.
    fn check_replaceable(artefact: &Path, target: &Target) -> Result<()> {
        let is_plain_name = artefact.file_name() == target.path.file_name();
        let is_empty = artefact.is_dir() && entries(artefact).is_empty();
        if is_plain_name && artefact.exists() && !is_empty && !super::is_ngfx_export(artefact) {
            return Err(Error::file(
                artefact,
                "is in the way of the profile; choose another --report-dir",
            ));
        }
        Ok(())
    }

    /// The program's name, unless another program has it in this batch or in this folder.
    fn stem_of(&self, target: &Target) -> PathBuf {
        let plain = self
            .folder
            .join(target.path.file_name().unwrap_or_default());
        let record = Record::load(&plain, self.profiler.source());
        let is_anothers = |r: Record| r.executable != target.relative && r.executable.exists();
        if target.shares_name || record.is_some_and(is_anothers) {
            let hash = xxhash_rust::xxh3::xxh3_64(target.relative.as_os_str().as_encoded_bytes());
            return with_suffix(&plain, &format!("-{:08x}", hash as u32));
        }
        plain
    }

    fn why_stale(&self, wanted: &Record, stem: &Path, artefact: &Path) -> Option<&'static str> {
        if let Some(stored) = Record::load(stem, self.profiler.source()) {
            return stored.why_not(wanted, self.options.precision);
        }
        let modified = |path: &Path| path.metadata().and_then(|m| m.modified()).ok();
        (modified(&wanted.executable) > modified(artefact))
            .then_some("it is newer than the stored profile")
    }
}

impl Job<'_> {
    pub(super) fn tool(&self) -> &Path {
        self.batch.tool.as_deref().unwrap_or(&self.target.path)
    }

    /// The arguments that make Google Benchmark write its context beside the artefacts.
    pub(super) fn context_arguments(&self) -> Vec<OsString> {
        if !self.target.is_benchmark {
            return Vec::new();
        }
        let mut file = OsString::from("--benchmark_out=");
        file.push(Context::path(&self.stem));
        vec![file, "--benchmark_out_format=json".into()]
    }

    pub(super) fn run(&self, command: &Command) -> Result<Finished> {
        (self.batch.notify)(Notice::Command(format!("{command:?}")));
        process::run(command, self.options.timeout, self.batch.echo)
    }

    pub(super) fn warn(&self, text: impl std::fmt::Display) {
        (self.batch.notify)(Notice::Warning(format!("{}: {text}", self.target.name)));
    }
}

/// `stem` with `suffix` added to its name, whatever dots the name holds.
pub(super) fn with_suffix(stem: &Path, suffix: &str) -> PathBuf {
    let mut path = stem.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// `path` without `suffix`, if its name ends so.
pub(super) fn without_suffix(path: &Path, suffix: &str) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.strip_suffix(suffix)?;
    Some(path.with_file_name(name))
}

/// The entries of `folder`, sorted; none if it cannot be read.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// Removes an artefact, so that a failed run cannot pass off the old one as its own.
pub(super) fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() {
        std::fs::remove_dir_all(path)
    } else {
        std::fs::remove_file(path)
    };
    match removed {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::file(
            path,
            format_args!("cannot remove: {cause}; choose another --report-dir"),
        )),
        _ => Ok(()),
    }
}

/// Whether `path` describes an artefact beside it.
pub(super) fn is_side_file(path: &Path) -> bool {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some(record::EXTENSION) => true,
        Some("json") => Context::is_at(path),
        _ => false,
    }
}
