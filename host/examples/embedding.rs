//! Guards one tool call with the starter policies. Run it from the repository's root.

use callward::{Event, Guarded, Host, Turn};
use serde_json::{Value, json};

fn main() -> anyhow::Result<()> {
    let host = Host::builder("policies/starter").user_cache().load()?;
    let turn = Turn::interactive("session-1").with_workspace("/ws/app");

    let call = Event::tool_call(&turn, "Bash", json!({"command": "git push"})).with_call_id("c1");
    match host.guard(&call, run_tool) {
        Guarded::Success(result) | Guarded::Error(result) => println!("{result}"),
        Guarded::Blocked(decision) => {
            let reason = decision.reason().unwrap_or_default();
            println!("{}: {reason}", decision.result());
        }
        _ => println!("The tool ran, and its result is withheld."),
    }
    Ok(())
}

fn run_tool(arguments: Value) -> anyhow::Result<String> {
    Ok(format!("A runtime would run {arguments} here."))
}
