//! What joins sources: comparisons, validation and explanations.

pub mod validate;
