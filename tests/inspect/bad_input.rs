//! Files that are not what they should be, and mutations of those that are.

use std::process::Command;

use gpubench::internals::inspect::count_kernels;
use libtest_mimic::Trial;

use crate::support::{Missing, Outcome, Scratch, finish, program};
use crate::toolkit::{Cuda, inspect};
use crate::{logs, sources};

/// Where the first entry of a fatbin states its size after decompression.
const PLAIN_SIZE_AT: usize = 16 + 56;

pub fn all() -> Vec<Trial> {
    crate::trials![
        files_without_gpu_code_say_so,
        truncated_files_say_so,
        stated_sizes_are_not_trusted,
        mutations_never_panic,
        mutations_stay_within_a_memory_cap,
    ]
}

fn files_without_gpu_code_say_so() -> Outcome {
    let scratch = Scratch::new();
    let itself = env!("CARGO_BIN_EXE_gpubench");
    inspect(&scratch, &format!("'{itself}'"))
        .exits(1)
        .says("holds no GPU code");
    for (contents, message) in [
        (&b""[..], "is empty"),
        (b"some notes\n", "holds no GPU code"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "holds no GPU code"),
        (b"!<arch>\n", "holds no GPU code"),
        (b"PK\x03\x04", "unpack it"),
        (b"{\"name\": 1}", "not a whole gpubench result file"),
    ] {
        scratch.write("file", contents);
        inspect(&scratch, "file")
            .exits(1)
            .says("file: ")
            .says(message);
    }
    scratch.write(
        "lto.o",
        Cuda::V13
            .build("-dc -gencode=arch=compute_89,code=lto_89")?
            .bytes,
    );
    inspect(&scratch, "lto.o").exits(1).says("not yet assigned");
    Ok(())
}

/// The fatbin inside an object file.
fn fatbin_of(cuda: Cuda) -> Result<Vec<u8>, Missing> {
    let object = cuda.object()?.bytes;
    let start = object
        .windows(4)
        .position(|w| w == [0x50, 0xed, 0x55, 0xba]);
    let fatbin = &object[start.unwrap()..];
    let length = u64::from_le_bytes(fatbin[8..16].try_into().unwrap());
    Ok(fatbin[..16 + length as usize].to_vec())
}

fn compiled_files() -> Result<Vec<Vec<u8>>, Missing> {
    Ok(vec![
        Cuda::V13.object()?.bytes,
        fatbin_of(Cuda::V12)?,
        crate::binaries::concatenated()?,
        Cuda::V12.build("-cubin -arch=sm_90a")?.bytes,
        Cuda::V13.build("-cubin -arch=sm_90a")?.bytes,
        sources::spirv()?,
    ])
}

fn truncated_files_say_so() -> Outcome {
    for (index, file) in compiled_files()?.iter().enumerate() {
        for length in (1..50)
            .map(|step| file.len() * step / 50)
            .chain([file.len() - 1])
        {
            let message = count_kernels(&file[..length]).map_err(|error| error.to_string());
            let says_so = message
                .as_ref()
                .is_err_and(|text| text.contains("truncated"));
            assert!(says_so, "{length} bytes of file {index}: {message:?}");
        }
    }
    Ok(())
}

fn stated_sizes_are_not_trusted() -> Outcome {
    for cuda in [Cuda::V12, Cuda::V13] {
        for (size, message) in [
            (u64::MAX, "over the limit"),
            (200 << 20, "does not decompress"),
            (1, "does not decompress"),
        ] {
            let mut fatbin = fatbin_of(cuda)?;
            // A fatbin's PTX is not read when it has machine code, so every entry is changed.
            let mut start = 0;
            while start + PLAIN_SIZE_AT < fatbin.len() {
                fatbin[start + PLAIN_SIZE_AT..][..8].copy_from_slice(&size.to_le_bytes());
                let word =
                    |at: usize| u32::from_le_bytes(fatbin[start + at..][..4].try_into().unwrap());
                start += (word(20) + word(24)) as usize;
            }
            let said = count_kernels(&fatbin).unwrap_err().to_string();
            assert!(said.contains(message), "{said}");
        }
    }
    Ok(())
}

fn originals() -> Result<Vec<Vec<u8>>, Missing> {
    let mut files = compiled_files()?;
    let header = format!("{:16}{:32}{:<10}`\n", "k.o/", "0", files[0].len());
    files.push([b"!<arch>\n", header.as_bytes(), &files[0]].concat());
    files.push(Cuda::V13.build("-ptx -arch=sm_90a")?.bytes);
    files.extend([logs::PTXAS, logs::CUOBJDUMP].map(Vec::from));
    Ok(files)
}

/// Changes a few places, most of them near either end, where the headers and tables are.
fn mutated(original: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.u8(1..=4) {
        let reach = random.usize(..bytes.len()) >> random.u32(..8);
        let at = if random.bool() {
            reach
        } else {
            bytes.len() - 1 - reach
        };
        let extreme = random.choice([0, 1, u64::MAX, i64::MAX as u64, 1 << 28]);
        let (at, patch) = match random.u8(..3) {
            0 => (at, vec![random.u8(..)]),
            1 => (
                at / 4 * 4,
                extreme.unwrap().to_le_bytes()[..4 << random.u8(..2)].to_vec(),
            ),
            _ => (
                at,
                original[random.usize(..original.len())..]
                    .iter()
                    .take(12)
                    .copied()
                    .collect(),
            ),
        };
        bytes[at..]
            .iter_mut()
            .zip(patch)
            .for_each(|(byte, new)| *byte = new);
    }
    bytes
}

fn mutations_never_panic() -> Outcome {
    let rounds = std::env::var("GPUBENCH_MUTATIONS").map_or(2000, |n| n.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(10);
    for (index, original) in originals()?.iter().enumerate() {
        assert!(count_kernels(original).unwrap() > 0);
        let refused = |_: &u32| count_kernels(&mutated(original, &mut random)).is_err();
        let refusals = (0..rounds).filter(refused).count() as u32;
        assert!((1..rounds).contains(&refusals), "file {index}: {refusals}");
    }
    Ok(())
}

fn mutations_stay_within_a_memory_cap() -> Outcome {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(11));
    let mut command = Command::new(program("sh")?);
    let capped = r#"ulimit -d 200000 && exec "$0" inspect --filter 'no such name' "$@""#;
    command.args(["-c", capped, env!("CARGO_BIN_EXE_gpubench")]);
    for (index, original) in originals()?.iter().enumerate() {
        for round in 0..100 {
            command.arg(scratch.write(&format!("{index}-{round}"), mutated(original, &mut random)));
        }
    }
    // A failed allocation would abort before the filter is applied to what was read.
    finish(&mut command)
        .exits(1)
        .says("kernels matches --filter");
    Ok(())
}
