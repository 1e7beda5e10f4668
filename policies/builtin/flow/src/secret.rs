//! Keeps secrets out of the state.
//!
//! The audit log holds the state, and a short secret can be guessed from its digest. Nor is a
//! person who is asked shown a secret, so their yes cannot vouch for one.

use std::borrow::Cow;

use callward_secrets::{Finding, Kind, MASK, credentials, mask, personal_data};

/// Addresses and phone numbers are left, since they are what a call is sent to.
fn find(text: &str) -> Vec<Finding> {
    let mut findings = personal_data(text);
    findings.retain(|finding| matches!(finding.kind, Kind::Card | Kind::NationalId));
    findings.extend(credentials(text));
    findings
}

/// The text with each secret masked.
pub(crate) fn masked(text: &str) -> Cow<'_, str> {
    mask(text, find(text))
}

/// Whether a value holds a secret, or the mask that has taken one's place.
pub(crate) fn is_in(value: &str) -> bool {
    has_mask(value) || !find(value).is_empty()
}

/// A word of a sentence may have lost the mask's brackets.
pub(crate) fn has_mask(value: &str) -> bool {
    value.contains(MASK.trim_end_matches(']')) || value.contains(MASK.trim_start_matches('['))
}
