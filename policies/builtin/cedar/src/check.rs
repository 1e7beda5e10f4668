//! Warns of policies that can never hold for a request that callward makes.

use std::collections::HashSet;
use std::ops::Range;

use callward_languages::notes;
use callward_languages::suggest::did_you_mean;
use callward_policy::ConfigError;
use cedar_policy::{EntityTypeName, PrincipalConstraint, ResourceConstraint};

use crate::TEXT_POINTER;
use crate::context::Selection;
use crate::entities::Store;
use crate::request::Types;
use crate::rules::{Rule, Rules};

const ANNOTATIONS: [&str; 3] = ["ask", "id", "reason"];
const TYPES_HELP: &str = "the principal is a `User` in its `Group`s, the action is an `Action`, \
    and the resource is a `Server`; others come from a file of entities under [data]";

pub(crate) fn warn_of_slips(rules: &Rules, store: &Store, selection: &Selection, types: &Types) {
    let mut known = store.types();
    known.extend([&types.user, &types.group, &types.action, &types.server].map(Clone::clone));
    for rule in rules.each() {
        if let Some((message, part)) = slip(rule, &known, types) {
            let span = find(rules.text(), &rule.span, &part);
            warn(ConfigError::new(message).span(span).help(TYPES_HELP));
        }
        for (name, _) in rule.policy.annotations() {
            if !ANNOTATIONS.contains(&name)
                && let Some(help) = did_you_mean(name, &ANNOTATIONS)
            {
                let span = find(rules.text(), &rule.span, name);
                warn(
                    ConfigError::new(format!("`@{name}` has no effect"))
                        .span(span)
                        .help(&help),
                );
            }
        }
    }

    let whole_file = 0..rules.text().len();
    if let Some(facts) = selection.part("facts") {
        notes::reads_facts();
        if !facts.is_whole && facts.part("unknown").is_none() {
            let warning =
                notes::ignores_unknown("context.facts", "!context.facts.unknown.isEmpty()");
            warn(warning.span(find(rules.text(), &whole_file, "context.facts")));
        }
    }
    for label in selection
        .part("labels")
        .iter()
        .flat_map(|labels| labels.keys())
    {
        notes::reads_label(label, TEXT_POINTER, find(rules.text(), &whole_file, label));
    }
}

/// What is wrong with a rule, and the text to show that at.
fn slip(rule: &Rule, known: &HashSet<EntityTypeName>, types: &Types) -> Option<(String, String)> {
    let principal = match rule.policy.principal_constraint() {
        PrincipalConstraint::Eq(uid) => Some(uid.type_name().clone()),
        PrincipalConstraint::Is(kind) | PrincipalConstraint::IsIn(kind, _) => Some(kind),
        PrincipalConstraint::Any | PrincipalConstraint::In(_) => None,
    };
    let resource = match rule.policy.resource_constraint() {
        ResourceConstraint::Eq(uid) => Some(uid.type_name().clone()),
        ResourceConstraint::Is(kind) | ResourceConstraint::IsIn(kind, _) => Some(kind),
        ResourceConstraint::Any | ResourceConstraint::In(_) => None,
    };
    for (party, written, real) in [
        ("principal", principal, &types.user),
        ("resource", resource, &types.server),
    ] {
        if let Some(written) = written.filter(|written| written != real) {
            return Some((
                format!("the {party} is a `{real}`, and never a `{written}`"),
                written.to_string(),
            ));
        }
    }
    for uid in rule.policy.entity_literals() {
        let kind = uid.type_name();
        if !known.contains(kind) {
            return Some((format!("no entity has the type `{kind}`"), kind.to_string()));
        }
        if *kind == types.action && uid.id().unescaped().starts_with("mcp__") {
            let message = "an action is the tool's own name, without `mcp__` and its server";
            return Some((message.to_owned(), uid.to_string()));
        }
    }
    None
}

/// The first place within a span that has this text, or else the whole span.
fn find(text: &str, within: &Range<usize>, part: &str) -> Range<usize> {
    match text.get(within.clone()).and_then(|text| text.find(part)) {
        Some(offset) => within.start + offset..within.start + offset + part.len(),
        None => within.clone(),
    }
}

fn warn(warning: ConfigError) {
    callward_policy::warn(warning.at(TEXT_POINTER));
}
