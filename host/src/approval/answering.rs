//! Stores a person's answer to an approval, and remembers it if it is to cover later calls.

use serde::Serialize;
use serde_json::Value;

use super::entries::{add_remembered, put_approvals, read_approvals};
use super::stored::{StoredAnswer, StoredApproval};
use super::{Answer, Approval, ApprovalError, ApprovalStatus, Ask, Remember, Remembered};
use crate::audit::{self, Action, AnswerRecord, Subject};
use crate::fault::shorten;
use crate::mask::masked;
use crate::store::{Key, Store, StoreError, Transaction};
use crate::time::Time;

/// An answer's message, and the name of who gave it, are shortened to this.
const MAX_MESSAGE_BYTES: usize = 4 << 10;

impl Store {
    /// Answers an approval, and returns it as it then stands.
    ///
    /// An answer that has not been used yet can be reversed by another. That does not touch what
    /// the first answer had remembered: [`revoke`](Self::revoke) does.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, for each of the reasons that [`ApprovalError`] lists.
    pub fn answer(&self, id: &str, answer: &Answer) -> Result<Approval, ApprovalError> {
        if answer.remember.is_none() && (answer.all_sessions || answer.lasting.is_some()) {
            return Err(ApprovalError::CannotRemember {
                why: "it does not say whether for the arguments or the tool",
            });
        }
        let (key, found) = self.find_approval(id)?.ok_or(ApprovalError::NotFound)?;
        self.atomically(&found.tenant, |transaction| {
            stage_answer(transaction, &key, id, answer)
        })
    }
}

fn stage_answer(
    transaction: &Transaction,
    key: &Key,
    id: &str,
    answer: &Answer,
) -> Result<Approval, ApprovalError> {
    let mut all = read_approvals(transaction, key)?;
    let Some(stored) = all.iter_mut().find(|stored| stored.approval.id == id) else {
        return Err(ApprovalError::NotFound);
    };
    apply(&mut stored.approval, answer, transaction.now)?;
    stored.answered_in = transaction.backend.enter().copy_number();
    if let Some(scope) = answer.remember {
        remember(transaction, stored, answer, scope)?;
    }
    let approval = stored.approval.clone();
    put_approvals(transaction, key, &all)?;
    record(transaction, &approval, answer)?;
    Ok(approval)
}

fn apply(approval: &mut Approval, answer: &Answer, now: Time) -> Result<(), ApprovalError> {
    if approval.has_expired(now) {
        return Err(ApprovalError::Expired);
    }
    if answer.only_if_pending && approval.status != ApprovalStatus::Pending {
        return Err(ApprovalError::Answered);
    }
    if answer
        .rules_shown
        .is_some_and(|shown| shown != approval.asks.len())
    {
        return Err(ApprovalError::Changed);
    }
    // A rejection outlasts the deadline, so a yes that takes its place then gets a new one.
    if answer.approved && now >= approval.expires_at {
        let timeout = approval.expires_at.since(approval.created_at);
        approval.created_at = now;
        approval.expires_at = now.after(timeout);
    }
    approval.status = if answer.approved {
        ApprovalStatus::Approved
    } else {
        ApprovalStatus::Rejected
    };
    let for_people = |text: &str| shorten(masked(text), MAX_MESSAGE_BYTES);
    approval.answered_by = answer.by.as_deref().map(for_people);
    approval.message = answer.message.as_deref().map(for_people);
    Ok(())
}

fn remember(
    transaction: &Transaction,
    stored: &StoredApproval,
    answer: &Answer,
    scope: Remember,
) -> Result<(), ApprovalError> {
    let approval = &stored.approval;
    approval.check_remembering(scope, answer.all_sessions)?;
    let (arguments, data) = match scope {
        Remember::Arguments => (
            Some(stored.binding.arguments.clone()),
            audit::excerpt(transaction, approval.data.node()),
        ),
        Remember::Tool => (None, Value::Null),
    };
    let (owner, session) = if answer.all_sessions {
        (Key::actor_owner(&stored.actor), None)
    } else {
        let session = &approval.session;
        (Key::session_owner(session), Some(session.clone()))
    };
    let remembered = StoredAnswer {
        answer: Remembered {
            id: approval.id.clone(),
            approved: answer.approved,
            remember: scope,
            asks: approval.asks.clone(),
            phase: approval.phase,
            tool: approval.tool.clone(),
            session,
            actor: approval.actor.clone(),
            data,
            answered_by: approval.answered_by.clone(),
            message: approval.message.clone(),
            created_at: transaction.now,
            expires_at: answer.lasts_until(transaction.now),
        },
        rules: stored.rules.clone(),
        arguments,
        actor: stored.actor.clone(),
        tenant: stored.tenant.clone(),
    };
    let key = Key::remembered(owner, &stored.binding.subject);
    Ok(add_remembered(transaction, &key, remembered)?)
}

/// What the record of a yes or a no adds to that of any answer.
#[derive(Serialize)]
struct Details<'a> {
    all_sessions: bool,
    asks: &'a [Ask],
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remember: Option<Remember>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Time>,
}

fn record(
    transaction: &Transaction,
    approval: &Approval,
    answer: &Answer,
) -> Result<(), StoreError> {
    let action = if answer.approved {
        Action::Approve
    } else {
        Action::Reject
    };
    let record = AnswerRecord {
        subject: Subject {
            session: &approval.session,
            tool: approval.tool.as_ref(),
        },
        action,
        approval: Some(&approval.id),
        by: answer.by.as_deref(),
        details: Details {
            all_sessions: answer.all_sessions,
            asks: &approval.asks,
            call_id: approval.call_id.as_deref(),
            message: approval.message.as_deref(),
            remember: answer.remember,
            until: answer.lasts_until(transaction.now),
        },
    };
    record.stage(transaction)
}
