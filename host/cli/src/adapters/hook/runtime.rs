//! The table that describes a runtime. Each file in `runtimes/` fills one in.

use std::path::{Path, PathBuf};

use anyhow::Result;
use callward_plumbing::folders;
use serde_json::Value;

use super::input::{Input, ToolResult};
use super::settings::{HookCommand, Installed, Obstacle};
use crate::io::raw_object::RawObject;

/// What is particular to one coding agent's hook.
pub(crate) struct Runtime {
    /// The word after `callward hook`. Policies see it as `context.harness`.
    pub(crate) name: &'static str,
    /// What its makers call it.
    pub(crate) title: &'static str,
    pub(super) input: InputFormat,
    pub(super) enforcement: Enforcement,
    pub(crate) settings: SettingsFormat,
}

impl Runtime {
    /// The project's folder, if the runtime that started this process names it.
    pub(super) fn named_project(&self) -> Option<PathBuf> {
        match self.input.workspace {
            Workspace::Variable(name) => folders::from_variable(name),
            Workspace::OwnFolder => None,
        }
    }
}

/// What one of a runtime's events is about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EventKind {
    Prompt,
    ToolCall,
    /// A command that a skill runs as it is loaded. It cannot be changed, or put to the user.
    SkillCommand,
    ToolResult,
    /// A tool failed, in a runtime that has a separate event for that.
    ToolFailure,
    /// There is nothing to judge, as at the start of a session.
    Ignored,
}

/// How to read what the runtime sends.
pub(super) struct InputFormat {
    /// Gives an input the keys that Claude Code's has, which [`Input`] reads.
    pub(super) translate: fn(RawObject) -> Result<RawObject>,
    /// The events that the hook is installed for, by their `hook_event_name`.
    pub(super) events: &'static [(&'static str, EventKind)],
    pub(super) workspace: Workspace,
    /// Finds the tool's result in an [`EventKind::ToolResult`] event.
    pub(super) tool_result: fn(&Input) -> ToolResult,
    /// Set if a prompt can attach a file, which the runtime then reads with no event.
    pub(super) attaching: Option<Attaching>,
    /// Whether a prompt holds text that the user did not write, such as a file's or a task's.
    pub(super) has_relayed_text: fn(&Input) -> bool,
    /// A prompt with one of these has come from outside the session, with no event for that.
    pub(super) outside_marks: &'static [&'static str],
}

/// Where a session's workspace is found. An event's `cwd` will not do, since the agent can move it.
pub(super) enum Workspace {
    /// In this environment variable.
    Variable(&'static str),
    /// The runtime starts the hook there.
    OwnFolder,
}

/// The tools that do what attaching does, each with the name of its argument for the path.
pub(super) struct Attaching {
    pub(super) file: (&'static str, &'static str),
    pub(super) folder: (&'static str, &'static str),
}

/// What the runtime can enforce, and the output that makes it do so.
///
/// No runtime takes a replacement for a prompt or for a failure, so those are always denied.
pub(super) struct Enforcement {
    /// Blocks any of its events, with a message. For a result, this must also hide the output.
    pub(super) deny: fn(&Input, &str) -> Value,
    /// Blocks whatever the event is, for an input that cannot be read. The message is also written
    /// to standard error.
    pub(super) deny_unknown: fn(&str) -> Value,
    /// The exit status that goes with that.
    pub(super) unknown_event_status: u8,
    /// A line to write before the output, which shows the person a message that it would not.
    pub(super) line_for_person: fn(&str) -> Option<Value>,
    /// How it asks its user about a tool call. Without this, an ASK becomes a pending approval.
    pub(super) user_prompt: Option<UserPrompt>,
    /// What a person should know before approving a call whose effects are not all known.
    pub(super) caution: Option<&'static str>,
    /// Runs a tool with other arguments.
    pub(super) replace_arguments: Replace,
    /// Shows the model another result.
    pub(super) replace_result: Replace,
}

/// Returns the output that puts a policy's value in the place of the original, with a notice that
/// says so. The notice is empty if there is nothing to tell.
///
/// It must return `None` if the runtime would ignore the change or any part of it. The event is
/// then denied, since what would run is not what was judged.
pub(super) type Replace = fn(&Input, &Value, &str) -> Option<Value>;

/// A runtime's own way to ask its user whether a tool call may run.
pub(super) struct UserPrompt {
    /// Whether the user would see a question about this event.
    pub(super) is_available: fn(&Input) -> bool,
    /// Asks, with a reason and with the arguments if a policy replaced them.
    pub(super) ask: fn(&Input, &str, Option<&Value>) -> Value,
}

/// Where and how the hook is installed.
pub(crate) struct SettingsFormat {
    pub(super) user_folder: UserFolder,
    /// The file in that folder that holds the hook.
    pub(super) user_file: &'static str,
    /// The other files in it that can turn the hook off.
    pub(super) other_user_files: &'static [&'static str],
    /// The file of a project that holds the hook.
    pub(super) project_file: &'static str,
    /// Another file of a project that may hold one.
    pub(super) other_project_file: Option<&'static str>,
    /// Whether a session that starts in a subfolder of a project gets that project's hook.
    pub(super) reaches_subfolders: bool,
    pub(super) system_file: &'static str,
    pub(super) form: Form,
    /// What else it takes for the hook in this system file to hold against a project's settings.
    pub(super) after_system_install: fn(&Path) -> Result<()>,
    pub(super) after_system_uninstall: fn(&Path) -> Result<()>,
    /// What keeps an installed hook from running in a session that starts in this folder.
    pub(super) obstacles: fn(&Installed, &Path) -> Vec<Obstacle>,
}

/// The folder of a user's settings.
pub(super) struct UserFolder {
    /// Its usual place in the home folder.
    pub(super) usual: &'static str,
    /// The environment variable that moves it.
    pub(super) variable: &'static str,
    /// Its place in the folder that the variable names.
    pub(super) moved: &'static str,
}

/// How a file of settings holds the hook.
pub(super) enum Form {
    Json(JsonForm),
    /// The file is this module of JavaScript.
    Plugin(&'static str),
}

/// A file of the form `{"hooks": {EVENT: [..]}}`.
pub(super) struct JsonForm {
    /// Whether an event's list holds groups, each `{"matcher": "*", "hooks": [ENTRY, ..]}`. If not,
    /// it holds the entries themselves, and the file has a `version`.
    pub(super) has_groups: bool,
    pub(super) allows_comments: bool,
    /// The hook's entry. It must block the event if the command cannot run.
    pub(super) entry: fn(&HookCommand) -> Value,
}
