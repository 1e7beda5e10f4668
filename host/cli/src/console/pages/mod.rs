//! One module for each page, with a template of the same name, and the parts that only one needs.

pub(super) mod activity;
pub(super) mod answering;
pub(super) mod answers;
mod chart;
mod filters;
pub(super) mod inbox;
pub(super) mod overview;
pub(super) mod policies;
mod rankings;
pub(super) mod record;
pub(super) mod session;
pub(super) mod sign_in;
mod timeline;
mod totals;

use super::problem::Problem;

const ID_DIGITS: usize = 16;

/// Checks the id of an approval or a record in an address.
fn whole_id(id: &str) -> Result<&str, Problem> {
    if id.len() == ID_DIGITS && id.chars().all(|c| c.is_ascii_hexdigit()) {
        return Ok(id);
    }
    Err(Problem::not_found(
        "An address needs all 16 digits of an id.",
    ))
}
