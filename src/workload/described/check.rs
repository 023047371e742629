//! Holding a kernel's outputs against a file, a reference kernel or another paradigm.

use std::rc::Rc;
use std::sync::Arc;

use half::f16;

use super::{Described, compare};
use crate::backend::{self, Dispatch, Paradigm, Program};
use crate::expr::Values;
use crate::spec::{Access, Argument};
use crate::workload::{Case, Loaded, Plan};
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

/// An output that is described as an input would go unchecked, and its traffic uncounted.
fn check_unchanged(loaded: &Loaded<'_>, index: usize) -> Result<()> {
    use bytemuck::cast_slice_mut;
    const PART_BYTES: u64 = 4 << 20;
    let array = &loaded.plan.arrays[index];
    // In words of 64 bits, which are aligned for every type.
    let [mut found, mut filled] = [(); 2].map(|()| vec![0u64; PART_BYTES as usize / 8]);
    for offset in (0..array.bytes()).step_by(PART_BYTES as usize) {
        let length = (array.bytes() - offset).min(PART_BYTES) as usize;
        let found: &mut [u8] = &mut cast_slice_mut(&mut found)[..length];
        let filled: &mut [u8] = &mut cast_slice_mut(&mut filled)[..length];
        loaded.read_part::<u32>(index, offset / 4, cast_slice_mut(found))?;
        let first = offset / array.data_type.bytes();
        array.fill.generate_bytes(array.data_type, first, filled);
        if found != filled {
            return Err(Error::failed(format_args!(
                "the kernel changed `{}`; if it should, give that `access = \"read-write\"`",
                array.name
            )));
        }
    }
    Ok(())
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
            // Every type is a whole number of these.
            let bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&loaded.read::<f16>(index)?);
            Ok((index, Arc::new(bytes)))
        };
        self.buffers()
            .filter(|(_, buffer)| is_output(buffer))
            .map(read)
            .collect()
    }

    fn outputs_of(&self, loaded: &Loaded<'_>) -> Result<Contents> {
        let outputs = self.outputs_after(loaded, &loaded.dispatches())?;
        let mut inputs = self.buffers().filter(|(_, buffer)| !is_output(buffer));
        inputs.try_for_each(|(index, _)| check_unchanged(loaded, index))?;
        Ok(outputs)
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
            let tolerance = self.description.keys.check.tolerance;
            compare::arrays(
                &loaded.plan.arrays[*index],
                found,
                expected,
                tolerance,
                witness,
            )?;
        }
        Ok(())
    }
}
