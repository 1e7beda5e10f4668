//! The approvals and remembered answers that bear on one call, as a decision reads and writes them.

use std::time::Duration;

use super::binding::Binding;
use super::expiry::put_approvals;
use super::rules::{self, Question, Settlement};
use super::stored::StoredAnswer;
use super::stored::StoredApproval;
use super::{Approval, ApprovalStatus, Asked, RuleId};
use crate::facts::Facts;
use crate::fault::Fault;
use crate::id::random_id;
use crate::mask::{Masker, masked};
use crate::store::{Key, StoreError, Transaction};
use crate::view::View;

pub(super) fn read_approvals(
    transaction: &Transaction,
    key: &Key,
) -> Result<Vec<StoredApproval>, StoreError> {
    let copy_number = transaction.backend.open().copy_number();
    let mut all: Vec<_> = transaction
        .list::<StoredApproval>(key)?
        .into_iter()
        .map(|stored| stored.in_copy(copy_number))
        .collect();
    for stored in &mut all {
        RuleId::fill_in(&mut stored.rules, &stored.approval.asks, transaction);
    }
    Ok(all)
}

pub(super) fn read_remembered(
    transaction: &Transaction,
    key: &Key,
) -> Result<Vec<StoredAnswer>, StoreError> {
    let mut all: Vec<StoredAnswer> = transaction.list(key)?;
    for stored in &mut all {
        RuleId::fill_in(&mut stored.rules, &stored.answer.asks, transaction);
    }
    Ok(all)
}

/// The answers about a call's tool: its session's, and those widened to its actor. With no session there are none.
pub(super) fn remembered_about(
    transaction: &Transaction,
    binding: &Binding,
    session: &str,
    actor: &str,
) -> Result<Vec<StoredAnswer>, StoreError> {
    if session.is_empty() {
        return Ok(Vec::new());
    }

    let mut remembered = read_remembered(
        transaction,
        &Key::remembered(Key::session_owner(session), &binding.subject),
    )?;
    if !actor.is_empty() {
        remembered.extend(read_remembered(
            transaction,
            &Key::remembered(Key::actor_owner(actor), &binding.subject),
        )?);
    }
    Ok(remembered)
}

pub(crate) struct Ledger<'a> {
    view: &'a View,
    facts: &'a Facts,
    asks: &'a [Asked],
    binding: Binding,
    key: Key,
    stored: Vec<StoredApproval>,
    remembered: Vec<StoredAnswer>,
    /// See [`Binding::of_version_1`].
    rejected_in_version_1: Vec<StoredApproval>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn open(view: &'a View, asks: &'a [Asked]) -> Result<Self, Fault> {
        let facts = view.facts()?;
        let (binding, turn, transaction) =
            (Binding::of(view, facts), &view.turn, &view.transaction);
        let key = Key::approvals(turn.session(), &binding.call);
        let mut remembered = remembered_about(transaction, &binding, turn.session(), turn.actor())?;
        let mut rejected_in_version_1 = Vec::new();
        if let Some(old) = Binding::of_version_1(view, facts) {
            rejected_in_version_1 =
                read_approvals(transaction, &Key::approvals(turn.session(), &old.call))?;
            rejected_in_version_1.retain(|stored| {
                stored.binding == old && stored.approval.status == ApprovalStatus::Rejected
            });
            for no in remembered
                .iter_mut()
                .filter(|stored| !stored.answer.approved)
            {
                if no.arguments.as_ref() == Some(&old.arguments) {
                    no.arguments = Some(binding.arguments.clone());
                }
            }
        }
        let stored = read_approvals(transaction, &key)?;
        Ok(Self {
            view,
            facts,
            asks,
            binding,
            key,
            stored,
            remembered,
            rejected_in_version_1,
        })
    }

    pub(crate) fn settlement(&self) -> Settlement {
        let question = Question {
            asks: self.asks,
            arguments: &self.binding.arguments,
            has_unknown_facts: !self.facts.unknown.is_empty(),
            now: self.view.time,
        };
        let own = self
            .stored
            .iter()
            .filter(|stored| stored.binding == self.binding);
        let own: Vec<_> = own.chain(&self.rejected_in_version_1).collect();
        rules::settle(&question, &own, &self.remembered)
    }

    /// Removes this call's approvals, so that none can be answered or used again. Rejections stay.
    pub(crate) fn close(&mut self) -> Result<(), StoreError> {
        self.stored.retain(|stored| {
            stored.binding != self.binding || stored.approval.status == ApprovalStatus::Rejected
        });
        put_approvals(&self.view.transaction, &self.key, &self.stored)
    }

    /// Stores a new pending approval.
    pub(crate) fn ask(
        &mut self,
        timeout: Duration,
        masker: &Masker,
    ) -> Result<Approval, StoreError> {
        let View {
            turn,
            payload,
            time,
            ..
        } = self.view;
        let approval = Approval {
            id: self
                .binding
                .call
                .chars()
                .take(Key::APPROVAL_DIGITS)
                .chain(random_id::<3>().chars())
                .collect(),
            status: ApprovalStatus::Pending,
            created_at: *time,
            expires_at: time.after(timeout),
            asks: self.asks.iter().map(|asked| asked.shown.clone()).collect(),
            phase: payload.phase,
            tool: payload.tool.as_ref().map(|tool| tool.map_names(masked)),
            call_id: self.view.call_id.as_deref().map(masked),
            session: turn.session().to_owned(),
            actor: masked(turn.actor()),
            agents: turn.agents().iter().map(|agent| masked(agent)).collect(),
            cwd: masked(turn.text("cwd")),
            data: masker.payload(payload),
            request_data: payload.request_data.as_ref().map(|call| masker.whole(call)),
            facts: masker.facts(self.facts),
            answered_by: None,
            message: None,
        };
        self.stored.push(StoredApproval {
            approval: approval.clone(),
            binding: self.binding.clone(),
            rules: self.asks.iter().map(|asked| asked.id.clone()).collect(),
            actor: turn.actor().to_owned(),
            tenant: self.view.transaction.tenant.clone(),
            answered_in: 0,
        });
        put_approvals(&self.view.transaction, &self.key, &self.stored)?;
        Ok(approval)
    }
}
