//! The table on screen, ppbcc's CSV and its chart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Args;
use crate::cli::{console, output};
use crate::files::atomic;
use crate::model::{Point, Results, Source};
use crate::profile::aggregate::{self, Aggregate};
use crate::profile::{self, table};
use crate::report::{self, RooflineOptions, chart};
use crate::{Error, Result};

/// Outputs that are known to be writable.
pub(super) struct Outputs<'a> {
    args: &'a Args,
    csv: Option<PathBuf>,
    /// The chart's path, if one was given.
    chart: Option<PathBuf>,
}

impl<'a> Outputs<'a> {
    pub(super) fn check(args: &'a Args) -> Result<Self> {
        let is_json = |path: &&PathBuf| {
            path.extension()
                .is_some_and(|e| e.eq_ignore_ascii_case("json"))
        };
        if let Some(path) = args.output.as_ref().filter(is_json) {
            return Err(Error::usage(format_args!(
                "-o names the CSV table; for JSON use `--json > {}`",
                path.display()
            )));
        }
        let dated = || {
            jiff::ZonedDateTime::now()
                .strftime("%Y-%m-%d_%H-%M_Profiling_Result")
                .to_string()
                .into()
        };
        let csv = (!args.no_csv).then(|| csv_path(args.output.clone().unwrap_or_else(dated)));
        let chart = args
            .roofline
            .clone()
            .flatten()
            .map(|path| match path.extension() {
                Some(_) => path,
                None => path.with_extension("pdf"),
            });
        if !args.dry_run {
            csv.as_deref().map(atomic::check_writable).transpose()?;
            chart.as_deref().map(chart::check_path).transpose()?;
        }
        Ok(Self { args, csv, chart })
    }

    pub(super) fn deliver(
        &self,
        results: &mut Results,
        columns: &[String],
        hardware: Option<&str>,
    ) -> Result<()> {
        if results.points.is_empty() {
            output::print_warnings(results);
            return Err(Error::failed("there are no rows, so nothing is written"));
        }
        results.place_points();
        console::print(if self.args.json {
            results.to_json()
        } else {
            report::table(results)
        })?;
        output::print_warnings(results);
        if let Some(path) = &self.csv {
            atomic::write(path, &table::write(results, columns, hardware)?)?;
            console::note(format_args!("saved CSV: {}", path.display()));
        }
        if self.args.roofline.is_some() {
            let path = self.draw(results, hardware)?;
            console::note(format_args!("saved chart: {}", path.display()));
        }
        Ok(())
    }

    fn draw(&self, results: &Results, hardware: Option<&str>) -> Result<PathBuf> {
        let mut charted = results.clone();
        keep_regions(&mut charted.points, &self.args.region)?;
        charted.points = aggregate::aggregate(charted.points, self.args.aggregate);
        for point in &mut charted.points {
            if let Some(spelling) = point.labels.get(profile::keys::PARADIGM) {
                point.paradigm.clone_from(spelling);
            }
        }
        charted.place_points();
        keep_drawable(&mut charted)?;
        let problems = aggregate::problems(&charted.points);
        let hardware = hardware
            .map(|name| format!(" - {name}"))
            .unwrap_or_default();
        let options = RooflineOptions {
            title: Some(format!("{} Roofline{hardware}", problems.join(", "))),
            subtitle: Some(subtitle(&charted.points, self.args.aggregate)),
            ppbcc_style: true,
            no_legend: self.args.no_legend,
        };
        let path = self.chart.clone().unwrap_or_else(|| {
            let name = problems.join("_").to_lowercase().replace(['/', '\\'], "_");
            format!("{name}_roofline.pdf").into()
        });
        report::roofline(&charted, &options)?.save(&path)?;
        Ok(path)
    }
}

/// The name with `.csv` added, so that `run.v2` and `run.v3` stay two files.
fn csv_path(mut path: PathBuf) -> PathBuf {
    let is_csv = path
        .extension()
        .is_some_and(|e| e.eq_ignore_ascii_case("csv"));
    if !is_csv && path.parent() != Some(Path::new("/dev")) {
        path.add_extension("csv");
    }
    path
}

fn keep_regions(points: &mut Vec<Point>, regions: &[String]) -> Result<()> {
    if regions.is_empty() {
        return Ok(());
    }
    let known: BTreeSet<String> = points.iter().filter_map(|p| p.region.clone()).collect();
    let known = Vec::from_iter(known);
    let unknown = regions.iter().filter(|region| !known.contains(region));
    let mut errors: Vec<Error> = unknown
        .map(|region| Error::unknown("region", region, &known))
        .collect();
    if errors.len() == regions.len() {
        return Err(Error::failed(errors.remove(0)).context("no chart"));
    }
    errors.into_iter().for_each(console::warn);
    points.retain(|point| {
        point
            .region
            .as_ref()
            .is_some_and(|region| regions.contains(region))
    });
    Ok(())
}

/// Keeps the points that have a place on a logarithmic chart, and their GPUs' roofs.
fn keep_drawable(results: &mut Results) -> Result<()> {
    let rows = results.points.len();
    let has_place = |p: &Point| {
        p.roofline
            .is_some_and(|r| r.intensity > Some(0.0) && r.flop_per_s > Some(0.0))
    };
    results.points.retain(has_place);
    if results.points.is_empty() {
        return Err(Error::failed(
            "no chart: no row has a duration, FLOP and traffic; samplers need --analytic-flop",
        ));
    }
    if rows > results.points.len() {
        let count = rows - results.points.len();
        console::warn(format_args!(
            "{count} point(s) without FLOP or traffic are not in the chart"
        ));
    }
    let has_roofs = |p: &Point| {
        p.roofline
            .is_some_and(|r| r.compute_roof.and(r.memory_roof).is_some())
    };
    if !results.points.iter().any(has_roofs) {
        return Err(Error::failed(
            "no chart: a roof is unknown; give --ceilings, or --peak-performance and --peak-bandwidth",
        ));
    }
    let devices: BTreeSet<&String> = results.points.iter().map(|point| &point.device).collect();
    results
        .ceilings
        .retain(|ceiling| devices.contains(&ceiling.device));
    Ok(())
}

fn subtitle(points: &[Point], mode: Aggregate) -> String {
    let sources: BTreeSet<Source> = points.iter().map(|point| point.source).collect();
    let meaning = |source: &Source| {
        let row = profile::profiler(source.name()).ok()?.row_meaning();
        Some(match (mode, source) {
            (Aggregate::Sum, Source::Ncu) => {
                "the sum of a region's kernel launches (ncu)".to_owned()
            }
            (Aggregate::Dominant, Source::Ncu) => {
                "a region's longest kernel launch (ncu)".to_owned()
            }
            _ => format!("one {row} ({source})"),
        })
    };
    let meanings: Vec<String> = sources.iter().filter_map(meaning).collect();
    format!("Each point is {}", meanings.join(", or "))
}
