//! The products and their figures.

use super::{Design, Family, Figure, Figures, Gpu};

const PAPER: &str = "Warpspeed, April 2022 (Ernst et al., JPDC 173, 2023)";
const WARPSPEED: &str = "Warpspeed's device table, March 2025";
const PRODUCT: &str = "the product's specification";

const fn from(source: &'static str, value: f64) -> Figure {
    Figure {
        value,
        source,
        estimate: false,
    }
}

const fn estimate(source: &'static str, value: f64) -> Figure {
    Figure {
        value,
        source,
        estimate: true,
    }
}

const fn arch_only(name: &'static str, arch: &'static str) -> Gpu {
    Gpu {
        name,
        aliases: &[],
        arch,
        figures: None,
    }
}

const VOLTA: Design = Design {
    family: Family::Nvidia,
    fp32_lanes: 64,
    fp64_lanes: 32,
    load_store_units: 32,
    line_bytes: 128,
    l2_fetch_bytes: 32,
    l2_write_bytes: 32,
    dram_fetch_bytes: 64,
    source: WARPSPEED,
    estimate: false,
};
const HOPPER: Design = Design {
    fp32_lanes: 128,
    fp64_lanes: 64,
    ..VOLTA
};
const ADA: Design = Design {
    fp32_lanes: 128,
    fp64_lanes: 2,
    load_store_units: 16,
    dram_fetch_bytes: 32,
    ..VOLTA
};
const BLACKWELL: Design = Design {
    source: "taken to be the L40's",
    estimate: true,
    ..ADA
};
const CDNA2: Design = Design {
    family: Family::Cdna,
    fp32_lanes: 64,
    fp64_lanes: 64,
    load_store_units: 16,
    line_bytes: 64,
    l2_fetch_bytes: 64,
    l2_write_bytes: 64,
    dram_fetch_bytes: 64,
    source: WARPSPEED,
    estimate: false,
};
const CDNA3: Design = Design {
    line_bytes: 128,
    l2_fetch_bytes: 128,
    ..CDNA2
};
const RDNA2: Design = Design {
    family: Family::Rdna,
    fp64_lanes: 4,
    load_store_units: 32,
    ..CDNA3
};

/// The figures of one source: GHz, multiprocessors, L1 KiB, L2 MiB, L2 GB/s and DRAM GB/s.
const fn all_from(source: &'static str, design: Design, values: [f64; 6]) -> Figures {
    Figures {
        clock_ghz: from(source, values[0]),
        sm_count: from(source, values[1]),
        l1_kib: from(source, values[2]),
        l2_mib: from(source, values[3]),
        l2_gb_per_s: from(source, values[4]),
        dram_gb_per_s: from(source, values[5]),
        design,
    }
}

const A100: Figures = all_from(PAPER, VOLTA, [1.41, 108., 192., 20., 4500., 1400.]);
const GH200: Figures = all_from(WARPSPEED, HOPPER, [1.98, 132., 256., 30., 8400., 3200.]);
const L40: Figures = all_from(WARPSPEED, ADA, [2.49, 142., 128., 96., 4300., 800.]);

pub(crate) const GPUS: &[Gpu] = &[
    Gpu {
        name: "V100",
        aliases: &["V100 16GB", "V100 32GB", "V100 PCIe 16GB", "V100 PCIe 32GB"],
        arch: "sm_70",
        figures: Some(all_from(PAPER, VOLTA, [1.38, 80., 128., 6., 2500., 790.])),
    },
    Gpu {
        name: "A100",
        aliases: &["A100 40GB", "A100 PCIe 40GB"],
        arch: "sm_80",
        figures: Some(A100),
    },
    Gpu {
        name: "A100 80GB",
        aliases: &["A100 80GB PCIe"],
        arch: "sm_80",
        figures: Some(Figures {
            dram_gb_per_s: from(WARPSPEED, 1600.),
            ..A100
        }),
    },
    Gpu {
        name: "H100",
        aliases: &["H100 80GB", "H100 80GB HBM3"],
        arch: "sm_90",
        figures: Some(Figures {
            l2_mib: estimate("one of two partitions of 50 MiB", 25.),
            l2_gb_per_s: estimate(
                "the GH200's, which has the same chip, times 50/60 MiB",
                7000.,
            ),
            dram_gb_per_s: estimate("90% of the specified 3350 GB/s", 3000.),
            ..GH200
        }),
    },
    Gpu {
        name: "H100 PCIe",
        aliases: &[],
        arch: "sm_90",
        figures: Some(Figures {
            clock_ghz: from(PRODUCT, 1.755),
            sm_count: from(PRODUCT, 114.),
            l2_mib: estimate("one of two partitions of 50 MiB", 25.),
            l2_gb_per_s: estimate("the H100's, scaled by the clock", 6200.),
            dram_gb_per_s: from("gpu-benches, reads at full occupancy", 1942.),
            ..GH200
        }),
    },
    Gpu {
        name: "GH200",
        aliases: &["GH200 96GB", "GH200 120GB", "GH200 480GB"],
        arch: "sm_90",
        figures: Some(GH200),
    },
    Gpu {
        name: "A40",
        aliases: &[],
        arch: "sm_86",
        figures: Some(all_from(WARPSPEED, ADA, [1.74, 84., 128., 6., 2900., 670.])),
    },
    Gpu {
        name: "L40",
        aliases: &[],
        arch: "sm_89",
        figures: Some(L40),
    },
    Gpu {
        name: "L40S",
        aliases: &[],
        arch: "sm_89",
        figures: Some(all_from(
            WARPSPEED,
            Design {
                dram_fetch_bytes: 64,
                ..ADA
            },
            [2.52, 142., 128., 96., 4300., 780.],
        )),
    },
    Gpu {
        name: "RTX 4090",
        aliases: &[],
        arch: "sm_89",
        figures: Some(Figures {
            clock_ghz: from(PRODUCT, 2.52),
            sm_count: from(PRODUCT, 128.),
            l2_mib: from(PRODUCT, 72.),
            l2_gb_per_s: estimate("the L40's, which has the same chip", 4300.),
            dram_gb_per_s: from("a user's clpeak run, reads", 921.),
            ..L40
        }),
    },
    Gpu {
        name: "RTX 5080",
        aliases: &[],
        arch: "sm_120",
        figures: Some(Figures {
            clock_ghz: from(PRODUCT, 2.617),
            sm_count: from(PRODUCT, 84.),
            l1_kib: from(PRODUCT, 128.),
            l2_mib: from(PRODUCT, 64.),
            l2_gb_per_s: estimate("the L40's, scaled by L2 size and clock", 3000.),
            dram_gb_per_s: from("performance-portability-benchmark, CUDA vector add", 856.),
            design: BLACKWELL,
        }),
    },
    Gpu {
        name: "MI100",
        aliases: &[],
        arch: "gfx908",
        figures: Some(Figures {
            sm_count: from(PRODUCT, 120.),
            ..all_from(
                WARPSPEED,
                Design {
                    fp64_lanes: 32,
                    ..CDNA2
                },
                [1.2, 110., 16., 8., 2500., 1200.],
            )
        }),
    },
    Gpu {
        name: "MI210",
        aliases: &[],
        arch: "gfx90a",
        figures: Some(all_from(
            WARPSPEED,
            CDNA2,
            [1.7, 104., 16., 6., 2900., 1400.],
        )),
    },
    Gpu {
        name: "MI300X",
        aliases: &[],
        arch: "gfx942",
        figures: Some(all_from(
            WARPSPEED,
            CDNA3,
            [2.1, 304., 32., 4., 13700., 4000.],
        )),
    },
    Gpu {
        name: "MI300A",
        aliases: &[],
        arch: "gfx942",
        figures: Some(all_from(
            WARPSPEED,
            CDNA3,
            [2.1, 228., 32., 4., 10100., 3000.],
        )),
    },
    Gpu {
        name: "RX 6900 XT",
        aliases: &[],
        arch: "gfx1030",
        figures: Some(all_from(
            WARPSPEED,
            RDNA2,
            [2.56, 80., 32., 4., 2800., 520.],
        )),
    },
    arch_only("T4", "sm_75"),
    arch_only("RTX 2080 Ti", "sm_75"),
    arch_only("A30", "sm_80"),
    arch_only("A10", "sm_86"),
    arch_only("RTX A6000", "sm_86"),
    arch_only("RTX 3060", "sm_86"),
    arch_only("RTX 3070", "sm_86"),
    arch_only("RTX 3080", "sm_86"),
    arch_only("RTX 3090", "sm_86"),
    arch_only("L4", "sm_89"),
    arch_only("RTX 4060", "sm_89"),
    arch_only("RTX 4070", "sm_89"),
    arch_only("RTX 4080", "sm_89"),
    arch_only("H200", "sm_90"),
    arch_only("B200", "sm_100"),
    arch_only("RTX 5060", "sm_120"),
    arch_only("RTX 5070", "sm_120"),
    arch_only("RTX 5090", "sm_120"),
];
