//! C++ names as their authors wrote them.

use std::fmt;

use cpp_demangle::{BorrowedSymbol, DemangleOptions};

/// A short name can refer to its own parts so often that it spells out to gigabytes.
const LONGEST_DEMANGLED_BYTES: usize = 64 << 10;
/// What NVIDIA's OpenMP and OpenACC compilers put before the enclosing function's name.
const OFFLOAD_PREFIX: &str = "nvkernel_";

/// `None` if `name` is no C++ name.
pub(crate) fn demangled(name: &str) -> Option<String> {
    let mangled = name.strip_prefix(OFFLOAD_PREFIX).unwrap_or(name);
    // Without this test, a C function called `f` would become `float`.
    if !mangled.starts_with("_Z") {
        return None;
    }
    let (symbol, tail) = BorrowedSymbol::with_tail(mangled.as_bytes()).ok()?;
    let mut text = Capped(String::new());
    let options = DemangleOptions::new();
    symbol.structured_demangle(&mut text, &options).ok()?;
    Some(match tail {
        [] => text.0,
        _ => format!("{} [{}]", text.0, String::from_utf8_lossy(tail)),
    })
}

struct Capped(String);

impl fmt::Write for Capped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        match self.0.len() {
            ..=LONGEST_DEMANGLED_BYTES => Ok(()),
            _ => Err(fmt::Error),
        }
    }
}

#[cfg(test)]
mod tests {
    fn demangle(name: &str) -> String {
        super::demangled(name).unwrap_or_else(|| name.to_owned())
    }

    #[test]
    fn only_cpp_names_change() {
        assert_eq!(demangle("_Z4tileILi8EEvPf"), "void tile<8>(float*)");
        assert_eq!(
            demangle("nvkernel__Z3sumPd_F1L9_2"),
            "sum(double*) [_F1L9_2]"
        );
        for name in ["f", "saxpy", "_Z", "void k<1>(int)"] {
            assert_eq!(demangle(name), name);
        }
    }

    #[test]
    fn a_name_that_doubles_with_each_part_is_left_alone() {
        let doubling = |c| format!("S_IS{c}_S{c}_E");
        let parts: String = ('0'..='9').chain('A'..='Y').map(doubling).collect();
        let name = format!("_Z1f1pIiiE{parts}");
        assert!(demangle(&name[..30]).starts_with("f(p<int, int>, p<p<int, int>"));
        assert_eq!(demangle(&name), name);
    }
}
