//! Compute pipelines, and what the driver tells of them.

use std::ffi::CString;
use std::rc::Rc;

use ash::vk;

use super::context::Context;
use super::failure;
use crate::backend::shader::{self, Interface};
use crate::backend::{DeviceInfo, Kernel, Program};
use crate::model::Resources;
use crate::{Error, Result};

pub(super) struct Pipeline {
    context: Rc<Context>,
    pub interface: Interface,
    pub set_layouts: Vec<vk::DescriptorSetLayout>,
    pub layout: vk::PipelineLayout,
    module: vk::ShaderModule,
    pub raw: vk::Pipeline,
}

pub(super) fn compile(
    context: &Rc<Context>,
    device: &DeviceInfo,
    program: &Program,
) -> Result<Kernel> {
    let shader::Prepared {
        shader,
        spirv,
        mut summary,
        ..
    } = shader::prepare(program, device)?;
    check_limits(context, &shader.interface, &spirv.capabilities)?;
    let mut pipeline = Pipeline {
        context: context.clone(),
        interface: shader.interface,
        set_layouts: Vec::new(),
        layout: vk::PipelineLayout::null(),
        module: vk::ShaderModule::null(),
        raw: vk::Pipeline::null(),
    };
    pipeline.create_layout()?;
    pipeline.create(&spirv.words, &program.entry)?;
    if context.features.statistics {
        pipeline.add_statistics(&mut summary.resources);
    }
    Ok(Kernel {
        summary,
        occupancy: None,
        handle: Box::new(pipeline),
    })
}

/// Vulkan does not check these itself: going beyond them is undefined.
fn check_limits(context: &Context, interface: &Interface, capabilities: &[String]) -> Result<()> {
    let limits = &context.limits;
    for (what, asked, allowed) in [
        (
            "bind groups",
            interface.groups(),
            limits.max_bound_descriptor_sets,
        ),
        (
            "bytes of push constants",
            interface.immediate_bytes(),
            limits.max_push_constants_size,
        ),
        (
            "buffers",
            interface.buffers.len() as u32,
            limits.max_per_stage_descriptor_storage_buffers,
        ),
    ] {
        if asked > allowed {
            return Err(Error::unsupported(format_args!(
                "needs {asked} {what}, and the device allows {allowed}"
            )));
        }
    }
    if capabilities.iter().any(|name| name == "Int64") && !context.features.int64 {
        return Err(Error::unsupported(
            "the device has no 64-bit integers through vulkan",
        ));
    }
    Ok(())
}

impl Pipeline {
    fn create_layout(&mut self) -> Result<()> {
        let (device, interface) = (&self.context.device, &self.interface);
        for group in 0..interface.groups() {
            let storage = interface
                .buffers
                .iter()
                .map(|buffer| (buffer.slot, vk::DescriptorType::STORAGE_BUFFER));
            let uniform = interface
                .uniform_slots()
                .map(|slot| (slot, vk::DescriptorType::UNIFORM_BUFFER));
            let bindings: Vec<_> = storage
                .chain(uniform)
                .filter(|(slot, _)| slot.group == group)
                .map(|(slot, kind)| {
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(slot.binding)
                        .descriptor_type(kind)
                        .descriptor_count(1)
                        .stage_flags(vk::ShaderStageFlags::COMPUTE)
                })
                .collect();
            let create = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: `create` and its bindings outlive the call.
            let layout = unsafe { device.create_descriptor_set_layout(&create, None) };
            self.set_layouts
                .push(layout.map_err(failure("vkCreateDescriptorSetLayout"))?);
        }
        let range = vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(interface.immediate_bytes());
        let ranges = Some(range).filter(|range| range.size > 0);
        let create = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&self.set_layouts)
            .push_constant_ranges(ranges.as_slice());
        // SAFETY: the set layouts are alive, and the sizes are within the device's limits.
        self.layout = unsafe { device.create_pipeline_layout(&create, None) }
            .map_err(failure("vkCreatePipelineLayout"))?;
        Ok(())
    }

    fn create(&mut self, words: &[u32], entry: &str) -> Result<()> {
        let device = &self.context.device;
        let entry = CString::new(entry).map_err(Error::failed)?;
        // SAFETY: naga has validated the module.
        self.module = unsafe {
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)
        }
        .map_err(failure("vkCreateShaderModule"))?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module)
            .name(&entry);
        let mut create = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(self.layout);
        if self.context.features.statistics {
            create = create.flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
        }
        // SAFETY: the layout was made from this entry point's own interface.
        let created =
            unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[create], None) };
        self.raw = created.map_err(|(_, cause)| failure("vkCreateComputePipelines")(cause))?[0];
        Ok(())
    }

    fn add_statistics(&self, resources: &mut Resources) {
        use vk::PipelineExecutableStatisticFormatKHR as Format;
        let context = &self.context;
        let extension = ash::khr::pipeline_executable_properties::Device::new(
            &context.instance.raw,
            &context.device,
        );
        // SAFETY: the extension is enabled, and the pipeline was created to capture statistics.
        let statistics = unsafe {
            let executables = extension.get_pipeline_executable_properties(
                &vk::PipelineInfoKHR::default().pipeline(self.raw),
            );
            if executables.unwrap_or_default().is_empty() {
                return;
            }
            let first = vk::PipelineExecutableInfoKHR::default().pipeline(self.raw);
            extension
                .get_pipeline_executable_statistics(&first)
                .unwrap_or_default()
        };
        for statistic in statistics {
            // SAFETY: the format names the union's live field.
            let value = unsafe {
                match statistic.format {
                    Format::BOOL32 => (statistic.value.b32 == vk::TRUE).to_string(),
                    Format::INT64 => statistic.value.i64.to_string(),
                    Format::UINT64 => statistic.value.u64.to_string(),
                    Format::FLOAT64 => statistic.value.f64.to_string(),
                    _ => continue,
                }
            };
            let name = statistic
                .name_as_c_str()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            // NVIDIA's and AMD's names for registers per thread.
            if name == "Register Count" || name == "VGPRs" {
                resources.registers = value.parse().ok();
            }
            resources.statistics.insert(name, value);
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: every submission has been waited for, and null handles are ignored.
        unsafe {
            device.destroy_pipeline(self.raw, None);
            device.destroy_shader_module(self.module, None);
            device.destroy_pipeline_layout(self.layout, None);
            for layout in &self.set_layouts {
                device.destroy_descriptor_set_layout(*layout, None);
            }
        }
    }
}
