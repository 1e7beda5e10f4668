//! callward's API as JSON requests and replies, which the Python and C bindings share.
//!
//! It holds no policy logic. `docs/c.md` lists the operations.

mod store;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Mutex;

use callward::{
    ApprovalError, Decision, Event, Host, LoadError, State, Store, StoreError, Watcher,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use store::{answer_of, call_store};

/// Why an operation failed.
#[derive(Debug)]
pub struct Failure {
    /// `load`, `store`, `approval`, `request` or `internal`.
    pub kind: &'static str,
    /// For a person.
    pub message: String,
}

macro_rules! failures {
    ($($error:ty => $kind:literal),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self { kind: $kind, message: error.to_string() }
            }
        }
    )*};
}

failures!(LoadError => "load", StoreError => "store", serde_json::Error => "request", std::io::Error => "internal");

impl From<ApprovalError> for Failure {
    fn from(error: ApprovalError) -> Self {
        Self {
            kind: if matches!(error, ApprovalError::Store(_)) {
                "store"
            } else {
                "approval"
            },
            message: error.to_string(),
        }
    }
}

/// Runs work so that no panic gets past it, into another language.
pub fn caught<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let failure = || Failure {
        kind: "internal",
        message: "callward itself failed. Please report it.".to_owned(),
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(failure()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    policies: PathBuf,
    store: Option<PathBuf>,
    cache: Option<Cache>,
    #[serde(default)]
    watch: bool,
    #[serde(default)]
    runtime_asks: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`cache` must be true, false or a folder")]
enum Cache {
    Usual(bool),
    Folder(PathBuf),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Judging<'a> {
    /// Not yet parsed, so that the host's own strict reader sees it. A string holds the event's JSON text.
    #[serde(borrow)]
    event: &'a RawValue,
    state: Option<State>,
}

/// A host, and the thread that watches its folder.
pub struct Opened {
    /// The host.
    pub host: Host,
    watcher: Mutex<Option<Watcher>>,
}

impl Opened {
    /// `store` is used if the options name none.
    pub fn new(options: &[u8], store: Option<Store>) -> Result<Self, Failure> {
        let options: Options = serde_json::from_slice(options)?;
        let builder = Host::builder(&options.policies);
        let builder = match options.cache {
            None | Some(Cache::Usual(true)) => builder.user_cache(),
            Some(Cache::Usual(false)) => builder,
            Some(Cache::Folder(folder)) => builder.cache_dir(folder),
        };
        let host = builder
            .store(
                options
                    .store
                    .map(Store::open)
                    .transpose()?
                    .or(store)
                    .unwrap_or_else(Store::memory),
            )
            .load()?;
        let watcher = options.watch.then(|| host.watch(|_| {})).transpose()?;
        Ok(Self {
            host: if options.runtime_asks {
                host.with_runtime_asking()
            } else {
                host
            },
            watcher: Mutex::new(watcher),
        })
    }

    /// Runs one operation of the host or of its store.
    pub fn call(&self, operation: &str, request: &[u8]) -> Result<Value, Failure> {
        let host = &self.host;
        let judging = || {
            let Judging { event, state } = serde_json::from_slice(request)?;
            let text = serde_json::from_str::<String>(event.get());
            serde_json::Result::Ok((
                Event::from_json(text.as_deref().unwrap_or(event.get())),
                state,
            ))
        };
        Ok(match operation {
            "explain" => explained(&host.evaluate(&judging()?.0)),
            "confirm" => json!(host.confirm(&judging()?.0)?),
            "dry_run" => {
                let (event, state) = judging()?;
                let run = state.as_ref().map_or_else(
                    || host.dry_run(&event),
                    |state| host.dry_run_with(&event, state),
                );
                let after = state.and_then(|state| state.updated(&run.updates));
                json!({"decision": explained(&run.decision), "updates": run.updates, "state": after})
            }
            "policies" => json!(host.policies()),
            "status" => json!(host.status()),
            "reload" => json!(host.reload()),
            "watch" => {
                let watcher = host.watch(|_| {})?;
                self.watcher
                    .lock()
                    .into_iter()
                    .zip([watcher])
                    .for_each(|(mut slot, watcher)| *slot = Some(watcher));
                Value::Null
            }
            _ => call_store(host.store(), operation, request)?,
        })
    }
}

/// A decision, with what each policy said under `policies`.
pub fn explained(decision: &Decision) -> Value {
    let with = |mut object: Value, key: &str, value: Value| {
        object
            .as_object_mut()
            .map(|fields| fields.insert(key.to_owned(), value));
        object
    };
    let steps = decision
        .steps()
        .iter()
        .map(|step| with(json!(step), "output", json!(step.output())));
    with(json!(decision), "policies", steps.collect())
}
