//! What each policy language costs.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::process::variable;
use crate::table::Work;
use crate::timing::{compare, ours};
use crate::work::{self, ALLOWED};

const REFUNDS: &str =
    "rewrite = true\n[config]\nask_above = 1_000_000_000\nbudget = 1_000_000_000_000";

pub(crate) fn interpreted() -> Result<()> {
    let rego = format!("package p\ndeny if not regex.match(`{ALLOWED}`, input.data.name)");
    // Cedar has no regexes, so it lists the tools.
    let cedar = r#"forbid (principal, action, resource) unless {
        action in [Action::"read_file", Action::"list_issues", Action::"search_web"]
    };"#;
    let hosts = [
        ("CEL", work::allowlist()),
        ("Rego", vec![("p.rego".to_owned(), rego)]),
        ("Cedar", vec![("p.cedar".to_owned(), cedar.to_owned())]),
    ];
    let hosts = hosts
        .iter()
        .map(|(name, files)| Ok((name, work::host(files)?)));
    let hosts = hosts.collect::<Result<Vec<_>>>()?;
    let events = work::mixed_calls("s");
    let engines = hosts.iter().map(|(name, host)| ours(name, host, &events));
    let work = Work::new("The allowlist in callward, by language");
    compare(&work, events.len(), engines.collect())
}

pub(crate) fn compiled() -> Result<()> {
    let refund = |cents| json!({"type": "tool_call", "data": {"name": "refund", "arguments": {"cents": cents}}});
    let refunds: Vec<_> = (1..100).map(|cents| refund(cents).to_string()).collect();
    for (language, file) in [
        ("Go", "go.wasm"),
        ("JavaScript", "js.wasm"),
        ("Python", "python.wasm"),
    ] {
        let component = Path::new(&variable("BENCH_GUESTS")?).join(file);
        let host = |isolation| {
            let settings = format!("isolation = '{isolation}'\n{REFUNDS}");
            let folder = work::folder(&vec![("a.toml".to_owned(), settings)])?;
            std::fs::copy(&component, folder.path().join("a.wasm"))?;
            anyhow::Ok(work::builder(&folder).load()?)
        };
        let (fresh, reuse) = (host("fresh")?, host("reuse")?);
        let engines = vec![
            ours("A fresh instance", &fresh, &refunds),
            ours("One that is reused", &reuse, &refunds),
        ];
        let work = Work::new(format!("The refund example in {language}"));
        compare(&work, refunds.len(), engines)?;
    }
    Ok(())
}
