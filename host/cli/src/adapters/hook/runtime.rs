//! The table that describes a runtime. Each file in `runtimes/` fills one in.

use serde_json::Value;

use super::input::{Input, ToolResult};
use super::settings::HookCommand;

/// What is particular to one coding agent's hook.
///
/// These agents all name an event's fields, and nest their settings, as Claude Code does. So
/// [`input`](super::input) and [`settings`](super::settings) know those shapes, and no table does.
pub(crate) struct Runtime {
    /// The word after `callward hook`. Policies see it as `context.harness`.
    pub(crate) name: &'static str,
    /// The line that describes `callward hook NAME` in the help.
    pub(crate) about: &'static str,
    pub(super) input: InputFormat,
    pub(super) enforcement: Enforcement,
    pub(crate) settings: SettingsFormat,
}

/// What one of a runtime's events is about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EventKind {
    Prompt,
    ToolCall,
    ToolResult,
    /// A tool failed, in a runtime that has a separate event for that.
    ToolFailure,
    /// There is nothing to judge, as at the start of a session.
    Ignored,
}

/// How to read what the runtime sends.
pub(super) struct InputFormat {
    /// The events that the hook is installed for, by their `hook_event_name`.
    pub(super) events: &'static [(&'static str, EventKind)],
    /// The environment variable that names the project's folder. Without one, the workspace is the
    /// event's `cwd`.
    pub(super) project_variable: Option<&'static str>,
    /// Finds the tool's result in an [`EventKind::ToolResult`] event.
    pub(super) tool_result: fn(&Input) -> ToolResult,
}

/// What the runtime can enforce, and the output that makes it do so.
///
/// No runtime takes a replacement for a prompt or for a failure, so those are always denied.
pub(super) struct Enforcement {
    /// Blocks any of its events, with a reason. For a result, this must also hide the output.
    pub(super) deny: fn(&Input, &str) -> Value,
    /// The exit status that blocks when the input cannot be read, so that the event is unknown.
    /// The reason is then written to standard error, and as `{"decision": "deny", "reason": ..}`.
    pub(super) unknown_event_status: u8,
    /// How it asks its user about a tool call. Without this, an ASK becomes a pending approval.
    pub(super) user_prompt: Option<UserPrompt>,
    /// Runs a tool with other arguments.
    pub(super) replace_arguments: Replace,
    /// Shows the model another result.
    pub(super) replace_result: Replace,
}

/// Returns the output that puts a policy's value in the place of the original.
///
/// It must return `None` if the runtime would ignore the change or any part of it. The event is
/// then denied, since what would run is not what was judged.
pub(super) type Replace = fn(&Input, &Value) -> Option<Value>;

/// A runtime's own way to ask its user whether a tool call may run.
pub(super) struct UserPrompt {
    /// Whether the user would see a question about this event.
    pub(super) is_available: fn(&Input) -> bool,
    /// Asks, with a reason and with the arguments if a policy replaced them.
    pub(super) ask: fn(&Input, &str, Option<&Value>) -> Value,
}

/// Where and how the hook is installed.
pub(crate) struct SettingsFormat {
    /// The folder of settings, in the user's home or in a project.
    pub(super) folder: &'static str,
    /// The environment variable that moves the user's folder of settings.
    pub(super) folder_variable: Option<&'static str>,
    /// The file in that folder that lists the hooks.
    pub(super) file: &'static str,
    /// The hook's entry in that file. It must block the event if the command cannot run.
    pub(super) entry: fn(&HookCommand) -> Value,
    /// What the user must still do after `install`.
    pub(crate) manual_step: Option<ManualStep>,
}

/// A step of the installation that only the user can take.
pub(crate) struct ManualStep {
    /// What happens until it is taken.
    pub(crate) warning: &'static str,
    /// How to take it.
    pub(crate) advice: &'static str,
}
