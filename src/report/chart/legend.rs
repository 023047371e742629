//! Keys with their meanings, in rows.

use super::{Canvas, Font, Marker, Stroke, Xy};

const KEY_WIDTH: f64 = 26.0;
const GAP: f64 = 16.0;
const ROW_HEIGHT: f64 = 20.0;
const WIDEST_LABEL: f64 = 320.0;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Key {
    Line(Stroke),
    Marker(Marker),
}

#[derive(Default)]
pub(crate) struct Legend {
    groups: Vec<(String, Vec<(Key, String)>)>,
}

impl Legend {
    /// Adds entries that start a row of their own, after `title` unless that is empty.
    pub(crate) fn group(&mut self, title: &str, entries: impl IntoIterator<Item = (Key, String)>) {
        let entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_empty() {
            self.groups.push((title.to_owned(), entries));
        }
    }

    /// Draws it from a top left corner, wrapping at `width`. Returns where its bottom is.
    pub(crate) fn draw(&self, canvas: &mut Canvas, (left, mut top): Xy, width: f64) -> f64 {
        let (font, title_font) = (Font::BODY, Font::BODY.bold());
        let titles = self.groups.iter().map(|(title, _)| title_font.width(title));
        let indent = left + titles.fold(0.0, f64::max) + GAP / 2.0;
        let widest_label = WIDEST_LABEL.min(left + width - indent - KEY_WIDTH);
        for (title, entries) in &self.groups {
            let (mut x, mut y) = (indent, top + ROW_HEIGHT / 2.0);
            if !title.is_empty() {
                canvas.text((left, y), title, title_font);
            }
            for (key, label) in entries {
                let label = font.shorten(label, widest_label);
                let needed = KEY_WIDTH + font.width(&label);
                if x > indent && x + needed > left + width {
                    (x, y) = (indent, y + ROW_HEIGHT);
                }
                match *key {
                    Key::Line(stroke) => canvas.line(&[(x, y), (x + 21.0, y)], stroke),
                    Key::Marker(marker) => canvas.marker((x + 12.0, y), marker),
                }
                canvas.text((x + KEY_WIDTH, y), &label, font);
                x += needed + GAP;
            }
            top = y + ROW_HEIGHT / 2.0;
        }
        top
    }
}
