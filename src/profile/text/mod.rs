//! Tables as tools and spreadsheets write them: any delimiter, locale and unit.

pub(super) mod numbers;
pub(super) mod rows;
pub(super) mod units;
