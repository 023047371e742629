//! The file that LIKWID's GPU marker API writes.
//!
//! Its first line counts GPUs, regions and groups. Each region then has a line `index:tag-group`,
//! and each region and GPU a line: index, group, GPU, calls, seconds, events, and the counts.

use std::collections::{BTreeMap, HashMap};

use crate::{Error, Result};

/// One region on one GPU.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Counts {
    pub(super) calls: f64,
    pub(super) seconds: f64,
    pub(super) events: Vec<Option<f64>>,
}

/// By GPU and tag.
pub(super) type Regions = BTreeMap<(u32, String), Counts>;

fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty())
}

/// The number of regions, if `line` is the first line of a marker file.
fn region_count(line: &str) -> Option<usize> {
    let numbers: Option<Vec<usize>> = line
        .split_whitespace()
        .take(4)
        .map(|n| n.parse().ok())
        .collect();
    let [_, regions, _] = numbers?.try_into().ok()?;
    Some(regions)
}

fn tag_line(line: &str) -> Option<(u64, &str)> {
    let (index, rest) = line.split_once(':')?;
    let (tag, group) = rest.rsplit_once('-')?;
    group.parse::<u32>().ok()?;
    Some((index.trim().parse().ok()?, tag))
}

pub(super) fn recognises(text: &str) -> bool {
    let mut lines = numbered_lines(text).map(|(_, line)| line);
    lines.next().and_then(region_count).is_some()
        && lines.next().is_none_or(|line| tag_line(line).is_some())
}

pub(super) fn parse(text: &str) -> Result<Regions> {
    let mut lines = numbered_lines(text);
    let expected = lines.next().and_then(|(_, line)| region_count(line));
    let expected =
        expected.ok_or_else(|| Error::failed("is no LIKWID marker file; collect it again"))?;
    let (mut tags, mut regions) = (HashMap::new(), Regions::new());
    for (number, line) in lines {
        if let Some((index, tag)) = tag_line(line) {
            tags.insert(index, tag);
            continue;
        }
        let damaged = |cause| {
            Error::failed(format_args!(
                "line {number} {cause}; collect the file again"
            ))
        };
        let (index, gpu, counts) =
            data_line(line).ok_or_else(|| damaged("is damaged or cut short"))?;
        let tag = tags
            .get(&index)
            .ok_or_else(|| damaged("is about a region without a tag"))?;
        if regions.insert((gpu, (*tag).to_owned()), counts).is_some() {
            return Err(damaged(
                "repeats a region, as with several event groups in one run",
            ));
        }
    }
    if expected == 0 {
        return Err(Error::failed(
            "has no region; mark one with LIKWID_NVMARKER_START and _STOP",
        ));
    }
    if regions.len() < expected {
        return Err(Error::failed(format_args!(
            "is cut short: it has counts for {} of {expected} regions; collect it again",
            regions.len()
        )));
    }
    Ok(regions)
}

fn data_line(line: &str) -> Option<(u64, u32, Counts)> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let [index, _group, gpu, calls, seconds, events, counts @ ..] = fields.as_slice() else {
        return None;
    };
    // LIKWID gives every number an exponent of two digits, so a shorter one was cut off.
    let exponent = |text: &str| {
        text.split_once(['e', 'E'])
            .map(|(_, exponent)| exponent.len())
    };
    let last = counts.last()?;
    let was_cut =
        exponent(seconds) == Some(3) && exponent(last) < Some(3) && !last.ends_with("nan");
    if was_cut || events.parse() != Ok(counts.len()) {
        return None;
    }
    let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    let known = |value: f64| Some(value).filter(|value| value.is_finite() && *value >= 0.0);
    let counts = Counts {
        calls: known(number(calls)?)?,
        seconds: known(number(seconds)?)?,
        events: counts
            .iter()
            .map(|count| number(count).map(known))
            .collect::<Option<_>>()?,
    };
    Some((index.parse().ok()?, gpu.parse().ok()?, counts))
}
