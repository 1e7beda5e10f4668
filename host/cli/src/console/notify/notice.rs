//! What a webhook is told about a question. It holds nothing from the payload.

use callward::{Approval, Ask, Host, PolicyInfo};
use serde_json::{Value, json};

use crate::io::question;
use crate::io::terminal::{self, Safe};

const MAX_NAME_CHARS: usize = 120;
const MAX_RULES: usize = 5;
/// The built-ins that name their rules only from their settings and their own tables.
const WITH_FIXED_NAMES: [&str; 2] = ["destructive", "permissions"];

pub(super) struct Notice {
    /// The approval's id.
    pub(super) id: String,
    pub(super) body: String,
}

impl Notice {
    pub(super) fn of(approval: &Approval, host: &Host, console_url: &str) -> Self {
        let policies = host.policies();
        let mut rules = Vec::new();
        for ask in approval.asks().iter().take(MAX_RULES) {
            let rule = shortened(&rule_name(ask, approval, &policies));
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        let tool = shortened(&question::subject(approval.tool(), approval.phase()));
        let actor = shortened(approval.actor());
        let url = format!("{console_url}/");

        let for_whom = match actor.as_str() {
            "" => String::new(),
            actor => format!(" for {}", slack_code(actor)),
        };
        let asking: Vec<_> = rules.iter().map(|rule| slack_code(rule)).collect();
        let text = format!(
            "{}{for_whom} needs approval, by {}. <{url}|Open the inbox>",
            slack_code(&tool),
            asking.join(" and ")
        );
        let body = json!({
            "text": text,
            "unfurl_links": false,
            "type": "approval.asked",
            "approval": approval.id(),
            "tool": tool,
            "rules": rules,
            "actor": actor,
            "url": url,
            "expires_at": terminal::time(approval.expires_at()).to_string(),
        });
        Self {
            id: approval.id().to_owned(),
            body: body.to_string(),
        }
    }
}

/// A rule's name, as far as it is known to hold nothing from the call.
///
/// A policy may build a name from what it judges, as `flow` does from a destination.
fn rule_name(ask: &Ask, approval: &Approval, policies: &[PolicyInfo]) -> String {
    let (Some(name), Some(rule)) = (ask.policy(), ask.rule()) else {
        return ask.to_string();
    };
    let is_fixed = |policy: &PolicyInfo| {
        policy.rules().iter().any(|declared| declared == rule)
            || WITH_FIXED_NAMES.contains(&policy.component().name())
    };
    if policies
        .iter()
        .any(|policy| policy.name() == name && is_fixed(policy))
    {
        return ask.to_string();
    }
    let label = rule.split(':').next().unwrap_or(rule);
    let call = [approval.data(), approval.facts()].into_iter();
    let mut call = call.chain(approval.request_data());
    let lowercase = label.to_lowercase();
    let repeats = |leaf: &Value| has_a_word_of(leaf, &lowercase);
    let is_plain = |c: char| c.is_ascii_alphabetic() || " -_".contains(c);
    if !label.chars().all(is_plain) || call.any(|part| question::has_leaf(part, &repeats)) {
        name.to_owned()
    } else {
        format!("{name}:{label}")
    }
}

/// Whether a word of `label` is in a text or a number.
fn has_a_word_of(leaf: &Value, label: &str) -> bool {
    let text = match leaf {
        Value::String(text) => text.to_lowercase(),
        Value::Number(number) => number.to_string(),
        _ => return false,
    };
    let mut words = label.split(|c: char| !c.is_alphanumeric());
    words.any(|word| !word.is_empty() && text.contains(word))
}

fn shortened(name: &str) -> String {
    Safe(terminal::clip(name, MAX_NAME_CHARS)).to_string()
}

/// A name as code in Slack's markup, where it can be no link and no mention.
fn slack_code(name: &str) -> String {
    let escaped = name
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!("`{}`", escaped.replace('`', "'"))
}
