//! What an operator does with approvals: list, answer, widen and revoke them.

use serde_json::{Value, json};

use super::expiry::{put_approvals, put_remembered};
use super::ledger::{read_approvals, read_remembered, remembered_about};
use super::rules::{self, Question, Settlement};
use super::stored::StoredApproval;
use super::stored::{StoredAnswer, keep};
use super::{Answer, Approval, ApprovalStatus, Ask, Asked, Remember, Remembered, RuleId};
use crate::audit;
use crate::fault::shorten;
use crate::mask::masked;
use crate::store::{APPROVALS, Key, REMEMBERED, Store, StoreError, Tenant, Transaction};

const MAX_MESSAGE_BYTES: usize = 4 << 10;

/// Why an answer was refused. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ApprovalError {
    /// There is no such approval, or it has been used.
    #[error("There is no such approval. It may have been used or revoked.")]
    NotFound,
    /// It is too late. The call will be denied once, and will then ask again.
    #[error("The approval has expired.")]
    Expired,

    /// The answer cannot be remembered as it asks to be.
    #[error("The answer cannot be remembered: {why}.")]
    #[non_exhaustive]
    CannotRemember {
        /// The reason.
        why: &'static str,
    },
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Someone else answered first, and this answer was [not to reverse theirs](Answer::unless_answered).
    #[error("The approval has been answered already.")]
    Answered,
}

impl Store {
    /// The approvals that have not been used, oldest first. One that has expired is listed only until the next upkeep.
    pub fn approvals(&self) -> Result<Vec<Approval>, StoreError> {
        let copy_number = self.backend.open().copy_number();
        let stored = self
            .scan::<Vec<StoredApproval>>(APPROVALS)?
            .into_iter()
            .flat_map(|(_, stored)| stored);
        let whole = stored.filter(|stored| stored.approval.status != ApprovalStatus::Expired);
        let mut approvals: Vec<_> = whole
            .map(|stored| stored.in_copy(copy_number).approval.at(self.now()))
            .collect();
        approvals.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        Ok(approvals)
    }

    /// One approval, unless it has been used. One that has expired loses its payload, and goes after a day.
    pub fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        Ok(self
            .find_approval(id)?
            .map(|(_, stored)| stored.approval.at(self.now())))
    }

    /// The remembered answers that still hold, oldest first.
    pub fn remembered(&self) -> Result<Vec<Remembered>, StoreError> {
        let stored = self
            .scan::<Vec<StoredAnswer>>(REMEMBERED)?
            .into_iter()
            .flat_map(|(_, stored)| stored);
        let mut answers: Vec<_> = stored
            .map(|stored| stored.answer)
            .filter(|answer| answer.holds(self.now()))
            .collect();
        answers.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        Ok(answers)
    }

    /// Answers an approval, or reverses its answer if that has not been used.
    ///
    /// Reversing does not touch what the first answer had remembered: [`revoke`](Self::revoke) does.
    pub fn answer(&self, id: &str, answer: &Answer) -> Result<Approval, ApprovalError> {
        if answer.remember.is_none() && (answer.all_sessions || answer.lasting.is_some()) {
            return Err(ApprovalError::CannotRemember {
                why: "it does not say whether for the arguments or the tool",
            });
        }
        let (key, StoredApproval { tenant, .. }) =
            self.find_approval(id)?.ok_or(ApprovalError::NotFound)?;
        self.atomically(&tenant, |transaction| {
            let mut all = read_approvals(transaction, &key)?;
            let stored = all.iter_mut().find(|stored| stored.approval.id == id).ok_or(ApprovalError::NotFound)?;
            apply(&mut stored.approval, answer, transaction)?;
stored.answered_in = transaction.backend.open().copy_number();
            if let Some(scope) = answer.remember {
                remember(transaction, stored, answer, scope)?;
            }
            let approval = stored.approval.clone();
            put_approvals(transaction, &key, &all)?;
let details = json!({
                "call_id": approval.call_id, "asks": approval.asks, "message": approval.message, "remember": answer.remember,
                "all_sessions": answer.all_sessions, "until": answer.lasting.map(|time| transaction.now.after(time)),
            });
            let action = if answer.approved { "approve" } else { "reject" };
            let subject = (approval.session.as_str(), approval.tool.as_ref());
            transaction.record(audit::answer(transaction, action, Some(id), answer.by.as_deref(), subject, details));
            Ok(approval)
        })
    }

    /// Makes a remembered answer hold in all of its actor's sessions.
    pub fn widen(&self, id: &str, by: Option<&str>) -> Result<(), ApprovalError> {
        let (keys, tenant) = self.find_remembered(id)?;
        self.atomically(&tenant.unwrap_or_default(), |transaction| {
            let taken = take_remembered(transaction, &keys, id)?;
            if taken.is_empty() {
                return Err(ApprovalError::NotFound);
            }
            for (key, mut stored) in taken {
                if stored.actor.is_empty() {
                    return Err(ApprovalError::CannotRemember {
                        why: "the call has no actor",
                    });
                }
                let session = stored.answer.session.take().unwrap_or_default();
                transaction.record(audit::answer(
                    transaction,
                    "widen",
                    Some(id),
                    by,
                    (&session, stored.answer.tool()),
                    json!({}),
                ));
                add_remembered(
                    transaction,
                    Key {
                        owner: Key::actor_owner(&stored.actor),
                        ..key
                    },
                    stored,
                )?;
            }
            Ok(())
        })
    }

    /// Withdraws an approval, whatever its answer, and all that was remembered from it. Such calls ask again.
    pub fn revoke(&self, id: &str, by: Option<&str>) -> Result<(), ApprovalError> {
        let (own_key, own_tenant) = self
            .find_approval(id)?
            .map(|(key, stored)| (key, stored.tenant))
            .unzip();
        let (keys, tenant) = self.find_remembered(id)?;
        self.atomically(&own_tenant.or(tenant).unwrap_or_default(), |transaction| {
            let taken = take_remembered(transaction, &keys, id)?.into_iter().next();
            let mut subject = taken.map(|(_, stored)| {
                (
                    stored.answer.session.unwrap_or_default(),
                    stored.answer.tool,
                )
            });
            if let Some(key) = &own_key {
                let mut all: Vec<StoredApproval> = transaction.list(key)?;
                let own = all.extract_if(.., |stored| stored.approval.id == id).last();
                subject = own
                    .map(|stored| (stored.approval.session, stored.approval.tool))
                    .or(subject);
                put_approvals(transaction, key, &all)?;
            }
            let (session, tool) = subject.ok_or(ApprovalError::NotFound)?;
            transaction.record(audit::answer(
                transaction,
                "revoke",
                Some(id),
                by,
                (&session, tool.as_ref()),
                json!({}),
            ));
            Ok(())
        })
    }

    /// Whether an approval no longer waits: it is answered, expired, gone, or covered by remembered answers.
    pub(super) fn is_settled(&self, id: &str) -> Result<bool, StoreError> {
        let Some((_, mut stored)) = self.find_approval(id)? else {
            return Ok(true);
        };
        let transaction = Transaction::new(self, &stored.tenant);
        RuleId::fill_in(&mut stored.rules, &stored.approval.asks, &transaction);
        let StoredApproval {
            approval,
            binding,
            rules,
            actor,
            ..
        } = &stored;
        let asked = |(id, ask): (&RuleId, &Ask)| Asked {
            id: id.clone(),
            shown: ask.clone(),
            verdict: ask.clone(),
        };
        let question = Question {
            asks: &rules
                .iter()
                .zip(&approval.asks)
                .map(asked)
                .collect::<Vec<_>>(),
            arguments: &binding.arguments,
            has_unknown_facts: approval.facts.pointer("/unknown/0").is_some(),
            now: transaction.now,
        };
        let remembered = remembered_about(&transaction, binding, &approval.session, actor)?;
        Ok(!matches!(
            rules::settle(&question, &[&stored], &remembered),
            Settlement::Open { .. }
        ))
    }

    fn find_approval(&self, id: &str) -> Result<Option<(Key, StoredApproval)>, StoreError> {
        let entries = self.scan::<Vec<StoredApproval>>(&Key::approvals_name(id))?;
        let own = |(key, all): (Key, Vec<StoredApproval>)| {
            Some((
                key,
                all.into_iter().find(|stored| stored.approval.id == id)?,
            ))
        };
        let copy_number = self.backend.open().copy_number();
        Ok(entries
            .into_iter()
            .find_map(own)
            .map(|(key, stored)| (key, stored.in_copy(copy_number))))
    }

    /// The entries that hold what was remembered from an approval, and whose they are.
    fn find_remembered(&self, id: &str) -> Result<(Vec<Key>, Option<Tenant>), StoreError> {
        let (mut keys, mut tenant) = (Vec::new(), None);
        for (key, all) in self.scan::<Vec<StoredAnswer>>(REMEMBERED)? {
            if let Some(stored) = all.into_iter().find(|stored| stored.answer.id == id) {
                keys.push(key);
                tenant = Some(stored.tenant);
            }
        }
        Ok((keys, tenant))
    }
}

fn apply(
    approval: &mut Approval,
    answer: &Answer,
    transaction: &Transaction,
) -> Result<(), ApprovalError> {
    if approval.has_expired(transaction.now) {
        return Err(ApprovalError::Expired);
    }
    if answer.only_if_pending && approval.status != ApprovalStatus::Pending {
        return Err(ApprovalError::Answered);
    }
    // A rejection outlasts the deadline, so a yes that takes its place starts a new one.
    if answer.approved && transaction.now >= approval.expires_at {
        approval.expires_at = transaction
            .now
            .after(approval.expires_at.since(approval.created_at));
        approval.created_at = transaction.now;
    }
    let safe = |text: &str| shorten(masked(text), MAX_MESSAGE_BYTES);
    approval.status = if answer.approved {
        ApprovalStatus::Approved
    } else {
        ApprovalStatus::Rejected
    };
    (approval.answered_by, approval.message) = (
        answer.by.as_deref().map(safe),
        answer.message.as_deref().map(safe),
    );
    Ok(())
}

fn remember(
    transaction: &Transaction,
    stored: &StoredApproval,
    answer: &Answer,
    scope: Remember,
) -> Result<(), ApprovalError> {
    let StoredApproval {
        approval,
        binding,
        rules,
        actor,
        tenant,
        ..
    } = stored;
    approval.check_remembering(scope, answer.all_sessions)?;
    let arguments = (scope == Remember::Arguments).then(|| binding.arguments.clone());
    let remembered = Remembered {
        id: approval.id.clone(),
        approved: answer.approved,
        remember: scope,
        asks: approval.asks.clone(),
        phase: approval.phase,
        tool: approval.tool.clone(),
        session: (!answer.all_sessions).then(|| approval.session.clone()),
        actor: approval.actor.clone(),
        data: if arguments.is_some() {
            audit::excerpt(transaction, &approval.data)
        } else {
            Value::Null
        },
        answered_by: approval.answered_by.clone(),
        message: approval.message.clone(),
        created_at: transaction.now,
        expires_at: answer.lasting.map(|time| transaction.now.after(time)),
    };
    let owner = if answer.all_sessions {
        Key::actor_owner(actor)
    } else {
        Key::session_owner(&approval.session)
    };
    let stored = StoredAnswer {
        answer: remembered,
        rules: rules.clone(),
        arguments,
        actor: actor.clone(),
        tenant: tenant.clone(),
    };
    Ok(add_remembered(
        transaction,
        Key::remembered(owner, &binding.subject),
        stored,
    )?)
}

fn add_remembered(
    transaction: &Transaction,
    key: Key,
    new: StoredAnswer,
) -> Result<(), StoreError> {
    let mut all = read_remembered(transaction, &key)?;
    keep(&mut all, new, transaction.now);
    put_remembered(transaction, &key, &all)
}

/// Removes the answers that were given to an approval, and returns those that still held.
fn take_remembered(
    transaction: &Transaction,
    keys: &[Key],
    id: &str,
) -> Result<Vec<(Key, StoredAnswer)>, StoreError> {
    let mut taken = Vec::new();
    for key in keys {
        let mut all = read_remembered(transaction, key)?;
        let own = all
            .extract_if(.., |stored| stored.answer.id == id)
            .filter(|stored| stored.answer.holds(transaction.now));
        taken.extend(own.map(|stored| (key.clone(), stored)));
        put_remembered(transaction, key, &all)?;
    }
    Ok(taken)
}
