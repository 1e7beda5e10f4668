//! A fresh instance for each call: with a costly configuration, and against wasmtime alone.

use anyhow::Result;
use callward::Event;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Enabled, PoolingAllocationConfig, Store};

use crate::table::Work;
use crate::timing::{Engine, compare, engine, is_allowed, ours};
use crate::work;

mod bindings {
    wasmtime::component::bindgen!({ path: "../../../wit", world: "policy" });
}
use bindings::callward::policy::types as wit;

const POLICY: &[u8] = include_bytes!("../../../../tests/fixtures/refund-guard.wasm");

pub(crate) fn costly_configuration() -> Result<()> {
    const NONE: &str = "callward, with an empty one";
    let host = |entries: usize| {
        let rule = "event.data.arguments.query in config.list ? {'result': 'DENY'} : {}";
        let settings = "isolation = 'fresh'\n[data]\nlist = 'list.txt'";
        let list: String = (0..entries).map(|it| format!("entry {it}\n")).collect();
        let files = [("a.cel", rule), ("a.toml", settings), ("list.txt", &list)];
        work::host(&files.map(|(name, text)| (name.into(), text.into())).into())
    };
    let (large, none) = (host(100_000)?, host(0)?);
    let events = work::mixed_calls("s");
    let engines = vec![
        ours("callward", &large, &events),
        ours(NONE, &none, &events),
    ];
    let work = Work::new("A fresh instance with a data file of 100,000 entries").at_most(2.0, NONE);
    compare(&work, events.len(), engines)
}

/// The policy abstains on this tool without reading anything, so that starting it is the whole
/// cost.
pub(crate) fn instance() -> Result<()> {
    let folder = work::folder(&vec![(
        "a.toml".to_owned(),
        "[config]\nask_above = 1\nbudget = 2".to_owned(),
    )])?;
    std::fs::write(folder.path().join("a.wasm"), POLICY)?;
    let host = work::builder(&folder).load()?;
    let event = Event::from_json(work::call("other", 0, "s"));
    let sandbox_only = |_| {
        let decision = host.evaluate(&event);
        Ok((is_allowed(&decision)?, decision.steps()[0].time()))
    };

    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(1 << 20)
        .table_keep_resident(1 << 16)
        .pagemap_scan(Enabled::Auto);
    let engines = vec![
        Engine("callward".to_owned(), Box::new(sandbox_only)),
        bare(
            "wasmtime, with a tuned pool",
            Config::new().consume_fuel(true).allocation_strategy(pool),
        )
        .map_err(plain)?,
        bare(
            "wasmtime, with its defaults",
            Config::new().consume_fuel(true),
        )
        .map_err(plain)?,
    ];
    compare(
        &Work::new("A fresh instance of a small Rust policy"),
        1,
        engines,
    )
}

fn bare(name: &str, config: &Config) -> wasmtime::Result<Engine<'static>> {
    let wasmtime = wasmtime::Engine::new(config)?;
    let component = Component::from_binary(&wasmtime, POLICY)?;
    let mut linker = Linker::new(&wasmtime);
    linker.define_unknown_imports_as_traps(&component)?;
    let prepared = bindings::PolicyPre::new(linker.instantiate_pre(&component)?)?;
    let config = r#"{"ask_above":1,"budget":2}"#.to_owned();
    let event = wit::Event {
        phase: wit::Phase::ToolCall,
        turn: wit::Turn {
            session: "s".into(),
            id: "t0".into(),
            agents: Vec::new(),
            interactive: true,
            background: false,
        },
        tool: Some(wit::Tool {
            name: "other".into(),
            server: String::new(),
        }),
    };
    let call = move || {
        let mut store = Store::new(&wasmtime, ());
        store.set_fuel(1 << 30)?;
        let policy = prepared.instantiate(&mut store)?;
        let guard = policy.callward_policy_guard();
        guard
            .call_configure(&mut store, &config, &[event.phase])?
            .map_err(|problems| wasmtime::format_err!("{problems:?}"))?;
        wasmtime::Result::Ok(
            guard
                .call_evaluate(&mut store, &event)?
                .is_ok_and(|verdict| verdict.outcome == wit::Outcome::Abstain),
        )
    };
    Ok(engine(name, &[()], move |()| call().map_err(plain)))
}

fn plain(error: wasmtime::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}
