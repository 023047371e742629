//! A finished chart, and its three file formats.

use std::path::Path;

use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::{tiny_skia, usvg};

use super::font::svg_options;
use crate::files::atomic;
use crate::{Error, Result};

const PNG_SCALE: f32 = 2.0;
const POINTS_PER_PIXEL: f32 = 0.75;

#[derive(Clone, Copy)]
enum Format {
    Svg,
    Png,
    Pdf,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            Some("pdf") => Ok(Self::Pdf),
            _ => Err(Error::usage(format_args!(
                "{}: a chart's format follows from its extension; end the name in .svg, .png or .pdf",
                path.display()
            ))),
        }
    }
}

/// Fails now if no chart could be saved at `path`, so that no work is done for nothing.
pub(crate) fn check_path(path: &Path) -> Result<()> {
    Format::of(path)?;
    atomic::check_writable(path)
}

/// A finished chart.
#[derive(Clone, Debug)]
pub struct Chart {
    svg: String,
}

impl Chart {
    pub(super) fn new(svg: String) -> Self {
        Self { svg }
    }

    /// The chart as an SVG document.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    /// Saves it as SVG, PNG or PDF, by the extension of `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = match Format::of(path)? {
            Format::Svg => Ok(self.svg.clone().into_bytes()),
            Format::Png => self.png(),
            Format::Pdf => self.pdf(),
        };
        atomic::write(path, &bytes.map_err(|error| error.context(path.display()))?)
    }

    fn tree(&self) -> Result<usvg::Tree> {
        usvg::Tree::from_str(&self.svg, &svg_options()).map_err(unconvertible)
    }

    fn png(&self) -> Result<Vec<u8>> {
        let tree = self.tree()?;
        let size = tree.size().to_int_size().scale_by(PNG_SCALE);
        let pixels = size.and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()));
        let mut pixels = pixels.ok_or_else(|| unconvertible("it is too large"))?;
        let transform = tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE);
        resvg::render(&tree, transform, &mut pixels.as_mut());
        pixels.encode_png().map_err(unconvertible)
    }

    fn pdf(&self) -> Result<Vec<u8>> {
        let tree = self.tree()?;
        let (width, height) = (tree.size().width(), tree.size().height());
        let size = krilla::geom::Size::from_wh(width * POINTS_PER_PIXEL, height * POINTS_PER_PIXEL);
        let size = size.ok_or_else(|| unconvertible("it is empty"))?;
        let mut document = krilla::Document::new();
        let mut page = document.start_page_with(PageSettings::new(size));
        let mut surface = page.surface();
        let drawn = surface.draw_svg(&tree, size, SvgSettings::default());
        surface.finish();
        page.finish();
        drawn.ok_or_else(|| unconvertible("it cannot be drawn"))?;
        let bytes = document.finish();
        bytes.map_err(|cause| unconvertible(format_args!("{cause:?}")))
    }
}

fn unconvertible(cause: impl std::fmt::Display) -> Error {
    Error::failed(format_args!(
        "cannot convert the chart: {cause}; save it as .svg"
    ))
}
