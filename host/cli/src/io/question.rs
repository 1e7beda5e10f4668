//! The words for a question that the command line and the console share.

use callward::{Approval, Phase, Tool};
use callward_secrets::MASK;
use serde_json::Value;

use super::terminal;

/// The usual names of an argument that holds a shell command.
pub(crate) const COMMANDS: [&str; 2] = ["command", "cmd"];
/// The usual names of an argument that holds a file's path.
pub(crate) const PATHS: [&str; 4] = ["path", "file_path", "filePath", "notebook_path"];

/// The tool, or the phase where there is none.
pub(crate) fn subject(tool: Option<&Tool>, phase: Phase) -> String {
    match tool {
        Some(tool) => tool.to_string(),
        None => phase.to_string(),
    }
}

/// The project's folder, or else the call's. It is empty if neither is known.
pub(crate) fn project(approval: &Approval) -> &str {
    match approval.workspace() {
        "" => approval.cwd(),
        workspace => workspace,
    }
}

/// The runtime and its chain of agents, such as `codex > main > reviewer`.
pub(crate) fn agent(harness: &str, agents: &[impl AsRef<str>]) -> String {
    let mut names = vec![harness];
    names.extend(agents.iter().map(AsRef::as_ref));
    terminal::join_present(&names, " > ")
}

/// The ways in which what is shown of a call may differ from what would go ahead.
pub(crate) fn cautions(approval: &Approval) -> Vec<&'static str> {
    let is_masked = |value: &Value| value.as_str().is_some_and(|text| text.contains(MASK));
    let is_rounded = |value: &Value| {
        let is_past_integers = |number: f64| number.abs() >= i64::MAX as f64;
        value.is_f64() && value.as_f64().is_some_and(is_past_integers)
    };
    let mut cautions = Vec::new();
    if has_leaf(approval.data(), &is_masked) {
        cautions.push(
            "`[masked]` can stand for a secret that is hidden only from you, \
             and that a yes lets go ahead.",
        );
    }
    if has_leaf(approval.data(), &is_rounded) {
        cautions
            .push("A very large number is shown rounded. After a yes, its exact digits go ahead.");
    }
    cautions
}

/// Whether any value within this one, other than a list or an object, passes the test.
pub(crate) fn has_leaf(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_leaf(item, test)),
        Value::Object(fields) => fields.values().any(|field| has_leaf(field, test)),
        leaf => test(leaf),
    }
}
