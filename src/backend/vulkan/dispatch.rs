//! One launch's descriptor sets, and its commands.

use std::rc::Rc;

use ash::vk;

use super::compile::Pipeline;
use super::context::Context;
use super::failure;
use super::memory::{Allocation, Mapped};
use crate::Result;
use crate::backend::shader::Slot;
use crate::backend::{Dispatch, own};

pub(super) struct BoundDispatch<'a> {
    context: &'a Context,
    pipeline: &'a Pipeline,
    grid: [u32; 3],
    pool: vk::DescriptorPool,
    sets: Vec<vk::DescriptorSet>,
    uniforms: Vec<Mapped>,
    immediates: Vec<u8>,
}

impl<'a> BoundDispatch<'a> {
    pub(super) fn new(context: &'a Rc<Context>, dispatch: &Dispatch<'a>) -> Result<Self> {
        let pipeline: &Pipeline = own(&*dispatch.kernel.handle)?;
        let arguments = pipeline.interface.bind(&dispatch.arguments);
        let mut bound = Self {
            context,
            pipeline,
            grid: dispatch.grid,
            pool: vk::DescriptorPool::null(),
            sets: Vec::new(),
            uniforms: Vec::new(),
            immediates: arguments.immediates,
        };
        if !pipeline.set_layouts.is_empty() {
            bound.allocate_sets((arguments.buffers.len() + arguments.uniforms.len()) as u32)?;
        }
        for (slot, buffer, offset, range) in arguments.buffers {
            let buffer = own::<Allocation>(&*buffer.handle)?.buffer;
            bound.set(
                slot,
                vk::DescriptorType::STORAGE_BUFFER,
                vk::DescriptorBufferInfo {
                    buffer,
                    offset,
                    range,
                },
            );
        }
        for (slot, contents) in arguments.uniforms {
            let uniform = Mapped::uniform(context, &contents)?;
            let whole = vk::DescriptorBufferInfo::default()
                .buffer(uniform.allocation.buffer)
                .range(vk::WHOLE_SIZE);
            bound.set(slot, vk::DescriptorType::UNIFORM_BUFFER, whole);
            bound.uniforms.push(uniform);
        }
        Ok(bound)
    }

    fn allocate_sets(&mut self, descriptor_count: u32) -> Result<()> {
        let (device, layouts) = (&self.context.device, &self.pipeline.set_layouts);
        let sizes = [
            vk::DescriptorType::STORAGE_BUFFER,
            vk::DescriptorType::UNIFORM_BUFFER,
        ]
        .map(|ty| vk::DescriptorPoolSize {
            ty,
            descriptor_count,
        });
        let create = vk::DescriptorPoolCreateInfo::default()
            .max_sets(layouts.len() as u32)
            .pool_sizes(&sizes);
        // SAFETY: the pool has room for exactly these sets.
        unsafe {
            self.pool = device
                .create_descriptor_pool(&create, None)
                .map_err(failure("vkCreateDescriptorPool"))?;
            let allocate = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.pool)
                .set_layouts(layouts);
            self.sets = device
                .allocate_descriptor_sets(&allocate)
                .map_err(failure("vkAllocateDescriptorSets"))?;
        }
        Ok(())
    }

    fn set(&self, slot: Slot, kind: vk::DescriptorType, buffer: vk::DescriptorBufferInfo) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.sets[slot.group as usize])
            .dst_binding(slot.binding)
            .descriptor_type(kind)
            .buffer_info(std::slice::from_ref(&buffer));
        // SAFETY: the set's layout has this binding, of this kind, and the set is not in use.
        unsafe { self.context.device.update_descriptor_sets(&[write], &[]) };
    }

    pub(super) fn bind(&self, commands: vk::CommandBuffer) {
        let (device, layout, compute) = (
            &self.context.device,
            self.pipeline.layout,
            vk::PipelineBindPoint::COMPUTE,
        );
        // SAFETY: `commands` is being recorded, and the sets and constants match the layout.
        unsafe {
            device.cmd_bind_pipeline(commands, compute, self.pipeline.raw);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, compute, layout, 0, &self.sets, &[]);
            }
            if !self.immediates.is_empty() {
                device.cmd_push_constants(
                    commands,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    &self.immediates,
                );
            }
        }
    }

    pub(super) fn dispatch(&self, commands: vk::CommandBuffer) {
        let [x, y, z] = self.grid;
        // SAFETY: this dispatch is bound, and its grid is within the device's limits.
        unsafe { self.context.device.cmd_dispatch(commands, x, y, z) };
    }
}

impl Drop for BoundDispatch<'_> {
    fn drop(&mut self) {
        // SAFETY: the submission has been waited for.
        unsafe { self.context.device.destroy_descriptor_pool(self.pool, None) };
    }
}
