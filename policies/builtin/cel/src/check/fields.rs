//! Which fields the event has in which phase.

use callward_policy::Phase;
use callward_policy::Phase::{LlmRequest, LlmResponse, Request, ToolCall, ToolResult};

use super::one_of;

type Fields = &'static [(&'static str, &'static [Phase])];

const TOOL_PHASES: &[Phase] = &[ToolCall, ToolResult];

const EVENT: Fields = &[
    ("type", Phase::ALL),
    ("data", Phase::ALL),
    ("context", Phase::ALL),
    ("call_id", Phase::ALL),
    ("time", Phase::ALL),
    ("session_state", Phase::ALL),
    ("tool", TOOL_PHASES),
    ("target", TOOL_PHASES),
    ("facts", TOOL_PHASES),
    ("request_data", &[ToolResult]),
    ("attachments", &[Request]),
];

/// A model's messages may hold any key, and a runtime may add its own to a call or a result.
const DATA: Fields = &[
    ("name", &[ToolCall, LlmRequest, LlmResponse]),
    ("server", &[ToolCall, LlmRequest, LlmResponse]),
    ("arguments", &[ToolCall, LlmRequest, LlmResponse]),
    ("result", &[ToolResult, LlmRequest, LlmResponse]),
    ("is_error", &[ToolResult, LlmRequest, LlmResponse]),
];

const TOOL: Fields = &[("name", Phase::ALL), ("server", Phase::ALL)];

const FACTS: Fields = &[
    ("commands", Phase::ALL),
    ("reads", Phase::ALL),
    ("writes", Phase::ALL),
    ("recursive", Phase::ALL),
    ("links", Phase::ALL),
    ("urls", Phase::ALL),
    ("unknown", Phase::ALL),
];

/// The message and help, if the value at `parent` never has this key in these phases.
pub(super) fn never_present(
    parent: &[&str],
    key: &str,
    phases: &[Phase],
) -> Option<(String, String)> {
    let (fields, closed) = match parent {
        ["event"] => (EVENT, true),
        ["event", "data"] => (DATA, false),
        ["event", "tool"] => (TOOL, true),
        ["event", "facts"] => (FACTS, true),
        _ => return None,
    };
    let parent = parent.join(".");
    let Some((_, present)) = fields.iter().find(|(name, _)| *name == key) else {
        let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
        return closed.then(|| {
            (
                format!("`{parent}` has no field `{key}`"),
                one_of(key, &names),
            )
        });
    };
    if phases.iter().any(|phase| present.contains(phase)) {
        return None;
    }
    let help = match (key, present.first()) {
        ("name" | "server" | "arguments", _) if phases.contains(&ToolResult) => {
            format!("in a result, the call is `event.request_data`: use `event.request_data.{key}`")
        }
        (_, phase) => format!("add \"{}\" to `on`", phase?.as_str()),
    };
    let phases: Vec<_> = phases.iter().map(|phase| phase.as_str()).collect();
    Some((
        format!(
            "`{parent}.{key}` is in none of this policy's phases ({})",
            phases.join(", ")
        ),
        help,
    ))
}
