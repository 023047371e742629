//! The embedded font, and how wide text is in it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use resvg::usvg::{self, fontdb};
use unicode_width::UnicodeWidthChar;

use super::{Colour, escape, palette};

pub(super) const FAMILY: &str = "DejaVu Sans";

/// Which part of a text stands at its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

/// How a line of text is set. Its position is at half its height.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Font {
    pub(crate) size: f64,
    pub(crate) bold: bool,
    pub(crate) colour: Colour,
    pub(crate) anchor: Anchor,
    /// Clockwise, in degrees.
    pub(crate) angle: f64,
}

impl Font {
    pub(crate) const TITLE: Self = Self::sized(16.0).bold();
    pub(crate) const HEADING: Self = Self::sized(13.0).bold();
    pub(crate) const BODY: Self = Self::sized(12.0);
    pub(crate) const SMALL: Self = Self::sized(10.5);

    pub(crate) const fn sized(size: f64) -> Self {
        Self {
            size,
            bold: false,
            colour: palette::INK,
            anchor: Anchor::Start,
            angle: 0.0,
        }
    }

    pub(crate) const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub(crate) const fn coloured(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    pub(crate) const fn anchored(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    pub(crate) const fn turned(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    pub(crate) fn line_height(self) -> f64 {
        self.size * 1.45
    }

    pub(crate) fn width(self, text: &str) -> f64 {
        text.chars().map(|c| advance(c, self.bold)).sum::<f64>() * self.size
    }

    /// `text`, ending in an ellipsis where it would be wider than `width`.
    pub(crate) fn shorten(self, text: &str, width: f64) -> String {
        if self.fitting(text, width).len() == text.len() {
            return text.to_owned();
        }
        format!("{}…", self.fitting(text, width - self.width("…")))
    }

    /// `text` as lines no wider than `width`.
    pub(crate) fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            let word = self.shorten(word, width);
            match lines.last_mut() {
                Some(line) if self.width(&format!("{line} {word}")) <= width => {
                    *line += &format!(" {word}");
                }
                _ => lines.push(word),
            }
        }
        lines
    }

    /// The longest start of `text` within `width`.
    fn fitting(self, text: &str, width: f64) -> &str {
        let mut used = 0.0;
        let overflows = |(_, c): &(usize, char)| {
            used += advance(*c, self.bold) * self.size;
            used > width
        };
        let end = text.char_indices().find(overflows);
        end.map_or(text, |(end, _)| &text[..end])
    }
}

/// Options under which SVG is laid out with the embedded font and no other.
pub(super) fn svg_options() -> usvg::Options<'static> {
    static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
        let mut fonts = fontdb::Database::new();
        for face in [dejavu::sans::regular(), dejavu::sans::bold()] {
            fonts.load_font_source(fontdb::Source::Binary(Arc::new(face)));
        }
        fonts.set_sans_serif_family(FAMILY);
        Arc::new(fonts)
    });
    usvg::Options {
        font_family: FAMILY.to_owned(),
        fontdb: Arc::clone(&FONTS),
        ..usvg::Options::default()
    }
}

/// The width of `character` at size 1.
fn advance(character: char, bold: bool) -> f64 {
    thread_local! {
        static KNOWN: RefCell<HashMap<(char, bool), f64>> = RefCell::default();
    }
    // The font lacks East Asian scripts, which a browser sets a full size wide.
    if character.width() == Some(2) {
        return 1.05;
    }
    let measure = || lay_out(character, bold).unwrap_or(0.6);
    KNOWN.with_borrow_mut(|known| *known.entry((character, bold)).or_insert_with(measure))
}

fn lay_out(character: char, bold: bool) -> Option<f64> {
    // The bars keep a space or an accent from being dropped as empty.
    let width = |text: &str| {
        let weight = if bold { "bold" } else { "normal" };
        let svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg"><text font-size="100" font-weight="{weight}">|{}|</text></svg>"#,
            escape(text)
        );
        let tree = usvg::Tree::from_str(&svg, &svg_options()).ok()?;
        Some(f64::from(tree.root().children().first()?.bounding_box().width()) / 100.0)
    };
    Some(width(&character.to_string())? - width("")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_are_the_fonts() {
        // DejaVu Sans has digits of 1303 units and a space of 651, in an em of 2048.
        assert!((Font::sized(2048.0).width("0 1") - 3257.0).abs() < 2.0);
        assert!(Font::BODY.bold().width("m") > Font::BODY.width("m"));
    }

    #[test]
    fn shortened_and_wrapped_text_fits() {
        let text = "void größe<float, 矩阵>(float const*, int) and some more words";
        for width in (20..400).step_by(7).map(f64::from) {
            assert!(Font::BODY.width(&Font::BODY.shorten(text, width)) <= width + 1e-9);
            for line in Font::BODY.wrap(text, width) {
                assert!(Font::BODY.width(&line) <= width + 1e-9);
            }
        }
        assert_eq!(Font::BODY.shorten(text, 1000.0), text);
    }
}
