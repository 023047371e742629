//! Finding a profiler's program, and spelling paths for it.

use std::path::{Path, PathBuf};

use crate::process::locate;
use crate::{Error, Result};

/// The tool `name`: the one given, the one on `PATH`, the one that `GPUBENCH_<NAME>` names, or
/// what `installed` finds.
pub(super) fn find(
    name: &str,
    product: &str,
    given: Option<&Path>,
    installed: impl FnOnce() -> Option<PathBuf>,
) -> Result<PathBuf> {
    if let Some(given) = given {
        let found = locate(Path::new(".").join(given)).or_else(|| locate(given));
        return found.ok_or_else(|| Error::file(given, "is no program; check --profiler-path"));
    }
    let named = || {
        locate(std::env::var_os(format!(
            "GPUBENCH_{}",
            name.to_uppercase()
        ))?)
    };
    locate(name)
        .or_else(named)
        .or_else(installed)
        .ok_or_else(|| {
            Error::unsupported(format_args!(
                "{name} is not on PATH; install {product}, or name the program with --profiler-path"
            ))
        })
}

/// A path for an option of ncu or nsys in which `%` starts a macro.
pub(super) fn without_macros(path: &Path) -> PathBuf {
    let escaped = path.to_str().map(|path| path.replace('%', "%%"));
    escaped.map_or_else(|| path.to_owned(), PathBuf::from)
}
