//! Writes SQLite files in the shape of an nsys export, with made-up samples of known truth.
#![allow(dead_code, reason = "the benchmark uses a part")]

use std::path::Path;

use rusqlite::{Connection, params};

pub const PEAK_BYTES_PER_S: f64 = 1e12;
pub const GPU: &str = "Test Double 9000";
/// Nanoseconds between samples, as at 100 kHz.
pub const STEP: i64 = 10_000;
pub const MS: i64 = 1_000_000;

const SCHEMA: &str = "
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
    CREATE TABLE GPU_METRICS (rawTimestamp INTEGER, timestamp INTEGER, typeId INTEGER,
        metricId INTEGER, value INTEGER);
    CREATE TABLE TARGET_INFO_GPU_METRICS (typeId INTEGER, metricId INTEGER, metricName TEXT);
    CREATE TABLE IF NOT EXISTS TARGET_INFO_GPU (id INTEGER, name TEXT, memoryBandwidth INTEGER);
    CREATE TABLE IF NOT EXISTS NVTX_EVENTS (start INTEGER, end INTEGER, text TEXT, textId INTEGER,
        domainId INTEGER);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start INTEGER, end INTEGER, deviceId INTEGER,
        correlationId INTEGER, globalPid INTEGER);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start INTEGER, globalTid INTEGER,
        correlationId INTEGER);";

/// The file is complete once this is dropped.
pub struct Export(pub Connection);

fn type_id(gpu: i64) -> i64 {
    0x1_0001_0000_0000 + gpu
}

impl Export {
    pub fn new(path: &Path, gpus: i64) -> Self {
        let export = Self(Connection::open(path).unwrap());
        export.0.execute_batch(SCHEMA).unwrap();
        for gpu in 0..gpus {
            export.insert("TARGET_INFO_GPU", params![gpu, GPU, PEAK_BYTES_PER_S]);
            let names = [
                "Compute Warps in Flight",
                "DRAM Read Bandwidth",
                "DRAM Write Bandwidth",
            ];
            for (id, name) in (0..).zip(names) {
                let name = format!("{name} [Throughput %]");
                export.insert("TARGET_INFO_GPU_METRICS", params![type_id(gpu), id, name]);
            }
        }
        export
    }

    fn insert(&self, table: &str, values: &[&dyn rusqlite::ToSql]) {
        let query = format!(
            "INSERT INTO {table} VALUES ({})",
            vec!["?"; values.len()].join(",")
        );
        self.0.prepare(&query).unwrap().execute(values).unwrap();
    }

    /// Samples from `start` to `end`, both included, with these percentages.
    pub fn busy(&self, gpu: i64, (start, end): (i64, i64), activity: i64, traffic: i64) -> &Self {
        let mut insert = self
            .0
            .prepare("INSERT INTO GPU_METRICS VALUES (?1, ?1, ?2, ?3, ?4)")
            .unwrap();
        for time in (start..=end).step_by(STEP as usize) {
            for (id, value) in (0..).zip([activity, traffic - traffic / 3, traffic / 3]) {
                insert.execute([time, type_id(gpu), id, value]).unwrap();
            }
        }
        self
    }

    pub fn range(&self, name: &str, (start, end): (i64, i64)) -> &Self {
        self.insert("NVTX_EVENTS", params![start, end, name, None::<i64>, 0]);
        self
    }

    /// A traced kernel that the host launched at `launched`.
    pub fn kernel(&self, launched: i64, (start, end): (i64, i64)) -> &Self {
        const PROCESS: i64 = 77 << 24;
        self.insert(
            "CUPTI_ACTIVITY_KIND_KERNEL",
            params![start, end, 0, launched, PROCESS],
        );
        self.insert(
            "CUPTI_ACTIVITY_KIND_RUNTIME",
            params![launched, PROCESS + 5, launched],
        );
        self
    }

    /// A program that sets up for 3 ms and then makes `calls` calls of 2 ms at 60% of the peak
    /// bandwidth. The first takes 5 ms longer.
    pub fn benchmark(path: &Path, calls: i64) {
        let export = Self::new(path, 1);
        export
            .range("init", (0, 4 * MS))
            .busy(0, (0, 3 * MS), 50, 10);
        for call in 0..calls {
            let (start, length) = (
                (call + 1) * 10 * MS,
                if call == 0 { 7 * MS } else { 2 * MS },
            );
            export.range("solve", (start, start + 9 * MS));
            export.busy(0, (start, start + length), 90, 60);
        }
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.0.execute_batch("COMMIT").unwrap();
    }
}
