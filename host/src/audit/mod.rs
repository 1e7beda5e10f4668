//! The audit log: one record for each decision, answer and guarded call.

mod filter;
mod id;
mod kept;
mod mask;
mod object;
mod personal;
mod record;
mod write;

pub use filter::RecordFilter;
pub(crate) use id::{RecordId, Revision};
pub(crate) use kept::excerpt;
pub(crate) use mask::{Masker, masked};
pub use record::Record;
pub(crate) use write::{Judged, answer, call, decision};
