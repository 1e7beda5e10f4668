//! One invitation or sign-in.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// What a person may do in the console.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// See the questions, the log and the policies.
    Read,
    /// Also answer questions, revoke answers and try events.
    Answer,
}

impl Role {
    /// Returns its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Answer => "answer",
        }
    }
}

/// An invitation that has not been used, or a sign-in.
#[derive(Clone, Debug)]
pub struct Grant(pub(super) StoredGrant);

impl Grant {
    /// Whom it is for. Their answers are recorded under this name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What they may do.
    pub fn role(&self) -> Role {
        self.0.role
    }

    /// Whether it is a sign-in, and not an invitation.
    pub fn is_signed_in(&self) -> bool {
        matches!(self.0.digests, Digests::SignIn { .. })
    }

    /// When it stops holding.
    pub fn expires_at(&self) -> SystemTime {
        self.0.expires_at.into()
    }
}

/// Its JSON is part of the stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredGrant {
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) expires_at: Time,
    pub(super) digests: Digests,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Digests {
    Invitation { secret: String },
    SignIn { token: String, key: String },
}

impl StoredGrant {
    pub(super) fn has_token(&self, digest: &str) -> bool {
        matches!(&self.digests, Digests::SignIn { token, .. } if token == digest)
    }

    pub(super) fn has_key(&self, digest: &str) -> bool {
        matches!(&self.digests, Digests::SignIn { key, .. } if key == digest)
    }
}
