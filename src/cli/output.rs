//! Output flags.
