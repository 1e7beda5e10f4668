//! The events that a host was loaded for, if it was not loaded for all.

use std::sync::LazyLock;

use super::fingerprint::Stamp;
use super::{Snapshot, known_tool};
use crate::event::{Event, Payload, Phase, Tool};
use crate::fault::Fault;
use crate::sandbox::Builtin;
use crate::verdict::Cause;

/// The phase and the tool of each. See [`HostBuilder::only_for`](crate::HostBuilder::only_for).
#[derive(Clone, Default)]
pub(crate) struct Expected(Vec<(Phase, Option<Tool>)>);

impl Expected {
    /// A malformed event adds nothing, since no policy judges it.
    pub(crate) fn add(&mut self, event: &Event) {
        if let Ok(payload) = &event.payload {
            self.0.push((payload.phase, known_tool(payload).cloned()));
        }
    }

    /// Whether one of them is in these phases, and has a tool that `admits` takes.
    pub(super) fn any(&self, phases: &[Phase], admits: impl Fn(Option<&Tool>) -> bool) -> bool {
        let mut events = self.0.iter();
        events.any(|(phase, tool)| phases.contains(phase) && admits(tool.as_ref()))
    }

    /// Tells this build of callward from others of the same version. What one build has saved about
    /// a policy is of no use to the next, which may check or configure it differently.
    pub(super) fn program() -> &'static str {
        static PROGRAM: LazyLock<String> = LazyLock::new(|| {
            let file = std::env::current_exe().and_then(std::fs::metadata);
            let stamp = file.as_ref().map(Stamp::of).ok();
            let interpreters = super::language::interpreters();
            let builtins = Builtin::all().chain(interpreters).map(Builtin::digest);
            format!("{stamp:?} {:?}", Vec::from_iter(builtins))
        });
        &PROGRAM
    }
}

impl Snapshot {
    /// Fails if the policies that judge this payload may not have been loaded.
    pub(crate) fn check_expected(&self, payload: &Payload) -> Result<(), Fault> {
        let is_same = |tool: Option<&Tool>| tool == known_tool(payload);
        match &self.expected {
            Some(expected) if !expected.any(&[payload.phase], is_same) => {
                let message = "This host was loaded only for events of another phase or tool.";
                Err(Fault::of_host(Cause::Refused, message))
            }
            _ => Ok(()),
        }
    }

    /// The same for confirming, which may have the policies of a result's call judge it again.
    pub(crate) fn check_expected_to_confirm(&self, payload: &Payload) -> Result<(), Fault> {
        self.check_expected(payload)?;
        let call = payload.call_of_result();
        call.map_or(Ok(()), |call| self.check_expected(&call))
    }
}
