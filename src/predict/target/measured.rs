//! A target from the ceilings that gpubench measured.

use super::{PARADIGM, Target};
use crate::model::roofline::{Roofs, roofs_by_device};
use crate::model::{Ceiling, Device, DeviceKind, Results};
use crate::spec::DeviceTable;
use crate::{Error, Result};

impl Target {
    /// `given` takes precedence over the ceilings, and its name chooses the device.
    pub(crate) fn from_results(results: &Results, given: DeviceTable) -> Result<Self> {
        let roofs = roofs_by_device(&results.ceilings);
        let id = chosen_device(
            results,
            roofs.keys().copied().collect(),
            given.name.as_deref(),
        )?;
        let roofs = &roofs[id];
        let paradigm = roofs
            .get("", "dram")
            .map_or(PARADIGM, |dram| &dram.paradigm);
        let device = results.device(paradigm, id).cloned();
        let device = device.unwrap_or_else(|| Device::named(id));
        let replacements = [
            ("fp16", None),
            ("fp32", given.fp32_lanes),
            ("fp64", given.fp64_lanes),
            ("l2", given.l2_bandwidth),
            ("dram", given.dram_bandwidth),
        ];
        let standing = replacements.iter().filter(|(_, given)| given.is_none());
        let standing = standing
            .filter_map(|(name, _)| roofs.get("", name).cloned())
            .collect();
        let measured = parameters(results, &device, roofs);
        let table = DeviceTable::named(&device.name).or(given).or(measured);
        Ok(Self::from_table(table)?.standing_for(device, paradigm, standing))
    }

    /// Under the measured device's names, and with its ceilings where there are any.
    fn standing_for(mut self, device: Device, paradigm: &str, measured: Vec<Ceiling>) -> Self {
        self.ceilings
            .retain(|own| measured.iter().all(|c| c.name != own.name));
        for ceiling in &mut self.ceilings {
            (ceiling.device, ceiling.paradigm) = (device.id.clone(), paradigm.to_owned());
        }
        self.ceilings.extend(measured);
        if matches!(device.kind, DeviceKind::Cpu | DeviceKind::Software) {
            self.caveats
                .push("it is no GPU, and the model is one of GPUs".to_owned());
        }
        Self {
            device,
            paradigm: paradigm.to_owned(),
            ..self
        }
    }
}

fn parameters(results: &Results, device: &Device, roofs: &Roofs<'_>) -> DeviceTable {
    let rate = |name| Some(roofs.get("", name)?.value? / 1e9);
    let own = || results.ceilings.iter().filter(|c| c.device == device.id);
    let observed_hz = own().find_map(|c| c.telemetry.as_ref()?.sm_clock_hz);
    let clock_hz = observed_hz.or_else(|| own().find_map(|c| c.clock_hz));
    let l2_bytes = roofs.get("", "l2").and_then(|l2| l2.capacity_bytes);
    DeviceTable {
        arch: device.arch.clone(),
        clock: clock_hz.map(|hz| hz / 1e9),
        sm_count: device.compute_units.map(f64::from),
        size_l2: l2_bytes.map(|bytes| bytes as f64),
        l2_bandwidth: rate("l2"),
        dram_bandwidth: rate("dram"),
        ..DeviceTable::default()
    }
}

/// The device that `wanted` names, or else the only one, or the only GPU.
fn chosen_device<'a>(
    results: &Results,
    mut ids: Vec<&'a str>,
    wanted: Option<&str>,
) -> Result<&'a str> {
    ids.sort_unstable();
    let is_gpu = |id: &&str| {
        results
            .device("", id)
            .is_some_and(|device| device.kind.is_gpu())
    };
    let gpus: Vec<&str> = ids.iter().copied().filter(is_gpu).collect();
    match (ids.as_slice(), gpus.as_slice(), wanted) {
        ([], ..) => Err(Error::failed(
            "has no ceilings; measure them with `gpubench ceilings -o FILE`",
        )),
        ([only], _, None) | (_, [only], None) => Ok(only),
        (.., None) => Err(Error::usage(format_args!(
            "has ceilings of several devices; choose one with `--device-set name=NAME` from: {}",
            ids.join(", ")
        ))),
        (.., Some(name)) => {
            let has_part = |id: &&&str| id.to_lowercase().contains(&name.to_lowercase());
            let found = ids
                .iter()
                .find(|id| **id == name)
                .or(ids.iter().find(has_part));
            found
                .copied()
                .ok_or_else(|| Error::unknown("device", name, &ids))
        }
    }
}
