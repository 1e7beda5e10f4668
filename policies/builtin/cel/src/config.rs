//! The configuration that the host makes from a `.cel` file or a list of `[[rules]]`.

use callward_policy::Outcome;
use serde::Deserialize;

/// The host refuses a verdict that names a longer rule.
pub(crate) const MAX_RULE_NAME_BYTES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    /// An expression that yields a verdict.
    pub(crate) expression: Option<String>,
    #[serde(default)]
    pub(crate) rules: Vec<Rule>,
}

/// One of the `[[rules]]`, as the operator wrote it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub(crate) name: String,
    /// An expression that yields a boolean.
    pub(crate) when: String,
    pub(crate) result: Outcome,
    pub(crate) reason: Option<String>,
}
