//! Expressions as affine functions of three variables.

use super::evaluate::OVERFLOW;
use super::{Expr, Kind, Node, Operator, Values};
use crate::{Error, Result};

/// `constant + slopes · variables`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Affine {
    pub(crate) slopes: [i64; 3],
    pub(crate) constant: i64,
}

impl Affine {
    pub(crate) fn constant(constant: i64) -> Self {
        let slopes = [0; 3];
        Self { slopes, constant }
    }

    /// `self + factor * other`; `None` on overflow.
    pub(crate) fn plus_multiple(self, factor: i64, other: Self) -> Option<Self> {
        let sum = |a: i64, b: i64| a.checked_add(b.checked_mul(factor)?);
        let slope = |axis: usize| sum(self.slopes[axis], other.slopes[axis]);
        Some(Self {
            slopes: [slope(0)?, slope(1)?, slope(2)?],
            constant: sum(self.constant, other.constant)?,
        })
    }

    fn as_constant(self) -> Option<i64> {
        (self.slopes == [0; 3]).then_some(self.constant)
    }
}

impl Expr {
    /// The expression as an affine function of `variables`. Other names come from `values`.
    pub(crate) fn affine(&self, variables: [&str; 3], values: &Values) -> Result<Affine> {
        self.reader(variables, values).read(&self.root)
    }

    /// Its last additive term as written, with the sign: `-2` for `y - 2`, but all of `(y - 2)`.
    pub(crate) fn last_term(&self, variables: [&str; 3], values: &Values) -> Result<Affine> {
        let reader = self.reader(variables, values);
        let last = match &self.root.kind {
            Kind::Chain(_, links) => links.last(),
            _ => None,
        };
        match last.filter(|link| matches!(link.operator, Operator::Add | Operator::Subtract)) {
            Some(link) => {
                let term = reader.read(&link.operand)?;
                reader.combine(Affine::default(), link.operator, term, link.at)
            }
            None => reader.read(&self.root),
        }
    }

    fn reader<'a>(&'a self, variables: [&'a str; 3], values: &'a Values) -> Reader<'a> {
        Reader {
            expr: self,
            variables,
            values,
        }
    }
}

struct Reader<'a> {
    expr: &'a Expr,
    variables: [&'a str; 3],
    values: &'a Values,
}

impl Reader<'_> {
    fn read(&self, node: &Node) -> Result<Affine> {
        let zero = Affine::default();
        match &node.kind {
            Kind::Number(number) => Ok(Affine::constant(*number)),
            Kind::Name(name) => self.name(name, node.at),
            Kind::Negate(inner) => {
                self.combine(zero, Operator::Subtract, self.read(inner)?, node.at)
            }
            Kind::Not(inner) => self.combine(zero, Operator::Equal, self.read(inner)?, node.at),
            Kind::Parentheses(inner) => self.read(inner),
            Kind::Chain(first, links) => links.iter().try_fold(self.read(first)?, |left, link| {
                self.combine(left, link.operator, self.read(&link.operand)?, link.at)
            }),
        }
    }

    fn name(&self, name: &str, at: usize) -> Result<Affine> {
        if self.variables.contains(&name) {
            let slopes = self.variables.map(|variable| i64::from(variable == name));
            return Ok(Affine {
                slopes,
                constant: 0,
            });
        }
        let value = self.values.get(name).copied().map(Affine::constant);
        value.ok_or_else(|| {
            let others = self.values.keys().map(String::as_str);
            let known = self.variables.into_iter().chain(others);
            self.expr.unknown_name(name, at, known)
        })
    }

    fn combine(
        &self,
        left: Affine,
        operator: Operator,
        right: Affine,
        at: usize,
    ) -> Result<Affine> {
        let zero = Affine::default();
        let combined = match (left.as_constant(), operator, right.as_constant()) {
            (Some(a), _, Some(b)) => {
                let value = operator.apply(a, b).map(Affine::constant);
                return value.map_err(|cause| self.expr.fault(at, cause));
            }
            (_, Operator::Add, _) => left.plus_multiple(1, right),
            (_, Operator::Subtract, _) => left.plus_multiple(-1, right),
            (Some(factor), Operator::Multiply, _) => zero.plus_multiple(factor, right),
            (_, Operator::Multiply, Some(factor)) => zero.plus_multiple(factor, left),
            _ => return Err(self.not_affine(at)),
        };
        combined.ok_or_else(|| self.expr.fault(at, OVERFLOW))
    }

    fn not_affine(&self, at: usize) -> Error {
        let [x, y, z] = self.variables;
        let cause = format_args!(
            "not affine: {x}, {y} and {z} can only be added, subtracted and multiplied by constants"
        );
        self.expr.fault(at, cause)
    }
}
