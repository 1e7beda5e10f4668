//! What the operator's choices cost: isolation, stores and edits.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use callward::Store;
use serde_json::json;

use crate::timing::{compare, engine, ours, print_figure};
use crate::work;

const REFUNDS: &str =
    "rewrite = true\n[config]\nask_above = 1_000_000_000\nbudget = 1_000_000_000_000";

pub(crate) fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set: start this through `run`"))
}

pub(crate) fn isolation() -> Result<()> {
    let refund = |cents| json!({"type": "tool_call", "data": {"name": "refund", "arguments": {"cents": cents}}});
    let refunds: Vec<_> = (1..100).map(|cents| refund(cents).to_string()).collect();
    for (title, file) in [
        ("The refund example in Python", "python.wasm"),
        ("The same in JavaScript", "js.wasm"),
    ] {
        let component = Path::new(&variable("BENCH_GUESTS")?).join(file);
        both_ways(title, &refunds, REFUNDS, Some(&component))?;
    }
    let (_, rules) = &work::allowlist()[0];
    both_ways(
        "A costly configuration in Rust: the CEL allowlist",
        &work::mixed_calls("s"),
        rules,
        None,
    )
}

fn both_ways(
    title: &str,
    events: &[String],
    settings: &str,
    component: Option<&Path>,
) -> Result<()> {
    let host = |isolation| {
        let folder = work::folder(&vec![(
            "a.toml".to_owned(),
            format!("isolation = '{isolation}'\n{settings}"),
        )])?;
        component
            .map(|file| std::fs::copy(file, folder.path().join("a.wasm")))
            .transpose()?;
        anyhow::Ok(work::builder(&folder).load()?)
    };
    let fresh = host("fresh")?;
    let reuse = host("reuse")?;
    compare(
        title,
        events.len(),
        vec![
            ours("`fresh`", &fresh, events),
            ours("`reuse`", &reuse, events),
        ],
    )
}

pub(crate) fn stores() -> Result<()> {
    let memory = work::host(&work::allowlist())?;
    let events = work::mixed_calls("s");
    let folder = tempfile::tempdir_in(variable("BENCH_GUESTS")?)?;
    let sqlite = memory.with_store(Store::open(folder.path().join("store.db"))?);
    let user = variable("PGUSER")?;
    let port = variable("PGPORT")?;
    let postgres = memory.with_store(Store::open(format!(
        "postgres://{user}@127.0.0.1:{port}/postgres?sslmode=disable"
    ))?);
    let stores = [
        ("In memory", &memory),
        ("SQLite", &sqlite),
        ("PostgreSQL, on loopback", &postgres),
    ];
    compare(
        "The allowlist, by store",
        events.len(),
        stores.map(|(name, host)| ours(name, host, &events)).into(),
    )
}

pub(crate) fn editing() -> Result<()> {
    let folder = work::folder(&(0..work::TOOLS).map(work::rules_for).collect())?;
    let compiled = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&compiled);
    // With no cache on disk, which could hide a compilation.
    let host = callward::Host::builder(&folder)
        .on_compile(move |_| _ = counter.fetch_add(1, Ordering::Relaxed))
        .load()?;
    let before = compiled.load(Ordering::Relaxed);
    let edits: Vec<_> = (1..50).map(|tool| work::rules_for(tool).1).collect();
    let edit = |text: &String| {
        std::fs::write(folder.path().join(work::rules_for(0).0), text)?;
        host.reload()
            .error()
            .map_or(Ok(true), |error| Err(error.clone().into()))
    };
    compare(
        "Editing one of 20 CEL policies",
        1,
        vec![engine("Loading again", &edits, edit)],
    )?;
    print_figure(
        "",
        "Components compiled",
        compiled.load(Ordering::Relaxed) - before,
    );
    Ok(())
}
