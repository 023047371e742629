//! Values passed to a kernel at launch.

use half::f16;

use crate::model::DataType;

/// A value passed to a kernel at launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    F16(f16),
    F32(f32),
    F64(f64),
    I32(i32),
    U32(u32),
    I64(i64),
    U64(u64),
}

impl Scalar {
    /// `value` in `data_type`, rounded or saturated as `as` would.
    pub fn of(data_type: DataType, value: f64) -> Self {
        match data_type {
            DataType::F16 => Self::F16(f16::from_f64(value)),
            DataType::F32 => Self::F32(value as f32),
            DataType::F64 => Self::F64(value),
            DataType::I32 => Self::I32(value as i32),
            DataType::U32 => Self::U32(value as u32),
            DataType::I64 => Self::I64(value as i64),
            DataType::U64 => Self::U64(value as u64),
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::F16(_) => DataType::F16,
            Self::F32(_) => DataType::F32,
            Self::F64(_) => DataType::F64,
            Self::I32(_) => DataType::I32,
            Self::U32(_) => DataType::U32,
            Self::I64(_) => DataType::I64,
            Self::U64(_) => DataType::U64,
        }
    }

    /// The value as the device reads it.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::F16(value) => bytemuck::bytes_of(value),
            Self::F32(value) => bytemuck::bytes_of(value),
            Self::F64(value) => bytemuck::bytes_of(value),
            Self::I32(value) => bytemuck::bytes_of(value),
            Self::U32(value) => bytemuck::bytes_of(value),
            Self::I64(value) => bytemuck::bytes_of(value),
            Self::U64(value) => bytemuck::bytes_of(value),
        }
    }
}
