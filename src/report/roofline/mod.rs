//! The roofline chart.

mod draw;
pub(super) mod panels;
mod style;

use super::Chart;
use super::sheet::Sheet;
use super::wording::count;
use crate::model::Results;
use crate::{Error, Result};

/// How to draw a roofline.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RooflineOptions {
    /// The title, in place of "Roofline".
    pub title: Option<String>,
    /// A grey line under the title.
    pub subtitle: Option<String>,
    /// Whether to use ppbcc's colours and axis titles, and unlabelled circles for all points.
    pub ppbcc_style: bool,
    /// Whether to leave out the legend.
    pub no_legend: bool,
}

/// The points under their roofs, with a panel each where devices, roofs or precisions differ.
///
/// Fails if there is neither a roof nor a point with a rate and an intensity.
pub fn roofline(results: &Results, options: &RooflineOptions) -> Result<Chart> {
    let panels = panels::panels(results);
    if panels.is_empty() {
        return Err(Error::unsupported(
            "no chart: there is no ceiling, and no point with a time, FLOP and bytes",
        ));
    }
    let style = style::Style::of(&panels, options.ppbcc_style);
    let mut sheet = Sheet {
        title: options.title.as_deref().unwrap_or("Roofline").to_owned(),
        subtitle: options.subtitle.clone(),
        ..Sheet::default()
    };
    if !options.no_legend {
        sheet.legend = style.legend(&panels);
    }
    let drawn: usize = panels.iter().map(|panel| panel.dots.len()).sum();
    if drawn < results.points.len() {
        let missing = count(results.points.len() - drawn, "point");
        let note = format!("Not drawn: {missing} with no time, no FLOP or no byte count.");
        sheet.notes.push(note);
    }
    let drawings = panels.iter().map(|panel| draw::Drawing {
        panel,
        style: &style,
    });
    Ok(sheet.draw(&drawings.collect::<Vec<_>>()))
}
