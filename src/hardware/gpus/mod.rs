//! The one table of known GPUs.

mod table;

use crate::{Error, Result};

pub(crate) use table::GPUS;

/// A product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gpu {
    pub(crate) name: &'static str,
    /// What else users and drivers call it.
    aliases: &'static [&'static str],
    /// Such as `sm_89` or `gfx90a`.
    pub(crate) arch: &'static str,
    /// What the estimator needs; `None` for a product known only by its architecture.
    pub(crate) figures: Option<Figures>,
}

/// A number and where it comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Figure {
    pub(crate) value: f64,
    pub(crate) source: &'static str,
    pub(crate) estimate: bool,
}

/// Bandwidths are attainable rates, not data-sheet peaks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Figures {
    pub(crate) clock_ghz: Figure,
    pub(crate) sm_count: Figure,
    pub(crate) l1_kib: Figure,
    /// What one multiprocessor can use: half of an L2 cache that has two partitions.
    pub(crate) l2_mib: Figure,
    pub(crate) l2_gb_per_s: Figure,
    pub(crate) dram_gb_per_s: Figure,
    pub(crate) design: Design,
}

/// How an L1 cache serves a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Nvidia,
    Cdna,
    Rdna,
}

/// What the products of one generation share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Design {
    pub(crate) family: Family,
    pub(crate) fp32_lanes: u32,
    pub(crate) fp64_lanes: u32,
    /// Threads whose addresses a multiprocessor takes per cycle.
    pub(crate) load_store_units: u32,
    pub(crate) line_bytes: u32,
    pub(crate) l2_fetch_bytes: u32,
    pub(crate) l2_write_bytes: u32,
    pub(crate) dram_fetch_bytes: u32,
    pub(crate) source: &'static str,
    pub(crate) estimate: bool,
}

/// The product that a user or a driver calls `name`: `rtx4090`, `NVIDIA GeForce RTX 4090`.
///
/// Every word but the maker's must match, since an `RTX 4090 Laptop GPU` is another device.
pub(crate) fn find(name: &str) -> Option<&'static Gpu> {
    let wanted = essence(name);
    let matches = |known: &&str| essence(known) == wanted;
    GPUS.iter()
        .find(|gpu| matches(&gpu.name) || gpu.aliases.iter().any(matches))
}

/// Like [`find`], with an error that lists the products that `is_offered` accepts.
pub(crate) fn named(name: &str, is_offered: impl Fn(&Gpu) -> bool) -> Result<&'static Gpu> {
    find(name).ok_or_else(|| {
        let offered = GPUS.iter().filter(|gpu| is_offered(gpu));
        let names: Vec<String> = offered.map(Gpu::short_name).collect();
        Error::unknown("GPU", name, &names)
    })
}

/// The figures of the first product with this architecture.
pub(crate) fn figures_of(arch: &str) -> Option<Figures> {
    let mut same = GPUS.iter().filter(|gpu| gpu.arch == arch);
    same.find_map(|gpu| gpu.figures)
}

impl Gpu {
    /// The name as typed in a flag: `rtx4090`.
    pub(crate) fn short_name(&self) -> String {
        self.name.to_lowercase().replace(' ', "")
    }
}

/// The letters and digits that tell one product from another.
fn essence(name: &str) -> String {
    const NOISE: [&str; 13] = [
        "nvidia", "geforce", "tesla", "amd", "radeon", "instinct", "rtx", "rx", "sxm", "sxm2",
        "sxm4", "sxm5", "oam",
    ];
    // Mesa appends its driver's name in parentheses.
    let name = name.split('(').next().unwrap_or(name).to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric());
    let joined: String = words.filter(|word| !NOISE.contains(word)).collect();
    let bare = joined.trim_start_matches("rtx").trim_start_matches("rx");
    bare.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_users_and_drivers() {
        for (given, product) in [
            ("rtx4090", Some("RTX 4090")),
            ("4090", Some("RTX 4090")),
            ("NVIDIA GeForce RTX 5080", Some("RTX 5080")),
            ("Tesla V100-SXM2-16GB", Some("V100")),
            ("NVIDIA A100-SXM4-40GB", Some("A100")),
            ("NVIDIA A100 80GB PCIe", Some("A100 80GB")),
            ("NVIDIA H100 80GB HBM3", Some("H100")),
            ("NVIDIA H100 PCIe", Some("H100 PCIe")),
            ("AMD Radeon RX 6900 XT (RADV NAVI21)", Some("RX 6900 XT")),
            ("NVIDIA GeForce RTX 4090 Laptop GPU", None),
            ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", None),
            ("NVIDIA RTX A4000", None),
            ("NVIDIA", None),
        ] {
            assert_eq!(find(given).map(|gpu| gpu.name), product, "{given}");
        }
    }

    #[test]
    fn no_name_leads_to_another_product() {
        for gpu in GPUS {
            for name in gpu.aliases.iter().chain([&gpu.short_name().as_str()]) {
                assert_eq!(find(name).unwrap().name, gpu.name);
            }
        }
    }
}
