//! One module for each page, with a template of the same name, and the parts that only one needs.

pub(super) mod activity;
pub(super) mod answering;
pub(super) mod answers;
mod chart;
mod filters;
pub(super) mod inbox;
pub(super) mod overview;
pub(super) mod policies;
pub(super) mod record;
pub(super) mod session;
pub(super) mod sign_in;
