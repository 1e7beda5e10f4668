//! Why a value cannot be made to fit its schema.

use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

/// The length to which the location of a mismatch is shortened in a message.
const MAX_LOCATION_BYTES: usize = 200;

/// What is wrong with a value. The message follows the value's location in a sentence.
#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("is not an object")]
    NotAnObject,
    #[error("is not of the type that the tool's schema gives it")]
    WrongType,
    #[error("is not one of the values that the tool's schema lists")]
    NotListed,
    #[error("is one that the tool's schema allows no value for")]
    Forbidden,
    #[error("is given in two spellings")]
    TwoSpellings,
    #[error("is JSON within a string, which the tool might read either way")]
    JsonInString,
    #[error("has a schema that refers to another")]
    UnresolvedReference,
    #[error("has a schema that is too complex to check")]
    TooComplex,
}

/// A problem, and where it is.
pub(super) struct Mismatch {
    problem: Problem,
    /// The keys and indexes that lead to the value, with the innermost first.
    keys: Vec<String>,
}

impl From<Problem> for Mismatch {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            keys: Vec::new(),
        }
    }
}

impl Mismatch {
    /// The same mismatch, as seen from the array or object that holds the value under `key`.
    pub(super) fn under(mut self, key: impl ToString) -> Self {
        self.keys.push(key.to_string());
        self
    }

    pub(super) fn into_fault(self) -> Fault {
        let Self { problem, mut keys } = self.under("arguments");
        keys.reverse();
        let location = shorten(keys.join("."), MAX_LOCATION_BYTES);
        Fault::new(Cause::InvalidArguments, format!("`{location}` {problem}."))
    }
}
