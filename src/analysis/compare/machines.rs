//! Telling a fleet from repeated runs. Like devices have one id in the files of all nodes.

use std::collections::{HashMap, HashSet};

use crate::analysis::merge::mentions;
use crate::model::{Device, Results};

/// Where a device is, as far as that is known.
fn whereabouts(device: &Device) -> Option<String> {
    let address = device.pci_address.as_ref().or(device.uuid.as_ref());
    let parts: Vec<&str> = device
        .host
        .iter()
        .chain(address)
        .map(String::as_str)
        .collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

/// The place of each device of a document, by its id. Paradigms know more or less of it.
fn places(results: &Results) -> HashMap<&str, String> {
    let known = results.devices.iter().rev();
    known
        .filter_map(|device| Some((device.id.as_str(), whereabouts(device)?)))
        .collect()
}

/// Both sides with each device's place in its id, if several like devices are on both. Runs on
/// hosts that come and go, as in CI, stay runs of one device.
pub(super) fn told_apart(sides: [&[Results]; 2]) -> Option<[Vec<Results>; 2]> {
    let [old, new] = sides.map(|side| side.iter().flat_map(places).collect::<HashSet<_>>());
    let mut seen = HashSet::new();
    let is_fleet = old.intersection(&new).any(|(id, _)| !seen.insert(*id));
    let renamed = |results: &Results| {
        let (places, mut results) = (places(results), results.clone());
        let rename = |id: &mut String| {
            if let Some(place) = places.get(id.as_str()) {
                *id = format!("{id} on {place}");
            }
        };
        mentions(&mut results).for_each(rename);
        results
            .devices
            .iter_mut()
            .for_each(|device| rename(&mut device.id));
        results
    };
    is_fleet.then(|| sides.map(|side| side.iter().map(renamed).collect()))
}
