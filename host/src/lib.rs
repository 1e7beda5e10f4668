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

// Data flows one way: event, catalogue, facts, folder, sandbox, decide, approval, then store and audit.
mod approval;
mod audit;
mod builder;
mod catalogue;
mod decide;
mod event;
mod facts;
#[cfg(test)]
mod failing_steps;
mod fault;
mod folder;
mod fork;
mod guard;
mod host;
mod reload;
mod sandbox;
mod state;
mod store;
mod telemetry;
mod time;
mod upkeep;
#[cfg(feature = "watch")]
mod watch;

pub use approval::{
    Answer, Approval, ApprovalError, ApprovalStatus, Approver, Ask, Remember, Remembered,
};
pub use audit::{Record, RecordFilter};
pub use builder::{HostBuilder, user_cache_dir};
pub use decide::{Cause, Decision, DryRun, Step, Verdict};
pub use event::{Event, MAX_EVENT_BYTES, Phase, Tool, Turn};
pub use folder::{ComponentInfo, LoadError, PolicyInfo, Problem};
pub use guard::Guarded;
pub use host::Host;
pub use reload::Status;
pub use state::{State, Updates};
pub use store::{Store, StoreError};
pub use time::Clock;
#[cfg(feature = "watch")]
pub use watch::Watcher;
