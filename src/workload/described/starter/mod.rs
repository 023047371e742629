//! A first description of a kernel, guessed from its signature.

mod signature;

use std::path::Path;

use self::signature::{Argument, Signature};
use crate::Result;
use crate::expr::is_name;
use crate::model::DataType;
use crate::spec::{Access, FORMAT};

/// By the number of axes: the usual names of the sizes, their value, and the block.
const SHAPES: [(&[&str], u32, &[u32]); 3] = [
    (&["n"], 1 << 24, &[256]),
    (&["nx", "ny"], 4096, &[16, 16]),
    (&["nx", "ny", "nz"], 256, &[16, 4, 4]),
];

/// The description of the kernel in `source`, which is to call that file `file`.
pub(crate) fn describe(source: &Path, file: &Path, entry: Option<&str>) -> Result<String> {
    let signature = Signature::read(source, entry)?;
    let (usual_names, extent, usual_block) = SHAPES[signature.axes - 1];
    let mut sizes: Vec<&str> = signature
        .arguments
        .iter()
        .filter(|a| is_size(a))
        .map(|a| a.name.as_str())
        .collect();
    if sizes.is_empty() {
        sizes.extend(usual_names);
    }
    let domain: Vec<&str> = sizes.iter().copied().cycle().take(signature.axes).collect();
    let block = signature
        .block
        .as_ref()
        .map_or(usual_block, |block| &block[..signature.axes]);
    // With more sizes than axes, as in a matrix product, their product is the likelier length.
    let extent = if sizes.len() > signature.axes {
        1024
    } else {
        extent
    };
    let factors = if signature.axes == 1 {
        &sizes[..sizes.len().min(2)]
    } else {
        &domain
    };
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let name = if signature.entry == "main" {
        &stem
    } else {
        signature.entry.as_str()
    };

    let mut lines = vec![
        "# A starting point: the sizes, lengths and accesses are guesses, so check each."
            .to_owned(),
        format!("format = {FORMAT}\nname = {}", quoted(name)),
        format!(
            "domain = {domain:?}  # one thread per cell; or give `grid` in blocks\nblock = {block:?}"
        ),
        "# flop_per_cell = 2  # puts the kernel on the roofline".to_owned(),
    ];
    if signature.has_dynamic_shared {
        lines.push(format!(
            "dynamic_shared_bytes = {}",
            8 * block.iter().product::<u32>()
        ));
    }
    lines.push("\narguments = [".to_owned());
    lines.extend(
        signature
            .arguments
            .iter()
            .map(|argument| line(argument, &factors.join(" * "))),
    );
    lines.push("]\n\n[sizes]".to_owned());
    lines.extend(sizes.iter().map(|size| format!("{size} = {extent}")));
    lines.push(
        "\n[parameters]  # macros or overrides for `gpubench tune`, as in TILE = [16, 8, 32]"
            .to_owned(),
    );
    lines.extend(
        signature
            .overrides
            .iter()
            .map(|(name, value)| format!("{} = [{value}]", quoted(name))),
    );
    let (file, entry) = (quoted(&file.to_string_lossy()), quoted(&signature.entry));
    for paradigm in &signature.paradigms {
        lines.push(format!(
            "\n[source.{paradigm}]\nfile = {file}\nentry = {entry}"
        ));
    }
    lines.push("\n# Without a check the results are marked unverified.".to_owned());
    lines.push("# [check.reference]\n# entry = \"a_plain_version_of_the_kernel\"\n".to_owned());
    Ok(lines.join("\n"))
}

fn is_size(argument: &Argument) -> bool {
    let is_integer = matches!(
        argument.data_type,
        Some(DataType::I32 | DataType::U32 | DataType::I64 | DataType::U64)
    );
    is_integer && argument.access.is_none() && is_name(&argument.name)
}

fn line(argument: &Argument, length: &str) -> String {
    let length = match argument.lanes {
        1 => quoted(length),
        lanes => quoted(&format!("{lanes} * {length}")),
    };
    let rest = match argument.access {
        None if is_size(argument) => format!("value = {}", quoted(&argument.name)),
        None => "value = 1".to_owned(),
        Some(Access::Read) => format!("length = {length}, fill = \"random\""),
        Some(Access::Write) => format!("length = {length}, access = \"write\""),
        Some(Access::ReadWrite) => {
            format!("length = {length}, access = \"read-write\", fill = \"random\"")
        }
    };
    let is_plain =
        argument.data_type.is_some() && (argument.access.is_some() || argument.lanes == 1);
    let doubt = if is_plain {
        ""
    } else {
        "  # check the type: it is not a plain one"
    };
    let (name, data_type) = (
        quoted(&argument.name),
        argument.data_type.unwrap_or(DataType::F32),
    );
    format!("    {{ name = {name}, type = \"{data_type}\", {rest} }},{doubt}")
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
