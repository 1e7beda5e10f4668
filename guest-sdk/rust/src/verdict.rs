//! A policy's answer.

use serde::Deserialize;
use serde_json::Value;

/// What a policy thinks. Later variants are stricter, and the strictest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Outcome {
    /// No opinion. This does not allow.
    #[default]
    Abstain,
    /// It may go ahead, unless another policy is stricter.
    Allow,
    /// A person must approve first.
    Ask,
    /// It must not go ahead.
    Deny,
}

impl TryFrom<String> for Outcome {
    type Error = String;

    /// Reads an outcome's name, in any letter case.
    fn try_from(name: String) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "abstain" => Ok(Self::Abstain),
            "allow" => Ok(Self::Allow),
            "ask" => Ok(Self::Ask),
            "deny" => Ok(Self::Deny),
            _ => Err(format!(
                "unknown verdict `{name}`, expected `allow`, `ask`, `deny` or `abstain`"
            )),
        }
    }
}

/// What an update does to its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Replaces the value.
    Set,
    /// Adds a number. A missing key counts as 0.
    Increment,
    /// Removes the key.
    Delete,
    /// Adds an item to a list. A missing key counts as an empty list.
    Append,
}

/// A change to a policy's own state.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StateUpdate {
    /// The key to change.
    pub key: String,
    /// How to change it.
    pub action: Action,
    /// The value to set, add or append.
    #[serde(default)]
    pub value: Value,
}

/// A policy's answer. Start from one of the four outcomes and chain the rest.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Verdict {
    /// What the policy thinks.
    pub outcome: Outcome,
    /// Why, for the person or model that must act next.
    pub reason: Option<String>,
    /// Which of the policy's rules decided.
    pub rule: Option<String>,
    /// Takes the place of the event's `data`.
    pub replacement: Option<Value>,
    /// Changes to the policy's own state.
    pub state_updates: Vec<StateUpdate>,
    /// Labels for all of the session's policies, as name and value.
    pub labels: Vec<(String, String)>,
    /// Every rule that it rests on, as name and reason, if there are several. See [`Verdict::name_rule`].
    pub rules: Vec<(String, Option<String>)>,
}

impl Verdict {
    /// A verdict with no reason yet.
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            ..Self::default()
        }
    }

    /// No opinion. Updates and a replacement still count.
    pub fn abstain() -> Self {
        Self::new(Outcome::Abstain)
    }

    /// It may go ahead, unless another policy is stricter.
    pub fn allow() -> Self {
        Self::new(Outcome::Allow)
    }

    /// A person must approve first.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Ask).reason(reason)
    }

    /// It must not go ahead.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Deny).reason(reason)
    }

    /// Says why.
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..self
        }
    }

    /// Names the rule that decided. A remembered answer covers only that rule.
    pub fn rule(self, name: impl Into<String>) -> Self {
        Self {
            rule: Some(name.into()),
            ..self
        }
    }

    /// Names one of several rules that it rests on. Name them all.
    ///
    /// Each then needs an answer of its own, so a remembered yes to one does not carry the others along.
    /// [`rule`](Self::rule) and [`reason`](Self::reason) only sum them up for people.
    pub fn name_rule(mut self, name: impl Into<String>, reason: Option<String>) -> Self {
        self.rules.push((name.into(), reason));
        self
    }

    /// Replaces the event's `data`. The operator must have set `rewrite = true`.
    pub fn replace(self, data: Value) -> Self {
        Self {
            replacement: Some(data),
            ..self
        }
    }

    /// Sets a key of the policy's state.
    pub fn set(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.update(key.into(), Action::Set, value.into())
    }

    /// Adds to a number in the policy's state.
    pub fn increment(self, key: impl Into<String>, by: impl Into<Value>) -> Self {
        self.update(key.into(), Action::Increment, by.into())
    }

    /// Appends to a list in the policy's state.
    pub fn append(self, key: impl Into<String>, item: impl Into<Value>) -> Self {
        self.update(key.into(), Action::Append, item.into())
    }

    /// Removes a key of the policy's state.
    pub fn delete(self, key: impl Into<String>) -> Self {
        self.update(key.into(), Action::Delete, Value::Null)
    }

    /// Sets one of the session's labels. The operator must have listed it in `labels`.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((name.into(), value.into()));
        self
    }

    fn update(mut self, key: String, action: Action, value: Value) -> Self {
        self.state_updates.push(StateUpdate { key, action, value });
        self
    }
}
