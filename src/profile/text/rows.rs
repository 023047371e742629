//! The rows of a delimited table that may follow a title or a program's output.

use csv::StringRecord;

use crate::{Error, Result};

const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// Where a table starts and how its cells are separated.
pub(crate) struct Rows<'a> {
    text: &'a str,
    lines_before: u64,
    pub(crate) delimiter: char,
}

impl<'a> Rows<'a> {
    /// Finds the first line with a cell that says `key` and cells that satisfy `is_header`.
    pub(crate) fn find(text: &'a str, key: &str, is_header: fn(&[&str]) -> bool) -> Option<Self> {
        let mut offset = 0;
        for (lines_before, line) in (0..).zip(text.split_inclusive('\n')) {
            for delimiter in DELIMITERS {
                let blank = |c: char| c == '"' || c.is_whitespace();
                let cells = || line.split(delimiter).map(|cell| cell.trim_matches(blank));
                if cells().any(|cell| cell.eq_ignore_ascii_case(key))
                    && is_header(&cells().collect::<Vec<_>>())
                {
                    return Some(Self {
                        text: &text[offset..],
                        lines_before,
                        delimiter,
                    });
                }
            }
            offset += line.len();
        }
        None
    }

    /// What follows the last line break.
    pub(crate) fn unfinished_line(&self) -> &str {
        self.text.rsplit('\n').next().unwrap_or_default()
    }

    /// Calls `visit` with each row that is not blank, the header first. Errors gain the line.
    pub(crate) fn each(&self, mut visit: impl FnMut(&StringRecord) -> Result<()>) -> Result<()> {
        let last_line = self.unfinished_line();
        if last_line.starts_with('"') && last_line.matches('"').count() % 2 == 1 {
            return Err(cut_short());
        }
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.delimiter as u8)
            .from_reader(self.text.as_bytes());
        let mut row = StringRecord::new();
        while reader.read_record(&mut row).map_err(Error::failed)? {
            if row.iter().any(|cell| !cell.trim().is_empty()) {
                let line = self.lines_before + row.position().map_or(0, csv::Position::line);
                visit(&row).map_err(|error| error.context(format_args!("line {line}")))?;
            }
        }
        Ok(())
    }
}

pub(crate) fn cut_short() -> Error {
    Error::failed("is cut short in the middle of a row; copy or export the file again")
}

/// The trimmed cell in `column`, or nothing.
pub(crate) fn cell(row: &StringRecord, column: Option<usize>) -> &str {
    column
        .and_then(|column| row.get(column))
        .unwrap_or("")
        .trim()
}

/// Splits `name [unit]`.
pub(crate) fn name_and_unit(header: &str) -> (&str, Option<&str>) {
    let header = header.trim();
    let parts = header
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['));
    parts.map_or((header, None), |(name, unit)| {
        (name.trim(), Some(unit.trim()))
    })
}

/// Whether two headers are the same but for case, spaces and underscores.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let significant = |c: &char| !c.is_whitespace() && *c != '_';
        name.chars()
            .filter(significant)
            .map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}
