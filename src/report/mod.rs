//! Tables, charts and pages. Formats [`Results`](crate::model::Results) and measures nothing.

pub(crate) mod chart;
pub(crate) mod grid;
pub(crate) mod heat_map;
pub(crate) mod occupancy_chart;
