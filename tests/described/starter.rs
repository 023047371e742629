//! `gpubench new`.

use gpubench::Paradigm::{Opencl, Vulkan};

use crate::support::{Outcome, Scratch, project_path};
use crate::{need, points, run};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        what_it_writes_runs_as_it_is,
        it_asks_which_kernel_and_overwrites_nothing
    ]
}

fn with_kernel(file: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        &format!("my kernels/{file}"),
        std::fs::read(project_path("examples/kernels").join(file)).unwrap(),
    );
    scratch
}

fn what_it_writes_runs_as_it_is() -> Outcome {
    need(&[Opencl, Vulkan])?;
    for (file, entry, paradigm, bytes) in [
        ("saxpy.cl", "saxpy", "opencl", 12.0 * 100.0),
        ("saxpy.wgsl", "saxpy", "vulkan", 12.0 * 100.0),
        (
            "transpose.wgsl",
            "transpose_plainly",
            "vulkan",
            8.0 * 100.0 * 100.0,
        ),
    ] {
        let scratch = with_kernel(file);
        scratch
            .gpubench(&[
                "new",
                &format!("my kernels/{file}"),
                "--entry",
                entry,
                "-o",
                "out/k.toml",
            ])
            .exits(0);
        let point = &points(
            &run(
                &scratch,
                "out/k.toml",
                &["--size=100", "--paradigm", paradigm],
            )
            .exits(0),
        )[0];
        assert_eq!(
            (&point["kernel"], &point["bytes"]["dram"]),
            (&entry.into(), &bytes.into())
        );
    }
    Ok(())
}

fn it_asks_which_kernel_and_overwrites_nothing() -> Outcome {
    let scratch = with_kernel("transpose.cu");
    let new =
        |more: &[&str]| scratch.gpubench(&[&["new", "my kernels/transpose.cu"], more].concat());
    new(&[]).exits(2).says("transpose_plainly, transpose_tiled");
    new(&["--entry=transpose_plainly"])
        .exits(0)
        .says("run --spec 'my kernels/transpose.toml'");
    new(&["--entry=transpose_tiled"])
        .exits(1)
        .says("exists already");
    new(&[
        "--entry=transpose_tiled",
        "--force",
        "-o",
        "my kernels/transpose.cu",
    ])
    .exits(1)
    .says("is the kernel's source");
    let written = std::fs::read_to_string(scratch.path("my kernels/transpose.toml")).unwrap();
    assert!(
        written.contains("[source.cuda]\nfile = \"transpose.cu\"\nentry = \"transpose_plainly\""),
        "{written}"
    );
    Ok(())
}
