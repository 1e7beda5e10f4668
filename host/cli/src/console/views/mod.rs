//! The parts that several pages show.

pub(super) mod diff;
pub(super) mod entry;
pub(super) mod explanation;
pub(super) mod frame;
pub(super) mod outcome;
pub(super) mod payload;
pub(super) mod question;
