//! The one expression language: for sizes, grids, operation counts, constraints and addresses.
//!
//! Values are 64-bit integers, and overflow is an error. From the loosest binding to the tightest:
//! `||`, `&&`, comparisons, `<<` `>>`, `+` `-`, `*` `/` `%`, then a sign or `!`. Division rounds
//! down, and a comparison gives 1 or 0. The functions are `ceil_div(a, b)`, `min(..)` and `max(..)`.

mod affine;
mod evaluate;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

pub(crate) use affine::Affine;

use crate::{Error, Result};

/// The value of each name.
pub(crate) type Values = BTreeMap<String, i64>;

/// A parsed expression. Its errors show the text with a caret under the place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expr {
    text: String,
    root: Node,
}

#[derive(Clone, Debug, PartialEq)]
struct Node {
    /// The byte at which it starts.
    at: usize,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Number(i64),
    Name(String),
    Negate(Box<Node>),
    Not(Box<Node>),
    Parentheses(Box<Node>),
    /// Operators of one precedence, in written order. Flat, so that a long sum needs no deep stack.
    Chain(Box<Node>, Vec<Link>),
}

#[derive(Clone, Debug, PartialEq)]
struct Link {
    at: usize,
    operator: Operator,
    operand: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    CeilDiv,
    Min,
    Max,
}

impl Expr {
    /// The names that it uses, in written order and with repeats.
    pub(crate) fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.root.visit_names(&mut |name, _| names.push(name));
        names
    }

    /// Fails on the first name that `values` lacks, even in a branch that would not be evaluated.
    pub(crate) fn check_names(&self, values: &Values) -> Result<()> {
        let mut outcome = Ok(());
        self.root.visit_names(&mut |name, at| {
            if outcome.is_ok() && !values.contains_key(name) {
                outcome = Err(self.unknown_name(name, at, values.keys().map(String::as_str)));
            }
        });
        outcome
    }

    fn unknown_name<'a>(
        &self,
        name: &str,
        at: usize,
        known: impl Iterator<Item = &'a str>,
    ) -> Error {
        let known: Vec<&str> = known.collect();
        match known.as_slice() {
            [] => self.fault(at, format_args!("unknown name `{name}`; give a number")),
            _ => self.fault(at, Error::unknown("name", name, &known)),
        }
    }

    fn fault(&self, at: usize, cause: impl fmt::Display) -> Error {
        fault(&self.text, at, cause)
    }
}

impl Node {
    fn visit_names<'a>(&'a self, visit: &mut impl FnMut(&'a str, usize)) {
        match &self.kind {
            Kind::Number(_) => {}
            Kind::Name(name) => visit(name, self.at),
            Kind::Negate(inner) | Kind::Not(inner) | Kind::Parentheses(inner) => {
                inner.visit_names(visit);
            }
            Kind::Chain(first, links) => {
                first.visit_names(visit);
                for link in links {
                    link.operand.visit_names(visit);
                }
            }
        }
    }
}

/// `cause`, then the part of `text` around byte `at`, then a caret under it.
pub(crate) fn fault(text: &str, at: usize, cause: impl fmt::Display) -> Error {
    const SHOWN_EACH_SIDE: usize = 48;
    let visible = |c: char| if c.is_control() { ' ' } else { c };
    let (before, after) = text.split_at(at);
    let hidden = before.chars().count().saturating_sub(SHOWN_EACH_SIDE);
    let before: String = before.chars().skip(hidden).map(visible).collect();
    let shown: String = after.chars().take(SHOWN_EACH_SIDE).map(visible).collect();
    let opening = if hidden > 0 { "..." } else { "" };
    let closing = after.chars().nth(SHOWN_EACH_SIDE).map_or("", |_| "...");
    let indent = " ".repeat(opening.len() + before.chars().count());
    Error::failed(format_args!(
        "{cause}\n    {opening}{before}{shown}{closing}\n    {indent}^"
    ))
}

/// Whether `text` can stand for a value in an expression.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(parse::is_word_character)
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let root = parse::parse(text)?;
        let text = text.to_owned();
        Ok(Self { text, root })
    }
}

impl From<i64> for Expr {
    fn from(number: i64) -> Self {
        let kind = Kind::Number(number);
        Self {
            text: number.to_string(),
            root: Node { at: 0, kind },
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// In a file, an expression is a string or a bare integer.
impl<'de> Deserialize<'de> for Expr {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ExprVisitor)
    }
}

struct ExprVisitor;

impl de::Visitor<'_> for ExprVisitor {
    type Value = Expr;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an integer, or an expression in quotes")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Expr, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Expr, E> {
        self.visit_str(&number.to_string())
    }

    /// Scripts write `15000.0` and `1e6`.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Expr, E> {
        match number as i64 {
            whole if whole as f64 == number && whole != i64::MAX => Ok(whole.into()),
            _ => Err(E::invalid_value(de::Unexpected::Float(number), &self)),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Expr, E> {
        text.parse().map_err(E::custom)
    }
}
