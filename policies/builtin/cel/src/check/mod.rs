//! Mistakes that can be found at load.

mod fields;
pub(crate) mod labels;
pub(crate) mod names;
pub(crate) mod rules;
mod samples;
pub(crate) mod syntax;
pub(crate) mod types;
pub(crate) mod unknown;
pub(crate) mod yields;
