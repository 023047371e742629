//! A file or folder, opened far enough to tell whose it is.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::files::text;
use crate::{Error, Result};

pub(super) const LARGEST_TEXT_BYTES: u64 = 512 << 20;
const HEAD_BYTES: u64 = 512;

pub(crate) struct Input {
    pub(super) path: PathBuf,
    content: Content,
}

enum Content {
    Folder,
    /// The first bytes of a file that is not text.
    Binary(Vec<u8>),
    Text(String),
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let content = Content::of(path).map_err(|error| error.context(path.display()))?;
        let path = path.to_owned();
        Ok(Self { path, content })
    }

    pub(super) fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn starts_with(&self, magic: &[u8]) -> bool {
        matches!(&self.content, Content::Binary(head) if head.starts_with(magic))
    }

    /// Why no reader took it.
    pub(super) fn unrecognised(&self) -> Error {
        Error::failed(match &self.content {
            Content::Folder => {
                "is a folder, but no ngfx export: BASE/GPUTRACE_FRAME.xls is missing from it"
            }
            Content::Text(text) if text.trim().is_empty() => {
                "is empty; the program that wrote it may have failed, so collect it again"
            }
            _ if self.starts_with(b"PK") => {
                "is an archive or a workbook; unpack it, or save it as CSV"
            }
            _ => {
                "is not a file that gpubench reads, or is cut short; give gpubench results, an ncu \
                 report or CSV, an nsys report or SQLite export, an ngfx folder, a LIKWID marker \
                 file or a ppbcc table"
            }
        })
    }
}

impl Content {
    fn of(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder);
        }
        let unreadable =
            |cause| Error::failed(format_args!("cannot read: {cause}; check the path"));
        let mut file = File::open(path).map_err(unreadable)?;
        let mut head = Vec::new();
        let mut start = file.by_ref().take(HEAD_BYTES);
        start.read_to_end(&mut head).map_err(unreadable)?;
        if is_binary(&head) {
            return Ok(Self::Binary(head));
        }
        let bytes = if path.is_file() {
            let whole = text::read_bytes(path, LARGEST_TEXT_BYTES);
            whole.map_err(|error| without_path(&error, path))?
        } else {
            text::read_stream(head.chain(file), LARGEST_TEXT_BYTES)?
        };
        text::decode(bytes).map(Self::Text)
    }
}

fn without_path(error: &Error, path: &Path) -> Error {
    let prefix = format!("{}: ", path.display());
    Error::failed(error.to_string().trim_start_matches(&prefix))
}

fn is_binary(head: &[u8]) -> bool {
    const ESCAPE: u8 = 0x1b;
    let utf16 = matches!(
        head,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..]
    );
    // Captured output may hold a program's colours, bells and backspaces.
    let is_control = |byte: &u8| *byte < b' ' && !(7..=13).contains(byte) && *byte != ESCAPE;
    !utf16 && head.iter().any(is_control)
}
