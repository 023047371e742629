//! WGSL, which is read through the SPIR-V that it compiles to.

use std::path::Path;

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};

use super::{check_entry_points, kernels, no_compute_entry};
use crate::backend::shader::{self, Parsed};
use crate::backend::{Code, Language, Program};
use crate::inspect::{Kernel, Options, compile};
use crate::{Error, Result};

/// Every compute entry point, including those with textures, which gpubench cannot run.
pub(in crate::inspect) fn wgsl(
    path: &Path,
    source: &str,
    options: &Options,
) -> Result<Vec<Kernel>> {
    let code = Code::Source {
        language: Language::Wgsl,
        text: source.to_owned(),
    };
    let parsed = shader::parse(&code, &path.display().to_string(), &[])?;
    check_entry_points(parsed.entries().len())?;
    let constants = overrides(&parsed, &options.compiler_options)?;
    let mut all = Vec::new();
    for entry in parsed.entries() {
        all.extend(kernels(&translate(&parsed, entry, &constants)?)?);
    }
    if all.is_empty() {
        return Err(no_compute_entry());
    }
    for kernel in &mut all {
        kernel.arch = Some("wgsl".to_owned());
    }
    Ok(compile::from_source(all, source, &options.compiler_options))
}

/// A program's entry point, as the Vulkan backend compiles it.
pub(in crate::inspect) fn compiled(program: &Program) -> Result<Option<Kernel>> {
    let parsed = shader::parse(&program.code, &program.file, &program.defines)?;
    let shader = parsed.specialise(&program.entry, &program.defines)?;
    let zero_shared = program.options.is_empty();
    Ok(kernels(&shader.to_spirv(zero_shared)?.words)?.pop())
}

/// The values that `-DNAME=VALUE` options give to `override` constants.
fn overrides(parsed: &Parsed, options: &[String]) -> Result<PipelineConstants> {
    let mut constants = PipelineConstants::default();
    for (_, constant) in parsed.module.overrides.iter() {
        let name = constant.name.clone().unwrap_or_default();
        let prefix = format!("-D{name}=");
        if let Some(text) = options.iter().rev().find_map(|o| o.strip_prefix(&prefix)) {
            let refused = |_| Error::usage(format_args!("-D {name} needs a number, not `{text}`"));
            let key = constant
                .id
                .map_or_else(|| name.clone(), |id| id.to_string());
            constants.insert(key, text.parse().map_err(refused)?);
        }
    }
    Ok(constants)
}

fn translate(parsed: &Parsed, entry: &str, constants: &PipelineConstants) -> Result<Vec<u32>> {
    let stage = naga::ShaderStage::Compute;
    let (module, info) = process_overrides(
        &parsed.module,
        &parsed.info,
        Some((stage, entry)),
        constants,
    )
    .map_err(|cause| {
        Error::failed(format_args!(
            "`{entry}`: {cause}; set overrides with -D NAME=VALUE"
        ))
    })?;
    let options = spv::Options {
        lang_version: (1, 3),
        // Keeps the bindings' names.
        flags: spv::WriterFlags::DEBUG,
        ..spv::Options::default()
    };
    let pipeline = spv::PipelineOptions {
        shader_stage: stage,
        entry_point: entry.to_owned(),
    };
    spv::write_vec(&module, &info, &options, Some(&pipeline))
        .map_err(|cause| Error::failed(format_args!("`{entry}` has no SPIR-V form: {cause}")))
}
