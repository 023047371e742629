//! What PTX says of its kernels before it is assembled: names, arguments and launch bounds.

use crate::Result;
use crate::inspect::binary::damaged;
use crate::inspect::kernel::{Kernel, Stage};
use crate::inspect::{Target, check_count};
use crate::model::Fingerprint;

pub(super) fn is_ptx(text: &str) -> bool {
    tokens(text).next() == Some(".version")
}

pub(in crate::inspect) fn read(text: &str) -> Result<Vec<Kernel>> {
    let (mut kernels, mut target) = (Vec::new(), None);
    let mut tokens = tokens(text);
    while let Some(token) = tokens.next() {
        match token {
            ".target" if target.is_none() => target = tokens.next().and_then(Target::named),
            ".entry" if target.is_none() => return Err(damaged("PTX has no `.target` line")),
            ".entry" => kernels.extend(entry(&mut tokens, target)?),
            _ => continue,
        }
        check_count(kernels.len())?;
    }
    Ok(kernels)
}

/// The kernel after `.entry`, unless that only declares it.
fn entry<'a>(
    tokens: &mut impl Iterator<Item = &'a str>,
    target: Option<Target>,
) -> Result<Option<Kernel>> {
    let mut next = || (tokens.next()).ok_or_else(|| damaged("PTX ends inside a kernel"));
    let mut kernel = Kernel::cuda(next()?, target, "ptx");
    kernel.stage = Stage::Ptx;
    kernel.summary.block_fixed = Some(false);
    let mut arguments: u32 = 0;
    let mut token = next()?;
    while token != "{" {
        let directive = std::mem::replace(&mut token, next()?);
        match directive {
            ".param" => arguments += 1,
            ".pragma" => token = next().and_then(|_| next())?,
            ".maxntid" | ".reqntid" => {
                let mut block = [1; 3];
                for extent in &mut block {
                    let Ok(value) = token.parse() else { break };
                    (*extent, token) = (value, next()?);
                }
                kernel.bound_to(block, directive == ".reqntid");
            }
            _ => {}
        }
        if token == ";" {
            return Ok(None);
        }
    }
    let (mut depth, mut body) = (1usize, String::new());
    while depth > 0 {
        let token = next()?;
        depth = depth + usize::from(token == "{") - usize::from(token == "}");
        body.extend([token, " "]);
    }
    kernel.summary.argument_count = Some(arguments);
    kernel.summary.source_fingerprint = Some(Fingerprint::of(body));
    Ok(Some(kernel))
}

/// Words, strings and brackets, without commas and comments.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_ascii_whitespace() || c == ',';
    let is_mark = |c: char| matches!(c, '(' | ')' | '{' | '}' | ';' | '/' | '"');
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(is_gap);
            let through = |from: usize, end: &str| {
                let found = rest[from..].find(end);
                found.map_or(rest.len(), |at| from + at + end.len())
            };
            let (length, is_comment) = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => (through(2, "\n"), true),
                [b'/', b'*', ..] => (through(2, "*/"), true),
                [b'"', ..] => (through(1, "\""), false),
                _ => {
                    let word = rest.find(|c| is_gap(c) || is_mark(c));
                    (word.unwrap_or(rest.len()).max(1), false)
                }
            };
            let token;
            (token, rest) = rest.split_at(length);
            if !is_comment {
                return Some(token);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = r#"// .entry commented() {}
        .version 8.0 .target sm_90a, debug
        .file 1 "a/*.entry é.cu"
        .extern .entry declared(.param .u64 p);
        .visible .entry first(.param .u64 a, .param .align 8 .b8 b[16]) .maxntid 16, 8
        .pragma "nounroll"; { { ret; } /* } */ }
        .entry second .reqntid 64 { ret; }"#;

    #[test]
    fn entries_come_with_their_bounds() {
        assert!(is_ptx(PTX));
        let [first, second] = &read(PTX).unwrap()[..] else {
            panic!("not two kernels");
        };
        assert_eq!(
            (&*first.name, first.arch.as_deref()),
            ("first", Some("sm_90a"))
        );
        assert_eq!(first.summary.argument_count, Some(2));
        assert_eq!(first.summary.launch.unwrap().block, [16, 8, 1]);
        assert_eq!(first.summary.block_fixed, Some(false));
        assert_eq!(second.summary.resources.max_block_threads, Some(64));
        assert_eq!(second.summary.block_fixed, Some(true));
    }

    #[test]
    fn a_cut_kernel_is_an_error() {
        let message = read(&PTX[..PTX.len() - 1]).unwrap_err().to_string();
        assert!(message.contains("truncated"), "{message}");
    }
}
