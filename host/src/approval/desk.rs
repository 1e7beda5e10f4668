//! What an operator does with approvals: list, answer, widen and revoke them.

use serde_json::{Value, json};

use super::expiry::{put_approvals, put_remembered};
use super::ledger::{read_approvals, read_remembered, remembered_about};
use super::pending::Filed;
use super::remembered::{Kept, keep};
use super::rules::{self, Question, Settlement};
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
        let filed = self
            .scan::<Vec<Filed>>(APPROVALS)?
            .into_iter()
            .flat_map(|(_, filed)| filed);
        let whole = filed.filter(|filed| filed.approval.status != ApprovalStatus::Expired);
        let mut approvals: Vec<_> = whole
            .map(|filed| filed.in_copy(copy_number).approval.at(self.now()))
            .collect();
        approvals.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        Ok(approvals)
    }

    /// One approval, unless it has been used. One that has expired loses its payload, and goes after a day.
    pub fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        Ok(self
            .find_approval(id)?
            .map(|(_, filed)| filed.approval.at(self.now())))
    }

    /// The remembered answers that still hold, oldest first.
    pub fn remembered(&self) -> Result<Vec<Remembered>, StoreError> {
        let kept = self
            .scan::<Vec<Kept>>(REMEMBERED)?
            .into_iter()
            .flat_map(|(_, kept)| kept);
        let mut answers: Vec<_> = kept
            .map(|kept| kept.answer)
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
        let (key, Filed { tenant, .. }) = self.find_approval(id)?.ok_or(ApprovalError::NotFound)?;
        self.atomically(&tenant, |transaction| {
            let mut all = read_approvals(transaction, &key)?;
            let filed = all.iter_mut().find(|filed| filed.approval.id == id).ok_or(ApprovalError::NotFound)?;
            apply(&mut filed.approval, answer, transaction)?;
filed.answered_in = transaction.backend.open().copy_number();
            if let Some(scope) = answer.remember {
                remember(transaction, filed, answer, scope)?;
            }
            let approval = filed.approval.clone();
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
            for (key, mut kept) in taken {
                if kept.actor.is_empty() {
                    return Err(ApprovalError::CannotRemember {
                        why: "the call has no actor",
                    });
                }
                let session = kept.answer.session.take().unwrap_or_default();
                transaction.record(audit::answer(
                    transaction,
                    "widen",
                    Some(id),
                    by,
                    (&session, kept.answer.tool()),
                    json!({}),
                ));
                add_remembered(
                    transaction,
                    Key {
                        owner: Key::actor_owner(&kept.actor),
                        ..key
                    },
                    kept,
                )?;
            }
            Ok(())
        })
    }

    /// Withdraws an approval, whatever its answer, and all that was remembered from it. Such calls ask again.
    pub fn revoke(&self, id: &str, by: Option<&str>) -> Result<(), ApprovalError> {
        let (own_key, own_tenant) = self
            .find_approval(id)?
            .map(|(key, filed)| (key, filed.tenant))
            .unzip();
        let (keys, tenant) = self.find_remembered(id)?;
        self.atomically(&own_tenant.or(tenant).unwrap_or_default(), |transaction| {
            let taken = take_remembered(transaction, &keys, id)?.into_iter().next();
            let mut subject =
                taken.map(|(_, kept)| (kept.answer.session.unwrap_or_default(), kept.answer.tool));
            if let Some(key) = &own_key {
                let mut all: Vec<Filed> = transaction.list(key)?;
                let own = all.extract_if(.., |filed| filed.approval.id == id).last();
                subject = own
                    .map(|filed| (filed.approval.session, filed.approval.tool))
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
        let Some((_, mut filed)) = self.find_approval(id)? else {
            return Ok(true);
        };
        let transaction = Transaction::new(self, &filed.tenant);
        RuleId::fill_in(&mut filed.rules, &filed.approval.asks, &transaction);
        let Filed {
            approval,
            binding,
            rules,
            actor,
            ..
        } = &filed;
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
            rules::settle(&question, &[&filed], &remembered),
            Settlement::Open { .. }
        ))
    }

    fn find_approval(&self, id: &str) -> Result<Option<(Key, Filed)>, StoreError> {
        let entries = self.scan::<Vec<Filed>>(&Key::approvals_name(id))?;
        let own = |(key, all): (Key, Vec<Filed>)| {
            Some((key, all.into_iter().find(|filed| filed.approval.id == id)?))
        };
        let copy_number = self.backend.open().copy_number();
        Ok(entries
            .into_iter()
            .find_map(own)
            .map(|(key, filed)| (key, filed.in_copy(copy_number))))
    }

    /// The entries that hold what was remembered from an approval, and whose they are.
    fn find_remembered(&self, id: &str) -> Result<(Vec<Key>, Option<Tenant>), StoreError> {
        let (mut keys, mut tenant) = (Vec::new(), None);
        for (key, all) in self.scan::<Vec<Kept>>(REMEMBERED)? {
            if let Some(kept) = all.into_iter().find(|kept| kept.answer.id == id) {
                keys.push(key);
                tenant = Some(kept.tenant);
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
    filed: &Filed,
    answer: &Answer,
    scope: Remember,
) -> Result<(), ApprovalError> {
    let Filed {
        approval,
        binding,
        rules,
        actor,
        tenant,
        ..
    } = filed;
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
    let kept = Kept {
        answer: remembered,
        rules: rules.clone(),
        arguments,
        actor: actor.clone(),
        tenant: tenant.clone(),
    };
    Ok(add_remembered(
        transaction,
        Key::remembered(owner, &binding.subject),
        kept,
    )?)
}

fn add_remembered(transaction: &Transaction, key: Key, new: Kept) -> Result<(), StoreError> {
    let mut all = read_remembered(transaction, &key)?;
    keep(&mut all, new, transaction.now);
    put_remembered(transaction, &key, &all)
}

/// Removes the answers that were given to an approval, and returns those that still held.
fn take_remembered(
    transaction: &Transaction,
    keys: &[Key],
    id: &str,
) -> Result<Vec<(Key, Kept)>, StoreError> {
    let mut taken = Vec::new();
    for key in keys {
        let mut all = read_remembered(transaction, key)?;
        let own = all
            .extract_if(.., |kept| kept.answer.id == id)
            .filter(|kept| kept.answer.holds(transaction.now));
        taken.extend(own.map(|kept| (key.clone(), kept)));
        put_remembered(transaction, key, &all)?;
    }
    Ok(taken)
}
