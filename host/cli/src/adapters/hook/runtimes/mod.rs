//! One module for each runtime, and the list of them.
//!
//! `docs/architecture.md` says how to add one.

mod claude_code;
mod codex;
mod copilot;
mod gemini;
mod opencode;

use super::runtime::Runtime;
use crate::io::raw_object::RawObject;

/// Every runtime, in the order that the help lists them.
pub(crate) static ALL: &[&Runtime] = &[
    &claude_code::RUNTIME,
    &codex::RUNTIME,
    &gemini::RUNTIME,
    &copilot::RUNTIME,
    &opencode::RUNTIME,
];

/// The runtime that `callward hook NAME` answers.
pub(crate) fn named(name: &str) -> Option<&'static Runtime> {
    ALL.iter().copied().find(|runtime| runtime.name == name)
}

/// The runtime that sent an input to the hook of `named`.
///
/// Copilot CLI runs a project's hooks for Claude Code too, and needs its own answers from them.
pub(super) fn sender(named: &'static Runtime, input: &RawObject) -> &'static Runtime {
    if std::ptr::eq(named, &claude_code::RUNTIME) && copilot::is_sender_of(input) {
        &copilot::RUNTIME
    } else {
        named
    }
}
