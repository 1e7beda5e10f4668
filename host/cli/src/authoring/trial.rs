//! The event that stands for a shell command which a person tries out.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use callward::{Event, Turn};
use serde_json::json;

use crate::adapters::hook;
use crate::open;

/// The tool that the command is judged as a call of.
const TOOL: &str = "Bash";
const SESSION: &str = "try";

pub(crate) fn shell_call(command: &str) -> Result<Event> {
    Ok(Event::tool_call(
        &turn()?,
        TOOL,
        json!({"command": command}),
    ))
}

/// The turn of an agent that this user runs in this folder.
fn turn() -> Result<Turn> {
    let cwd = env::current_dir().context("Cannot find the current folder")?;
    let workspace = hook::project_folder().unwrap_or_else(|| cwd.clone());
    let mut turn = Turn::interactive(SESSION)
        .with_workspace(workspace)
        .with_cwd(cwd);
    if let Some(home) = env::home_dir().as_deref().and_then(Path::to_str) {
        turn = turn.with("home", json!(home));
    }
    if let Some(user) = open::user() {
        turn = turn.with_actor(&user);
    }
    Ok(turn)
}
