//! A kernel of one thread that counts its own launches.

use crate::Result;
use crate::backend::{DeviceInfo, Parameter};
use crate::model::DataType;
use crate::workload::native::memory as native;
use crate::workload::plan::wrong_result;
use crate::workload::source::source;
use crate::workload::{Array, Build, Fill, Loaded, Plan, Source};

const SOURCE: Source = source!(["count.cl"], ["count.wgsl"]);

pub fn latency(device: &DeviceInfo) -> Result<Plan> {
    let build = Build {
        parameters: vec![Parameter::Output(DataType::U32)],
        ..Build::new(&SOURCE, "count", DataType::U32)
    };
    let program = build.program(device, || Ok(native::count()))?;
    let counter = Array::new("launches", DataType::U32, 1, Fill::Constant(0.0));
    let point = super::point(
        "latency",
        "one thread, from submission until the host sees it done".to_owned(),
    );
    Ok(Plan::single(
        point,
        program,
        vec![counter],
        &[],
        Box::new(check),
    ))
}

/// Launches that overlap, or are skipped, lose counts.
fn check(loaded: &Loaded<'_>) -> Result<()> {
    const LAUNCHES: u32 = 37;
    loaded.launch(LAUNCHES)?;
    match loaded.read::<u32>(0)?[0] {
        LAUNCHES => Ok(()),
        counted => Err(wrong_result(
            "the count of launches",
            counted.into(),
            LAUNCHES.into(),
        )),
    }
}
