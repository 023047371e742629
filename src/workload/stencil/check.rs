//! Every cell against the stencil's definition, in f64.

use rayon::prelude::*;

use super::{Layout, WEIGHTS};
use crate::Result;
use crate::workload::plan::{close, rounding_error, wrong_result};
use crate::workload::{Element, Loaded};

pub(super) fn check<T: Element>(loaded: &Loaded<'_>, layout: Layout) -> Result<()> {
    loaded.launch(1)?;
    let source = &loaded.plan.arrays[0];
    let (input, output) = (
        source.fill.values::<T>(source.length as usize),
        loaded.read::<T>(1)?,
    );

    let weight = |distance: usize| T::from_f64(WEIGHTS[distance]).to_f64();
    let mut points = vec![(0, weight(0))];
    for stride in layout.strides() {
        for distance in 1..=layout.radius {
            let offset = (distance * stride) as isize;
            points.extend([(offset, weight(distance)), (-offset, weight(distance))]);
        }
    }
    // Inputs are at most 1, and no term passes through more roundings than there are points.
    // The reference's own error counts as much again.
    let magnitude: f64 = points.iter().map(|(_, weight)| weight.abs()).sum();
    let tolerance = 2.0 * points.len() as f64 * rounding_error(source.data_type) * magnitude;

    let rows = output.par_chunks(layout.out_row).enumerate();
    let mismatches = rows.map_init(Vec::new, |expected, (row, found)| {
        let (y, z) = (row % layout.ny, row / layout.ny);
        expected.clear();
        expected.resize(layout.nx, 0.0);
        let x = pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (offset, weight) in &points {
                    let neighbours =
                        &input[layout.input_at(y, z).wrapping_add_signed(*offset)..][..layout.nx];
                    for (sum, neighbour) in expected.iter_mut().zip(neighbours) {
                        *sum += weight * neighbour.to_f64();
                    }
                }
                expected
                    .iter()
                    .zip(found)
                    .position(|(expected, found)| !close(found.to_f64(), *expected, tolerance))
            },
        )?;
        let cell = if layout.dimensions == 2 {
            format!("({x}, {z})")
        } else {
            format!("({x}, {y}, {z})")
        };
        Some(wrong_result(
            format_args!("cell {cell}"),
            found[x].to_f64(),
            expected[x],
        ))
    });
    mismatches
        .find_map_first(|mismatch| mismatch)
        .map_or(Ok(()), Err)
}
