//! Tables, charts and pages. Formats [`Results`](crate::model::Results) and measures nothing.

pub(crate) mod grid;
