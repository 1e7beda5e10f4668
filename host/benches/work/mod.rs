//! The events and policies that the benchmarks share.

use anyhow::Result;
use callward::{Host, HostBuilder};
use serde_json::json;
use tempfile::TempDir;

pub(crate) const ALLOWED: &str = "^(read_file|list_issues|search_.*)$";
pub(crate) const TOOLS: usize = 20;
pub(crate) const RULES_PER_TOOL: usize = 5;

/// A folder's file names and texts.
pub(crate) type Files = Vec<(String, String)>;

pub(crate) fn folder(files: &Files) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text)?;
    }
    Ok(folder)
}

pub(crate) fn builder(folder: &TempDir) -> HostBuilder {
    Host::builder(folder).user_cache()
}

pub(crate) fn host(files: &Files) -> Result<Host> {
    Ok(builder(&folder(files)?).load()?)
}

/// A tool call as JSON text, which differs with its number.
pub(crate) fn call(tool: &str, number: usize, session: &str) -> String {
    let arguments =
        json!({"query": format!("status of order {}", number * 7919), "limit": number * 13 % 120});
    let context = json!({"session": session, "turn": format!("t{}", number % 9)});
    json!({"type": "tool_call", "data": {"name": tool, "arguments": arguments}, "context": context})
        .to_string()
}

/// A quarter of them are not on the allowlist.
pub(crate) fn mixed_calls(session: &str) -> Vec<String> {
    let tools = ["read_file", "search_web", "list_issues", "delete_repo"];
    (0..256)
        .zip(tools.iter().cycle())
        .map(|(number, tool)| call(tool, number, &format!("{session}{}", number % 8)))
        .collect()
}

pub(crate) fn calls_of_each_tool() -> Vec<String> {
    (0..256)
        .map(|number| {
            call(
                &format!("tool_{}", number % TOOLS),
                number,
                &format!("s{}", number % 8),
            )
        })
        .collect()
}

/// A call of about this size, whose bulk is small values.
pub(crate) fn large_call(bytes: usize) -> String {
    let rows: Vec<_> = (0..bytes / 38)
        .map(|id| json!({"id": id + 100_000, "ok": true, "name": "row"}))
        .collect();
    let data = json!({"name": "read_file", "arguments": {"limit": 1, "rows": rows}});
    json!({"type": "tool_call", "data": data}).to_string()
}

pub(crate) fn allowlist() -> Files {
    let rule = format!(
        "name = 'allowlist'\nwhen = '!event.data.name.matches(\"{ALLOWED}\")'\nresult = 'deny'"
    );
    vec![(
        "tools.toml".to_owned(),
        format!("on = ['tool_call']\n[[rules]]\n{rule}"),
    )]
}

/// Each rule refuses one value of `limit`, for one tool.
pub(crate) fn refused_limit(tool: usize, rule: usize) -> usize {
    (tool * 13 + rule * 20) % 120
}

pub(crate) fn rules_for(tool: usize) -> (String, String) {
    let rule = |rule| {
        let limit = refused_limit(tool, rule);
        let when = format!("event.data.arguments.limit == {limit}");
        format!("[[rules]]\nname = 'r{rule}'\nwhen = '{when}'\nresult = 'deny'\n")
    };
    let rules: String = (0..RULES_PER_TOOL).map(rule).collect();
    (
        format!("tool_{tool}.toml"),
        format!("on = ['tool_call']\ntools = ['tool_{tool}']\n{rules}"),
    )
}

pub(crate) fn reads_one_value() -> Files {
    vec![(
        "a.cel".to_owned(),
        "event.data.arguments.limit > 5 ? {'result': 'DENY'} : {}".to_owned(),
    )]
}
