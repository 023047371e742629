//! Regular expressions as ppbcc takes them: Python's syntax, searched anywhere in the text.

use std::str::FromStr;

use fancy_regex::Regex;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Pattern(Regex);

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Regex::new(text).map(Self).map_err(|cause| {
            Error::usage(format_args!(
                "`{text}` is not a regular expression: {cause}"
            ))
        })
    }
}

impl Pattern {
    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text).unwrap_or(false)
    }
}
