//! Reads the values of the rules `deny`, `ask` and `allow`.

use callward_languages::rule_names;
use callward_policy::Verdict;
use regorus::Value;

pub(crate) const DENY: &str = "deny";
pub(crate) const ASK: &str = "ask";
pub(crate) const ALLOW: &str = "allow";
pub(crate) const RULES: [&str; 3] = [DENY, ASK, ALLOW];

/// `value_of` evaluates a rule. One that the module lacks is undefined.
pub(crate) fn decide(
    mut value_of: impl FnMut(&str) -> Result<Value, String>,
) -> Result<Verdict, String> {
    if let Some(messages) = objection(DENY, &value_of(DENY)?)? {
        return Ok(Verdict::deny(joined(&messages)).rule(DENY));
    }
    let is_allowed = match value_of(ALLOW)? {
        Value::Bool(true) => true,
        Value::Bool(false) => {
            return Ok(Verdict::deny("The policy's rule `allow` is false for this.").rule(ALLOW));
        }
        Value::Undefined => false,
        _ => return Err("`allow` must be a boolean".to_owned()),
    };
    if let Some(messages) = objection(ASK, &value_of(ASK)?)? {
        let mut verdict = Verdict::ask(joined(&messages)).rule(ASK);
        // Each message needs its own answer, since they may come from different definitions.
        for message in messages {
            let name = rule_names::with_subject(ASK, &message.as_str().into());
            verdict = verdict.name_rule(name, Some(message));
        }
        return Ok(verdict);
    }
    Ok(if is_allowed {
        Verdict::allow().rule(ALLOW)
    } else {
        Verdict::abstain()
    })
}

/// The messages of `deny` or `ask`, or `None` if the rule does not hold. A boolean has none.
fn objection(rule: &str, value: &Value) -> Result<Option<Vec<String>>, String> {
    let wrong =
        || format!("`{rule}` must be a boolean, or a set of strings or of objects with `msg`");
    let items = match value {
        Value::Undefined | Value::Bool(false) => return Ok(None),
        Value::Bool(true) => return Ok(Some(Vec::new())),
        Value::Set(items) if items.is_empty() => return Ok(None),
        Value::Set(items) => items,
        _ => return Err(wrong()),
    };
    let mut messages = Vec::new();
    for item in items.iter_sorted() {
        match (item, &item["msg"]) {
            (Value::String(message), _) | (Value::Object(_), Value::String(message)) => {
                messages.push(message.to_string());
            }
            _ => return Err(wrong()),
        }
    }
    Ok(Some(messages))
}

/// The host gives a verdict with an empty reason one of its own.
fn joined(messages: &[String]) -> String {
    let mut reason = String::new();
    for message in messages {
        if !reason.is_empty() {
            reason += if reason.ends_with(['.', '?', '!']) {
                " "
            } else {
                "; "
            };
        }
        reason += message;
    }
    reason
}
