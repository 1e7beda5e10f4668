//! Who may sign in to the console of a store.
//!
//! An invitation works once, and is exchanged for a sign-in. Both are random secrets that are
//! handed out once: the store keeps only their digests.

mod grant;

use std::time::Duration;

use serde_json::json;

use crate::audit::{AccessAction, AccessRecord};
use crate::id::random_bytes;
use crate::store::{Expiry, Key, Store, StoreError, Tenant, Transaction, digest};
use grant::{Digests, StoredGrant};
pub use grant::{Grant, Role};

/// How many invitations and sign-ins a store holds at once.
const MAX_GRANTS: usize = 1000;
const SIGN_IN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
const SECRET_BYTES: usize = 32;

/// The invitations and sign-ins of one store.
///
/// Each invitation, sign-in and revocation is recorded. Every method fails if the store cannot be
/// read or written, and has then changed nothing.
///
/// # Examples
///
/// ```
/// use callward::Store;
/// use callward::access::{Access, Role};
/// use std::time::Duration;
///
/// let access = Access::of(&Store::memory());
/// let invitation = access.invite("ana", Role::Answer, Duration::from_secs(600), None)?;
/// let sign_in = access.sign_in(&invitation)?.expect("it is unused");
///
/// assert!(access.sign_in(&invitation)?.is_none());
/// assert_eq!(access.find(&sign_in.token)?.expect("it holds").name(), "ana");
/// # Ok::<(), callward::StoreError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Access {
    store: Store,
}

/// The two secrets of a sign-in, which lasts for 30 days.
///
/// There are two because a browser sends a cookie to every port of a host, and so to any server
/// that an agent starts there.
#[non_exhaustive]
pub struct SignIn {
    /// Says who is signed in. It is for a cookie.
    pub token: String,
    /// Is needed as well to change anything. It is for storage that only one origin can read.
    pub key: String,
}

impl Access {
    /// Returns the invitations and sign-ins of this store.
    pub fn of(store: &Store) -> Self {
        Self {
            store: store.clone(),
        }
    }

    /// Returns the secret of a new invitation for `name`. `by` is for the record.
    ///
    /// # Errors
    ///
    /// It also fails if the store holds 1,000 invitations and sign-ins already.
    pub fn invite(
        &self,
        name: &str,
        role: Role,
        valid_for: Duration,
        by: Option<&str>,
    ) -> Result<String, StoreError> {
        self.change(|transaction, grants| {
            if grants.len() >= MAX_GRANTS {
                let why = format!("it holds {MAX_GRANTS} invitations and sign-ins, so revoke some");
                return Err(transaction.unavailable(&why));
            }
            let secret = new_secret(transaction)?;
            grants.push(StoredGrant {
                name: name.to_owned(),
                role,
                expires_at: transaction.now.after(valid_for),
                digests: Digests::Invitation {
                    secret: digest_of(transaction, &secret),
                },
            });
            record(transaction, AccessAction::Invite, name, Some(role), by)?;
            Ok(secret)
        })
    }

    /// Uses up an invitation. Returns `None` if it is unknown, used, revoked or expired.
    pub fn sign_in(&self, invitation: &str) -> Result<Option<SignIn>, StoreError> {
        self.change(|transaction, grants| {
            let wanted = Digests::Invitation {
                secret: digest_of(transaction, invitation),
            };
            let Some(grant) = grants.iter_mut().find(|grant| grant.digests == wanted) else {
                return Ok(None);
            };
            let token = new_secret(transaction)?;
            let key = new_secret(transaction)?;
            grant.expires_at = transaction.now.after(SIGN_IN_LIFETIME);
            grant.digests = Digests::SignIn {
                token: digest_of(transaction, &token),
                key: digest_of(transaction, &key),
            };
            let role = Some(grant.role);
            record(transaction, AccessAction::SignIn, &grant.name, role, None)?;
            Ok(Some(SignIn { token, key }))
        })
    }

    /// Returns the sign-in that has this [token](SignIn::token), if it still holds.
    pub fn find(&self, token: &str) -> Result<Option<Grant>, StoreError> {
        let transaction = self.begin()?;
        let token = digest_of(&transaction, token);
        let mut grants = read_grants(&transaction)?.into_iter();
        Ok(grants.find(|grant| grant.has_token(&token)).map(Grant))
    }

    /// Returns whether this is the [key](SignIn::key) of a sign-in.
    pub fn is_key_of(&self, grant: &Grant, key: &str) -> Result<bool, StoreError> {
        Ok(grant.0.has_key(&digest_of(&self.begin()?, key)))
    }

    /// Ends one sign-in. One that has ended already is no error.
    pub fn sign_out(&self, grant: &Grant) -> Result<(), StoreError> {
        self.change(|_, grants| {
            grants.retain(|other| other.digests != grant.0.digests);
            Ok(())
        })
    }

    /// Returns the invitations and sign-ins that still hold, in the order of their invitations.
    pub fn grants(&self) -> Result<Vec<Grant>, StoreError> {
        let grants = read_grants(&self.begin()?)?;
        Ok(grants.into_iter().map(Grant).collect())
    }

    /// Ends every invitation and sign-in of `name`, and returns how many there were.
    pub fn revoke(&self, name: &str, by: Option<&str>) -> Result<usize, StoreError> {
        self.change(|transaction, grants| {
            let count = grants.extract_if(.., |grant| grant.name == name).count();
            if count > 0 {
                record(transaction, AccessAction::Revoke, name, None, by)?;
            }
            Ok(count)
        })
    }

    /// Returns the URL of the console that started last on this store, for links to it.
    pub fn url(&self) -> Result<Option<String>, StoreError> {
        self.begin()?.get(&Key::console_url())
    }

    /// Sets what [`url`](Self::url) returns.
    pub fn set_url(&self, url: &str) -> Result<(), StoreError> {
        self.store.atomically(&Tenant::default(), |transaction| {
            transaction.put(&Key::console_url(), Some(&url), Expiry::Never)
        })
    }

    /// Starts a transaction that only reads.
    fn begin(&self) -> Result<Transaction, StoreError> {
        let transaction = Transaction::new(&self.store, &Tenant::default());
        transaction.prepare()?;
        Ok(transaction)
    }

    /// Edits the grants in one atomic step, which also drops those that have expired.
    ///
    /// They are all in one entry, so that no sign-in can slip past a revocation.
    fn change<T>(
        &self,
        edit: impl Fn(&Transaction, &mut Vec<StoredGrant>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.store.atomically(&Tenant::default(), |transaction| {
            let mut grants = read_grants(transaction)?;
            let value = edit(transaction, &mut grants)?;
            transaction.put_list(&Key::console_grants(), &grants, Expiry::Never)?;
            Ok(value)
        })
    }
}

fn read_grants(transaction: &Transaction) -> Result<Vec<StoredGrant>, StoreError> {
    let mut grants: Vec<StoredGrant> = transaction.list(&Key::console_grants())?;
    grants.retain(|grant| transaction.now < grant.expires_at);
    Ok(grants)
}

fn new_secret(transaction: &Transaction) -> Result<String, StoreError> {
    let bytes = random_bytes::<SECRET_BYTES>().map_err(|error| transaction.unavailable(&error))?;
    Ok(hex::encode(bytes))
}

/// The digest is keyed, so the time that comparing two takes says nothing about a secret.
fn digest_of(transaction: &Transaction, secret: &str) -> String {
    digest(transaction, [&json!(["access", secret])])
}

fn record(
    transaction: &Transaction,
    action: AccessAction,
    name: &str,
    role: Option<Role>,
    by: Option<&str>,
) -> Result<(), StoreError> {
    let record = AccessRecord {
        action,
        name: Some(name),
        role: role.map(Role::as_str),
        by,
    };
    record.stage(transaction)
}
