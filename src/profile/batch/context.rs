//! What a Google Benchmark program says about itself.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::files::text;
use crate::model::Precision;

const LARGEST_FILE_BYTES: u64 = 16 << 20;

/// Each value is unknown if the file or its key is missing or unreadable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub(crate) paradigm: Option<String>,
    pub(crate) precision: Option<Precision>,
    pub(crate) problem: Option<String>,
    pub(crate) iterations: Option<u64>,
}

impl Context {
    pub(super) fn path(stem: &Path) -> PathBuf {
        super::with_suffix(stem, ".json")
    }

    pub(crate) fn load(stem: &Path) -> Self {
        let json = parse(&Self::path(stem)).unwrap_or_default();
        let (context, first) = (&json["context"], &json["benchmarks"][0]);
        let bits = context["float_type"].to_string();
        let name = first["name"].as_str();
        Self {
            paradigm: context["paradigm"].as_str().map(str::to_owned),
            precision: format!("fp{}", bits.trim_matches('"')).parse().ok(),
            problem: name
                .and_then(|name| name.split(['/', '-']).next())
                .map(str::to_owned),
            iterations: first["iterations"].as_u64().filter(|count| *count > 0),
        }
    }

    pub(super) fn is_at(path: &Path) -> bool {
        parse(path).is_some_and(|json| json["context"].is_object())
    }
}

fn parse(path: &Path) -> Option<Value> {
    let json = text::read(path, LARGEST_FILE_BYTES).ok()?;
    // Google Benchmark writes an undefined counter as a bare word, which is not JSON.
    let words = [": NaN", ": -NaN", ": Infinity", ": -Infinity"];
    let json = words
        .iter()
        .fold(json, |json, word| json.replace(word, ": null"));
    serde_json::from_str(&json).ok()
}
