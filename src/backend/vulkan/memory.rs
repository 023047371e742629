//! Buffers with their own memory, on the device or mapped into the host.

use std::rc::Rc;

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Property};

use super::context::Context;
use super::failure;
use crate::{Error, Result};

pub(super) struct Allocation {
    context: Rc<Context>,
    pub buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl Allocation {
    pub(super) fn on_device(context: &Rc<Context>, bytes: u64) -> Result<Self> {
        Self::new(
            context,
            bytes,
            Usage::STORAGE_BUFFER,
            &[Property::DEVICE_LOCAL],
        )
    }

    /// Drivers list plain memory types before those with further properties, so the first that
    /// fits is the right one. `choices` are tried in order.
    fn new(context: &Rc<Context>, bytes: u64, usage: Usage, choices: &[Property]) -> Result<Self> {
        let device = &context.device;
        let create = vk::BufferCreateInfo::default()
            .size(bytes)
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the memory is of a type and size that the buffer's requirements allow.
        unsafe {
            let buffer = device
                .create_buffer(&create, None)
                .map_err(failure("vkCreateBuffer"))?;
            let mut allocation = Self {
                context: context.clone(),
                buffer,
                memory: vk::DeviceMemory::null(),
            };
            let needs = device.get_buffer_memory_requirements(buffer);
            let first_with = |wanted: &Property| {
                let mut types = (0..).zip(context.memory.memory_types_as_slice());
                types.find(|(index, kind)| {
                    needs.memory_type_bits >> index & 1 == 1
                        && kind.property_flags.contains(*wanted)
                })
            };
            let (index, _) = choices
                .iter()
                .find_map(first_with)
                .ok_or_else(|| Error::failed("the device has no fitting memory type"))?;
            let allocate = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            allocation.memory = device
                .allocate_memory(&allocate, None)
                .map_err(failure("vkAllocateMemory"))?;
            device
                .bind_buffer_memory(buffer, allocation.memory, 0)
                .map_err(failure("vkBindBufferMemory"))?;
            Ok(allocation)
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: every submission has been waited for. Freeing memory also unmaps it.
        unsafe {
            self.context.device.destroy_buffer(self.buffer, None);
            self.context.device.free_memory(self.memory, None);
        }
    }
}

/// A buffer that the host reads and writes directly.
pub(super) struct Mapped {
    pub allocation: Allocation,
    start: *mut u8,
    length: usize,
}

impl Mapped {
    const COHERENT: Property =
        Property::from_raw(Property::HOST_VISIBLE.as_raw() | Property::HOST_COHERENT.as_raw());

    /// In the host's memory, and cached, since reading uncached memory is very slow.
    pub(super) fn staging(context: &Rc<Context>, length: usize) -> Result<Self> {
        Self::new(context, length, Usage::empty(), Property::HOST_CACHED)
    }

    /// On the device if the host can write there, so that kernels do not read it across the bus.
    pub(super) fn uniform(context: &Rc<Context>, contents: &[u8]) -> Result<Self> {
        let mut mapped = Self::new(
            context,
            contents.len(),
            Usage::UNIFORM_BUFFER,
            Property::DEVICE_LOCAL,
        )?;
        mapped.bytes().copy_from_slice(contents);
        Ok(mapped)
    }

    fn new(
        context: &Rc<Context>,
        length: usize,
        usage: Usage,
        preferred: Property,
    ) -> Result<Self> {
        let choices = [Self::COHERENT | preferred, Self::COHERENT];
        let allocation = Allocation::new(context, length as u64, usage, &choices)?;
        // SAFETY: the memory is host-visible and not yet mapped.
        let start = unsafe {
            context.device.map_memory(
                allocation.memory,
                0,
                vk::WHOLE_SIZE,
                vk::MemoryMapFlags::empty(),
            )
        };
        Ok(Self {
            allocation,
            start: start.map_err(failure("vkMapMemory"))?.cast(),
            length,
        })
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: that many bytes are mapped, and the device uses them only during a submission.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }
}
