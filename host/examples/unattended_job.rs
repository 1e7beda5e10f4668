//! An unattended turn never waits. It controls its own jobs, and gate and tool read the same
//! arguments.

use callward::{Event, Guarded, Host, Turn};
use serde_json::json;

const CATALOGUE: &str = r#"
[tools.check_job]
arguments = { job_id = "string", cancel = "bool" }"#;

const POLICY: &str = r#"
event.type != "tool_call" ? {} :
event.target == "start_job" ? {"result": "ASK", "reason": "Starting a job needs approval."} :
event.data.arguments.job_id.startsWith(event.context.session + "/") ? {"result": "ALLOW"} :
{"result": "DENY", "reason": "There is no such job."}"#;

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("callward.toml"), CATALOGUE)?;
    std::fs::write(folder.path().join("jobs.cel"), POLICY)?;
    let host = Host::builder(&folder).user_cache().load()?;

    let turn = Turn::unattended("s1");
    let calls = [
        ("check_job", json!({"JobId": "s1/7", "Cancel": "true"})),
        ("check_job", json!({"job_id": "s2/1"})),
        ("start_job", json!({})),
    ];
    for (tool, arguments) in calls {
        match host.guard(&Event::tool_call(&turn, tool, arguments), Ok::<_, String>) {
            Guarded::Success(seen) => println!("{tool} ran with {seen}"),
            Guarded::Blocked(decision) => {
                println!("{tool}: {}", decision.reason().unwrap_or_default())
            }
            other => anyhow::bail!("{other:?}"),
        }
    }
    Ok(())
}
