//! What either model says of one kernel on one device.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::{Occupancy, named_enum};

named_enum! {
    /// Something that can bound a kernel's speed.
    Limit as "limit" {
        L1 = "L1",
        L2 = "L2",
        Dram = "DRAM",
        Arithmetic = "arithmetic",
        Tlb = "TLB",
        Latency = "latency",
        BlockStarts = "block starts",
        Launch = "launch",
    }
}

/// Bytes per cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flow {
    pub(super) load: f64,
    pub(super) store: f64,
}

impl Flow {
    pub(super) fn total(self) -> f64 {
        self.load + self.store
    }
}

impl std::iter::Sum for Flow {
    fn sum<I: Iterator<Item = Self>>(flows: I) -> Self {
        flows.fold(Self::default(), |sum, flow| Self {
            load: sum.load + flow.load,
            store: sum.store + flow.store,
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Traffic {
    pub(super) l1: Flow,
    pub(super) l2: Flow,
    pub(super) dram: Flow,
}

/// One field's part of the traffic.
#[derive(Clone, Debug, Default)]
pub(super) struct FieldTraffic {
    pub(super) name: String,
    pub(super) traffic: Traffic,
    /// The bytes that the threads ask for; L1 moves whole sectors.
    pub(super) wanted: Flow,
    /// Per 32 cells, as the published model counts them.
    pub(super) l1_cycles: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Estimate {
    pub(super) traffic: Traffic,
    /// The cells per second that each limit alone allows.
    pub(super) limits: Vec<(Limit, f64)>,
    pub(super) cells_per_s: f64,
    pub(super) fields: Vec<FieldTraffic>,
    pub(super) occupancy: Option<Occupancy>,
    pub(super) working_set_bytes: Option<f64>,
    /// Per launch, with each sector moved once.
    pub(super) compulsory_bytes: Option<f64>,
    pub(super) metrics: Metrics,
}

/// The lowest of `limits`; a tie goes to the earliest.
pub(super) fn lowest(limits: &[(Limit, f64)]) -> (Limit, f64) {
    let lower = |a: (Limit, f64), b: &(Limit, f64)| if b.1 < a.1 { *b } else { a };
    limits.iter().fold((Limit::L1, f64::INFINITY), lower)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Metrics(pub(super) BTreeMap<String, Value>);

impl Metrics {
    /// Records `value` and hands it back, so that a formula and its name stand on one line.
    pub(super) fn put<T: Copy + Into<Value>>(&mut self, name: &str, value: T) -> T {
        self.0.insert(name.to_owned(), value.into());
        value
    }
}
