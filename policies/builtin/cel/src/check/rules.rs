//! Mistakes in a list of rules as a whole.

use std::collections::BTreeSet;

use callward_languages::rule_names::{self, MAX_BYTES};
use callward_policy::{ConfigError, Outcome};

use crate::config::Rule;

/// How people try to put a value into a fixed reason.
const PLACEHOLDERS: [&str; 3] = ["${", "{event.", "{config."];

/// Finds the rules whose names are bad, or whose keys do not go together.
pub(crate) fn mistakes(rules: &[Rule]) -> Vec<ConfigError> {
    let mut errors = bad_names(rules);
    for (index, rule) in rules.iter().enumerate() {
        if rule.reason.is_some() && rule.reason_expression.is_some() {
            let error = ConfigError::new("this rule has both `reason` and `reason_expression`");
            errors.push(
                error
                    .at(&format!("/rules/{index}/reason"))
                    .help("keep one of them"),
            );
        }
        let can_ask = matches!(rule.result, Outcome::Ask | Outcome::Deny);
        if rule.subject_expression.is_some() && !can_ask {
            let error = ConfigError::new("this rule never asks, so it has no subject");
            let pointer = format!("/rules/{index}/subject_expression");
            errors.push(error.at(&pointer).help("remove it"));
        }
    }
    errors
}

/// Warns of each fixed reason that is written as if it were a template.
pub(crate) fn warn_of_placeholders(rules: &[Rule]) {
    for (index, rule) in rules.iter().enumerate() {
        if let Some(reason) = &rule.reason
            && PLACEHOLDERS.iter().any(|start| reason.contains(start))
            && (reason.contains("event.") || reason.contains("config."))
        {
            let warning = ConfigError::new("a `reason` is shown as it stands, braces and all")
                .at(&format!("/rules/{index}/reason"))
                .help(r#"compute it: reason_expression = '"No " + event.tool.name + "."'"#);
            callward_policy::warn(warning);
        }
    }
}

/// Finds the rules whose names are empty, too long, or taken by another rule.
fn bad_names(rules: &[Rule]) -> Vec<ConfigError> {
    let with_subject = rules
        .iter()
        .filter(|rule| rule.subject_expression.is_some());
    let with_subject: Vec<_> = with_subject.map(|rule| rule.name.as_str()).collect();
    let mut errors = Vec::new();
    let mut taken = BTreeSet::new();
    for (index, Rule { name, .. }) in rules.iter().enumerate() {
        let may_have_it = |other: &&&str| rule_names::may_be_question_of(other, name);
        let message = if name.is_empty() || name.len() > MAX_BYTES {
            format!("a rule's name must be 1 to {MAX_BYTES} bytes long")
        } else if !taken.insert(name) {
            format!("two rules are named `{name}`")
        } else if let Some(other) = with_subject.iter().find(may_have_it) {
            format!("`{name}` could be taken for the rule `{other}` with a subject")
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
