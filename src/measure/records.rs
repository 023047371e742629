//! Tuning records in the user's cache folder. Each is a file of its own that is replaced in one
//! step, so runs at the same time cannot damage the store.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::backend::{DeviceInfo, Paradigm};
use crate::files::{atomic, text};
use crate::model::{Fingerprint, Precision};
use crate::workload::{Case, Parameters, Size, Workload};
use crate::{Error, Result};

const FORMAT: u32 = 1;
/// The tiles that win on a small problem lose on a far larger one.
const FURTHEST_VOLUME_RATIO: f64 = 64.0;
const LARGEST_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    paradigm: Paradigm,
    device: String,
    driver: Option<String>,
    kernel: String,
    variant: String,
    precision: Precision,
    pub size: String,
    pub parameters: Parameters,
    /// Of the kernel as it was built with these parameters at this size.
    source_fingerprint: Fingerprint,
    duration_s: Option<f64>,
}

pub(super) struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn in_cache() -> Result<Self> {
        let variable = |name: &str| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let below_home = if cfg!(target_os = "macos") {
            "Library/Caches"
        } else {
            ".cache"
        };
        let system = variable("XDG_CACHE_HOME")
            .or_else(|| variable("LOCALAPPDATA"))
            .or_else(|| Some(std::env::home_dir()?.join(below_home)));
        let cache = variable("GPUBENCH_CACHE_DIR").or(system.map(|folder| folder.join("gpubench")));
        let cache = cache.ok_or_else(|| {
            Error::failed("there is no cache folder for tuning records; set GPUBENCH_CACHE_DIR")
        })?;
        Ok(Self {
            folder: cache.join("tuning"),
        })
    }

    /// What the names of a variant's records start with; the size follows.
    fn prefix(workload: &dyn Workload, device: &DeviceInfo, case: &Case) -> String {
        let (paradigm, precision) = (device.paradigm, case.precision);
        let key = Fingerprint::of([&device.device.name, workload.name(), &case.variant].join("\0"));
        let readable: String = workload
            .name()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(40)
            .collect();
        format!("{readable}-{paradigm}-{precision}-{key}-")
    }

    pub fn path(&self, workload: &dyn Workload, device: &DeviceInfo, case: &Case) -> PathBuf {
        self.folder.join(format!(
            "{}{}.json",
            Self::prefix(workload, device, case),
            case.size
        ))
    }

    pub fn save(
        &self,
        workload: &dyn Workload,
        device: &DeviceInfo,
        case: &Case,
        duration_s: Option<f64>,
    ) -> Result<PathBuf> {
        let record = Record {
            format: FORMAT,
            paradigm: device.paradigm,
            device: device.device.name.clone(),
            driver: device.device.driver.clone(),
            kernel: workload.name().to_owned(),
            variant: case.variant.clone(),
            precision: case.precision,
            size: case.size.to_string(),
            parameters: case.parameters.clone(),
            source_fingerprint: fingerprint(workload, device, case)?,
            duration_s,
        };
        let (path, json) = (
            self.path(workload, device, case),
            serde_json::to_string_pretty(&record).map_err(Error::failed)?,
        );
        atomic::write(&path, (json + "\n").as_bytes())?;
        Ok(path)
    }

    /// The sound record whose size is nearest to the case's, and whose parameters suit that too.
    pub fn find(
        &self,
        workload: &dyn Workload,
        device: &DeviceInfo,
        case: &Case,
        warnings: &mut Vec<String>,
    ) -> Option<Record> {
        let prefix = Self::prefix(workload, device, case);
        let entries = std::fs::read_dir(&self.folder).ok()?.flatten();
        let mut sound = Vec::new();
        for entry in
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        {
            match read(&entry.path(), workload, device, case) {
                Ok(found) => sound.push(found),
                Err(error) => warnings.push(format!(
                    "a tuning record is ignored: {error}; run `gpubench tune` again, or delete it"
                )),
            }
        }
        let distance = |size: &Size| (size.volume() / case.size.volume()).ln().abs();
        sound.retain(|(size, _)| distance(size) <= FURTHEST_VOLUME_RATIO.ln());
        sound.sort_by(|(a, _), (b, _)| distance(a).total_cmp(&distance(b)).then(a.cmp(b)));
        let suits = |record: &Record| {
            Case {
                parameters: record.parameters.clone(),
                ..case.clone()
            }
            .plan_with(workload, device)
            .is_ok()
        };
        sound.into_iter().map(|(_, record)| record).find(suits)
    }
}

fn read(
    path: &Path,
    workload: &dyn Workload,
    device: &DeviceInfo,
    case: &Case,
) -> Result<(Size, Record)> {
    let damaged =
        |cause: &dyn std::fmt::Display| Error::file(path, format_args!("is damaged ({cause})"));
    let record: Record = serde_json::from_str(&text::read(path, LARGEST_FILE_BYTES)?)
        .map_err(|cause| damaged(&cause))?;
    if record.format > FORMAT {
        return Err(Error::file(path, "comes from a newer gpubench"));
    }
    if record.driver != device.device.driver {
        let driver = record.driver.as_deref().unwrap_or("unknown");
        return Err(Error::file(
            path,
            format_args!("is stale: it was tuned on another driver ({driver})"),
        ));
    }
    let size: Size = record.size.parse().map_err(|cause| damaged(&cause))?;
    let tuned = Case {
        size: size.clone(),
        parameters: record.parameters.clone(),
        ..case.clone()
    };
    if fingerprint(workload, device, &tuned).ok().as_ref() != Some(&record.source_fingerprint) {
        return Err(Error::file(path, "is stale: the kernel has changed since"));
    }
    Ok((size, record))
}

/// A native kernel's source is this release of gpubench.
fn fingerprint(workload: &dyn Workload, device: &DeviceInfo, case: &Case) -> Result<Fingerprint> {
    let plan = case.plan_with(workload, device)?;
    let source = plan
        .programs
        .first()
        .and_then(|program| program.summary("", None).source_fingerprint);
    Ok(source.unwrap_or_else(|| Fingerprint::of(env!("CARGO_PKG_VERSION"))))
}
