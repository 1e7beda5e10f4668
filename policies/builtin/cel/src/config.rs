//! The configuration that the host makes from a `.cel` file or a list of `[[rules]]`.

use callward_policy::Outcome;
use serde::Deserialize;

use crate::values::Json;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    /// An expression that yields a verdict.
    pub(crate) expression: Option<String>,
    #[serde(default)]
    pub(crate) rules: Vec<Rule>,
    /// The operator's `[config]` and `[data]`, as one map.
    pub(crate) config: Option<Json>,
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
    /// An expression that yields the reason.
    pub(crate) reason_expression: Option<String>,
    /// An expression that yields what the rule's question is about, or a list of such subjects.
    pub(crate) subject_expression: Option<String>,
}
