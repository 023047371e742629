//! The devices that figures belong to.

use serde::{Deserialize, Serialize};

named_enum! {
    /// What really executes the kernels.
    #[derive(Default)]
    DeviceKind as "device kind" {
        /// A GPU with its own memory.
        Gpu = "gpu",
        /// A GPU that shares the host's memory.
        IntegratedGpu = "integrated-gpu",
        /// The host's processor, natively.
        Cpu = "cpu",
        /// A GPU API emulated on the host's processor, or a test double. Its figures are no GPU's.
        Software = "software",
        /// The source does not say.
        #[default]
        Unknown = "unknown",
    }
}

impl DeviceKind {
    /// Whether this is graphics hardware.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu | Self::IntegratedGpu)
    }
}

/// A device, as one paradigm or profiler sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Device {
    /// What ceilings and points call it: the name, with a suffix where two devices share one.
    pub id: String,
    /// The product name.
    pub name: String,
    /// The paradigm that reached it; `None` for a device known from a profiler or a table.
    pub paradigm: Option<String>,
    /// Its position in that paradigm's list.
    pub index: Option<u32>,
    /// What really executes the kernels.
    pub kind: DeviceKind,
    /// The driver and its version.
    pub driver: Option<String>,
    /// The machine that holds it.
    pub host: Option<String>,
    /// Its UUID, as lower-case hexadecimal in groups of 8-4-4-4-12.
    pub uuid: Option<String>,
    /// Its PCI address, as `0000:01:00.0`.
    pub pci_address: Option<String>,
    /// Its architecture, such as `sm_89`.
    pub arch: Option<String>,
    /// Multiprocessors, compute units or cores.
    pub compute_units: Option<u32>,
    /// The size of its memory.
    pub memory_bytes: Option<u64>,
}

impl Device {
    /// A device known only by name.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            id: name.clone(),
            name,
            ..Self::default()
        }
    }

    /// The id for tables and charts, where a software device must never pass for a GPU.
    pub(crate) fn label(&self) -> String {
        match self.kind {
            DeviceKind::Software => format!("{} [software device, not a GPU]", self.id),
            _ => self.id.clone(),
        }
    }

    /// Whether both have the same UUID or PCI address.
    pub(crate) fn is_same_hardware(&self, other: &Self) -> bool {
        let same = |a: &Option<String>, b: &Option<String>| a.is_some() && a == b;
        same(&self.uuid, &other.uuid) || same(&self.pci_address, &other.pci_address)
    }

    /// Whether nothing that both entries know tells them apart.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        self.name == other.name
            && agree(&self.host, &other.host)
            && agree(&self.uuid, &other.uuid)
            && agree(&self.pci_address, &other.pci_address)
            && (self.paradigm != other.paradigm
                || (self.pci_address.is_some() && other.pci_address.is_some())
                || agree(&self.index, &other.index))
    }
}
