//! Which of ncu's metrics are collected and kept, and what they are called.

use super::METRICS;
use crate::model::{Level, Precision};
use crate::profile::{Pattern, Settings, keys};

pub(super) const DURATION: &str = "gpu__time_duration.sum";
pub(super) const TENSOR_INSTRUCTIONS: &str = "sm__inst_executed_pipe_tensor.sum";
pub(super) const OPERATIONS: [&str; 3] = ["add", "mul", "fma"];

/// Each precision's key in a point's metrics, and its header in the table.
pub(crate) const FLOP_KEYS: [(Precision, &str, &str); 3] = [
    (Precision::Fp32, "flop_fp32", "FLOP FP32"),
    (Precision::Fp64, "flop_fp64", "FLOP FP64"),
    (Precision::Fp16, "flop_fp16", "FLOP FP16"),
];

/// Each level's byte counter and clock.
pub(super) const LEVELS: [(Level, &str, &str); 3] = [
    (
        Level::Dram,
        "dram__bytes",
        "dram__cycles_elapsed.avg.per_second",
    ),
    (
        Level::L2,
        "lts__t_bytes",
        "lts__cycles_elapsed.avg.per_second",
    ),
    (
        Level::L1,
        "l1tex__t_bytes",
        "l1tex__cycles_elapsed.avg.per_second",
    ),
];

/// Beside those asked for: other routes to a point's figures, and what explains them. A report
/// holds over a thousand more.
const KEPT: &str = r"(?x)^(
      (sm|smsp)__sass_thread_inst_executed_op_[fdh](add|mul|fma)2?_pred_on\.sum
        (\.per_cycle_elapsed|\.peak_sustained)?
    | (sm|smsp|gpc|dram|lts|l1tex)__cycles_elapsed\.avg(\.per_second)?
    | gpu__time_duration\.sum
    | dram__(bytes|sectors)(_op)?(_read|_write)?\.sum
    | dram__bytes\.sum\.(per_second|peak_sustained)
    | (lts|l1tex)__t_bytes\.sum(\.peak_sustained)?
    | lts__t_sectors\.sum
    | (lts|l1tex)__t_sector_hit_rate\.pct
    | memory_l2_theoretical_sectors_(global|global_ideal|local)
    | memory_l1_wavefronts_shared(_ideal)?
    | l1tex__t_(sectors|requests)_pipe_lsu_mem_(global|local)_op_(ld|st)\.sum
    | l1tex__data_(bank_conflicts_pipe_lsu|pipe_lsu_wavefronts)_mem_shared\.sum
    | sm__pipe_(fp64|fma|alu|tensor)_cycles_active\.avg\.pct_of_peak_sustained_(active|elapsed)
    | sm__inst_executed_pipe_(fp64|fp16|lsu|xu)\.avg\.pct_of_peak_sustained_active
    | sm__inst_executed_pipe_tensor\.sum
    | (sm__|gpu__dram_|lts__|l1tex__)throughput\.avg\.pct_of_peak_sustained_(active|elapsed)
    | sm__warps_active\.avg\.pct_of_peak_sustained_active
    | sm__maximum_warps_(avg_per_active_cycle|per_active_cycle_pct)
    | sass__inst_executed_(local_loads|local_stores|register_spilling_mem_local)
    | launch__(grid_size|block_size|registers_per_thread|waves_per_multiprocessor|sm_count)
    | launch__occupancy_limit_(blocks|registers|shared_mem|warps|barriers)
    | launch__shared_mem_per_block_(static|dynamic)
    | device__attribute_(multiprocessor_count|max_warps_per_multiprocessor|total_memory)
    | device__attribute_(pci_(domain|bus|device)_id|compute_capability_(major|minor))
)$";

/// The labels under which the details page prints the metrics of ncu's sections.
const LABELS: [(&str, &str); 24] = [
    ("Duration", DURATION),
    ("SM Frequency", keys::SM_CLOCK),
    ("DRAM Frequency", "dram__cycles_elapsed.avg.per_second"),
    (
        "DRAM Throughput",
        "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    ),
    (
        "Compute (SM) Throughput",
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    ),
    (
        "L1/TEX Cache Throughput",
        "l1tex__throughput.avg.pct_of_peak_sustained_active",
    ),
    (
        "L2 Cache Throughput",
        "lts__throughput.avg.pct_of_peak_sustained_elapsed",
    ),
    ("L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"),
    ("L2 Hit Rate", "lts__t_sector_hit_rate.pct"),
    ("Block Size", "launch__block_size"),
    ("Grid Size", "launch__grid_size"),
    ("Registers Per Thread", "launch__registers_per_thread"),
    (
        "Static Shared Memory Per Block",
        "launch__shared_mem_per_block_static",
    ),
    (
        "Dynamic Shared Memory Per Block",
        "launch__shared_mem_per_block_dynamic",
    ),
    ("# SMs", "launch__sm_count"),
    ("Waves Per SM", "launch__waves_per_multiprocessor"),
    ("Block Limit SM", "launch__occupancy_limit_blocks"),
    ("Block Limit Registers", "launch__occupancy_limit_registers"),
    (
        "Block Limit Shared Mem",
        "launch__occupancy_limit_shared_mem",
    ),
    ("Block Limit Warps", "launch__occupancy_limit_warps"),
    ("Block Limit Barriers", "launch__occupancy_limit_barriers"),
    (
        "Theoretical Active Warps per SM",
        "sm__maximum_warps_avg_per_active_cycle",
    ),
    (
        "Theoretical Occupancy",
        "sm__maximum_warps_per_active_cycle_pct",
    ),
    (
        "Achieved Occupancy",
        "sm__warps_active.avg.pct_of_peak_sustained_active",
    ),
];

/// The counter of one operation, such as `sm__sass_thread_inst_executed_op_ffma_pred_on.sum`.
pub(crate) fn instruction_metric(unit: &str, precision: Precision, operation: &str) -> String {
    let letter = match precision {
        Precision::Fp16 => 'h',
        Precision::Fp32 => 'f',
        Precision::Fp64 => 'd',
    };
    format!("{unit}__sass_thread_inst_executed_op_{letter}{operation}_pred_on.sum")
}

/// ppbcc's thirty metrics, in its order.
fn default_metrics() -> Vec<String> {
    let precisions = FLOP_KEYS.map(|(precision, ..)| precision);
    let mut names =
        Vec::from([DURATION, "sm__cycles_elapsed.avg", keys::SM_CLOCK].map(String::from));
    for precision in precisions {
        names.extend(OPERATIONS.map(|operation| instruction_metric("sm", precision, operation)));
    }
    names.push(TENSOR_INSTRUCTIONS.to_owned());
    for (_, counter, clock) in LEVELS {
        let peak = format!("{counter}.sum.peak_sustained");
        names.extend([format!("{counter}.sum"), peak, clock.to_owned()]);
    }
    names.extend(precisions.map(|p| instruction_metric("sm", p, "fma") + ".peak_sustained"));
    let launch = [
        "launch__grid_size",
        "launch__block_size",
        "launch__waves_per_multiprocessor",
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
        "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    ];
    names.extend(launch.map(String::from));
    names
}

/// The metrics to collect and to keep.
pub(super) struct Wanted {
    pub(super) asked: Vec<String>,
    asked_patterns: Vec<Pattern>,
    kept: regex::Regex,
}

impl Wanted {
    pub(super) fn new(settings: &Settings) -> Self {
        let list: String = settings.get(&METRICS).unwrap_or_default();
        let names = list
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        let mut asked: Vec<String> = names.map(str::to_owned).collect();
        if asked.is_empty() {
            asked = default_metrics();
        }
        let pattern = |name: &String| name.strip_prefix("regex:")?.parse().ok();
        Self {
            asked_patterns: asked.iter().filter_map(pattern).collect(),
            asked,
            kept: regex::Regex::new(KEPT).expect("the pattern is a constant"),
        }
    }

    /// A name without a suffix asks for all of its suffixes.
    pub(super) fn was_asked(&self, name: &str) -> bool {
        let base = name.split('.').next().unwrap_or_default();
        self.asked
            .iter()
            .any(|asked| asked == name || asked == base)
            || self
                .asked_patterns
                .iter()
                .any(|pattern| pattern.is_in(name))
    }

    /// Whether the metric is known to be a number.
    pub(super) fn is_number(&self, name: &str) -> bool {
        self.kept.is_match(name)
    }

    /// The name to keep a metric under, if it is wanted. `printed` may be a label.
    pub(super) fn name_of(&self, printed: &str, unit: &str) -> Option<String> {
        // The same label also stands for a percentage.
        if printed.eq_ignore_ascii_case("Memory Throughput") && unit.contains('/') {
            return Some("dram__bytes.sum.per_second".to_owned());
        }
        let label = LABELS
            .iter()
            .find(|(label, _)| label.eq_ignore_ascii_case(printed));
        let name = label.map_or(printed, |(_, name)| name).to_ascii_lowercase();
        (self.kept.is_match(&name) || self.was_asked(&name)).then_some(name)
    }
}

/// The unit that ppbcc writes after a metric's name.
pub(crate) fn unit(name: &str) -> String {
    let holds = |part| name.contains(part);
    let unit = match name {
        DURATION => "ns",
        _ if holds("pct_of_peak") => "%",
        _ if name.ends_with(".per_second") => "cycle/s",
        "launch__grid_size" => "blocks",
        "launch__block_size" => "threads/block",
        _ if name.starts_with("launch__") => "1",
        _ => {
            let counted = [("bytes", "Byte"), ("inst", "inst")]
                .into_iter()
                .find(|(p, _)| holds(p));
            let per = if name.ends_with(".peak_sustained") {
                "/cycle"
            } else {
                ""
            };
            return format!("{}{per}", counted.map_or("cycle", |(_, unit)| unit));
        }
    };
    unit.to_owned()
}
