//! A background call carries its turn, so it gets the policy's real verdict after that turn has
//! ended.

use callward::{Event, Host, Turn};
use serde_json::json;

const POLICY: &str = r#"
event.context.background && event.target == "deploy"
  ? {"result": "DENY",
     "reason": "Turn " + event.context.turn + " may not deploy in the background."}
  : {"result": "ALLOW"}"#;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("background.cel"), POLICY)?;
    let host = Host::builder(&folder).user_cache().load()?;

    let turn = Turn::interactive("s1").with_id("t1");
    let background = turn.background();
    drop(turn);

    let task = tokio::spawn(async move {
        for tool in ["read", "deploy"] {
            let call = Event::tool_call(&background, tool, json!({}));
            let decision = host.evaluate_async(&call).await;
            let reason = decision.reason().unwrap_or_default();
            println!("{tool}: {} {reason}", decision.result());
        }
    });
    Ok(task.await?)
}
