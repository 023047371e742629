//! Host memory for kernels that run on the host.

use memmap2::MmapMut;
use rayon::prelude::*;

use crate::model::units;
use crate::{Error, Result};

/// Zeroed pages, aligned for any SIMD width, that go back to the system when dropped.
pub(super) fn allocate(bytes: u64) -> Result<MmapMut> {
    let mut pages = MmapMut::map_anon(bytes as usize).map_err(|cause| {
        let size = units::size(bytes);
        Error::failed(format_args!(
            "cannot allocate {size}: {cause}; choose a smaller size"
        ))
    })?;
    // With small pages a stencil waits for the TLB, not for memory. Without large ones it still runs.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    // A page lies in the memory of the socket that first writes it, so all threads share that.
    pages
        .par_chunks_mut(2 << 20)
        .for_each(|part| part.iter_mut().step_by(4096).for_each(|byte| *byte = 0));
    Ok(pages)
}
