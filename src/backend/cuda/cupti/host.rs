//! CUPTI's host side, which plans the passes and turns raw counts into metrics. It needs no GPU.

use std::ffi::{CString, c_char};
use std::ptr;

use cudarc::cupti::sys::{CUpti_MetricType, CUpti_Profiler_Host_Object, CUpti_ProfilerType};

use super::api::{Functions, cupti};
use super::metrics;
use crate::backend::cuda::driver;
use crate::{Error, Result};

/// The metrics that are read on one chip.
pub(super) struct Host {
    pub functions: Functions,
    object: *mut CUpti_Profiler_Host_Object,
    names: Vec<CString>,
    /// The plan, in the form that the device side takes.
    pub config: Vec<u8>,
    pub passes: usize,
}

impl Host {
    pub fn new(functions: Functions, chip: &str) -> Result<Self> {
        let name = CString::new(chip.to_uppercase()).map_err(Error::failed)?;
        // SAFETY: the name outlives the call, and the image is needed only for a chip that is
        // newer than CUPTI.
        let created = unsafe {
            cupti!(
                functions,
                cuptiProfilerHostInitialize,
                CUpti_Profiler_Host_Initialize_Params {
                    profilerType: CUpti_ProfilerType::CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                    pChipName: name.as_ptr(),
                    pCounterAvailabilityImage: ptr::null(),
                    pHostObject: ptr::null_mut(),
                }
            )
        };
        let created = created.map_err(|e| e.context(format_args!("no counters for the {chip}")))?;
        let mut host = Self {
            functions,
            object: created.pHostObject,
            names: Vec::new(),
            config: Vec::new(),
            passes: 0,
        };
        // One unknown name would spoil the object for good, so only the chip's own are added.
        let names = metrics::select(&host.counters()?).into_iter();
        host.names = names.filter_map(|name| CString::new(name).ok()).collect();
        host.plan()?;
        Ok(host)
    }

    fn counters(&self) -> Result<Vec<String>> {
        // SAFETY: the object is live, and owns the list of `numMetrics` names that it gives.
        unsafe {
            let list = cupti!(
                self.functions,
                cuptiProfilerHostGetBaseMetrics,
                CUpti_Profiler_Host_GetBaseMetrics_Params {
                    pHostObject: self.object,
                    metricType: CUpti_MetricType::CUPTI_METRIC_TYPE_COUNTER,
                    ppMetricNames: ptr::null_mut(),
                    numMetrics: 0,
                }
            )?;
            let name = |index| driver::text(*list.ppMetricNames.add(index));
            Ok((0..list.numMetrics).filter_map(name).collect())
        }
    }

    fn plan(&mut self) -> Result<()> {
        let mut names = self.name_pointers();
        // SAFETY: the object is live, and each list and image is passed with its length.
        unsafe {
            cupti!(
                self.functions,
                cuptiProfilerHostConfigAddMetrics,
                CUpti_Profiler_Host_ConfigAddMetrics_Params {
                    pHostObject: self.object,
                    ppMetricNames: names.as_mut_ptr(),
                    numMetrics: names.len(),
                }
            )?;
            let size = cupti!(
                self.functions,
                cuptiProfilerHostGetConfigImageSize,
                CUpti_Profiler_Host_GetConfigImageSize_Params {
                    pHostObject: self.object,
                    configImageSize: 0,
                }
            )?;
            self.config = vec![0; size.configImageSize];
            cupti!(
                self.functions,
                cuptiProfilerHostGetConfigImage,
                CUpti_Profiler_Host_GetConfigImage_Params {
                    pHostObject: self.object,
                    configImageSize: self.config.len(),
                    pConfigImage: self.config.as_mut_ptr(),
                }
            )?;
            let plan = cupti!(
                self.functions,
                cuptiProfilerHostGetNumOfPasses,
                CUpti_Profiler_Host_GetNumOfPasses_Params {
                    configImageSize: self.config.len(),
                    pConfigImage: self.config.as_mut_ptr(),
                    numOfPasses: 0,
                }
            )?;
            self.passes = plan.numOfPasses;
        }
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.names
            .iter()
            .map(|name| name.to_string_lossy().into_owned())
    }

    pub fn name_pointers(&self) -> Vec<*const c_char> {
        self.names.iter().map(|name| name.as_ptr()).collect()
    }

    /// Each metric's value for the first range in `data`.
    pub fn evaluate(&self, data: &[u8]) -> Result<Vec<(String, f64)>> {
        let mut names = self.name_pointers();
        let mut values = vec![f64::NAN; names.len()];
        // SAFETY: the object is live, and there is room for one value per name.
        unsafe {
            cupti!(
                self.functions,
                cuptiProfilerHostEvaluateToGpuValues,
                CUpti_Profiler_Host_EvaluateToGpuValues_Params {
                    pHostObject: self.object,
                    pCounterDataImage: data.as_ptr(),
                    counterDataImageSize: data.len(),
                    rangeIndex: 0,
                    ppMetricNames: names.as_mut_ptr(),
                    numMetrics: names.len(),
                    pMetricValues: values.as_mut_ptr(),
                }
            )
        }?;
        Ok(self.names().zip(values).collect())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the object is not used again.
        let _ = unsafe {
            cupti!(
                self.functions,
                cuptiProfilerHostDeinitialize,
                CUpti_Profiler_Host_Deinitialize_Params {
                    pHostObject: self.object,
                }
            )
        };
    }
}
