//! The result of a decision, and what it rests on.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// Declares an enum whose variants each have one name, for JSON, `Display` and `FromStr`.
macro_rules! named_enum {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident, called $what:literal {
            $($(#[$doc:meta])* $variant:ident = $text:literal,)*
        }
    ) => {
        $(#[$attribute])*
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// Returns its name in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        /// Reads its name, in any letter case.
        impl FromStr for $name {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                for known in [$(Self::$variant),*] {
                    if known.as_str().eq_ignore_ascii_case(name) {
                        return Ok(known);
                    }
                }
                let names = [$($text),*].join(", ");
                Err(format!("unknown {} `{name}`, not one of {names}", $what))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}

named_enum! {
    /// Whether a step may go ahead. The guest SDKs call this an `Outcome`.
    ///
    /// Verdicts are ordered by strictness, so the strictest of several is their maximum.
    ///
    /// ```
    /// use callward::Verdict;
    ///
    /// assert_eq!(Verdict::Allow.max(Verdict::Ask), Verdict::Ask);
    /// assert_eq!("deny".parse(), Ok(Verdict::Deny));
    /// ```
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Verdict, called "verdict" {
        /// The step may go ahead.
        Allow = "ALLOW",
        /// The step must wait until a person approves it.
        Ask = "ASK",
        /// The step must not go ahead.
        Deny = "DENY",
    }
}

impl Verdict {
    /// The name of what one policy said, which may be nothing, in records and metrics.
    pub(crate) fn name_or_abstain(verdict: Option<Self>) -> &'static str {
        verdict.map_or("ABSTAIN", Self::as_str)
    }
}

named_enum! {
    /// What a decision rests on: a policy, the default, a person's answer, or a fault.
    ///
    /// Only `Policy`, `Default` and `Approved` can go with an ALLOW. Later releases may add causes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Cause, called "cause" {
        /// A policy gave this verdict.
        Policy = "policy",
        /// Every policy abstained, so the folder's default decided.
        Default = "default",
        /// A person said yes.
        Approved = "approved",
        /// A person said no.
        Rejected = "rejected",
        /// A rule asked, and the turn is unattended.
        NoApprover = "no_approver",
        /// The approval was not answered and used in time.
        ApprovalExpired = "approval_expired",
        /// The approver failed to put the question to anyone.
        Undelivered = "undelivered",
        /// The event is malformed.
        InvalidEvent = "invalid_event",
        /// The arguments cannot be made canonical.
        InvalidArguments = "invalid_arguments",
        /// The event is larger than 16 MiB, or nested more than 64 levels deep.
        TooLarge = "too_large",
        /// A policy reported an error, or returned something that is not allowed.
        PolicyError = "policy_error",
        /// A policy crashed.
        Trap = "trap",
        /// A policy used all of its fuel.
        OutOfFuel = "out_of_fuel",
        /// A policy needed more memory than it may have.
        OutOfMemory = "out_of_memory",
        /// A policy, or the whole decision, ran out of time.
        Timeout = "timeout",
        /// The decision could not be committed with its record.
        StoreUnavailable = "store_unavailable",
        /// A hook or a proxy blocked the step, since it could not judge it or could not carry the
        /// decision out.
        Refused = "refused",
    }
}
