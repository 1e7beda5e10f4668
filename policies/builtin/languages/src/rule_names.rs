//! The names under which questions are asked. A remembered answer covers only its own name.

use std::fmt::Write;

use callward_policy::Value;
use sha2::{Digest, Sha256};

/// The host refuses a verdict that names a longer rule.
pub const MAX_BYTES: usize = 256;

/// What stands between a rule's name and a subject that is text.
const BEFORE_TEXT: &str = ": ";
/// The same for a subject of another type, so that `1` and `"1"` differ.
const BEFORE_JSON: &str = " = ";
/// The same for the digest of a subject that is too long.
const BEFORE_DIGEST: &str = " # ";

/// The name of a rule's question about one subject. No two subjects get the same one.
pub fn with_subject(rule: &str, subject: &Value) -> String {
    let name = match subject {
        Value::String(text) => format!("{rule}{BEFORE_TEXT}{text}"),
        other => format!("{rule}{BEFORE_JSON}{other}"),
    };
    if name.len() <= MAX_BYTES {
        return name;
    }
    // None of the subject is kept, since a secret that is cut short would not be masked.
    let mut suffix = BEFORE_DIGEST.to_owned();
    for byte in Sha256::digest(name) {
        // Writing to a string cannot fail.
        let _ = write!(suffix, "{byte:02x}");
    }
    with_suffix(rule, &suffix)
}

/// Whether `name` could be that of one of this rule's questions.
pub fn may_be_question_of(rule: &str, name: &str) -> bool {
    let separators = [BEFORE_TEXT, BEFORE_JSON, BEFORE_DIGEST];
    name.strip_prefix(rule)
        .is_some_and(|rest| separators.iter().any(|start| rest.starts_with(start)))
}

/// As much of a rule's name as leaves room for the suffix, and then that.
pub fn with_suffix(rule: &str, suffix: &str) -> String {
    let mut name = rule.to_owned();
    name.truncate(name.floor_char_boundary(MAX_BYTES - suffix.len()));
    name + suffix
}
