//! What a policy pays to read one value by pointer, against being handed the whole event.

use anyhow::Result;
use callward::{Event, Host, Turn};
use criterion::Criterion;
use serde_json::json;

const BY_POINTER: &str = r#"event.data.arguments.env == "prod" ? {"result": "DENY"} : {}"#;
const WHOLE_EVENT: &str = r#"[event][0].data.arguments.env == "prod" ? {"result": "DENY"} : {}"#;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let turn = Turn::interactive("s1");
    for (size, rows) in [("small", 1), ("1 MiB", 45_000)] {
        let rows: Vec<_> = (0..rows).map(|id| json!({"id": id, "ok": true})).collect();
        let event = Event::tool_call(&turn, "deploy", json!({"env": "staging", "rows": rows}));
        for (way, expression) in [("by pointer", BY_POINTER), ("whole event", WHOLE_EVENT)] {
            let folder = tempfile::tempdir()?;
            std::fs::write(folder.path().join("a.cel"), expression)?;
            let host = Host::builder(&folder).user_cache().load()?;
            let decision = host.dry_run(&event).decision;
            anyhow::ensure!(decision.is_allowed(), "{decision:?}");
            criterion.bench_function(&format!("{size}, {way}"), |bencher| bencher.iter(|| host.dry_run(&event)));
        }
    }
    criterion.final_summary();
    Ok(())
}
