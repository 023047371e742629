//! Holding a kernel's outputs against a file, a reference kernel or another paradigm.

use std::rc::Rc;
use std::sync::Arc;

use half::f16;

use super::Described;
use crate::backend::{self, Dispatch, Paradigm, Program};
use crate::expr::Values;
use crate::model::DataType;
use crate::spec::{Access, Argument};
use crate::workload::{Array, Case, Element, Loaded, Plan};
use crate::{Error, ErrorKind, Result};

/// The contents of some arrays, each with its index in the plan.
type Contents = Vec<(usize, Arc<Vec<u8>>)>;

/// Gives `plan` the check that the description asks for, or a warning that there is none.
pub(super) fn attach(
    described: &Rc<Described>,
    plan: &mut Plan,
    paradigm: Paradigm,
    case: &Case,
    values: &Values,
) -> Result<()> {
    let (keys, described) = (&described.description.keys, Rc::clone(described));
    let file = |(index, buffer): (usize, &Argument)| {
        Some((
            index,
            described.files.get(buffer.expected.as_ref()?).bytes.clone(),
        ))
    };
    let files: Contents = described.buffers().filter_map(file).collect();
    if let Some((reference, code)) = keys
        .check
        .reference
        .as_ref()
        .zip(described.reference_codes.get(paradigm))
    {
        let block = if reference.block.is_empty() {
            &keys.block
        } else {
            &reference.block
        };
        let keeps_grid =
            reference.grid.is_empty() && (reference.block.is_empty() || keys.domain.is_empty());
        let launch = described.launch(
            if keeps_grid {
                &keys.grid
            } else {
                &reference.grid
            },
            block,
            values,
        )?;
        let program = described.program(code, &plan.programs[0].parameters, &launch, values)?;
        plan.check = Some(Box::new(move |loaded| {
            let expected = described
                .of_reference(loaded, &program)
                .map_err(|e| e.context("the reference kernel"))?;
            described.compare(
                loaded,
                &described.outputs_of(loaded)?,
                &expected,
                "the reference kernel",
            )
        }));
    } else if keys.check.across_paradigms {
        let case = case.clone();
        plan.check = Some(Box::new(move |loaded| {
            described.across_paradigms(loaded, &case)
        }));
    } else if !files.is_empty() {
        let is_left_out =
            |(_, buffer): &(usize, &Argument)| is_output(buffer) && buffer.expected.is_none();
        let left_out = described.buffers().filter(is_left_out);
        plan.point.warnings.extend(left_out.map(|(_, buffer)| {
            format!(
                "`{}` has no `expected` file, and is not checked",
                buffer.name
            )
        }));
        plan.check = Some(Box::new(move |loaded| {
            described.compare(loaded, &described.outputs_of(loaded)?, &files, "its file")
        }));
    } else {
        let origin = &described.description.origin;
        plan.point
            .warnings
            .push(format!("unverified: {origin} has no check for {paradigm}"));
    }
    Ok(())
}

fn is_output(buffer: &Argument) -> bool {
    buffer.access.unwrap_or_default() != Access::Read
}

impl Described {
    /// The buffers, each with the index of its array.
    fn buffers(&self) -> impl Iterator<Item = (usize, &Argument)> {
        let arguments = self.description.keys.arguments.iter();
        arguments
            .filter(|argument| argument.value.is_none())
            .enumerate()
    }

    /// The outputs of one launch. Earlier launches have changed the buffers, so they are restored.
    fn outputs_after(&self, loaded: &Loaded<'_>, dispatches: &[Dispatch<'_>]) -> Result<Contents> {
        loaded.restore()?;
        loaded.backend.launch(dispatches, 1)?;
        let read = |(index, _): (usize, &Argument)| {
            let array = &loaded.plan.arrays[index];
            let mut bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&loaded.read::<f16>(index)?);
            bytes.truncate((array.length * array.data_type.bytes()) as usize);
            Ok((index, Arc::new(bytes)))
        };
        self.buffers()
            .filter(|(_, buffer)| is_output(buffer))
            .map(read)
            .collect()
    }

    fn outputs_of(&self, loaded: &Loaded<'_>) -> Result<Contents> {
        self.outputs_after(loaded, &loaded.dispatches())
    }

    fn of_reference(&self, loaded: &Loaded<'_>, program: &Program) -> Result<Contents> {
        loaded.backend.info().limits.check_launch(program)?;
        let kernel = loaded.backend.compile(program)?;
        let arguments = loaded.dispatches().remove(0).arguments;
        self.outputs_after(
            loaded,
            &[Dispatch {
                kernel: &kernel,
                arguments,
                grid: program.grid,
            }],
        )
    }

    /// Passes if one other paradigm agrees, so that of three only the odd one fails. The same
    /// kernel of the same file would agree with its own mistakes, and does not count.
    fn across_paradigms(&self, loaded: &Loaded<'_>, case: &Case) -> Result<()> {
        let own = self.codes.get(loaded.backend.info().paradigm);
        let others = self
            .codes
            .0
            .iter()
            .filter(|(_, code)| own.is_none_or(|own| !own.is_same_kernel(code)));
        let found = self.outputs_of(loaded)?;
        let mut verdict = Error::unsupported(
            "no other paradigm with a source of its own could run it for comparison",
        );
        for (paradigm, _) in others {
            // What goes wrong there is reported when that paradigm is measured.
            let Ok(expected) = self.on_paradigm(*paradigm, case) else {
                continue;
            };
            match self.compare(loaded, &found, &expected, paradigm.name()) {
                Ok(()) => return Ok(()),
                Err(error) if verdict.kind() == ErrorKind::Unsupported => verdict = error,
                Err(_) => {}
            }
        }
        Err(verdict)
    }

    fn on_paradigm(&self, paradigm: Paradigm, case: &Case) -> Result<Contents> {
        let devices = backend::devices(paradigm)?;
        let backend = backend::open(
            devices
                .iter()
                .find(|info| info.device.kind.is_gpu())
                .unwrap_or(&devices[0]),
        )?;
        let loaded = Loaded::new(&*backend, self.unchecked_plan(paradigm, case)?.0)?;
        self.outputs_of(&loaded)
    }

    fn compare(
        &self,
        loaded: &Loaded<'_>,
        found: &Contents,
        expected: &Contents,
        witness: &str,
    ) -> Result<()> {
        for (index, found) in found {
            let Some((_, expected)) = expected.iter().find(|(other, _)| other == index) else {
                continue;
            };
            let (array, tolerance) = (
                &loaded.plan.arrays[*index],
                self.description.keys.check.tolerance,
            );
            let (compare, usual): (Comparison, f64) = match array.data_type {
                DataType::F16 => (compare::<f16>, 1e-2),
                DataType::F32 => (compare::<f32>, 1e-4),
                DataType::F64 => (compare::<f64>, 1e-10),
                DataType::I32 => (compare::<i32>, 0.0),
                DataType::U32 => (compare::<u32>, 0.0),
                DataType::I64 => (compare::<i64>, 0.0),
                DataType::U64 => (compare::<u64>, 0.0),
            };
            let tolerance = tolerance.filter(|_| usual > 0.0).unwrap_or(usual);
            compare(array, found, expected, tolerance, witness)?;
        }
        Ok(())
    }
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
    let (count, sum) = numbers.fold((0u64, 0.0), |(count, sum), number| {
        (count + 1, sum + number.abs())
    });
    if count == 0 {
        return Err(Error::failed(format_args!(
            "{witness} has no finite value in `{name}`, so the check would prove nothing"
        )));
    }
    // A result near zero keeps the rounding error of the terms that cancelled.
    let least_scale = (sum / count as f64).min(1.0);
    let is_near = |found: f64, expected: f64| {
        let allowed = tolerance * expected.abs().max(least_scale);
        let both_nan = found.is_nan() && expected.is_nan();
        both_nan
            || (tolerance > 0.0 || found == 0.0)
                && expected.is_finite()
                && (found - expected).abs() <= allowed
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
    let is_unwritten =
        array.fill == crate::workload::Fill::Poison && found.iter().all(|byte| *byte == u8::MAX);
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
