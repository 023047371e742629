//! Checked integer arithmetic.

use super::{Expr, Kind, Node, Operator, Values};
use crate::Result;

pub(super) const OVERFLOW: &str = "the value overflows 64 bits here";

impl Expr {
    /// Its value.
    pub(crate) fn evaluate(&self, values: &Values) -> Result<i64> {
        self.check_names(values)?;
        self.value_of(&self.root, values)
    }

    /// Its value, which must be at least `least` and fit in `T`.
    pub(crate) fn evaluate_at_least<T: TryFrom<i64>>(
        &self,
        least: i64,
        values: &Values,
    ) -> Result<T> {
        let value = self.evaluate(values)?;
        if value < least {
            let cause = format_args!("this is {value}, and must be at least {least}");
            return Err(self.fault(0, cause));
        }
        T::try_from(value).map_err(|_| self.fault(0, format_args!("this is too large: {value}")))
    }

    fn value_of(&self, node: &Node, values: &Values) -> Result<i64> {
        match &node.kind {
            Kind::Number(number) => Ok(*number),
            Kind::Name(name) => Ok(values[name]),
            Kind::Negate(inner) => {
                let negated = self.value_of(inner, values)?.checked_neg();
                negated.ok_or_else(|| self.fault(node.at, OVERFLOW))
            }
            Kind::Not(inner) => Ok(i64::from(self.value_of(inner, values)? == 0)),
            Kind::Parentheses(inner) => self.value_of(inner, values),
            Kind::Chain(first, links) => {
                let mut left = self.value_of(first, values)?;
                for link in links {
                    left = match link.operator {
                        // So that `k > 0 && n % k == 0` is safe.
                        Operator::And if left == 0 => 0,
                        Operator::Or if left != 0 => 1,
                        operator => operator
                            .apply(left, self.value_of(&link.operand, values)?)
                            .map_err(|cause| self.fault(link.at, cause))?,
                    };
                }
                Ok(left)
            }
        }
    }
}

impl Operator {
    pub(super) fn apply(self, left: i64, right: i64) -> Result<i64, &'static str> {
        // In 128 bits nothing overflows, which leaves one check at the end.
        let (a, b) = (i128::from(left), i128::from(right));
        let floor = |a: i128| (a * b.signum()).div_euclid(b.abs());
        let value = match self {
            Self::Divide | Self::Remainder | Self::CeilDiv if b == 0 => {
                return Err("this divides by zero");
            }
            Self::ShiftLeft | Self::ShiftRight if !(0..64).contains(&b) => {
                return Err("a shift must be by 0 to 63 bits");
            }
            Self::Or => (a != 0 || b != 0).into(),
            Self::And => (a != 0 && b != 0).into(),
            Self::Equal => (a == b).into(),
            Self::NotEqual => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::Greater => (a > b).into(),
            Self::GreaterOrEqual => (a >= b).into(),
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => floor(a),
            Self::Remainder => a - floor(a) * b,
            Self::CeilDiv => -floor(-a),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        };
        i64::try_from(value).map_err(|_| OVERFLOW)
    }
}
