//! One range under the Range Profiler. The profiler is on only while a session lives, so that
//! timed launches never run under it.

use std::ffi::CStr;
use std::ptr;

use cudarc::cupti::sys::{
    CUpti_ProfilerRange, CUpti_ProfilerReplayMode, CUpti_RangeProfiler_Object,
};

use super::api::cupti;
use super::host::Host;
use crate::backend::cuda::driver::Context;
use crate::{Error, Result};

pub(super) struct Session<'a> {
    host: &'a Host,
    object: *mut CUpti_RangeProfiler_Object,
    /// CUPTI keeps a pointer to this image until the profiler is disabled.
    data: Vec<u8>,
}

impl<'a> Session<'a> {
    pub fn new(host: &'a Host, context: &Context) -> Result<Self> {
        // SAFETY: the context is retained and current.
        let enabled = unsafe {
            cupti!(
                host.functions,
                cuptiRangeProfilerEnable,
                CUpti_RangeProfiler_Enable_Params {
                    ctx: context.handle.cast(),
                    pRangeProfilerObject: ptr::null_mut(),
                }
            )
        }?;
        let mut session = Self {
            host,
            object: enabled.pRangeProfilerObject,
            data: Vec::new(),
        };
        session.configure()?;
        Ok(session)
    }

    fn configure(&mut self) -> Result<()> {
        let (host, functions) = (self.host, &self.host.functions);
        let mut names = host.name_pointers();
        // SAFETY: the object is live, each list and image is passed with its length, and both
        // images stay where they are for as long as the object lives.
        unsafe {
            let size = cupti!(
                functions,
                cuptiRangeProfilerGetCounterDataSize,
                CUpti_RangeProfiler_GetCounterDataSize_Params {
                    pRangeProfilerObject: self.object,
                    pMetricNames: names.as_mut_ptr(),
                    numMetrics: names.len(),
                    maxNumOfRanges: 1,
                    maxNumRangeTreeNodes: 1,
                    counterDataSize: 0,
                }
            )?;
            self.data = vec![0; size.counterDataSize];
            cupti!(
                functions,
                cuptiRangeProfilerCounterDataImageInitialize,
                CUpti_RangeProfiler_CounterDataImage_Initialize_Params {
                    pRangeProfilerObject: self.object,
                    counterDataSize: self.data.len(),
                    pCounterData: self.data.as_mut_ptr(),
                }
            )?;
            cupti!(
                functions,
                cuptiRangeProfilerSetConfig,
                CUpti_RangeProfiler_SetConfig_Params {
                    pRangeProfilerObject: self.object,
                    configSize: host.config.len(),
                    pConfig: host.config.as_ptr(),
                    counterDataImageSize: self.data.len(),
                    pCounterDataImage: self.data.as_mut_ptr(),
                    range: CUpti_ProfilerRange::CUPTI_UserRange,
                    replayMode: CUpti_ProfilerReplayMode::CUPTI_UserReplay,
                    maxRangesPerPass: 1,
                    numNestingLevels: 1,
                    minNestingLevel: 1,
                    passIndex: 0,
                    targetNestingLevel: 1,
                }
            )?;
        }
        Ok(())
    }

    /// Counts one run of `work`, and says whether that was the last pass needed.
    pub fn pass(&self, range: &CStr, work: impl Fn() -> Result<()>) -> Result<bool> {
        let functions = &self.host.functions;
        // SAFETY: the object is live and configured, and the name outlives the pass.
        unsafe {
            cupti!(
                functions,
                cuptiRangeProfilerStart,
                CUpti_RangeProfiler_Start_Params {
                    pRangeProfilerObject: self.object,
                }
            )?;
            let counted = cupti!(
                functions,
                cuptiRangeProfilerPushRange,
                CUpti_RangeProfiler_PushRange_Params {
                    pRangeProfilerObject: self.object,
                    pRangeName: range.as_ptr(),
                }
            )
            .and_then(|_| {
                let worked = work();
                let popped = cupti!(
                    functions,
                    cuptiRangeProfilerPopRange,
                    CUpti_RangeProfiler_PopRange_Params {
                        pRangeProfilerObject: self.object,
                    }
                );
                worked.and(popped)
            });
            let stopped = cupti!(
                functions,
                cuptiRangeProfilerStop,
                CUpti_RangeProfiler_Stop_Params {
                    pRangeProfilerObject: self.object,
                    passIndex: 0,
                    targetNestingLevel: 0,
                    isAllPassSubmitted: 0,
                }
            );
            Ok(counted.and(stopped)?.isAllPassSubmitted != 0)
        }
    }

    /// The metrics, once every pass has run.
    pub fn finish(self) -> Result<Vec<(String, f64)>> {
        let functions = &self.host.functions;
        // SAFETY: the object is live, and the image is passed with its length.
        let (dropped, ranges) = unsafe {
            let decoded = cupti!(
                functions,
                cuptiRangeProfilerDecodeData,
                CUpti_RangeProfiler_DecodeData_Params {
                    pRangeProfilerObject: self.object,
                    numOfRangeDropped: 0,
                }
            )?;
            let contents = cupti!(
                functions,
                cuptiRangeProfilerGetCounterDataInfo,
                CUpti_RangeProfiler_GetCounterDataInfo_Params {
                    pCounterDataImage: self.data.as_ptr(),
                    counterDataImageSize: self.data.len(),
                    numTotalRanges: 0,
                }
            )?;
            (decoded.numOfRangeDropped, contents.numTotalRanges)
        };
        if (ranges, dropped) != (1, 0) {
            return Err(Error::unsupported(format_args!(
                "CUPTI kept {ranges} ranges and dropped {dropped}, where one was counted"
            )));
        }
        self.host.evaluate(&self.data)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // SAFETY: the object is not used again.
        let _ = unsafe {
            cupti!(
                self.host.functions,
                cuptiRangeProfilerDisable,
                CUpti_RangeProfiler_Disable_Params {
                    pRangeProfilerObject: self.object,
                }
            )
        };
    }
}
