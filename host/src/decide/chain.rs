//! Runs the policies in order, each on the payload that those before it left.

use std::sync::Arc;

use super::judge::judge;
use super::judgement::{Judgement, Pass};
use crate::folder::Policy;
use crate::view::View;

/// What all the policies made of an event.
pub(super) struct Chain<'a> {
    /// In name order, with a policy's second pass after its first, and the monitors last.
    pub(super) judgements: Vec<Judgement<'a>>,
    /// The event with its final payload.
    pub(super) view: Arc<View>,
}

impl<'a> Chain<'a> {
    pub(super) fn run(policies: &[&'a Policy], view: View) -> Self {
        let mut chain = Self {
            judgements: Vec::with_capacity(policies.len()),
            view: Arc::new(view),
        };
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
