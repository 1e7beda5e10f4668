//! Checks that the module has rules which decide, and none that do nothing.

use std::collections::BTreeSet;

use callward_languages::suggest::did_you_mean;
use callward_policy::ConfigError;
use regorus::unstable::Expr;

use crate::outline::{self, Kind, Outline};
use crate::verdict::{ALLOW, RULES};

const RULES_HELP: &str = "only `deny`, `ask` and `allow` decide, and the rules that they use";

pub(super) fn mistakes(outline: &Outline) -> Vec<ConfigError> {
    if !RULES.iter().any(|name| outline.has_rule(name)) {
        let span = match outline.heads.first() {
            Some(head) => outline::span(head.whole_name),
            None => outline::span(&outline.module.package.refr),
        };
        let error = ConfigError::new("the module has no rule named `deny`, `ask` or `allow`");
        return vec![error.span(span).help(RULES_HELP)];
    }
    let mut errors = Vec::new();
    for head in outline
        .heads
        .iter()
        .filter(|head| RULES.contains(&head.name))
    {
        let name = head.name;
        let is_plain = matches!(head.whole_name, Expr::Var { .. });
        let error = match head.kind {
            Kind::Value if is_plain => continue,
            Kind::Set if is_plain && name != ALLOW => continue,
            _ if name == ALLOW => {
                ConfigError::new("`allow` must be a boolean").help("write `allow if …`")
            }
            _ => ConfigError::new(format!("`{name}` must be a boolean or a set"))
                .help(&format!("write `{name} contains msg if …`")),
        };
        errors.push(error.span(outline::span(head.whole_name)));
    }
    errors
}

/// Warns of each rule that nothing uses, such as a `violation` or a misspelt `deny`.
pub(super) fn warn_of_unused(outline: &Outline) {
    let mut known = BTreeSet::from(RULES);
    known.extend(
        outline
            .references
            .iter()
            .filter_map(|each| each.path.first()),
    );
    for (keys, _) in outline.references_to("data") {
        if outline.package.starts_with(keys) {
            // Any rule may be reached through it.
            return;
        }
        known.extend(
            keys.strip_prefix(outline.package.as_slice())
                .and_then(<[_]>::first),
        );
    }
    for head in &outline.heads {
        let is_function = matches!(head.kind, Kind::Function { .. });
        if !is_function && !head.name.starts_with("test_") && known.insert(head.name) {
            let help = did_you_mean(head.name, &RULES).unwrap_or_else(|| RULES_HELP.to_owned());
            let warning = ConfigError::new(format!("nothing uses the rule `{}`", head.name));
            super::warn(warning.span(outline::span(head.whole_name)).help(&help));
        }
    }
}
