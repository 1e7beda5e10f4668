//! Mistakes in a list of rules as a whole.

use callward_policy::ConfigError;

use crate::Rule;

/// Finds rules that cannot be told apart by name.
pub(crate) fn badly_named(rules: &[Rule]) -> impl Iterator<Item = ConfigError> {
    rules.iter().enumerate().filter_map(|(index, rule)| {
        let message = if rule.name.is_empty() || rule.name.len() > 256 {
            "a rule's name must be 1 to 256 bytes long".to_owned()
        } else if rules
            .iter()
            .take(index)
            .any(|earlier| earlier.name == rule.name)
        {
            format!("two rules are named `{}`", rule.name)
        } else {
            return None;
        };
        let help = "decisions and remembered answers refer to a rule by its name";
        Some(
            ConfigError::new(message)
                .at(&format!("/rules/{index}/name"))
                .help(help),
        )
    })
}
