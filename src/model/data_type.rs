//! The types of a kernel's data.

use super::Precision;

named_enum! {
    /// The type of a buffer's elements or of a scalar.
    DataType as "data type" {
        /// IEEE half precision.
        F16 = "f16",
        /// IEEE single precision.
        F32 = "f32",
        /// IEEE double precision.
        F64 = "f64",
        /// A signed 32-bit integer.
        I32 = "i32",
        /// An unsigned 32-bit integer.
        U32 = "u32",
        /// A signed 64-bit integer.
        I64 = "i64",
        /// An unsigned 64-bit integer.
        U64 = "u64",
    }
}

impl DataType {
    /// The size of one value.
    pub fn bytes(self) -> u64 {
        match self {
            Self::F16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }
}

impl From<Precision> for DataType {
    fn from(precision: Precision) -> Self {
        match precision {
            Precision::Fp16 => Self::F16,
            Precision::Fp32 => Self::F32,
            Precision::Fp64 => Self::F64,
        }
    }
}
