//! The result of a decision, and what it rests on.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// Declares an enum whose variants each have one name in JSON.
macro_rules! named {
    ($what:literal, $(#[$attribute:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$attribute])*
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Its name in JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        /// Reads its name, in any letter case.
        impl FromStr for $name {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                let found = [$(Self::$variant),*].into_iter().find(|known| known.as_str().eq_ignore_ascii_case(name));
                found.ok_or_else(|| format!("unknown {} `{name}`, not one of {}", $what, [$($text),*].join(", ")))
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

named!("verdict",
    /// Whether a step may go ahead. Later variants are stricter.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    Verdict {
        /// It may.
        Allow = "ALLOW",
        /// Not until a person approves.
        Ask = "ASK",
        /// It may not.
        Deny = "DENY",
    }
);

named!("cause",
    /// What a decision rests on.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    Cause {
        /// A policy's verdict.
        Policy = "policy",
        /// Every policy abstained.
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
        /// The event is past 16 MiB or 64 levels.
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
/// A hook or a proxy blocked the step, since it could not judge it or could not carry the decision out.
Refused = "refused",
    }
);
