//! A policy host for AI agents.
//!
//! Before an agent's request, tool call or result goes ahead, its runtime asks a [`Host`] and gets
//! ALLOW, ASK or DENY. The policies are WebAssembly components and CEL expressions in a folder.
//! Each runs in a sandbox, and any fault is a DENY: evaluating never fails and never panics.
//!
//! ```
//! use callward::{Event, Host, Turn, Verdict};
//! use serde_json::json;
//!
//! # let folder = tempfile::tempdir()?;
//! # std::fs::write(folder.path().join("git.cel"), r#"{"result": "ASK"}"#)?;
//! let host = Host::load(&folder)?;
//! let turn = Turn::interactive("session-1");
//! let decision = host.evaluate(&Event::tool_call(&turn, "Bash", json!({"command": "git push"})));
//! assert_eq!(decision.result(), Verdict::Ask);
//! # Ok::<(), anyhow::Error>(())
//! ```
//!
//! [`Host::guard`] does all that one tool call needs. A [`Store`] keeps state, approvals and the
//! audit log, in memory, in SQLite or in PostgreSQL.

// The modules form layers, which docs/architecture.md describes and tests/e2e/layers.rs enforces.
pub mod access;
mod approval;
mod audit;
mod blocking;
mod catalogue;
mod deadline;
mod decide;
mod event;
mod facts;
mod fault;
mod folder;
mod fork;
mod host;
mod id;
mod mask;
mod sandbox;
mod state;
mod store;
mod time;
mod verdict;
mod view;

pub use approval::{
    Answer, Approval, ApprovalError, ApprovalStatus, Approver, Ask, Remember, Remembered,
};
pub use decide::{Decision, DryRun, Step};
pub use event::{Event, MAX_EVENT_BYTES, Phase, Tool, Turn};
pub use folder::{ComponentInfo, LoadError, PolicyInfo, Problem};
pub use fork::ignore_forks;
#[cfg(feature = "watch")]
pub use host::Watcher;
pub use host::{Guarded, Host, HostBuilder, PolicyState, Status, user_cache_dir};
pub use state::{State, Updates};
pub use store::{Record, RecordFilter, Store, StoreError};
pub use time::Clock;
pub use verdict::{Cause, Verdict};
