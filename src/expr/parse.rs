//! From text to a tree, by recursive descent.

use super::{Kind, Link, Node, Operator, fault};
use crate::{Error, Result};

const LONGEST_TEXT_BYTES: usize = 4096;
const DEEPEST_NESTING: usize = 32;

/// From the loosest binding to the tightest. Within a level, longer spellings come first.
const LEVELS: [&[(&str, Operator)]; 6] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::NotEqual),
        ("<=", Operator::LessOrEqual),
        (">=", Operator::GreaterOrEqual),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("<<", Operator::ShiftLeft), (">>", Operator::ShiftRight)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[
        ("*", Operator::Multiply),
        ("/", Operator::Divide),
        ("%", Operator::Remainder),
    ],
];
const COMPARISON_LEVEL: usize = 2;

const FUNCTIONS: [(&str, Operator); 3] = [
    ("ceil_div", Operator::CeilDiv),
    ("min", Operator::Min),
    ("max", Operator::Max),
];

pub(super) fn parse(text: &str) -> Result<Node> {
    if text.len() > LONGEST_TEXT_BYTES {
        let cause = format_args!("the expression is over {LONGEST_TEXT_BYTES} bytes long");
        return Err(fault(text, 0, cause));
    }
    let mut parser = Parser {
        text,
        at: 0,
        depth: 0,
    };
    let root = parser.chain(0)?;
    match parser.rest().chars().next() {
        None => Ok(root),
        Some(')') => Err(parser.fault("this `)` closes nothing")),
        Some('=') => Err(parser.fault("write `==` to compare")),
        Some('^') => Err(parser.fault("there are no powers; write `n * n` or `1 << 20`")),
        Some(_) => Err(parser.fault("expected an operator, such as `*` or `+`")),
    }
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// What is left, after stepping over white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, spelling: &str) -> bool {
        let found = self.rest().starts_with(spelling);
        if found {
            self.at += spelling.len();
        }
        found
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        fault(self.text, self.at, cause)
    }

    fn chain(&mut self, level: usize) -> Result<Node> {
        let Some(operators) = LEVELS.get(level) else {
            return self.operand();
        };
        let first = self.chain(level + 1)?;
        let mut links = Vec::new();
        while let Some(&(spelling, operator)) = operators.iter().find(|(s, _)| self.eat(s)) {
            let at = self.at - spelling.len();
            if level == COMPARISON_LEVEL && !links.is_empty() {
                return Err(fault(self.text, at, "join two comparisons with `&&`"));
            }
            let operand = self.chain(level + 1)?;
            links.push(Link {
                at,
                operator,
                operand,
            });
        }
        Ok(chained(first, links))
    }

    fn operand(&mut self) -> Result<Node> {
        self.rest();
        if self.depth > DEEPEST_NESTING {
            return Err(self.fault(format_args!(
                "the expression nests more than {DEEPEST_NESTING} deep; simplify it"
            )));
        }
        let at = self.at;
        self.depth += 1;
        let kind = if self.eat("-") {
            Kind::Negate(self.operand()?.into())
        } else if self.eat("+") {
            self.operand()?.kind
        } else if self.eat("!") {
            Kind::Not(self.operand()?.into())
        } else if self.eat("(") {
            let inner = self.chain(0)?;
            self.close()?;
            Kind::Parentheses(inner.into())
        } else {
            self.word()?
        };
        self.depth -= 1;
        Ok(Node { at, kind })
    }

    fn close(&mut self) -> Result<()> {
        match self.eat(")") {
            true => Ok(()),
            false => Err(self.fault("expected an operator or `)`")),
        }
    }

    fn word(&mut self) -> Result<Kind> {
        let rest = self.rest();
        let in_word = |c: char| is_word_character(c) || c == '.';
        let word = &rest[..rest.find(|c| !in_word(c)).unwrap_or(rest.len())];
        let at = self.at;
        self.at += word.len();
        match word.chars().next() {
            None => Err(self.fault("expected a number, a name or `(`")),
            Some('0'..='9' | '.') => number(word).map_err(|cause| fault(self.text, at, cause)),
            Some(_) if self.eat("(") => self.call(word, at),
            Some(_) => Ok(Kind::Name(word.to_owned())),
        }
    }

    fn call(&mut self, name: &str, at: usize) -> Result<Kind> {
        let Some(&(_, operator)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let unknown = Error::unknown("function", name, &FUNCTIONS.map(|(known, _)| known));
            return Err(fault(self.text, at, unknown));
        };
        let first = self.chain(0)?;
        let mut links = Vec::new();
        while self.eat(",") {
            let operand = self.chain(0)?;
            links.push(Link {
                at,
                operator,
                operand,
            });
        }
        self.close()?;
        if links.is_empty() || (operator == Operator::CeilDiv && links.len() > 1) {
            let cause = format_args!("`{name}` takes two values, as in `{name}(n, 256)`");
            return Err(fault(self.text, at, cause));
        }
        Ok(Kind::Chain(first.into(), links))
    }
}

fn chained(first: Node, links: Vec<Link>) -> Node {
    if links.is_empty() {
        return first;
    }
    Node {
        at: first.at,
        kind: Kind::Chain(first.into(), links),
    }
}

fn number(word: &str) -> Result<Kind, &'static str> {
    let digits = word.replace('_', "");
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err("expected a whole number; write a product with `*`, as in `2*n`");
    }
    let number = digits.parse().map(Kind::Number);
    number.map_err(|_| "this number overflows 64 bits")
}
