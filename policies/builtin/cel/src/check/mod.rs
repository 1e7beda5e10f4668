//! Mistakes that can be found at load.

mod fields;
pub(crate) mod names;
pub(crate) mod rules;
mod suggest;
pub(crate) mod syntax;
pub(crate) mod unknown;
pub(crate) mod yields;
