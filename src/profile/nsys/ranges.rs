//! The NVTX ranges of the default domain, by name.

use std::collections::BTreeMap;

use super::database::Database;
use crate::Result;

/// A stretch of time in nanoseconds, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) start: i64,
    pub(super) end: i64,
}

/// All entries into one range name.
pub(super) struct Region {
    pub(super) name: String,
    /// Sorted, and joined where they overlap, so that no work counts twice.
    pub(super) spans: Vec<Span>,
    /// Entries that do not lie inside another of the same name; 0 if the file has no ranges.
    pub(super) entries: u64,
}

/// The regions, sorted by name. A file without ranges has one, unnamed, that spans all time.
pub(super) fn load(database: &Database) -> Result<Vec<Region>> {
    let has_ids = database.all("NVTX_EVENTS", "PRAGMA table_info(NVTX_EVENTS)", |row| {
        Ok(row.get::<_, String>("name")? == "textId")
    })?;
    let text = if database.has("StringIds") && has_ids.contains(&true) {
        "coalesce(text, (SELECT value FROM StringIds WHERE id = textId))"
    } else {
        "text"
    };
    // A range that was never closed ends where it starts.
    let query = format!(
        "SELECT start, end, {text} FROM NVTX_EVENTS WHERE end > start AND coalesce(domainId, 0) = 0"
    );
    let mut spans = BTreeMap::<String, Vec<Span>>::new();
    database.each("NVTX_EVENTS", &query, |row| {
        let span = Span {
            start: row.get(0)?,
            end: row.get(1)?,
        };
        if let Some(name) = row
            .get_ref(2)?
            .as_bytes_or_null()?
            .filter(|name| !name.is_empty())
        {
            spans
                .entry(String::from_utf8_lossy(name).into_owned())
                .or_default()
                .push(span);
        }
        Ok(())
    })?;
    if spans.is_empty() {
        let spans = vec![Span {
            start: i64::MIN,
            end: i64::MAX,
        }];
        return Ok(vec![Region {
            name: String::new(),
            spans,
            entries: 0,
        }]);
    }
    Ok(spans
        .into_iter()
        .map(|(name, spans)| Region::new(name, spans))
        .collect())
}

impl Region {
    fn new(name: String, mut spans: Vec<Span>) -> Self {
        spans.sort_unstable_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
        let mut entries = spans.len() as u64;
        spans.dedup_by(|next, kept| {
            entries -= u64::from(next.end <= kept.end);
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self {
            name,
            spans,
            entries,
        }
    }
}
