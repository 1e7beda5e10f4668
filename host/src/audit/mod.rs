//! The audit log: one record for each decision, answer and guarded call.

mod kept;
mod object;
mod write;

pub(crate) use kept::{Truncator, excerpt};
pub(crate) use object::Object;
pub(crate) use write::{answer, call, context, row};
