//! The kernels and the API calls under outside checkers.

use std::path::Path;
use std::process::{Command, ExitCode};

use gpubench::Paradigm;
use gpubench::internals::backend::{self, Code};
use gpubench::internals::measure::conformance;
use gpubench::internals::workload::roof::{self, Operation, Read};
use gpubench::internals::workload::{Case, Plan, Size, reference_cases};
use gpubench::model::Precision;
use libtest_mimic::Trial;

use crate::conformance::small_gpu_ceiling_plans;
use crate::support::{Finished, Missing, Outcome, Scratch, finish};
use crate::{device, words};

const OCLGRIND_DRIVER: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
const VALIDATION_LAYER: &str = "/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
/// Tells this program to run kernels as the child of a test, since a driver is chosen per process.
const CHILD: &str = "GPUBENCH_TEST_UNDER_OCLGRIND";

pub fn trials() -> Vec<Trial> {
    crate::trials![
        opencl_kernels_are_clean_under_oclgrind,
        oclgrind_sees_a_missing_barrier,
        vulkan_is_clean_under_the_validation_layers,
    ]
}

fn installed(path: &str) -> Outcome {
    Path::new(path)
        .exists()
        .then_some(())
        .ok_or_else(|| Missing::Tool(format!("{path} is not installed")))
}

fn under_oclgrind(kernels: &str) -> Result<Finished, Missing> {
    installed(OCLGRIND_DRIVER)?;
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .env(CHILD, kernels)
        .env("OCL_ICD_VENDORS", OCLGRIND_DRIVER);
    child
        .env("OCLGRIND_DATA_RACES", "1")
        .env("OCLGRIND_CHECK_API", "1")
        .env("OCLGRIND_MAX_ERRORS", "5");
    Ok(finish(&mut child).says("Oclgrind"))
}

fn opencl_kernels_are_clean_under_oclgrind() -> Outcome {
    let said = under_oclgrind("all")?.exits(0).stderr;
    // Its compiler counts warnings about constant conditions.
    assert!(
        said.lines().all(|line| line.ends_with(" generated.")),
        "{said}"
    );
    Ok(())
}

fn oclgrind_sees_a_missing_barrier() -> Outcome {
    under_oclgrind("racy")?.says("data race");
    Ok(())
}

pub fn as_child() -> Option<ExitCode> {
    let kernels = std::env::var(CHILD).ok()?;
    let info = backend::devices(Paradigm::Opencl).unwrap().remove(0);
    println!("{}", info.device.name);
    let plans = if kernels == "all" {
        every_plan(&info)
    } else {
        vec![racy_plan(&info)]
    };
    let backend = backend::open(&info).unwrap();
    for plan in plans {
        // With no guard zones, so that Oclgrind sees each buffer's true end.
        println!("{} {:?}", plan.point.name(), plan.point.parameters);
        gpubench::internals::workload::Loaded::new(&*backend, plan)
            .unwrap()
            .verify()
            .unwrap();
    }
    Some(ExitCode::SUCCESS)
}

fn every_plan(info: &backend::DeviceInfo) -> Vec<Plan> {
    let mut plans = small_gpu_ceiling_plans(info, 2);
    for case in reference_cases(info, Precision::Fp32) {
        let size = Size::from([21, 19, 20][..case.size.extents().len()].to_vec());
        plans.extend(
            conformance::shapes(info, Case { size, ..case })
                .iter()
                .map(|(_, case)| case.plan(info).unwrap()),
        );
    }
    let mut small = info.clone();
    small.limits.memory_bytes = Some(256 << 10);
    plans.extend(
        Read::shapes(&small)
            .iter()
            .map(|shape| shape.memory(&small).unwrap()),
    );
    plans.extend(
        roof::streams(&small, Operation::Copy, None)
            .into_iter()
            .map(Result::unwrap),
    );
    plans.push(roof::latency(info).unwrap());
    plans
}

fn racy_plan(info: &backend::DeviceInfo) -> Plan {
    let mut plan = Case::reference("matmul", "tiled", Precision::Fp32, Size::from(vec![16]))
        .plan(info)
        .unwrap();
    if let Code::Source { text, .. } = &mut plan.programs[0].code {
        *text = text.replace("        BARRIER();", "");
    }
    plan
}

fn vulkan_is_clean_under_the_validation_layers() -> Outcome {
    device(Paradigm::Vulkan)?;
    installed(VALIDATION_LAYER)?;
    let scratch = Scratch::new();
    let settings = scratch.write(
        "vk_layer_settings.txt",
        "khronos_validation.report_flags = error,warn,perf,info\n\
         khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n\
         khronos_validation.log_filename = stdout\n\
         khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT\n",
    );
    let mut selftest = scratch.command(&words("selftest --paradigm vulkan"));
    selftest
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_LAYER_SETTINGS_PATH", settings);
    // The layer's own greeting shows that it is loaded, with synchronisation checks on.
    let finished = finish(&mut selftest)
        .exits(0)
        .says("0 failed")
        .says("SYNCHRONIZATION_VALIDATION");
    for complaint in [
        "Validation Error",
        "Validation Warning",
        "Validation Performance",
        "SYNC-HAZARD",
    ] {
        assert!(!finished.stderr.contains(complaint), "{}", finished.stderr);
    }
    Ok(())
}
