//! What the real NVRTC makes of the built-in kernels.

use std::process::Command;

use gpubench::internals::backend::cuda::{Compiled, compile_for_arch};
use gpubench::internals::backend::{Code, DeviceInfo, Paradigm};
use gpubench::model::{DataType, Precision};
use gpubench::internals::workload::roof::{Peak, Scalable, Tensor};
use gpubench::internals::workload::{self, Case, Plan, Size};
use libtest_mimic::Trial;
use regex::Regex;

use crate::machine::{Machine, cuda_12, cuda_13};
use crate::plans;
use crate::support::{Missing, Outcome, Scratch, finish};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        nothing_spills_on_sm_75,
        nothing_spills_on_sm_80,
        nothing_spills_on_sm_89,
        nothing_spills_on_sm_90,
        nothing_spills_on_sm_120,
        the_main_loops_are_arithmetic_with_nvrtc_12,
        the_main_loops_are_arithmetic_with_nvrtc_13,
        the_tensor_loops_are_tensor_instructions,
    ]
}

/// A machine with NVRTC and no driver.
fn compiler_only() -> Result<Machine, Missing> {
    Ok(Machine::new()?.libraries(&[""; 0]))
}

fn gpu(arch: &str) -> DeviceInfo {
    let mut gpu = workload::nominal_gpu(Paradigm::Cuda);
    gpu.device.arch = Some(arch.to_owned());
    gpu
}

fn compile(plan: &Plan, arch: &str) -> Compiled {
    compile_for_arch(&plan.programs[0], arch).unwrap_or_else(|error| panic!("{error}"))
}

fn assert_nothing_spills(arch: &str) {
    let gpu = gpu(arch);
    let mut all = plans::references(&gpu, |workload, variant, precision| {
        workload.default_sizes(&gpu, variant, precision).remove(0)
    });
    all.retain(|plan| matches!(plan.programs[0].code, Code::Source { .. }));
    all.extend(plans::roofs(&gpu));
    assert!(all.len() >= 40, "{}", all.len());
    for plan in all {
        let log = compile(&plan, arch).log;
        let clean = " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
        assert!(log.contains(clean), "{}: {log}", plans::title(&plan));
    }
}

fn nothing_spills_on_sm_75() -> Outcome {
    compiler_only()?.within(|| assert_nothing_spills("sm_75"));
    Ok(())
}

fn nothing_spills_on_sm_80() -> Outcome {
    compiler_only()?.within(|| assert_nothing_spills("sm_80"));
    Ok(())
}

fn nothing_spills_on_sm_89() -> Outcome {
    compiler_only()?.within(|| assert_nothing_spills("sm_89"));
    Ok(())
}

fn nothing_spills_on_sm_90() -> Outcome {
    compiler_only()?.within(|| assert_nothing_spills("sm_90"));
    Ok(())
}

fn nothing_spills_on_sm_120() -> Outcome {
    compiler_only()?.within(|| assert_nothing_spills("sm_120"));
    Ok(())
}

/// The opcodes of the longest loop: from a label to a later branch back to it.
fn main_loop(plan: &Plan, arch: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let cubin = scratch.write("kernel.cubin", compile(plan, arch).cubin);
    let nvdisasm = cuda_13().ok().unwrap().join("nvidia/cu13/bin/nvdisasm");
    let listing = finish(Command::new(nvdisasm).arg("-c").arg(cubin))
        .exits(0)
        .stdout;
    let branch = Regex::new(r"BRA\S* .*`\((\.L_\w+)\)").unwrap();
    let loops = branch.captures_iter(&listing).filter_map(|found| {
        let end = found.get(0)?.end();
        Some(&listing[listing[..end].find(&format!("{}:", &found[1]))?..end])
    });
    let longest = loops.max_by_key(|text| text.len()).unwrap();
    let instruction = Regex::new(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?([A-Z0-9]+)").unwrap();
    instruction
        .captures_iter(longest)
        .map(|found| found[1].to_owned())
        .collect()
}

/// Prints the share of `opcode` in the main loop, and holds it to `least` percent.
fn assert_share(plan: &Plan, arch: &str, opcode: &str, least: usize) -> usize {
    let opcodes = main_loop(plan, arch);
    let count = opcodes.iter().filter(|own| *own == opcode).count();
    let figure = format!(
        "{arch} {}: {count} {opcode} of {}",
        plans::title(plan),
        opcodes.len()
    );
    eprintln!("{figure}");
    assert!(count * 100 >= least * opcodes.len(), "{figure}");
    count
}

fn assert_main_loops_are_arithmetic() {
    for arch in ["sm_89", "sm_120"] {
        let gpu = gpu(arch);
        let sgemm = Case::reference("matmul", "tuned", Precision::Fp32, Size::from(vec![4096]));
        assert_share(&sgemm.plan(&gpu).unwrap(), arch, "FFMA", 80);
        for peak in Peak::shapes(&gpu, DataType::F32) {
            assert_share(&peak.plan(&gpu, 1).unwrap(), arch, "FFMA", 95);
        }
        for (element, opcode) in [(DataType::F16, "HFMA2"), (DataType::U32, "IMAD")] {
            let peak = Peak::shapes(&gpu, element)[0];
            assert_share(&peak.plan(&gpu, 1).unwrap(), arch, opcode, 95);
        }
    }
}

fn the_main_loops_are_arithmetic_with_nvrtc_12() -> Outcome {
    let machine = compiler_only()?.set("PYTHONPATH", cuda_12()?);
    machine.within(|| {
        assert_main_loops_are_arithmetic();
    });
    Ok(())
}

fn the_main_loops_are_arithmetic_with_nvrtc_13() -> Outcome {
    compiler_only()?.within(|| {
        assert_main_loops_are_arithmetic();
    });
    Ok(())
}

fn the_tensor_loops_are_tensor_instructions() -> Outcome {
    compiler_only()?.within(|| {
        for arch in ["sm_75", "sm_80", "sm_89", "sm_90", "sm_120"] {
            let gpu = gpu(arch);
            for (name, opcode) in Tensor::NAMES.into_iter().zip(["HMMA", "HMMA", "IMMA"]) {
                let Ok(shapes) = Tensor::shapes(&gpu, name) else {
                    assert_eq!((arch, name), ("sm_75", "tensor_tf32"));
                    continue;
                };
                // One instruction for each of a trip's products: none is folded or emulated.
                assert_eq!(
                    assert_share(&shapes[0].plan(&gpu, 1).unwrap(), arch, opcode, 40),
                    32
                );
            }
        }
    });
    Ok(())
}
