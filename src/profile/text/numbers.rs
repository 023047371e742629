//! Numbers in any locale. One cell such as `89.856` cannot tell its locale, but a file can.

use crate::{Error, Result};

const MARKS: [char; 2] = ['.', ','];

/// What the cells of a file have shown about its decimal mark.
#[derive(Clone, Copy, Default)]
pub(crate) struct Locale {
    point: bool,
    comma: bool,
}

/// What a number's points and commas mean.
#[derive(Clone, Copy, PartialEq)]
enum Marks {
    None,
    Decimal(char),
    /// This mark separates thousands, and there are no decimals.
    Grouping(char),
    /// One mark before three digits.
    Ambiguous(char),
}

impl Locale {
    pub(crate) fn observe(&mut self, cell: &str) {
        let digits = bare(cell);
        if digits.is_empty()
            || !digits
                .chars()
                .all(|c| c.is_ascii_digit() || ".,-+eE".contains(c))
        {
            return;
        }
        match marks(&digits) {
            // ncu prints most scaled values with six decimals after a point, in any locale.
            Marks::Decimal('.') if digits.rfind('.') == digits.len().checked_sub(7) => {}
            Marks::Decimal('.') | Marks::Grouping(',') => self.point = true,
            Marks::Decimal(_) | Marks::Grouping(_) => self.comma = true,
            Marks::None | Marks::Ambiguous(_) => {}
        }
    }

    /// Takes the point for the decimal mark, unless a cell has shown the comma to be it.
    pub(crate) fn presume_point(&mut self) {
        self.point |= !self.comma;
    }

    /// The number in `cell`, or `None` if it says that there is none. `whole` tells that it is a
    /// count, which settles `7,488` in a file that shows nothing else.
    pub(crate) fn parse(self, cell: &str, whole: bool) -> Result<Option<f64>> {
        const ABSENT: [&str; 10] = [
            "", "-", "n/a", "na", "#n/a", "nan", "-nan", "null", "none", "inf",
        ];
        let digits = bare(cell);
        if ABSENT.iter().any(|word| digits.eq_ignore_ascii_case(word)) {
            return Ok(None);
        }
        let decimal = match marks(&digits) {
            Marks::None => '.',
            Marks::Decimal(mark) => mark,
            Marks::Grouping(mark) => other(mark),
            Marks::Ambiguous(_) if self.point != self.comma => MARKS[usize::from(self.comma)],
            Marks::Ambiguous(mark) if whole => other(mark),
            Marks::Ambiguous(mark) => {
                return Err(Error::failed(format_args!(
                    "in `{cell}`, `{mark}` may mark decimals or thousands, and the file does not \
                     show which; export it with LC_ALL=C"
                )));
            }
        };
        let number = ungrouped(&digits, decimal).and_then(|plain| plain.parse::<f64>().ok());
        let number = number.filter(|number| number.is_finite());
        let shown: String = cell.chars().take(40).collect();
        number.map(Some).ok_or_else(|| {
            Error::failed(format_args!(
                "`{shown}` is not a number; correct or empty the cell"
            ))
        })
    }
}

fn other(mark: char) -> char {
    MARKS[usize::from(mark == '.')]
}

/// The cell without what can only separate thousands, and without ncu's count of instances.
fn bare(cell: &str) -> String {
    let number = cell.split('{').next().unwrap_or_default();
    number.replace(|c: char| c.is_whitespace() || c == '\'' || c == '’', "")
}

fn marks(digits: &str) -> Marks {
    let Some(last) = digits.rfind(MARKS) else {
        return Marks::None;
    };
    let (before, after) = (
        digits[..last].trim_start_matches(['-', '+']),
        &digits[last + 1..],
    );
    let mark = char::from(digits.as_bytes()[last]);
    let could_group = (1..=3).contains(&before.len()) && !before.starts_with('0');
    if before.contains(mark) {
        Marks::Grouping(mark)
    } else if could_group && after.len() == 3 && after.bytes().all(|b| b.is_ascii_digit()) {
        Marks::Ambiguous(mark)
    } else {
        Marks::Decimal(mark)
    }
}

/// The number as Rust reads it, if its groups are those of some locale.
fn ungrouped(digits: &str, decimal: char) -> Option<String> {
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let mut groups = whole.split(other(decimal)).skip(1).map(str::len).peekable();
    while let Some(length) = groups.next() {
        // Indian groups have two digits, but for the last.
        if length != 3 && (length != 2 || groups.peek().is_none()) {
            return None;
        }
    }
    let whole = whole.replace(other(decimal), "");
    Some(match fraction {
        "" => whole,
        _ => format!("{whole}.{fraction}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_among(cell: &str, others: &[&str]) -> Result<Option<f64>> {
        let mut locale = Locale::default();
        others.iter().for_each(|other| locale.observe(other));
        locale.parse(cell, false)
    }

    #[test]
    fn one_value_in_six_locales() {
        for cell in [
            "7572649572.65",
            "7,572,649,572.65",
            "7.572.649.572,65",
            "7\u{202f}572\u{202f}649\u{202f}572,65",
            "7'572'649'572.65",
            "7,57,26,49,572.65",
        ] {
            assert_eq!(parse_among(cell, &[]), Ok(Some(7572649572.65)), "{cell}");
        }
    }

    #[test]
    fn three_digits_after_a_mark_follow_the_rest_of_the_file() {
        let german = ["1,19", "6912.000000"];
        assert_eq!(parse_among("89.856", &german), Ok(Some(89856.0)));
        assert_eq!(parse_among("89.856", &["1,024,000"]), Ok(Some(89.856)));
        assert!(parse_among("89.856", &["12"]).is_err());
        assert_eq!(Locale::default().parse("7,488", true), Ok(Some(7488.0)));
        assert_eq!(parse_among("nan", &[]), Ok(None));
        assert!(parse_among("1.2.3", &[]).is_err());
    }

    #[test]
    fn grouped_numbers_come_back_exactly() {
        let mut random = fastrand::Rng::with_seed(7);
        for (group, decimal) in [(",", '.'), (".", ','), (" ", ','), ("'", '.')] {
            for _ in 0..500 {
                let limit = 10u64.pow(random.u32(1..15));
                let whole = random.u64(..limit);
                let digits = whole.to_string();
                let groups = digits.as_bytes().rchunks(3).rev();
                let groups: Vec<_> = groups.map(String::from_utf8_lossy).collect();
                let (cell, hint) = (groups.join(group), format!("0{decimal}25"));
                assert_eq!(parse_among(&cell, &[&hint]), Ok(Some(whole as f64)));
                let cell = format!("{cell}{decimal}50");
                assert_eq!(parse_among(&cell, &[]), Ok(Some(whole as f64 + 0.5)));
            }
        }
    }
}
