//! Writes the records of the audit log. Their JSON is part of the stored format.
//!
//! A decision's record is in `decide`, which knows what a decision is, and the other kinds are
//! here. All start with the fields that [`Header`] writes.
//! Reading records back is the store's job.

mod access;
mod answer;
mod call;
mod context;
mod header;
mod reset;
mod truncate;

pub(crate) use access::{AccessAction, AccessRecord};
pub(crate) use answer::{Action, AnswerRecord};
pub(crate) use call::{CallOutcome, CallRecord};
pub(crate) use context::Context;
pub(crate) use header::{Header, Kind, Subject};
pub(crate) use reset::ResetRecord;
pub(crate) use truncate::{Truncated, Truncator, excerpt};
