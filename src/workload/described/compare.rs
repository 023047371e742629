//! Comparing two versions of an array, element by element.

use half::f16;

use crate::model::DataType;
use crate::workload::{Array, Element, Fill};
use crate::{Error, Result};

/// Fails with the first element of `found` that is too far from `witness`'s.
pub(super) fn arrays(
    array: &Array,
    found: &[u8],
    expected: &[u8],
    tolerance: Option<f64>,
    witness: &str,
) -> Result<()> {
    let (compare, tolerance): (Comparison, f64) = match array.data_type {
        DataType::F16 => (compare::<f16>, tolerance.unwrap_or(1e-2)),
        DataType::F32 => (compare::<f32>, tolerance.unwrap_or(1e-4)),
        DataType::F64 => (compare::<f64>, tolerance.unwrap_or(1e-10)),
        DataType::I32 => (compare::<i32>, 0.0),
        DataType::U32 => (compare::<u32>, 0.0),
        DataType::I64 => (compare::<i64>, 0.0),
        DataType::U64 => (compare::<u64>, 0.0),
    };
    compare(array, found, expected, tolerance, witness)
}

type Comparison = fn(&Array, &[u8], &[u8], f64, &str) -> Result<()>;

fn compare<T: Element>(
    array: &Array,
    found: &[u8],
    expected: &[u8],
    tolerance: f64,
    witness: &str,
) -> Result<()> {
    let name = &array.name;
    let value = |bytes: &[u8]| bytemuck::pod_read_unaligned::<T>(bytes).to_f64();
    let numbers = expected
        .chunks_exact(size_of::<T>())
        .map(value)
        .filter(|number| number.is_finite());
    if numbers.clone().next().is_none() {
        return Err(Error::failed(format_args!(
            "{witness} has no finite value in `{name}`, so the check would prove nothing"
        )));
    }
    if found == expected {
        return Ok(());
    }
    let (count, sum) = numbers.fold((0u64, 0.0), |(count, sum), n| (count + 1, sum + n.abs()));
    // A result near zero keeps the rounding error of the terms that cancelled.
    let least_scale = (sum / count as f64).min(1.0);
    let is_near = |found: f64, expected: f64| match expected.is_finite() {
        // Unequal 64-bit integers can round to the same double.
        true if tolerance == 0.0 => found == 0.0 && expected == 0.0,
        true => (found - expected).abs() <= tolerance * expected.abs().max(least_scale),
        false => found.is_nan() && expected.is_nan(),
    };
    let pairs = found
        .chunks_exact(size_of::<T>())
        .zip(expected.chunks_exact(size_of::<T>()));
    let mut wrong = pairs
        .enumerate()
        .filter(|(_, (a, b))| a != b && !is_near(value(a), value(b)));
    let Some((index, (found, expected))) = wrong.next() else {
        return Ok(());
    };
    let is_unwritten = array.fill == Fill::Poison && found.iter().all(|byte| *byte == u8::MAX);
    let found = if is_unwritten {
        "was not written".to_owned()
    } else {
        format!("is {}", shown(value(found), array))
    };
    Err(Error::failed(format_args!(
        "wrong result: {name}[{index}] {found}, and {witness} has {} ({} of {} elements differ at a tolerance of {tolerance:e})",
        shown(value(expected), array),
        1 + wrong.count(),
        array.length
    )))
}

/// With no more digits than the array's type has.
fn shown(value: f64, array: &Array) -> String {
    match array.data_type {
        DataType::F16 | DataType::F32 => (value as f32).to_string(),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome<T: Element>(data_type: DataType, found: &[T], expected: &[T]) -> Result<()> {
        let array = Array::new("out", data_type, found.len() as u64, Fill::Poison);
        arrays(
            &array,
            bytemuck::cast_slice(found),
            bytemuck::cast_slice(expected),
            None,
            "it",
        )
    }

    #[test]
    fn rounding_passes_and_errors_do_not() {
        let floats = |found: [f32; 3]| outcome(DataType::F32, &found, &[1e7, 2.0, 0.0]);
        assert!(floats([1.00001e7, 2.0, 1e-5]).is_ok());
        assert!(floats([1e7, 2.01, 0.0]).is_err());
        assert!(floats([1e7, f32::NAN, 0.0]).is_err());
        let unwritten = floats([1e7, 2.0, f32::from_bits(u32::MAX)]).unwrap_err();
        assert!(unwritten.to_string().contains("out[2] was not written"));
        assert!(outcome(DataType::F32, &[1e-9f32], &[2e-9]).is_err());
        assert!(outcome(DataType::U64, &[1u64 << 60], &[(1 << 60) + 1]).is_err());
    }
}
