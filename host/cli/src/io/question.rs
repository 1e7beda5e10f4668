//! The words for a question that the command line and the console share.

use callward::{Approval, Phase, Tool};

use super::terminal;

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
