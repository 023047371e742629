//! LIKWID's marker calls in gpubench's own process, so that `validate` can run under LIKWID.
//!
//! The library is loaded only if the environment names a marker file. If it cannot be loaded no
//! file is written, which the runner reports.

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use libloading::Library;

type Call = unsafe extern "C" fn();
type RegionCall = unsafe extern "C" fn(*const c_char) -> c_int;

struct Markers {
    start: RegionCall,
    stop: RegionCall,
    close: Call,
    _library: Library,
}

static MARKERS: OnceLock<Option<Markers>> = OnceLock::new();

impl Markers {
    fn open() -> Option<Self> {
        std::env::var_os("LIKWID_NVMON_FILEPATH")?;
        // SAFETY: the library is LIKWID's, and these are the signatures in its likwid.h. The
        // pointers are stored with the library, which keeps them valid.
        unsafe {
            let names = ["liblikwid.so.5", "liblikwid.so"];
            let library = names.into_iter().find_map(|name| Library::new(name).ok())?;
            let init = *library.get::<Call>("nvmon_markerInit").ok()?;
            let markers = Self {
                start: *library.get("nvmon_markerStartRegion").ok()?,
                stop: *library.get("nvmon_markerStopRegion").ok()?,
                close: *library.get("nvmon_markerClose").ok()?,
                _library: library,
            };
            init();
            Some(markers)
        }
    }
}

/// One entry into a region, which ends when this is dropped.
pub(crate) struct Entry(&'static Markers, CString);

/// Enters the region `name`, if LIKWID is counting. The CUDA context must exist by now.
pub(crate) fn enter(name: &str) -> Option<Entry> {
    let entry = Entry(
        MARKERS.get_or_init(Markers::open).as_ref()?,
        CString::new(name).ok()?,
    );
    // SAFETY: the markers are initialised, and the tag is a C string that outlives the call.
    unsafe { (entry.0.start)(entry.1.as_ptr()) };
    Some(entry)
}

impl Drop for Entry {
    fn drop(&mut self) {
        // SAFETY: as in `enter`.
        unsafe { (self.0.stop)(self.1.as_ptr()) };
    }
}

/// Writes the marker file. Call it once, after the last region.
pub(crate) fn finish() {
    if let Some(Some(markers)) = MARKERS.get() {
        // SAFETY: the markers are initialised.
        unsafe { (markers.close)() };
    }
}
