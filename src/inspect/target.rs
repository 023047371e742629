//! Architectures as compilers name them, and which code the driver picks for which GPU.

use std::fmt;
use std::str::FromStr;

use crate::hardware::gpus;
use crate::hardware::occupancy::Architecture;
use crate::{Error, Result};

/// Which other architectures can run the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// No suffix: later minor versions, or as PTX all later architectures.
    Portable,
    /// The suffix `f`: later minor versions.
    Family,
    /// The suffix `a`: none.
    Specific,
}

/// An architecture such as `sm_89` or `sm_90a`, known to the occupancy model or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub(crate) number: u32,
    pub(crate) reach: Reach,
}

impl Target {
    /// The architecture that a compiler calls `name`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let reach = match name.trim().chars().last()? {
            'a' | 'A' => Reach::Specific,
            'f' | 'F' => Reach::Family,
            _ => Reach::Portable,
        };
        Architecture::number_in(name).map(|number| Self { number, reach })
    }

    pub(crate) fn architecture(self) -> Option<Architecture> {
        Architecture::numbered(self.number)
    }

    /// Whether machine code for this architecture runs on `gpu`.
    pub(crate) fn runs_on(self, gpu: Self) -> bool {
        // Tegra chips run only their own code, and their code runs nowhere else.
        let is_tegra = |number| matches!(number, 72 | 87 | 88 | 101 | 110);
        let later_minor = self.number / 10 == gpu.number / 10 && self.number < gpu.number;
        let alone = self.reach == Reach::Specific || is_tegra(self.number) || is_tegra(gpu.number);
        self.number == gpu.number || later_minor && !alone
    }

    /// Whether PTX for this architecture can be assembled for `gpu`.
    pub(crate) fn assembles_for(self, gpu: Self) -> bool {
        match self.reach {
            Reach::Portable => self.number <= gpu.number,
            _ => self.runs_on(gpu),
        }
    }

    /// The one among `available` whose machine code `self`, a GPU, would load.
    pub(crate) fn choose(self, available: impl Iterator<Item = Self>) -> Option<Self> {
        let runnable = available.filter(|code| code.runs_on(self));
        // Asking for sm_90a is asking for that code; otherwise the most specialised one wins.
        runnable.max_by_key(|code| (self.reach != Reach::Portable && *code == self, *code))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.reach {
            Reach::Portable => "",
            Reach::Family => "f",
            Reach::Specific => "a",
        };
        write!(f, "sm_{}{suffix}", self.number)
    }
}

/// What a user gives as `--arch`: a known architecture or product.
impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_nvidia = |gpu: &gpus::Gpu| gpu.arch.starts_with("sm_");
        let arch = match Self::named(name) {
            Some(_) => name,
            None => {
                let hint = "unknown architecture (such as sm_89) or";
                let gpu = gpus::named(name, is_nvidia);
                let gpu = gpu.map_err(|error| Error::usage(format_args!("{hint} {error}")))?;
                if !is_nvidia(gpu) {
                    return Err(Error::usage(format_args!(
                        "the {} is {}, and occupancy is modelled for NVIDIA's GPUs only",
                        gpu.name, gpu.arch
                    )));
                }
                gpu.arch
            }
        };
        let number = arch.parse::<Architecture>()?.number;
        let reach = Self::named(arch).map_or(Reach::Portable, |target| target.reach);
        Ok(Self { number, reach })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_loads_the_nearest_code_of_its_generation() {
        let available = ["sm_80", "sm_86", "sm_90", "sm_90a", "sm_100a", "sm_120f"];
        let chosen = |gpu: &str| {
            let available = available.iter().filter_map(|name| Target::named(name));
            let code = gpu.parse::<Target>().unwrap().choose(available);
            code.map(|code| code.to_string())
        };
        assert_eq!(chosen("RTX 4090").unwrap(), "sm_86");
        assert_eq!(chosen("a100").unwrap(), "sm_80");
        assert_eq!(chosen("sm_90").unwrap(), "sm_90a");
        assert_eq!(chosen("sm_121").unwrap(), "sm_120f");
        for gpu in ["sm_75", "sm_87", "sm_103"] {
            assert_eq!(chosen(gpu), None, "{gpu}");
        }
    }
}
