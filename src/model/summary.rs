//! A compiled kernel's contract: what went in, what came out and how it is launched.

use serde::{Deserialize, Serialize};
use serde_json::Value;

named_enum! {
    /// Whose kernel it is.
    #[derive(Default)]
    KernelOrigin as "kernel origin" {
        /// One of gpubench's own.
        #[default]
        Reference = "reference",
        /// Compiled from a user's source.
        Source = "source",
        /// Found in a compiled file.
        Binary = "binary",
    }
}

named_enum! {
    /// What a kernel's operation and byte counts suggest that it needs most.
    #[derive(Default)]
    ResourceClass as "resource class" {
        /// Under 2 operations per byte.
        MemoryBound = "memory-bound",
        /// From 2 to 16 operations per byte.
        Balanced = "balanced",
        /// Over 16 operations per byte.
        ComputeWeighted = "compute-weighted",
        /// The counts are not known.
        #[default]
        Unknown = "unknown",
    }
}

impl ResourceClass {
    pub(crate) fn of(operations: f64, bytes: f64) -> Self {
        match operations / bytes {
            intensity if !intensity.is_finite() => Self::Unknown,
            ..2.0 => Self::MemoryBound,
            ..=16.0 => Self::Balanced,
            _ => Self::ComputeWeighted,
        }
    }
}

/// The 64-bit XXH3 hash of some bytes, in hexadecimal: the same on every machine and compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_64(bytes.as_ref());
        Self(format!("{hash:016x}"))
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Geometry {
    /// Blocks per axis, where known.
    pub grid: Option<[u32; 3]>,
    /// Threads per block (a work-group, in other APIs' words) and axis.
    pub block: [u32; 3],
    /// Shared memory per block that is sized at launch.
    pub dynamic_shared_bytes: u64,
}

impl Geometry {
    /// Threads per block.
    pub fn block_threads(&self) -> u64 {
        let product = |threads: u64, extent: &u32| threads.saturating_mul(u64::from(*extent));
        self.block.iter().fold(1, product)
    }
}

/// What the compiler or driver says that a kernel uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Resources {
    /// Registers per thread.
    pub registers: Option<u32>,
    /// Static shared memory per block.
    pub shared_bytes: Option<u64>,
    /// Memory per thread outside the registers: stack, spills and private arrays.
    pub local_bytes: Option<u64>,
    /// The largest block that it can be launched with.
    pub max_block_threads: Option<u32>,
    /// Whatever else the driver reports, under the driver's names.
    pub statistics: std::collections::BTreeMap<String, String>,
}

/// A kernel's compile contract and launch. Two are equal only if all of that is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// Whose kernel it is.
    pub origin: KernelOrigin,
    /// The kernel, such as `matmul/tuned`.
    pub kernel_id: String,
    /// The piece of work that it was compiled for, such as `matmul/tuned fp32 1024x1024x1024`.
    pub work_item_id: String,
    /// The entry point.
    pub entry: String,
    /// What the compiler made: `cubin`, `ptx`, `opencl-binary`, `spirv`, `naga-ir`, `native` or `library`.
    pub artifact_format: String,
    /// Its size.
    pub artifact_bytes: Option<u64>,
    /// The size of the source.
    pub source_bytes: Option<u64>,
    /// The fingerprint of the source with its defines and options, or of a binary's code.
    pub source_fingerprint: Option<Fingerprint>,
    /// Buffers and scalars together.
    pub argument_count: Option<u32>,
    /// Scalars passed at launch.
    pub runtime_scalar_count: Option<u32>,
    /// The data types that it needs, such as `f32`.
    pub required_types: Vec<String>,
    /// The optional device features that it needs.
    pub required_features: Vec<String>,
    /// The kinds of subgroup operation that it needs.
    pub required_subgroup_operations: Vec<String>,
    /// The fingerprint of its inputs' types and lengths.
    pub input_layout: Option<Fingerprint>,
    /// The fingerprint of its outputs' types and lengths.
    pub output_layout: Option<Fingerprint>,
    /// Output elements per launch.
    pub element_count: Option<u64>,
    /// Arithmetic operations per launch.
    pub operation_count: Option<u64>,
    /// The shape of its launch.
    pub launch: Option<Geometry>,
    /// How many launch shapes there were to choose from.
    pub launch_candidates: Option<u32>,
    /// Whether the block's shape is compiled in.
    pub block_fixed: Option<bool>,
    /// Whether a block is a whole number of subgroups.
    pub subgroup_aligned: Option<bool>,
    /// Threads per subgroup (warp).
    pub subgroup_size: Option<u32>,
    /// Whether the bytes known before launch cover all of its buffers.
    pub static_bytes_complete: bool,
    /// What it needs most.
    pub resource_class: ResourceClass,
    /// What the compiler or driver says that it uses.
    pub resources: Resources,
}

/// A field in which two summaries differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The field's path in the JSON form, such as `resources.registers`.
    pub field: String,
    /// Its old value.
    pub old: Value,
    /// Its new value.
    pub new: Value,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let show = |value: &Value| match value {
            Value::Null => "unknown".to_owned(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        write!(
            f,
            "{}: {} -> {}",
            self.field,
            show(&self.old),
            show(&self.new)
        )
    }
}

impl Summary {
    /// Every field that differs in `new`; empty only if the two are equal.
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let json = |summary| serde_json::to_value(summary).expect("all keys are strings");
        let mut differences = Vec::new();
        collect_differences("", &json(self), &json(new), &mut differences);
        differences
    }
}

fn collect_differences(path: &str, old: &Value, new: &Value, found: &mut Vec<Difference>) {
    if let (Value::Object(old_fields), Value::Object(new_fields)) = (old, new) {
        let added = new_fields
            .keys()
            .filter(|key| !old_fields.contains_key(*key));
        for key in old_fields.keys().chain(added) {
            collect_differences(&format!("{path}.{key}"), &old[key], &new[key], found);
        }
    } else if old != new {
        let field = path.trim_start_matches('.').to_owned();
        found.push(Difference {
            field,
            old: old.clone(),
            new: new.clone(),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_name_each_changed_field() {
        let old = Summary {
            entry: "a".into(),
            ..Summary::default()
        };
        let mut new = old.clone();
        assert_eq!(old.differences(&new), []);
        new.entry = "b".into();
        new.resources.registers = Some(40);
        new.resources.statistics.insert("spills".into(), "2".into());
        let named: Vec<String> = old
            .differences(&new)
            .iter()
            .map(ToString::to_string)
            .collect();
        let expected = [
            "entry: a -> b",
            "resources.registers: unknown -> 40",
            "resources.statistics.spills: unknown -> 2",
        ];
        assert_eq!(named, expected);
    }

    #[test]
    fn fingerprints_are_the_published_xxh3() {
        assert_eq!(Fingerprint::of("").to_string(), "2d06800538d394c2");
    }
}
