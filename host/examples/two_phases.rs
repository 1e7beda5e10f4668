//! A write is judged before it happens, and its result after. The records of each call share its
//! id.

use callward::{Event, Host, RecordFilter, Turn};
use serde_json::json;

const POLICY: &str = r#"
event.type == "tool_call" && event.data.arguments.name == ".env" ? {"result": "DENY"} : {}"#;

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let workspace = tempfile::tempdir()?;
    std::fs::write(folder.path().join("writes.cel"), POLICY)?;
    let host = Host::builder(&folder).user_cache().load()?;

    let worker = Turn::interactive("s1").child("worker");
    for (id, name) in [("c1", "notes.txt"), ("c2", ".env")] {
        let call = Event::tool_call(&worker, "save", json!({"name": name})).with_call_id(id);
        let _outcome = host.guard(&call, |arguments| {
            let name = arguments
                .get("name")
                .and_then(|name| name.as_str())
                .unwrap_or_default();
            std::fs::write(workspace.path().join(name), "text").map(|()| "saved")
        });
        println!("{name} exists: {}", workspace.path().join(name).exists());
    }

    for record in host.store().records(&RecordFilter::default())? {
        let words = ["call_id", "type", "result", "outcome"]
            .iter()
            .filter_map(|key| record.json().get(key)?.as_str());
        println!("{}", words.collect::<Vec<_>>().join(" "));
    }
    Ok(())
}
