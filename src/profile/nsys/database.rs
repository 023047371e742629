//! An SQLite export of nsys, opened read-only. A table without rows is missing from it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use rusqlite::{Connection, OpenFlags, Row};

use crate::model::Device;
use crate::{Error, Result};

pub(super) struct Database {
    connection: Connection,
    tables: HashSet<String>,
}

/// A GPU as the export describes it.
#[derive(Clone, Default)]
pub(super) struct Gpu {
    pub(super) device: Device,
    /// The theoretical bandwidth, which sampled percentages refer to.
    pub(super) peak_bytes_per_s: Option<f64>,
    /// Its number in CUDA's list.
    pub(super) cuda_index: Option<i64>,
}

fn damaged(cause: rusqlite::Error) -> Error {
    Error::failed(format_args!(
        "is damaged or cut short ({cause}); export it again with nsys export --type sqlite"
    ))
}

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self> {
        // A relative name that starts with `file:` would be taken for a URI.
        let path = std::path::absolute(path).map_err(Error::failed)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut database = Self {
            connection: Connection::open_with_flags(path, flags).map_err(damaged)?,
            tables: HashSet::from(["sqlite_master".to_owned()]),
        };
        // Views are left out: one could run for ever.
        let query = "SELECT name FROM sqlite_master WHERE type = 'table'";
        let tables: Vec<String> = database.all("sqlite_master", query, |row| row.get(0))?;
        let is_nsys = |name: &String| {
            let prefixes = [
                "TARGET_INFO_",
                "NVTX_",
                "CUPTI_",
                "GPU_METRICS",
                "StringIds",
            ];
            prefixes.iter().any(|prefix| name.starts_with(prefix))
        };
        if !tables.iter().any(is_nsys) {
            return Err(Error::failed(
                "is an SQLite database, but not one of nsys; make one with nsys export --type sqlite",
            ));
        }
        database.tables.extend(tables);
        Ok(database)
    }

    pub(super) fn has(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    /// Visits the rows of `query`, which has none if `table` is missing.
    pub(super) fn each(
        &self,
        table: &str,
        query: &str,
        mut visit: impl FnMut(&Row<'_>) -> rusqlite::Result<()>,
    ) -> Result<()> {
        if !self.has(table) {
            return Ok(());
        }
        let mut statement = self.connection.prepare(query).map_err(damaged)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(damaged)? {
            visit(row).map_err(damaged)?;
        }
        Ok(())
    }

    pub(super) fn all<T>(
        &self,
        table: &str,
        query: &str,
        convert: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.each(table, query, |row| {
            convert(row).map(|value| values.push(value))
        })?;
        Ok(values)
    }

    /// The GPUs by nsys's number for them. Columns vary with the version, so any may be missing.
    pub(super) fn gpus(&self) -> Result<BTreeMap<i64, Gpu>> {
        let gpus = self.all("TARGET_INFO_GPU", "SELECT * FROM TARGET_INFO_GPU", |row| {
            let text = |column| row.get::<_, String>(column).ok().filter(|t| !t.is_empty());
            let number = |column| row.get::<_, i64>(column).ok();
            let id = row.get("id")?;
            let capability = number("computeMajor").zip(number("computeMinor"));
            let device = Device {
                index: u32::try_from(id).ok(),
                uuid: text("uuid").map(|uuid| uuid.trim_start_matches("GPU-").to_lowercase()),
                pci_address: text("busLocation").map(|address| address.to_lowercase()),
                arch: capability.map(|(major, minor)| format!("sm_{major}{minor}")),
                compute_units: number("smCount").and_then(|count| count.try_into().ok()),
                memory_bytes: number("totalMemory").and_then(|bytes| bytes.try_into().ok()),
                ..Device::named(text("name").unwrap_or_default())
            };
            let gpu = Gpu {
                device,
                peak_bytes_per_s: row.get("memoryBandwidth").ok().filter(|peak| *peak > 0.0),
                cuda_index: number("cuDevice"),
            };
            Ok((id, gpu))
        })?;
        Ok(gpus.into_iter().collect())
    }
}
