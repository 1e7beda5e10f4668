//! What an operator does with approvals and remembered answers: list, widen and revoke them.

use super::entries::{add_remembered, put_approvals, put_remembered, read_remembered};
use super::stored::{StoredAnswer, StoredApproval};
use super::{Approval, ApprovalError, ApprovalStatus, Remembered};
use crate::audit::{Action, AnswerRecord, Subject};
use crate::store::{APPROVALS, Key, REMEMBERED, Store, StoreError, Tenant, Transaction};

/// Where the answers that were remembered from one approval are.
#[derive(Default)]
struct RememberedEntries {
    keys: Vec<Key>,
    /// The tenant of the folder that asked. `None` if nothing was remembered.
    tenant: Option<Tenant>,
}

impl Store {
    /// Returns the approvals that have not been used, oldest first.
    ///
    /// One that has expired is listed only until a decision next tidies the store.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub fn approvals(&self) -> Result<Vec<Approval>, StoreError> {
        let copy_number = self.backend.enter().copy_number();
        let mut approvals = Vec::new();
        for (_, all) in self.scan::<Vec<StoredApproval>>(APPROVALS)? {
            for mut stored in all {
                let is_stub = stored.approval.status == ApprovalStatus::Expired;
                if !is_stub {
                    stored.forget_inherited_yes(copy_number);
                    approvals.push(stored.approval.at(self.now()));
                }
            }
        }
        approvals.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        Ok(approvals)
    }

    /// Returns one approval, or `None` if there is none with this id or it has been used.
    ///
    /// One that has expired loses its payload, and goes after a day.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        let found = self.find_approval(id)?;
        Ok(found.map(|(_, stored)| stored.approval.at(self.now())))
    }

    /// Returns the remembered answers that still hold, oldest first.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub fn remembered(&self) -> Result<Vec<Remembered>, StoreError> {
        let mut answers = Vec::new();
        for (_, all) in self.scan::<Vec<StoredAnswer>>(REMEMBERED)? {
            answers.extend(all.into_iter().map(|stored| stored.answer));
        }
        answers.retain(|answer| answer.holds(self.now()));
        answers.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        Ok(answers)
    }

    /// Makes a remembered answer hold in all of its actor's sessions. `by` is for the record.
    ///
    /// # Errors
    ///
    /// Fails if no remembered answer has this id, if its call had no actor, or if the store cannot
    /// be written.
    pub fn widen(&self, id: &str, by: Option<&str>) -> Result<(), ApprovalError> {
        let RememberedEntries { keys, tenant } = self.find_remembered(id)?;
        if keys.is_empty() && self.find_approval(id)?.is_some() {
            return Err(ApprovalError::CannotRemember {
                why: "it is for one call, so answer again with \
                      `--remember arguments --all-sessions`",
            });
        }
        self.atomically(&tenant.unwrap_or_default(), |transaction| {
            let taken = take_remembered(transaction, &keys, id)?;
            if taken.is_empty() {
                return Err(ApprovalError::NotFound);
            }
            for (key, stored) in taken {
                give_to_actor(transaction, key, stored, by)?;
            }
            Ok(())
        })
    }

    /// Withdraws an approval, whatever its answer, and all that was remembered from it.
    ///
    /// The calls that it covered will ask again. `by` is for the record.
    ///
    /// # Errors
    ///
    /// Fails if no approval or remembered answer has this id, or if the store cannot be written.
    pub fn revoke(&self, id: &str, by: Option<&str>) -> Result<(), ApprovalError> {
        let own = self.find_approval(id)?;
        let remembered = self.find_remembered(id)?;
        let tenant = match &own {
            Some((_, stored)) => stored.tenant.clone(),
            None => remembered.tenant.unwrap_or_default(),
        };
        self.atomically(&tenant, |transaction| {
            let answers = take_remembered(transaction, &remembered.keys, id)?;
            let approval = match &own {
                Some((key, _)) => take_approval(transaction, key, id)?,
                None => None,
            };
            let subject = match (&approval, answers.first()) {
                (Some(approval), _) => Subject {
                    session: &approval.session,
                    tool: approval.tool(),
                },
                (None, Some((_, stored))) => subject_of(&stored.answer),
                (None, None) => return Err(ApprovalError::NotFound),
            };
            Ok(record(transaction, Action::Revoke, subject, id, by)?)
        })
    }

    /// An approval, and the key of the entry that holds it.
    pub(super) fn find_approval(
        &self,
        id: &str,
    ) -> Result<Option<(Key, StoredApproval)>, StoreError> {
        for (key, all) in self.scan::<Vec<StoredApproval>>(&Key::approvals_name(id))? {
            if let Some(mut stored) = all.into_iter().find(|stored| stored.approval.id == id) {
                stored.forget_inherited_yes(self.backend.enter().copy_number());
                return Ok(Some((key, stored)));
            }
        }
        Ok(None)
    }

    fn find_remembered(&self, id: &str) -> Result<RememberedEntries, StoreError> {
        let mut found = RememberedEntries::default();
        for (key, all) in self.scan::<Vec<StoredAnswer>>(REMEMBERED)? {
            if let Some(stored) = all.into_iter().find(|stored| stored.answer.id == id) {
                found.keys.push(key);
                found.tenant = Some(stored.tenant);
            }
        }
        Ok(found)
    }
}

/// Stores an answer that was taken out of the entry `key` as its actor's.
fn give_to_actor(
    transaction: &Transaction,
    key: Key,
    mut stored: StoredAnswer,
    by: Option<&str>,
) -> Result<(), ApprovalError> {
    if stored.actor.is_empty() {
        return Err(ApprovalError::CannotRemember {
            why: "the call has no actor",
        });
    }
    let subject = subject_of(&stored.answer);
    record(transaction, Action::Widen, subject, &stored.answer.id, by)?;
    stored.answer.session = None;
    let key = Key {
        owner: Key::actor_owner(&stored.actor),
        ..key
    };
    Ok(add_remembered(transaction, &key, stored)?)
}

/// Removes an approval from its entry, and returns it.
fn take_approval(
    transaction: &Transaction,
    key: &Key,
    id: &str,
) -> Result<Option<Approval>, StoreError> {
    let mut all: Vec<StoredApproval> = transaction.list(key)?;
    let taken = all.extract_if(.., |stored| stored.approval.id == id).last();
    put_approvals(transaction, key, &all)?;
    Ok(taken.map(|stored| stored.approval))
}

/// Removes the answers that were remembered from an approval, and returns those that still held.
fn take_remembered(
    transaction: &Transaction,
    keys: &[Key],
    id: &str,
) -> Result<Vec<(Key, StoredAnswer)>, StoreError> {
    let mut taken = Vec::new();
    for key in keys {
        let mut all = read_remembered(transaction, key)?;
        for stored in all.extract_if(.., |stored| stored.answer.id == id) {
            if stored.answer.holds(transaction.now) {
                taken.push((key.clone(), stored));
            }
        }
        put_remembered(transaction, key, &all)?;
    }
    Ok(taken)
}

/// An answer that holds in all sessions is recorded under none.
fn subject_of(answer: &Remembered) -> Subject<'_> {
    Subject {
        session: answer.session().unwrap_or(""),
        tool: answer.tool(),
    }
}

fn record(
    transaction: &Transaction,
    action: Action,
    subject: Subject,
    id: &str,
    by: Option<&str>,
) -> Result<(), StoreError> {
    let record = AnswerRecord {
        subject,
        action,
        approval: Some(id),
        by,
        details: (),
    };
    record.stage(transaction)
}
