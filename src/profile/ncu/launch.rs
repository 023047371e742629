//! One launch of a kernel, and the point that it becomes.

use std::collections::BTreeMap;

use super::figures::PAIRED_OPERATIONS;
use super::metrics::{
    DURATION, FLOP_KEYS, LEVELS, OPERATIONS, TENSOR_INSTRUCTIONS, instruction_metric,
};
use super::names;
use crate::Result;
use crate::model::{
    BytesOrigin, CeilingOrigin, Device, Geometry, KernelOrigin, Level, Point, Precision,
    ResourceClass, Resources, Status, Summary, Timer,
};
use crate::profile::reading::Peaks;
use crate::profile::text::rows::same_name;
use crate::profile::{Reading, keys};

/// The columns that hold text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Id,
    Signature,
    FunctionName,
    Grid,
    Block,
    Ranges,
    DeviceIndex,
    DeviceName,
    Capability,
}

impl Field {
    pub(super) const DEVICE_NAME_METRIC: &str = "device__attribute_display_name";

    pub(super) fn of(header: &str) -> Option<Self> {
        const HEADERS: [(&str, Field); 10] = [
            ("ID", Field::Id),
            ("Kernel Name", Field::Signature),
            ("Demangled Name", Field::Signature),
            ("Function Name", Field::FunctionName),
            ("Grid Size", Field::Grid),
            ("Block Size", Field::Block),
            ("Device", Field::DeviceIndex),
            ("Device Name", Field::DeviceName),
            (Field::DEVICE_NAME_METRIC, Field::DeviceName),
            ("CC", Field::Capability),
        ];
        let known = HEADERS.iter().find(|(name, _)| same_name(name, header));
        let is_ranges = || header.to_ascii_lowercase().contains("push/pop_range");
        known
            .map(|(_, field)| *field)
            .or_else(|| is_ranges().then_some(Self::Ranges))
    }

    pub(super) fn is_name(self) -> bool {
        matches!(self, Self::Signature | Self::FunctionName)
    }
}

#[derive(Default)]
pub(super) struct Launch {
    fields: BTreeMap<Field, String>,
    /// In base units.
    pub(super) metrics: BTreeMap<String, f64>,
    /// ncu prints `nan` for the metrics of a launch that failed.
    pub(super) has_nan: bool,
}

impl Launch {
    pub(super) fn field(&self, field: Field) -> &str {
        self.fields.get(&field).map_or("", String::as_str)
    }

    pub(super) fn set_field(&mut self, field: Field, text: &str) {
        self.fields.insert(field, text.to_owned());
    }

    pub(super) fn add_to(self, reading: &mut Reading<'_>) -> Result<()> {
        let device = reading.device(self.device())?;
        let mut point = self.named_point(reading, &device);
        let level = reading.options.level.unwrap_or(Level::Dram);
        let precision = reading
            .precision()
            .unwrap_or_else(|| self.busiest_precision());
        (point.level, point.precision) = (Some(level), Some(precision));
        let never_ran = names::shape(self.field(Field::Grid)) == Some([0; 3]);
        if never_ran || (self.has_nan && self.duration_s().is_none()) {
            (point.status, point.precision) = (Status::Failed, reading.precision());
            point.message = Some("the launch failed under ncu, which gives nan for it".to_owned());
            reading.add(point, Peaks::UNKNOWN, CeilingOrigin::Theoretical);
            return Ok(());
        }
        self.fill_figures(&mut point, precision);
        self.warn_of_gaps(&point, precision, level, reading);
        for (precision, ..) in FLOP_KEYS {
            let peak = self.peak_flop_per_s(precision);
            reading.roof(&point, precision.name(), CeilingOrigin::Theoretical, peak);
        }
        for (level, ..) in LEVELS {
            let peak = self.peak_bytes_per_s(level);
            reading.roof(&point, level.name(), CeilingOrigin::Theoretical, peak);
        }
        let peaks = Peaks {
            flop_per_s: self.peak_flop_per_s(precision),
            bytes_per_s: self.peak_bytes_per_s(level),
        };
        let is_guess = reading.precision().is_none() && precision == Precision::default();
        if is_guess && point.flop.is_none_or(|flop| flop == 0.0) {
            point.precision = None;
        }
        reading.add(point, peaks, CeilingOrigin::Theoretical);
        Ok(())
    }

    fn named_point(&self, reading: &Reading<'_>, device: &str) -> Point {
        let signature = match self.field(Field::Signature) {
            "" => self.field(Field::FunctionName),
            signature => signature,
        };
        let region = names::region(self.field(Field::Ranges));
        let mut point = reading.point(device, &names::short_name(signature), &region);
        point.set_label(keys::SIGNATURE, signature);
        point.set_label(keys::KERNEL_ID, self.field(Field::Id));
        for (key, field) in [(keys::GRID, Field::Grid), (keys::BLOCK, Field::Block)] {
            if let Some([x, y, z]) = names::shape(self.field(field)) {
                point.set_label(key, format_args!("({x}, {y}, {z})"));
            }
        }
        point
    }

    fn fill_figures(&self, point: &mut Point, precision: Precision) {
        point.duration_s = self.duration_s();
        point.timer = point.duration_s.map(|_| Timer::Trace);
        point.flop = self.flop(precision);
        for (level, ..) in LEVELS {
            *point.bytes.at_mut(level) = self.bytes(level);
        }
        point.bytes_origin = Some(BytesOrigin::Counted);
        for (name, value) in &self.metrics {
            point.set_figure(name, *value);
        }
        for (precision, key, _) in FLOP_KEYS {
            point.set_figure(key, self.flop(precision));
        }
        point.occupancy = self.occupancy();
        point.summary = self.summary(point);
    }

    fn device(&self) -> Device {
        let attribute = |name| {
            self.get(&format!("device__attribute_{name}"))
                .map(|n| n as u64)
        };
        let pci_address = || {
            let (domain, bus) = (attribute("pci_domain_id")?, attribute("pci_bus_id")?);
            Some(format!(
                "{domain:04x}:{bus:02x}:{:02x}.0",
                attribute("pci_device_id")?
            ))
        };
        Device {
            index: self.field(Field::DeviceIndex).parse().ok(),
            pci_address: pci_address(),
            arch: self
                .capability()
                .map(|(major, minor)| format!("sm_{major}{minor}")),
            compute_units: attribute("multiprocessor_count").map(|count| count as u32),
            memory_bytes: attribute("total_memory"),
            ..Device::named(self.field(Field::DeviceName))
        }
    }

    fn capability(&self) -> Option<(u32, u32)> {
        let part = |part| self.get(&format!("device__attribute_compute_capability_{part}"));
        let attributes = part("major").zip(part("minor"));
        attributes
            .map(|(major, minor)| (major as u32, minor as u32))
            .or_else(|| {
                let text = self.field(Field::Capability);
                let (major, minor) = text.split_once(['.', ',']).unwrap_or((text, "0"));
                major.parse().ok().zip(minor.parse().ok())
            })
    }

    fn summary(&self, point: &Point) -> Option<Summary> {
        let shared = |kind| self.get(&format!("launch__shared_mem_per_block_{kind}"));
        let counts = point.flop.zip(point.bytes.dram);
        Some(Summary {
            origin: KernelOrigin::Binary,
            kernel_id: point.kernel.clone(),
            entry: point.label(keys::SIGNATURE).to_owned(),
            artifact_format: "cubin".to_owned(),
            launch: Some(Geometry {
                grid: names::shape(self.field(Field::Grid)),
                block: names::shape(self.field(Field::Block))?,
                dynamic_shared_bytes: shared("dynamic")? as u64,
            }),
            resource_class: counts.map_or(ResourceClass::Unknown, |(f, b)| ResourceClass::of(f, b)),
            resources: Resources {
                registers: self.get("launch__registers_per_thread").map(|n| n as u32),
                shared_bytes: shared("static").map(|bytes| bytes as u64),
                ..Resources::default()
            },
            ..Summary::default()
        })
    }

    fn warn_of_gaps(
        &self,
        point: &Point,
        precision: Precision,
        level: Level,
        reading: &mut Reading<'_>,
    ) {
        let counters = |operations: [&str; 3]| {
            operations
                .map(|operation| instruction_metric("sm", precision, operation))
                .join(",")
        };
        let mut lacks = |what: &str, metrics: &str| {
            reading.warn(format!("{what}; collect it with ncu --metrics {metrics}"));
        };
        if point.duration_s.is_none() {
            lacks("the duration is unknown", DURATION);
        }
        if point.flop.is_none() {
            lacks(
                &format!("the {precision} FLOP count is unknown"),
                &counters(OPERATIONS),
            );
        } else if precision == Precision::Fp32
            && matches!(self.capability(), Some((10, 0 | 3)))
            && PAIRED_OPERATIONS
                .iter()
                .any(|o| self.instructions(precision, o).is_none())
        {
            lacks(
                "the FLOP count lacks this GPU's paired FP32 work",
                &counters(PAIRED_OPERATIONS),
            );
        }
        if let Some((_, counter, _)) = LEVELS.iter().find(|(known, ..)| *known == level)
            && point.bytes.at(level).is_none()
        {
            lacks(
                &format!("the {level} traffic is unknown"),
                &format!("{counter}.sum"),
            );
        }
        let tensor_share = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active";
        if self.get(TENSOR_INSTRUCTIONS) > Some(0.0) || self.get(tensor_share) >= Some(1.0) {
            reading.warn(format!(
                "{} uses tensor cores, whose work is not in its FLOP count",
                point.kernel
            ));
        }
    }
}
