//! The approvals and remembered answers that bear on one call, as a decision reads and writes them.

use std::time::Duration;

use serde_json::json;

use super::attempt::{Attempt, Spent};
use super::binding::Binding;
use super::entries::{put_approvals, read_approvals, remembered_about};
use super::rules::{self, Question, Resolution};
use super::stored::{StoredAnswer, StoredApproval};
use super::{Approval, ApprovalStatus, Asked, RuleId};
use crate::fault::Fault;
use crate::id::random_bytes;
use crate::mask::{EventSecrets, Masker, masked};
use crate::store::{Key, StoreError};
use crate::view::View;

/// The random part of an approval's id, which tells apart two approvals of one call.
const ID_SUFFIX_BYTES: usize = 3;

pub(crate) struct Ledger<'a> {
    view: &'a View,
    asks: &'a [Asked],
    binding: Binding,
    /// The entry that holds this call's approvals.
    key: Key,
    /// What that entry holds. Keys are short, so other calls' approvals can be among them.
    stored: Vec<StoredApproval>,
    remembered: Vec<StoredAnswer>,
    /// See [`Binding::of_version_1`].
    rejected_in_version_1: Vec<StoredApproval>,
    /// Set if other hosts may judge this attempt too.
    attempt: Option<Attempt>,
    /// The yeses that they have used for it.
    spent: Option<Spent>,
}

impl<'a> Ledger<'a> {
    /// Reads what the store holds about a call, for the rules that ask about it.
    pub(crate) fn open(
        view: &'a View,
        asks: &'a [Asked],
        attempt: Option<Attempt>,
    ) -> Result<Self, Fault> {
        let View {
            turn, transaction, ..
        } = view;
        let facts = view.facts()?;
        let binding = Binding::of(view, facts);
        let key = Key::approvals(turn.session(), &binding.call);
        let mut ledger = Self {
            view,
            asks,
            remembered: remembered_about(transaction, &binding, turn.session(), turn.actor())?,
            stored: read_approvals(transaction, &key)?,
            rejected_in_version_1: Vec::new(),
            binding,
            key,
            attempt,
            spent: None,
        };
        if let Some(old) = Binding::with_prose(view, facts) {
            ledger.add_answers_with_prose(old)?;
        }
        if let Some(attempt) = &ledger.attempt {
            ledger.spent = attempt.spent_by_others(transaction, &ledger.spent_key())?;
        }
        if let Some(old) = Binding::of_version_1(view, facts) {
            ledger.add_rejections_of_version_1(&old)?;
        }
        Ok(ledger)
    }

    /// Makes what was stored under the binding with this call's prose hold for it still.
    fn add_answers_with_prose(&mut self, old: Binding) -> Result<(), StoreError> {
        let both = [self.binding.arguments.clone(), old.arguments.clone()];
        let key = Key::approvals(self.view.turn.session(), &old.call);
        let stored = read_approvals(&self.view.transaction, &key)?;
        // An approval's id names its entry, so it cannot be moved.
        if stored.iter().any(|stored| stored.binding == old) {
            self.binding = old;
            self.key = key;
            self.stored = stored;
        }
        for stored in &mut self.remembered {
            if stored
                .arguments
                .as_ref()
                .is_some_and(|own| both.contains(own))
            {
                stored.arguments = Some(self.binding.arguments.clone());
            }
        }
        Ok(())
    }

    /// Makes each no that was stored under this call's old binding hold for it still.
    fn add_rejections_of_version_1(&mut self, old: &Binding) -> Result<(), StoreError> {
        let key = Key::approvals(self.view.turn.session(), &old.call);
        self.rejected_in_version_1 = read_approvals(&self.view.transaction, &key)?;
        self.rejected_in_version_1.retain(|stored| {
            stored.binding == *old && stored.approval.status == ApprovalStatus::Rejected
        });
        for stored in &mut self.remembered {
            if !stored.answer.approved && stored.arguments.as_ref() == Some(&old.arguments) {
                stored.arguments = Some(self.binding.arguments.clone());
            }
        }
        Ok(())
    }

    pub(crate) fn resolution(&self) -> Resolution {
        let question = Question {
            asks: self.asks,
            arguments: &self.binding.arguments,
            now: self.view.transaction.now,
        };
        let own: Vec<_> = self.own().chain(&self.rejected_in_version_1).collect();
        rules::resolve(&question, &own, &self.remembered)
    }

    /// The newest approval of this very call that has no answer, and has not expired.
    pub(crate) fn waiting(&self) -> Option<&Approval> {
        let approvals = self.own().map(|stored| &stored.approval);
        let now = self.view.transaction.now;
        approvals.filter(|approval| approval.is_waiting(now)).last()
    }

    /// What the id of each approval of this very call starts with.
    pub(crate) fn id_prefix(&self) -> String {
        self.binding
            .call
            .chars()
            .take(Key::APPROVAL_DIGITS)
            .collect()
    }

    /// The approvals of this very call.
    fn own(&self) -> impl Iterator<Item = &StoredApproval> {
        let spent = self.spent.iter().flat_map(|spent| &spent.approvals);
        let all = self.stored.iter().chain(spent);
        all.filter(|stored| stored.binding == self.binding)
    }

    fn spent_key(&self) -> Key {
        Key::spent(self.view.turn.session(), &self.binding.call)
    }

    /// Uses up the yeses that let the call go ahead.
    pub(crate) fn use_up(&mut self) -> Result<(), StoreError> {
        if let Some(attempt) = &self.attempt {
            let mut yeses = self.stored.clone();
            yeses.retain(|stored| {
                stored.binding == self.binding && stored.approval.status == ApprovalStatus::Approved
            });
            let key = self.spent_key();
            attempt.spend(&self.view.transaction, &key, self.spent.take(), yeses)?;
        }
        self.close()
    }

    /// Removes this call's approvals, so that none can be answered or used again.
    ///
    /// Rejections stay, and so does a question that another host may still need answered.
    pub(crate) fn close(&mut self) -> Result<(), StoreError> {
        let now = self.view.transaction.now;
        let is_asked = |rule: &RuleId| self.asks.iter().any(|asked| rule.answers(&asked.id));
        let is_for_others = |stored: &StoredApproval| {
            self.attempt.is_some()
                && stored.approval.is_waiting(now)
                && !stored.rules.iter().all(is_asked)
        };
        self.stored.retain(|stored| {
            stored.binding != self.binding
                || stored.approval.status == ApprovalStatus::Rejected
                || is_for_others(stored)
        });
        put_approvals(&self.view.transaction, &self.key, &self.stored)
    }

    /// Stores a pending approval, which expires after `timeout`.
    ///
    /// If another host has just stored one for the same attempt, that one takes these rules too.
    pub(crate) fn ask(&mut self, timeout: Duration, masker: &Masker) -> Result<Approval, Fault> {
        let transaction = &self.view.transaction;
        let attempt = self.attempt.as_ref().map(|attempt| attempt.id.clone());
        let shared = self.stored.iter().position(|stored| {
            stored.binding == self.binding
                && stored.approval.is_waiting(transaction.now)
                && stored.attempt.is_some()
                && stored.attempt == attempt
        });
        let mut stored = match shared {
            Some(index) => self.stored.remove(index),
            None => StoredApproval {
                approval: self.new_approval(timeout, masker)?,
                binding: self.binding.clone(),
                rules: Vec::new(),
                actor: self.view.turn.actor().to_owned(),
                tenant: transaction.tenant.clone(),
                answered_in: 0,
                has_unknown_facts: false,
                attempt,
            },
        };
        for asked in self.asks {
            stored.add_rule(&asked.id, &asked.shown);
            stored.has_unknown_facts |= asked.has_unknown_facts;
        }
        if self.attempt.is_some() {
            self.add_rules_of_other_hosts(&mut stored);
        }
        let approval = stored.approval.clone();
        self.stored.push(stored);
        put_approvals(transaction, &self.key, &self.stored)?;
        Ok(approval)
    }

    /// This attempt is blocked, and may use up another host's yes all the same. So the new approval
    /// must answer that host too, or the two would take turns to ask.
    fn add_rules_of_other_hosts(&self, new: &mut StoredApproval) {
        for earlier in self.own() {
            let approval = &earlier.approval;
            let is_rejected = approval.status == ApprovalStatus::Rejected;
            if is_rejected || approval.has_expired(self.view.transaction.now) {
                continue;
            }
            for (rule, shown) in earlier.rules.iter().zip(&approval.asks) {
                new.add_rule(rule, shown);
            }
        }
    }

    /// An approval of this call that asks for no rule yet.
    fn new_approval(&self, timeout: Duration, masker: &Masker) -> Result<Approval, Fault> {
        let View { turn, payload, .. } = self.view;
        let now = self.view.transaction.now;
        // The id starts as the entry's key does, so that an approval can be found by its id alone.
        let suffix = hex::encode(random_bytes::<ID_SUFFIX_BYTES>()?);
        let request_data = payload.request_data.as_ref();
        Ok(Approval {
            id: self.id_prefix() + &suffix,
            status: ApprovalStatus::Pending,
            created_at: now,
            expires_at: now.after(timeout),
            asks: Vec::new(),
            phase: payload.phase,
            tool: payload.tool.as_ref().map(|tool| tool.map_names(masked)),
            call_id: self.view.call_id.as_deref().map(masked),
            session: turn.session().to_owned(),
            actor: masked(turn.actor()),
            agents: turn.agents().iter().map(|agent| masked(agent)).collect(),
            cwd: masked(turn.text("cwd")),
            workspace: masked(turn.text("workspace")),
            harness: masked(turn.text("harness")),
            namespace: self.view.transaction.tenant.namespace.to_string(),
            data: masker.data(&payload.data, EventSecrets::in_data_of(payload)),
            request_data: request_data.map(|call| masker.data(call, EventSecrets::Ignore)),
            facts: json!(masker.facts(self.view.facts_as_data()?)),
            answered_by: None,
            message: None,
        })
    }
}
