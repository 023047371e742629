//! Users' kernels in the library.

use std::path::Path;

use crate::workload::WorkloadId;
use crate::{Benchmark, Result};

impl Benchmark {
    /// Adds a kernel of your own from its description, as `--spec` does. Fails if the description
    /// or a file that it names is faulty.
    pub fn spec(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.workloads
            .push(WorkloadId::Described(super::read(path.as_ref())?));
        Ok(self)
    }
}
