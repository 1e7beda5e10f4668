//! The host: a loaded folder, a store, and the ways to ask them.
//!
//! [`evaluate`] never waits for a person, [`settle`] waits for an approver, and [`guard`] also
//! runs the tool. Each is built on the one before.

mod builder;
mod cache_dir;
mod evaluate;
#[cfg(test)]
mod failing_steps;
mod guard;
mod reload;
mod settle;
mod states;
mod status;
mod telemetry;
mod upkeep;
#[cfg(feature = "watch")]
mod watch;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::approval::{AnyApprover, Approver};
use crate::folder::{LoadError, PolicyInfo};
use crate::store::Store;
pub use builder::HostBuilder;
pub use cache_dir::user_cache_dir;
pub use guard::Guarded;
use reload::Current;
pub use states::PolicyState;
pub use status::Status;
use upkeep::Upkeep;
#[cfg(feature = "watch")]
pub use watch::Watcher;

/// Judges events with the policies of a folder, and of any that are [on top](HostBuilder::also).
///
/// It is cheap to clone, and clones share everything. Any number of threads can evaluate at once.
///
/// ```
/// use callward::{Answer, Event, Host, Turn, Verdict};
/// use serde_json::json;
///
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("deploy.cel"), r#"{"result": "ASK"}"#)?;
/// let host = Host::load(&folder)?;
/// let call = Event::tool_call(&Turn::interactive("s1"), "deploy", json!({"to": "production"}));
///
/// let decision = host.evaluate(&call);
/// assert_eq!(decision.result(), Verdict::Ask);
/// if let Some(approval) = decision.approval() {
///     host.store().answer(approval.id(), &Answer::approve())?;
/// }
/// assert!(host.evaluate(&call).is_allowed());
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone)]
pub struct Host {
    current: Arc<Current>,
    store: Store,
    upkeep: Arc<Upkeep>,
    answering: Answering,
}

/// How an ASK gets its answer.
#[derive(Clone)]
enum Answering {
    /// It is stored as a pending approval, which someone answers later.
    Later,
    /// It is stored, and `settle` and `guard` wait for this approver.
    Approver(Arc<dyn AnyApprover>),
    /// The agent's runtime asks a person by itself.
    Runtime,
}

impl Host {
    fn new(current: Current, store: Store) -> Self {
        Self {
            current: Arc::new(current),
            store,
            upkeep: Arc::default(),
            answering: Answering::Later,
        }
    }

    /// Loads a policies folder, with a store in memory and no cache on disk.
    ///
    /// Use [`builder`](Self::builder) for other settings.
    ///
    /// # Errors
    ///
    /// Fails with every problem in the folder, if it has any. A folder loads whole or not at all.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::builder(folder).load()
    }

    /// Starts to set up a host for a policies folder.
    pub fn builder(folder: impl AsRef<Path>) -> HostBuilder {
        HostBuilder::new(folder.as_ref())
    }

    /// Returns the same host, with an approver to put each ASK to.
    ///
    /// [`settle`](Self::settle) and [`guard`](Self::guard) then wait for its answer. By default
    /// there is no approver, and they return the ASK with its pending approval.
    #[must_use]
    pub fn with_approver(&self, approver: impl Approver) -> Self {
        Self {
            answering: Answering::Approver(Arc::new(approver)),
            ..self.clone()
        }
    }

    /// Returns the same host, for a runtime that asks people by itself.
    ///
    /// An ASK then leaves no pending approval. Its updates are held until you
    /// [`confirm`](Self::confirm) that the call went ahead. This takes the place of an approver.
    #[must_use]
    pub fn with_runtime_asking(&self) -> Self {
        Self {
            answering: Answering::Runtime,
            ..self.clone()
        }
    }

    /// Returns a host with the same policies and another store.
    #[must_use]
    pub fn with_store(&self, store: Store) -> Self {
        Self {
            store,
            upkeep: Arc::default(),
            ..self.clone()
        }
    }

    /// Returns the host's store, which holds its approvals, records and sessions.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Returns the digest of the loaded folder. It changes whenever a policy or a setting does.
    pub fn revision(&self) -> String {
        self.current.snapshot.load().revision.as_str().to_owned()
    }

    /// Returns the loaded policies, in the order that they run.
    pub fn policies(&self) -> Vec<PolicyInfo> {
        let snapshot = self.current.snapshot.load();
        let policies = snapshot.folders().flat_map(|folder| folder.policies.iter());
        policies.map(|policy| PolicyInfo::of(policy)).collect()
    }

    /// Loads the folder again, and blocks until that is done.
    ///
    /// Only the policies that have changed are compiled and configured. State and approvals are
    /// kept. If the folder does not load, the last good revision stays in force, and the status
    /// has the [error](Status::error).
    pub fn reload(&self) -> Status {
        self.current.reload()
    }

    /// Returns which revision is in force, and whether the last reload failed.
    pub fn status(&self) -> Status {
        self.current.status()
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("revision", &self.revision())
            .field("store", self.store())
            .finish_non_exhaustive()
    }
}
