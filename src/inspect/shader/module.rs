//! The declarations of a SPIR-V module. naga would refuse the many modules that use an
//! instruction which WGSL lacks, so only what is needed is read, and the rest is skipped.

use std::collections::{BTreeSet, HashMap, HashSet};

use naga::back::spv::Capability;

use super::{check_entry_points, op};
use crate::Result;
use crate::inspect::binary::damaged;
use crate::inspect::kernel::Binding;

const MOST_CAPABILITIES: usize = 1024;
const HEADER_WORDS: usize = 5;
const LONGEST_NAME_WORDS: usize = 256;

type Id = u32;

pub(super) struct EntryPoint {
    pub(super) name: String,
    function: Id,
}

/// A global variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    id: Id,
    class: u32,
    pointee: Id,
}

/// Size and alignment by the rules for storage buffers, which Vulkan counts shared memory by.
#[derive(Clone, Copy)]
struct Layout {
    bytes: u64,
    alignment: u64,
}

impl Layout {
    const EMPTY: Self = Self::scalar(0);

    const fn scalar(bytes: u64) -> Self {
        let alignment = if bytes == 0 { 1 } else { bytes };
        Self { bytes, alignment }
    }

    fn stride(self) -> Option<u64> {
        self.bytes.checked_next_multiple_of(self.alignment)
    }

    fn repeated(self, count: u32) -> Option<Self> {
        let bytes = self.stride()?.checked_mul(count.into())?;
        Some(Self { bytes, ..self })
    }

    fn followed_by(self, next: Self) -> Option<Self> {
        let start = self.bytes.checked_next_multiple_of(next.alignment)?;
        Some(Self {
            bytes: start.checked_add(next.bytes)?,
            alignment: self.alignment.max(next.alignment),
        })
    }
}

#[derive(Default)]
pub(super) struct Module<'a> {
    /// Those of the compute stage.
    pub(super) entry_points: Vec<EntryPoint>,
    pub(super) capabilities: BTreeSet<String>,
    pub(super) types: BTreeSet<String>,
    names: HashMap<Id, &'a [u32]>,
    decorations: HashMap<(Id, u32), u32>,
    /// By function and mode.
    modes: HashMap<(Id, u32), &'a [u32]>,
    /// A constant with this decoration overrides the execution modes.
    workgroup_size: Option<Id>,
    layouts: HashMap<Id, Layout>,
    pointees: HashMap<Id, Id>,
    /// Specialisation constants stand at their defaults.
    constants: HashMap<Id, u32>,
    specialisable: HashSet<Id>,
    composites: HashMap<Id, &'a [Id]>,
    variables: HashMap<Id, Variable>,
    /// What each function calls and points to.
    references: HashMap<Id, Vec<Id>>,
}

impl<'a> Module<'a> {
    pub(super) fn parse(words: &'a [u32]) -> Result<Self> {
        let cut = || damaged("SPIR-V ends too soon");
        let (mut module, mut function) = (Self::default(), None);
        let mut rest = words.get(HEADER_WORDS..).ok_or_else(cut)?;
        while let Some(&first) = rest.first() {
            let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
            let operands = rest.get(1..length).ok_or_else(cut)?;
            rest = &rest[length..];
            match (opcode, function) {
                (op::FUNCTION, _) => function = operands.get(1).copied(),
                (op::FUNCTION_END, _) => function = None,
                (_, Some(id)) => {
                    let references = module.references.entry(id).or_default();
                    references.extend(referenced(opcode, operands).unwrap_or_default());
                }
                (_, None) => drop(module.declare(opcode, operands)),
            }
            module.check_limits()?;
        }
        let defined = |entry: &EntryPoint| module.references.contains_key(&entry.function);
        if function.is_some()
            || module.references.is_empty()
            || !module.entry_points.iter().all(defined)
        {
            return Err(cut());
        }
        Ok(module)
    }

    fn check_limits(&self) -> Result<()> {
        check_entry_points(self.entry_points.len())?;
        match self.capabilities.len() + self.types.len() {
            ..=MOST_CAPABILITIES => Ok(()),
            _ => Err(damaged("it names more capabilities than there are")),
        }
    }

    /// Takes note of a declaration. One that cannot be worked out stays unknown.
    fn declare(&mut self, opcode: u32, operands: &'a [u32]) -> Option<()> {
        match (opcode, operands) {
            (op::CAPABILITY, &[number]) => {
                let name = Capability::from_u32(number).map(|known| format!("{known:?}"));
                (self.capabilities).insert(name.unwrap_or_else(|| format!("capability {number}")));
            }
            (
                op::ENTRY_POINT,
                &[
                    op::MODEL_GL_COMPUTE | op::MODEL_KERNEL,
                    function,
                    ref name @ ..,
                ],
            ) => {
                let name = string(name);
                self.entry_points.push(EntryPoint { name, function });
            }
            (op::EXECUTION_MODE | op::EXECUTION_MODE_ID, &[function, mode, ref values @ ..]) => {
                self.modes.insert((function, mode), values);
            }
            (op::NAME, &[id, ref name @ ..]) => drop(self.names.insert(id, name)),
            (op::DECORATE, &[id, op::DECORATION_BUILT_IN, op::BUILT_IN_WORKGROUP_SIZE]) => {
                self.workgroup_size = Some(id);
            }
            (op::DECORATE, &[id, decoration, ref values @ ..]) => {
                let value = values.first().copied().unwrap_or(0);
                self.decorations.insert((id, decoration), value);
            }
            (op::TYPE_POINTER, &[id, _, pointee]) => drop(self.pointees.insert(id, pointee)),
            (op::TYPE_BOOL..=op::TYPE_STRUCT, &[id, ref parts @ ..]) => {
                let layout = self.layout(opcode, parts)?;
                self.layouts.insert(id, layout);
            }
            (op::CONSTANT..=op::SPEC_CONSTANT_OP, &[_, id, ref parts @ ..]) => {
                self.constant(opcode, id, parts)?;
            }
            (op::VARIABLE, &[pointer, id, class, ..]) => {
                let pointee = *self.pointees.get(&pointer)?;
                self.variables.insert(id, Variable { id, class, pointee });
            }
            _ => {}
        }
        Some(())
    }

    fn layout(&mut self, opcode: u32, parts: &[u32]) -> Option<Layout> {
        let of = |id: &Id| self.layouts.get(id).copied();
        match (opcode, parts) {
            (op::TYPE_BOOL, _) => Some(Layout::scalar(4)),
            (op::TYPE_INT | op::TYPE_FLOAT, &[bits, ref more @ ..]) => {
                let letter = match (opcode, more) {
                    (op::TYPE_FLOAT, [0]) => "bf",
                    (op::TYPE_FLOAT, _) => "f",
                    (_, [0]) => "u",
                    _ => "i",
                };
                self.types.insert(format!("{letter}{bits}"));
                Some(Layout::scalar(u64::from(bits / 8)))
            }
            (op::TYPE_VECTOR, &[ref component, count @ 1..=16]) => {
                let alignment = of(component)?
                    .alignment
                    .checked_mul(count.next_power_of_two().into())?;
                Some(Layout {
                    alignment,
                    ..of(component)?.repeated(count)?
                })
            }
            (op::TYPE_MATRIX, [column, count]) => of(column)?.repeated(*count),
            (op::TYPE_ARRAY, [element, length]) => {
                of(element)?.repeated(*self.constants.get(length)?)
            }
            (op::TYPE_STRUCT, members) => {
                let append = |layout: Layout, member| layout.followed_by(of(member)?);
                members.iter().try_fold(Layout::EMPTY, append)?.repeated(1)
            }
            _ => None,
        }
    }

    fn constant(&mut self, opcode: u32, id: Id, parts: &'a [u32]) -> Option<()> {
        if opcode >= op::SPEC_CONSTANT {
            self.specialisable.insert(id);
        }
        let of = |id: &Id| self.constants.get(id).copied();
        let value = match (opcode, parts) {
            (op::CONSTANT | op::SPEC_CONSTANT, [value] | [value, 0]) => *value,
            (op::CONSTANT_COMPOSITE | op::SPEC_CONSTANT_COMPOSITE, _) => {
                return self.composites.insert(id, parts).map(drop);
            }
            (op::SPEC_CONSTANT_OP, [operation, a, b]) => match *operation {
                op::COMPOSITE_EXTRACT => of(self.composites.get(a)?.get(*b as usize)?)?,
                op::I_ADD => of(a)?.wrapping_add(of(b)?),
                op::I_SUB => of(a)?.wrapping_sub(of(b)?),
                op::I_MUL => of(a)?.wrapping_mul(of(b)?),
                op::U_DIV => of(a)?.checked_div(of(b)?)?,
                op::S_DIV => (of(a)? as i32).checked_div(of(b)? as i32)? as u32,
                _ => return None,
            },
            _ => return None,
        };
        self.constants.insert(id, value).map(drop)
    }

    /// The block, and whether it is beyond the reach of specialisation constants.
    pub(super) fn block(&self, entry: &EntryPoint) -> Option<([u32; 3], bool)> {
        let mode = |mode| self.modes.get(&(entry.function, mode));
        let built_in = self.workgroup_size.and_then(|id| self.composites.get(&id));
        let Some(ids) = built_in.or(mode(op::MODE_LOCAL_SIZE_ID)) else {
            return Some(((*mode(op::MODE_LOCAL_SIZE)?).try_into().ok()?, true));
        };
        let ids: [Id; 3] = (*ids).try_into().ok()?;
        let [x, y, z] = ids.map(|id| self.constants.get(&id).copied());
        let fixed = !ids.iter().any(|id| self.specialisable.contains(id));
        Some(([x?, y?, z?], fixed))
    }

    /// The global variables that `entry` and the functions that it calls use.
    pub(super) fn variables_of(&self, entry: &EntryPoint) -> Vec<Variable> {
        let (mut seen, mut open) = (BTreeSet::new(), vec![entry.function]);
        while let Some(id) = open.pop() {
            let references = self.references.get(&id).into_iter().flatten();
            open.extend(references.filter(|id| seen.insert(**id)));
        }
        let variable = |id| self.variables.get(id).copied();
        seen.iter().filter_map(variable).collect()
    }

    pub(super) fn shared_bytes(&self, variables: &[Variable]) -> Option<u64> {
        // With this capability, variables have layouts of their own and overlap.
        if self
            .capabilities
            .contains("WorkgroupMemoryExplicitLayoutKHR")
        {
            return None;
        }
        let mut shared = variables.iter().filter(|v| v.class == op::CLASS_WORKGROUP);
        let append = |all: Layout, v: &Variable| all.followed_by(*self.layouts.get(&v.pointee)?);
        Some(shared.try_fold(Layout::EMPTY, append)?.bytes)
    }

    pub(super) fn bindings(&self, variables: &[Variable]) -> Vec<Binding> {
        let binding = |&Variable { id, class, pointee }: &Variable| {
            let decoration = |id, decoration| self.decorations.get(&(id, decoration)).copied();
            let name = |id| Some(string(self.names.get(&id)?)).filter(|name| !name.is_empty());
            let kind = match class {
                op::CLASS_UNIFORM if decoration(pointee, op::DECORATION_BUFFER_BLOCK).is_none() => {
                    "uniform"
                }
                op::CLASS_UNIFORM | op::CLASS_STORAGE_BUFFER => "storage",
                _ => "image or sampler",
            };
            Some(Binding {
                group: decoration(id, op::DECORATION_DESCRIPTOR_SET).unwrap_or(0),
                binding: decoration(id, op::DECORATION_BINDING)?,
                kind: kind.to_owned(),
                name: name(id).or_else(|| name(pointee)),
            })
        };
        let mut bindings: Vec<Binding> = variables.iter().filter_map(binding).collect();
        bindings.sort();
        bindings
    }
}

/// The operands of an instruction in a function that can name a global variable or a function.
fn referenced(opcode: u32, operands: &[u32]) -> Option<&[Id]> {
    match opcode {
        op::STORE | op::ATOMIC_STORE => operands.get(..1),
        op::COPY_MEMORY => operands.get(..2),
        op::FUNCTION_CALL | op::SELECT | op::PHI => operands.get(2..),
        op::IMAGE_TEXEL_POINTER
        | op::LOAD
        | op::ACCESS_CHAIN..=op::IN_BOUNDS_PTR_ACCESS_CHAIN
        | op::COPY_OBJECT
        | op::BITCAST
        | op::ATOMIC_LOAD..=op::ATOMIC_XOR
        | op::ATOMIC_F_MIN
        | op::ATOMIC_F_MAX
        | op::ATOMIC_F_ADD => operands.get(2..3),
        _ => None,
    }
}

fn string(words: &[u32]) -> String {
    let bytes = words
        .iter()
        .take(LONGEST_NAME_WORDS)
        .flat_map(|word| word.to_le_bytes());
    String::from_utf8_lossy(&bytes.take_while(|byte| *byte != 0).collect::<Vec<u8>>()).into_owned()
}
