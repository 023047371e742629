//! CUPTI's functions, their parameter blocks and their errors.

use cudarc::cupti::sys::{self, *};

use crate::backend::cuda::libraries::{Component, Majors, functions};
use crate::{Error, Result};

const CUPTI: Component = Component {
    title: "CUPTI",
    stem: "cupti",
    windows_suffix: "",
    wheel: "cuda-cupti",
};

functions! {
    Functions from sys {
        cuptiProfilerInitialize(*mut CUpti_Profiler_Initialize_Params);
        cuptiDeviceGetChipName(*mut CUpti_Device_GetChipName_Params);
        cuptiProfilerHostInitialize(*mut CUpti_Profiler_Host_Initialize_Params);
        cuptiProfilerHostDeinitialize(*mut CUpti_Profiler_Host_Deinitialize_Params);
        cuptiProfilerHostGetBaseMetrics(*mut CUpti_Profiler_Host_GetBaseMetrics_Params);
        cuptiProfilerHostConfigAddMetrics(*mut CUpti_Profiler_Host_ConfigAddMetrics_Params);
        cuptiProfilerHostGetConfigImageSize(*mut CUpti_Profiler_Host_GetConfigImageSize_Params);
        cuptiProfilerHostGetConfigImage(*mut CUpti_Profiler_Host_GetConfigImage_Params);
        cuptiProfilerHostGetNumOfPasses(*mut CUpti_Profiler_Host_GetNumOfPasses_Params);
        cuptiProfilerHostEvaluateToGpuValues(*mut CUpti_Profiler_Host_EvaluateToGpuValues_Params);
        cuptiRangeProfilerEnable(*mut CUpti_RangeProfiler_Enable_Params);
        cuptiRangeProfilerDisable(*mut CUpti_RangeProfiler_Disable_Params);
        cuptiRangeProfilerGetCounterDataSize(*mut CUpti_RangeProfiler_GetCounterDataSize_Params);
        cuptiRangeProfilerCounterDataImageInitialize(*mut CUpti_RangeProfiler_CounterDataImage_Initialize_Params);
        cuptiRangeProfilerSetConfig(*mut CUpti_RangeProfiler_SetConfig_Params);
        cuptiRangeProfilerStart(*mut CUpti_RangeProfiler_Start_Params);
        cuptiRangeProfilerStop(*mut CUpti_RangeProfiler_Stop_Params);
        cuptiRangeProfilerPushRange(*mut CUpti_RangeProfiler_PushRange_Params);
        cuptiRangeProfilerPopRange(*mut CUpti_RangeProfiler_PopRange_Params);
        cuptiRangeProfilerDecodeData(*mut CUpti_RangeProfiler_DecodeData_Params);
        cuptiRangeProfilerGetCounterDataInfo(*mut CUpti_RangeProfiler_GetCounterDataInfo_Params);
    }
}

impl Functions {
    /// A release before CUDA 12.6 has no Range Profiler, and is passed over.
    pub fn load(majors: &Majors) -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(Error::unsupported("hardware counters need Linux"));
        }
        CUPTI.find(majors, |library| {
            let functions = Self::resolve(&library)?;
            library.load_companion("libnvperf_host.so");
            library.load_companion("libnvperf_target.so");
            Ok(functions)
        })
    }
}

/// Calls a function with its parameter block, and gives the block back with the outputs.
///
/// Every field is named, in the header's order. CUPTI tells a block's version by `structSize`,
/// which ends with the last field and leaves out the padding after it.
macro_rules! cupti {
    ($functions:expr, $name:ident, $block:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        use cudarc::cupti::sys::$block as Block;
        let mut block = Block { structSize: 0, pPriv: std::ptr::null_mut(), $($field: $value),* };
        let ends = [
            std::mem::offset_of!(Block, pPriv) + size_of_val(&block.pPriv),
            $(std::mem::offset_of!(Block, $field) + size_of_val(&block.$field)),*
        ];
        block.structSize = ends[ends.len() - 1];
        let status = ($functions.$name)(&mut block);
        $crate::backend::cuda::cupti::api::check(stringify!($name), status).map(|()| block)
    }};
}
pub(super) use cupti;

const PERMISSION_REMEDY: &str = "run as root (in a container, with `--cap-add SYS_ADMIN`), or put \
    `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia-profiling.conf \
    and restart the machine";

/// Any failure is one of support: the kernel has run already, and the run goes on uncounted.
pub(super) fn check(call: &str, status: u32) -> Result<()> {
    use CUptiResult::*;
    let among = |codes: &[CUptiResult]| codes.iter().any(|code| *code as u32 == status);
    let cause = if among(&[CUPTI_SUCCESS]) {
        return Ok(());
    } else if among(&[CUPTI_ERROR_INSUFFICIENT_PRIVILEGES]) {
        format!("the driver denies access to the counters (ERR_NVGPUCTRPERM); {PERMISSION_REMEDY}")
    } else if among(&[CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES]) {
        "the host denies this virtual GPU its counters; ask its administrator to enable profiling"
            .to_owned()
    } else if among(&[
        CUPTI_ERROR_HARDWARE_BUSY,
        CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED,
    ]) {
        "another profiler holds the counters; stop it, or pause DCGM with `dcgmi profile --pause`"
            .to_owned()
    } else if among(&[
        CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED,
        CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED,
        CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED,
        CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED,
        CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED,
        CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED,
    ]) {
        "a GPU of this kind, or in this mode, has no counters".to_owned()
    } else if counters_are_restricted() {
        // Some releases report a denial as an unknown error.
        format!(
            "CUPTI failed, and the driver keeps counters for administrators; {PERMISSION_REMEDY}"
        )
    } else {
        "CUPTI failed; use the release of it that matches the driver's CUDA version".to_owned()
    };
    Err(Error::unsupported(format_args!(
        "{cause} ({call} gave {status})"
    )))
}

fn counters_are_restricted() -> bool {
    let parameters = std::fs::read_to_string("/proc/driver/nvidia/params");
    parameters.is_ok_and(|text| text.contains("RmProfilingAdminOnly: 1"))
}
