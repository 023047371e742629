//! Text as people save it: UTF-8 or UTF-16, with or without a byte-order mark, any line ending.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::units;
use crate::{Error, Result};

/// The file's text with `\n` line endings. Files over `limit_bytes` are refused.
pub(crate) fn read(path: &Path, limit_bytes: u64) -> Result<String> {
    decode(read_bytes(path, limit_bytes)?).map_err(|error| error.context(path.display()))
}

/// The file's bytes. Files over `limit_bytes` are refused.
pub(crate) fn read_bytes(path: &Path, limit_bytes: u64) -> Result<Vec<u8>> {
    let file = File::open(path)
        .map_err(|cause| Error::file(path, format_args!("cannot read: {cause}; check the path")))?;
    let bytes = match file.metadata() {
        Ok(metadata) if metadata.is_dir() => Err(Error::failed("is a folder; give a file")),
        Ok(metadata) if metadata.len() > limit_bytes => Err(too_large(limit_bytes)),
        _ => read_stream(file, limit_bytes),
    };
    bytes.map_err(|error| error.context(path.display()))
}

/// All of a stream, such as standard input, up to `limit_bytes`.
pub(crate) fn read_stream(stream: impl Read, limit_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream
        .take(limit_bytes.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|cause| Error::failed(format_args!("cannot read: {cause}")))?;
    if bytes.len() as u64 > limit_bytes {
        return Err(too_large(limit_bytes));
    }
    Ok(bytes)
}

fn too_large(limit_bytes: u64) -> Error {
    let limit = units::size(limit_bytes);
    Error::failed(format_args!(
        "is over the limit of {limit} for this kind of file; check that it is the right one, or split it"
    ))
}

/// Decodes `bytes`, dropping a byte-order mark and turning line endings into `\n`.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = match bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
            Error::failed(format_args!(
                "line {line} is not UTF-8 text; save the file as UTF-8"
            ))
        })?,
    };
    if !text.starts_with('\u{feff}') && !text.contains('\r') {
        return Ok(text);
    }
    let text = text.trim_start_matches('\u{feff}');
    Ok(text
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.ok()
        .filter(|_| rest.is_empty())
        .ok_or_else(|| Error::failed("is damaged UTF-16 text; save the file as UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let saved = "\u{feff}größe\r\n2\r";
        let little = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [saved.as_bytes().to_vec(), little, big] {
            assert_eq!(decode(bytes).unwrap(), "größe\n2\n");
        }
    }

    #[test]
    fn other_encodings_and_long_streams_are_refused() {
        let message = decode(b"a\ngr\xf6\xdfe".to_vec()).unwrap_err().to_string();
        assert!(message.contains("line 2"), "{message}");
        let message = read_stream(std::io::repeat(b'a'), 1024)
            .unwrap_err()
            .to_string();
        assert!(message.contains("1 KiB"), "{message}");
    }
}
