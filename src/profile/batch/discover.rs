//! Finding the programs to profile.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Notice, file_name};
use crate::process;
use crate::profile::Pattern;
use crate::{Error, Result};

/// `--regex` and `--exclude`.
pub(crate) struct Selection<'a> {
    pub(crate) include: &'a [Pattern],
    pub(crate) exclude: &'a [Pattern],
}

/// A program to profile.
pub(crate) struct Target {
    pub(crate) path: PathBuf,
    /// Its path from the working folder, if it lies below that.
    pub(crate) relative: PathBuf,
    /// Its file name, or its relative path if another program shares that.
    pub(crate) name: String,
    pub(super) shares_name: bool,
    pub(crate) arguments: Vec<OsString>,
    /// Whether it takes Google Benchmark's flags.
    pub(crate) is_benchmark: bool,
}

impl Target {
    /// One program of any kind, found as a shell would find it.
    pub(crate) fn program(program: &OsString, arguments: Vec<OsString>) -> Result<Self> {
        let path = process::locate(program).ok_or_else(|| {
            let fix = "is no program on PATH or at that path; for one in this folder write ./NAME";
            Error::file(Path::new(program), fix)
        })?;
        Ok(Self::at(path, arguments, false))
    }

    fn at(path: PathBuf, arguments: Vec<OsString>, is_benchmark: bool) -> Self {
        let here = std::fs::canonicalize(".").unwrap_or_default();
        Self {
            relative: path.strip_prefix(here).unwrap_or(&path).to_owned(),
            name: file_name(&path),
            shares_name: false,
            path,
            arguments,
            is_benchmark,
        }
    }
}

impl Selection<'_> {
    /// Without `--regex`, everything that is not excluded is selected.
    pub(crate) fn selects(&self, text: &str) -> bool {
        let is_in = |pattern: &Pattern| pattern.is_in(text);
        (self.include.is_empty() || self.include.iter().any(is_in))
            && !self.exclude.iter().any(is_in)
    }

    /// The selected programs below `roots`, each once, sorted by path.
    pub(crate) fn discover(
        &self,
        roots: &[PathBuf],
        arguments: &[OsString],
        notify: &dyn Fn(Notice),
    ) -> Vec<Target> {
        let mut paths = BTreeSet::new();
        for entry in roots.iter().flat_map(WalkDir::new) {
            match entry {
                Ok(entry) => {
                    // Python's paths have no leading `./`, and ppbcc's patterns may be anchored.
                    let walked = entry.path().strip_prefix(".").unwrap_or(entry.path());
                    if self.selects(&walked.to_string_lossy()) && process::is_executable(walked) {
                        paths.extend(std::fs::canonicalize(walked));
                    }
                }
                Err(cause) => notify(Notice::Warning(format!("cannot search: {cause}"))),
            }
        }
        let mut namesakes = HashMap::<String, usize>::new();
        for path in &paths {
            *namesakes.entry(file_name(path)).or_default() += 1;
        }
        let target = |path| {
            let mut target = Target::at(path, arguments.to_vec(), true);
            if namesakes[&target.name] > 1 {
                target.shares_name = true;
                target.name = target.relative.display().to_string();
            }
            target
        };
        paths.into_iter().map(target).collect()
    }
}
