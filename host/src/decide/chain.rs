//! Runs one folder's policies in order, each on the payload that those before it left.

use std::sync::Arc;

use super::combine::{self, Combined};
use super::judge::judge;
use super::judgement::{Judgement, Pass};
use super::plan::Selection;
use crate::folder::{Folder, Policy};
use crate::view::View;

/// What the policies of one folder made of an event.
pub(super) struct Chain<'a> {
    pub(super) folder: &'a Folder,
    /// In name order, with a policy's second pass after its first, and the monitors last.
    pub(super) judgements: Vec<Judgement<'a>>,
    /// The event with the payload that they left.
    pub(super) view: Arc<View>,
}

impl<'a> Chain<'a> {
    pub(super) fn run(selection: &Selection<'a>, view: View) -> Self {
        let policies = &selection.policies;
        let mut chain = Self::new(selection, view);
        for policy in policies {
            if !policy.is_monitor {
                chain.first_pass(policy);
            }
        }
        chain.second_pass();
        for policy in policies {
            if policy.is_monitor {
                chain.monitor(policy);
            }
        }
        chain
    }

    /// Has a folder judge the payload that a later folder left. It cannot replace that again.
    pub(super) fn run_again(selection: &Selection<'a>, view: View) -> Self {
        let mut chain = Self::new(selection, view);
        let deadline = chain.view.transaction.deadline();
        for policy in &selection.policies {
            if !policy.is_monitor {
                let (judgement, _) = judge(policy, &chain.view, deadline, Pass::Second);
                chain.judgements.push(judgement);
            }
        }
        chain
    }

    /// The folder's own verdict.
    pub(super) fn combined(&self) -> Combined<'_> {
        let default = self.folder.settings.default;
        combine::combine(&self.judgements, self.view.payload.phase, default)
    }

    fn new(selection: &Selection<'a>, view: View) -> Self {
        Self {
            folder: selection.folder,
            judgements: Vec::with_capacity(selection.policies.len()),
            view: Arc::new(view),
        }
    }

    fn first_pass(&mut self, policy: &'a Policy) {
        let deadline = self.view.transaction.deadline();
        let (judgement, replacement) = judge(policy, &self.view, deadline, Pass::First);
        if let Some(payload) = replacement {
            self.view = Arc::new(self.view.with_payload(payload));
            for earlier in &mut self.judgements {
                earlier.is_superseded = true;
            }
        }
        self.judgements.push(judgement);
    }

    /// Has each policy that saw an earlier payload judge the final one, which is what will run.
    fn second_pass(&mut self) {
        if !self.judgements.iter().any(|first| first.is_superseded) {
            return;
        }
        let deadline = self.view.transaction.deadline();
        for first in std::mem::take(&mut self.judgements) {
            let policy = first.policy;
            let is_superseded = first.is_superseded;
            self.judgements.push(first);
            if is_superseded {
                // A replacement in this pass is a fault, so there is none to take up.
                let (second, _) = judge(policy, &self.view, deadline, Pass::Second);
                self.judgements.push(second);
            }
        }
    }

    /// A monitor must change nothing. So its replacement is dropped, and its time does not count.
    fn monitor(&mut self, policy: &'a Policy) {
        let deadline = self.view.transaction.deadline();
        let start = deadline.now();
        let own_deadline = deadline.without_time_limit();
        let (judgement, _) = judge(policy, &self.view, &own_deadline, Pass::Monitor);
        deadline.extend(deadline.now().saturating_duration_since(start));
        self.judgements.push(judgement);
    }
}
