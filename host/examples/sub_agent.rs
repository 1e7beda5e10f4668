//! Starting a sub-agent is an ordinary call, and the child is under the same policies.

use callward::{Event, Host, Turn};
use serde_json::json;

const ALLOWLIST: &str = r#"{"result": event.target in ["dispatch", "read"] ? "ALLOW" : "DENY"}"#;

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("allowlist.cel"), ALLOWLIST)?;
    let host = Host::builder(&folder).user_cache().load()?;

    let lead = Turn::interactive("s1").with_agent("lead");
    let worker = lead.child("worker");
    for (turn, tool) in [(&lead, "dispatch"), (&worker, "read"), (&worker, "erase")] {
        let decision = host.evaluate(&Event::tool_call(turn, tool, json!({})));
        let agents = turn.agents().join(" > ");
        println!("{agents} calls {tool}: {}", decision.result());
    }
    Ok(())
}
