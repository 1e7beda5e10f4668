//! Which fields the event has in which phase.

use callward_languages::shape;
use callward_languages::suggest::one_of;
use callward_policy::Phase;
use callward_policy::Phase::{LlmRequest, LlmResponse, Request, ToolCall, ToolResult};

/// Fields that only some phases have, and those phases.
type Fields = &'static [(&'static str, &'static [Phase])];

const TOOL_PHASES: &[Phase] = &[ToolCall, ToolResult];

const EVENT: Fields = &[
    ("tool", TOOL_PHASES),
    ("target", TOOL_PHASES),
    ("facts", TOOL_PHASES),
    ("request_data", &[ToolResult]),
    ("attachments", &[Request]),
];

/// Other keys are not mistakes here: a model's messages may hold any key, and a runtime may add its
/// own to a call or a result.
const DATA: Fields = &[
    ("name", &[ToolCall, LlmRequest, LlmResponse]),
    ("server", &[ToolCall, LlmRequest, LlmResponse]),
    ("arguments", &[ToolCall, LlmRequest, LlmResponse]),
    ("result", &[ToolResult, LlmRequest, LlmResponse]),
    ("is_error", &[ToolResult, LlmRequest, LlmResponse]),
];

/// Why a field cannot be read, and what to do about it.
pub(super) struct Mistake {
    pub(super) message: String,
    pub(super) help: String,
}

/// Whether `event` has a field with this name in any phase.
pub(super) fn is_event_field(name: &str) -> bool {
    shape::EVENT.keys().contains(&name)
}

/// The mistake, if the value at the path `parent` never has this key in the policy's phases.
pub(super) fn check(parent: &[&str], key: &str, policy_phases: &[Phase]) -> Option<Mistake> {
    let (record, by_phase): (_, Fields) = match parent {
        ["event"] => (Some(&shape::EVENT), EVENT),
        ["event", "data"] => (None, DATA),
        ["event", "tool"] => (Some(&shape::TOOL), &[]),
        ["event", "facts"] => (Some(&shape::FACTS), &[]),
        _ => return None,
    };
    let parent = parent.join(".");
    if let Some((_, field_phases)) = by_phase.iter().find(|(name, _)| *name == key) {
        return check_phases(&parent, key, field_phases, policy_phases);
    }
    let names = record?.keys();
    (!names.contains(&key)).then(|| Mistake {
        message: format!("`{parent}` has no field `{key}`"),
        help: one_of(key, &names),
    })
}

/// The mistake, if a field that exists is in none of the policy's phases.
fn check_phases(
    parent: &str,
    key: &str,
    field_phases: &[Phase],
    policy_phases: &[Phase],
) -> Option<Mistake> {
    if policy_phases
        .iter()
        .any(|phase| field_phases.contains(phase))
    {
        return None;
    }
    let is_part_of_call = matches!(key, "name" | "server" | "arguments");
    let help = if is_part_of_call && policy_phases.contains(&ToolResult) {
        format!("in a result, the call is `event.request_data`: use `event.request_data.{key}`")
    } else {
        format!("add \"{}\" to `on`", field_phases.first()?.as_str())
    };
    let names: Vec<_> = policy_phases.iter().map(|phase| phase.as_str()).collect();
    let names = names.join(", ");
    Some(Mistake {
        message: format!("`{parent}.{key}` is in none of this policy's phases ({names})"),
        help,
    })
}
