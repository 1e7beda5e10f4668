//! One question, with all that a person needs in order to answer it.

use callward::{Approval, Remember};

use super::outcome::Outcome;
use super::payload::{self, Part};
use crate::io::gist::Gist;
use crate::io::{facts, question, time};

/// How much of a call a page shows. A call that is not shown whole cannot be approved there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Room {
    bytes: usize,
    lines: usize,
}

impl Room {
    pub(crate) const IN_INBOX: Self = Self {
        bytes: 16 << 10,
        lines: 80,
    };
    pub(crate) const ON_OWN_PAGE: Self = Self {
        bytes: 1 << 20,
        lines: 20_000,
    };
}

pub(crate) struct Question<'a> {
    pub(crate) approval: &'a Approval,
    pub(crate) subject: String,
    pub(crate) project: &'a str,
    pub(crate) agent: String,
    pub(crate) seconds_left: u64,
    pub(crate) time_left: String,
    /// `None` if the call is too long to show here.
    pub(crate) call: Option<Call<'a>>,
    pub(crate) is_on_own_page: bool,
    pub(crate) gist: String,
    pub(crate) cautions: Vec<&'static str>,
    pub(crate) ways_to_remember: Vec<WayToRemember>,
    /// `None` while it waits.
    pub(crate) outcome: Option<Outcome>,
}

pub(crate) struct Call<'a> {
    /// For a tool's result, the call that gave it.
    pub(crate) request: Vec<Part>,
    pub(crate) payload: Vec<Part>,
    pub(crate) facts: Vec<facts::Line<'a>>,
}

pub(crate) struct WayToRemember {
    pub(crate) value: &'static str,
    pub(crate) label: &'static str,
    pub(crate) coverage: String,
}

impl<'a> Question<'a> {
    pub(crate) fn new(approval: &'a Approval, room: Room) -> Self {
        let left = time::until(approval.expires_at());
        Self {
            approval,
            subject: question::subject(approval.tool(), approval.phase()),
            project: question::project(approval),
            agent: question::agent(approval.harness(), approval.agents()),
            seconds_left: left.as_secs(),
            time_left: time::span(left),
            call: Call::within(room, approval),
            is_on_own_page: room == Room::ON_OWN_PAGE,
            gist: Gist::of_approval(approval).telling(),
            cautions: question::cautions(approval),
            ways_to_remember: ways_to_remember(approval),
            outcome: None,
        }
    }
}

impl<'a> Call<'a> {
    fn within(room: Room, approval: &'a Approval) -> Option<Self> {
        let request = approval.request_data();
        let mut space = vec![0; room.bytes];
        // Writing fails once the space is full, so a huge payload costs no more than a long one.
        let all = (approval.data(), request, approval.facts());
        serde_json::to_writer(space.as_mut_slice(), &all).ok()?;

        let call = Self {
            request: request.map(payload::parts).unwrap_or_default(),
            payload: payload::parts(approval.data()),
            facts: facts::lines(approval.facts()),
        };
        let parts = call.request.iter().chain(&call.payload);
        let lines: usize = parts.map(Part::line_count).sum();
        (lines <= room.lines).then_some(call)
    }
}

/// Whether the call can be shown whole, and so be approved in the console.
pub(crate) fn fits_on_a_page(approval: &Approval) -> bool {
    Call::within(Room::ON_OWN_PAGE, approval).is_some()
}

/// The ways in which an answer to this question can be remembered.
fn ways_to_remember(approval: &Approval) -> Vec<WayToRemember> {
    let mut ways = Vec::new();
    for (scope, value, label) in [
        (Remember::Arguments, "arguments", "Same arguments"),
        (Remember::Tool, "tool", "Whole tool"),
    ] {
        if let Ok(coverage) = approval.would_cover(scope) {
            ways.push(WayToRemember {
                value,
                label,
                coverage,
            });
        }
    }
    ways
}
