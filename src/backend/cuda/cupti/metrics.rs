//! Which counters are read, and what they add up to.

use crate::backend::Counts;
use crate::model::{Level, Precision};

/// Totals of reads and writes: the parts are named differently from chip to chip, the totals not.
const BYTES: [(Level, &str); 3] = [
    (Level::Dram, "dram__bytes"),
    (Level::L2, "lts__t_bytes"),
    (Level::L1, "l1tex__t_bytes"),
];

/// Instructions and the FLOP in each. Those for fp16 work on pairs, as do the fp32 ones that end
/// in 2, which only some chips have.
const INSTRUCTIONS: [(Precision, &str, f64); 12] = [
    (Precision::Fp16, "hadd", 2.0),
    (Precision::Fp16, "hmul", 2.0),
    (Precision::Fp16, "hfma", 4.0),
    (Precision::Fp32, "fadd", 1.0),
    (Precision::Fp32, "fmul", 1.0),
    (Precision::Fp32, "ffma", 2.0),
    (Precision::Fp32, "fadd2", 2.0),
    (Precision::Fp32, "fmul2", 2.0),
    (Precision::Fp32, "ffma2", 4.0),
    (Precision::Fp64, "dadd", 1.0),
    (Precision::Fp64, "dmul", 1.0),
    (Precision::Fp64, "dfma", 2.0),
];

fn instruction_counter(instruction: &str) -> String {
    format!("smsp__sass_thread_inst_executed_op_{instruction}_pred_on")
}

/// The metrics to ask of a chip that has the counters `available`.
pub(super) fn select(available: &[String]) -> Vec<String> {
    let bytes = BYTES.iter().map(|(_, counter)| counter.to_string());
    let instructions = INSTRUCTIONS
        .iter()
        .map(|(_, name, _)| instruction_counter(name));
    let counters = bytes.chain(instructions).filter(|c| available.contains(c));
    counters.map(|counter| counter + ".sum").collect()
}

/// CUPTI gives NaN for a counter that it could not collect; a sum that needs it stays unknown.
pub(super) fn interpret(metrics: Vec<(String, f64)>) -> Counts {
    let value = |counter: &str| {
        let mut metrics = metrics.iter();
        let metric = metrics.find(|(name, _)| name.strip_suffix(".sum") == Some(counter));
        metric.map(|(_, value)| *value)
    };
    let mut counts = Counts::default();
    for (level, counter) in BYTES {
        *counts.bytes.at_mut(level) = value(counter).filter(|bytes| bytes.is_finite());
    }
    for &precision in Precision::ALL {
        let own = INSTRUCTIONS.iter().filter(|entry| entry.0 == precision);
        let terms =
            own.filter_map(|(_, name, flop)| Some(value(&instruction_counter(name))? * flop));
        let total = terms.reduce(|a, b| a + b).filter(|flop| flop.is_finite());
        counts.flop.extend(total.map(|flop| (precision, flop)));
    }
    counts.metrics = metrics;
    counts.metrics.retain(|(_, value)| value.is_finite());
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_that_is_absent_or_not_collected_is_not_zero() {
        let instruction = |name, count| (instruction_counter(name) + ".sum", count);
        let counts = interpret(vec![
            ("dram__bytes.sum".to_owned(), f64::NAN),
            ("lts__t_bytes.sum".to_owned(), 64.0),
            instruction("fadd", 1.0),
            instruction("ffma", 10.0),
            instruction("ffma2", 100.0),
            instruction("dadd", 5.0),
            instruction("dfma", f64::NAN),
        ]);
        let bytes = counts.bytes;
        assert_eq!([bytes.dram, bytes.l2, bytes.l1], [None, Some(64.0), None]);
        assert_eq!(counts.flop, [(Precision::Fp32, 421.0)]);
        assert_eq!(counts.metrics.len(), 5);
    }
}
