//! Mistakes in a list of rules as a whole.

use std::collections::BTreeSet;

use callward_policy::ConfigError;

use crate::config::{MAX_RULE_NAME_BYTES, Rule};

/// Finds the rules whose names are empty, too long, or taken by an earlier rule.
pub(crate) fn bad_names(rules: &[Rule]) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    let mut taken = BTreeSet::new();
    for (index, Rule { name, .. }) in rules.iter().enumerate() {
        let message = if name.is_empty() || name.len() > MAX_RULE_NAME_BYTES {
            format!("a rule's name must be 1 to {MAX_RULE_NAME_BYTES} bytes long")
        } else if !taken.insert(name) {
            format!("two rules are named `{name}`")
        } else {
            continue;
        };
        let error = ConfigError::new(message)
            .at(&format!("/rules/{index}/name"))
            .help("decisions and remembered answers refer to a rule by its name");
        errors.push(error);
    }
    errors
}
