//! WGSL, GLSL and SPIR-V through naga, for Vulkan and wgpu alike. No shader compiler is needed.

mod interface;

use naga::back::spv;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage};

pub use self::interface::{Binding, Field, Interface, Slot};
use super::{Code, DeviceInfo, Language, Program};
use crate::model::Summary;
use crate::{Error, Result};

/// The compiler option that skips WGSL's zeroing of shared memory, for kernels that fill it first.
pub const SKIP_ZEROING: &str = "--no-zero-shared";

/// A parsed and validated module, with any number of entry points.
pub struct Parsed {
    pub module: Module,
    pub info: ModuleInfo,
}

/// Parses `code`. Messages give `file` and the line. `defines` are GLSL's macros.
pub fn parse(code: &Code, file: &str, defines: &[(String, String)]) -> Result<Parsed> {
    let refused =
        |detail: String| Error::failed(format_args!("{file} does not compile:\n{}", detail.trim()));
    let (module, text) = match code {
        Code::Source {
            language: Language::Wgsl,
            text,
        } => {
            let module = naga::front::wgsl::parse_str(text);
            (
                module.map_err(|cause| refused(cause.emit_to_string_with_path(text, file)))?,
                text.as_str(),
            )
        }
        Code::Source {
            language: Language::Glsl,
            text,
        } => {
            let options = naga::front::glsl::Options {
                stage: ShaderStage::Compute,
                defines: defines.iter().cloned().collect(),
            };
            let module = naga::front::glsl::Frontend::default().parse(&options, text);
            (
                module.map_err(|cause| refused(cause.emit_to_string_with_path(text, file)))?,
                text.as_str(),
            )
        }
        Code::Spirv(words) => {
            let options = naga::front::spv::Options {
                strict_capabilities: false,
                ..Default::default()
            };
            let module = naga::front::spv::parse_u8_slice(bytemuck::cast_slice(words), &options);
            (
                module.map_err(|cause| refused(format!("its SPIR-V cannot be read: {cause}")))?,
                "",
            )
        }
        _ => {
            return Err(Error::unsupported(
                "vulkan and wgpu run only WGSL, GLSL and SPIR-V",
            ));
        }
    };
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let info = info.map_err(|cause| match text {
        "" => refused(with_causes(&cause)),
        _ => refused(cause.emit_to_string_with_path(text, file)),
    })?;
    Ok(Parsed { module, info })
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

impl Parsed {
    /// The names of the compute entry points.
    pub fn entries(&self) -> Vec<&str> {
        let compute = self
            .module
            .entry_points
            .iter()
            .filter(|e| e.stage == ShaderStage::Compute);
        compute.map(|entry| entry.name.as_str()).collect()
    }

    /// One entry point, with `override` constants set from those `defines` that name one.
    pub fn specialise(&self, entry: &str, defines: &[(String, String)]) -> Result<Shader> {
        let Self { module, info } = self.with_constants(entry, defines)?;
        let interface = Interface::of(&module, &info, entry)?;
        Ok(Shader {
            module,
            info,
            interface,
            entry: entry.to_owned(),
        })
    }

    /// One entry point as SPIR-V, whether or not its arguments are of kinds that can be launched.
    pub fn spirv(&self, entry: &str, defines: &[(String, String)]) -> Result<Vec<u32>> {
        let Self { module, info } = self.with_constants(entry, defines)?;
        let shader = Shader {
            module,
            info,
            interface: Interface::default(),
            entry: entry.to_owned(),
        };
        Ok(shader.to_spirv(true)?.words)
    }

    fn with_constants(&self, entry: &str, defines: &[(String, String)]) -> Result<Self> {
        if !self.entries().contains(&entry) {
            return Err(Error::failed(Error::unknown(
                "entry point",
                entry,
                &self.entries(),
            )));
        }
        let mut constants = naga::back::PipelineConstants::default();
        for (_, constant) in self.module.overrides.iter() {
            let Some((name, value)) = defines
                .iter()
                .find(|(name, _)| constant.name.as_ref() == Some(name))
            else {
                continue;
            };
            let value = value.parse().map_err(|_| {
                Error::failed(format_args!(
                    "the override `{name}` needs a number, not `{value}`"
                ))
            })?;
            constants.insert(
                constant
                    .id
                    .map_or_else(|| name.clone(), |id| id.to_string()),
                value,
            );
        }
        let stage = Some((ShaderStage::Compute, entry));
        let (module, info) = naga::back::pipeline_constants::process_overrides(
            &self.module,
            &self.info,
            stage,
            &constants,
        )
        .map_err(|cause| Error::failed(with_causes(&cause)))?;
        Ok(Self {
            module: module.into_owned(),
            info: info.into_owned(),
        })
    }
}

/// One compute entry point, with every constant fixed.
pub struct Shader {
    pub module: Module,
    info: ModuleInfo,
    pub interface: Interface,
    entry: String,
}

/// A shader as SPIR-V.
pub struct Spirv {
    pub words: Vec<u32>,
    /// The SPIR-V capabilities that it declares, beyond `Shader`.
    pub capabilities: Vec<String>,
}

impl Shader {
    /// SPIR-V 1.3 with no run-time checks: loop bounding alone can cost a factor of a hundred.
    pub fn to_spirv(&self, zero_shared: bool) -> Result<Spirv> {
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::empty(),
            fake_missing_bindings: true,
            bounds_check_policies: naga::proc::BoundsCheckPolicies::default(),
            zero_initialize_workgroup_memory: match zero_shared {
                true => spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
                false => spv::ZeroInitializeWorkgroupMemoryMode::None,
            },
            force_loop_bounding: false,
            emit_int_div_checks: false,
            use_storage_input_output_16: false,
            ..spv::Options::default()
        };
        let pipeline = spv::PipelineOptions {
            shader_stage: ShaderStage::Compute,
            entry_point: self.entry.clone(),
        };
        let failed =
            |cause: spv::Error| Error::failed(format_args!("cannot write SPIR-V: {cause}"));
        let (mut writer, mut words) = (spv::Writer::new(&options).map_err(failed)?, Vec::new());
        writer
            .write(&self.module, &self.info, Some(&pipeline), &None, &mut words)
            .map_err(failed)?;
        let names = writer
            .get_capabilities_used()
            .iter()
            .map(|capability| format!("{capability:?}"));
        let mut capabilities: Vec<String> = names.filter(|name| name != "Shader").collect();
        capabilities.sort();
        Ok(Spirv {
            words,
            capabilities,
        })
    }
}

/// A program that has been checked against its own arguments and the device.
pub(super) struct Prepared {
    pub shader: Shader,
    pub spirv: Spirv,
    pub zero_shared: bool,
    pub summary: Summary,
}

pub(super) fn prepare(program: &Program, device: &DeviceInfo) -> Result<Prepared> {
    if let Some(option) = program
        .options
        .iter()
        .find(|option| *option != SKIP_ZEROING)
    {
        return Err(Error::failed(Error::unknown(
            "shader option",
            option,
            &[SKIP_ZEROING],
        )));
    }
    let parsed = parse(&program.code, &program.file, &program.defines)?;
    let in_file = |error: Error| error.context(&program.file);
    let shader = parsed
        .specialise(&program.entry, &program.defines)
        .map_err(in_file)?;
    shader.interface.check(program).map_err(in_file)?;
    program.check_fixed_block(shader.interface.block)?;
    device.limits.check_shared(shader.interface.shared_bytes)?;

    let is_wgsl = matches!(
        program.code,
        Code::Source {
            language: Language::Wgsl,
            ..
        }
    );
    let zero_shared = is_wgsl && program.options.is_empty();
    let mut spirv = shader.to_spirv(zero_shared).map_err(in_file)?;
    // A user's own SPIR-V reaches the driver untouched, unless it has constants to set.
    if let (Code::Spirv(words), true) = (&program.code, parsed.module.overrides.is_empty()) {
        spirv.words.clone_from(words);
    }
    for (capability, data_type) in [
        ("Float16", super::DataType::F16),
        ("Float64", super::DataType::F64),
    ] {
        if spirv.capabilities.iter().any(|name| name == capability) {
            device.check_type(data_type)?;
        }
    }
    let mut summary = program.summary("spirv", device.limits.subgroup_size);
    summary.artifact_bytes = Some(4 * spirv.words.len() as u64);
    summary.block_fixed = Some(true);
    summary.resources.shared_bytes = Some(shader.interface.shared_bytes);
    (
        summary.required_subgroup_operations,
        summary.required_features,
    ) = spirv
        .capabilities
        .iter()
        .cloned()
        .partition(|name| name.starts_with("GroupNonUniform"));
    Ok(Prepared {
        shader,
        spirv,
        zero_shared,
        summary,
    })
}
