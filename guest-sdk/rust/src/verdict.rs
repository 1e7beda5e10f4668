//! A policy's answer.

use serde::Deserialize;
use serde_json::Value;

/// What a policy thinks of an event.
///
/// Later variants are stricter and compare as greater. Across a folder's policies the strictest
/// wins. The default is [`Abstain`](Self::Abstain).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Outcome {
    /// No opinion. This does not allow.
    #[default]
    Abstain,
    /// The step may go ahead, unless another policy is stricter.
    Allow,
    /// A person must approve first.
    Ask,
    /// The step must not go ahead.
    Deny,
}

impl TryFrom<String> for Outcome {
    type Error = String;

    /// Reads an outcome's name, in any letter case.
    ///
    /// # Errors
    ///
    /// Fails for any other text, with a message that lists the four names.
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

/// A change to a policy's own state, which the host commits with the decision.
///
/// [`Verdict::set`], [`Verdict::increment`], [`Verdict::append`] and [`Verdict::delete`] make one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StateUpdate {
    /// The key to change.
    pub key: String,
    /// How to change it.
    pub action: Action,
    /// The value to set, add or append. [`Action::Delete`] ignores it.
    #[serde(default)]
    pub value: Value,
}

/// A policy's answer.
///
/// Start from one of the four outcomes and chain the rest. The default abstains and changes
/// nothing.
///
/// # Examples
///
/// ```
/// use callward_policy::{Outcome, Verdict};
///
/// let verdict = Verdict::ask("A refund of 9000 cents needs approval.")
///     .rule("large")
///     .increment("refunded", 9000);
///
/// assert_eq!(verdict.outcome, Outcome::Ask);
/// assert_eq!(verdict.rule.as_deref(), Some("large"));
/// ```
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
    /// What replaces the event's `data`, if anything does.
    pub replacement: Option<Value>,
    /// Changes to the policy's own state.
    pub state_updates: Vec<StateUpdate>,
    /// Labels for all of the session's policies, as name and value.
    pub labels: Vec<(String, String)>,
    /// The name and reason of each rule behind the verdict, if there are several. See
    /// [`Verdict::name_rule`].
    pub rules: Vec<(String, Option<String>)>,
}

impl Verdict {
    /// Makes a verdict with this outcome, and no reason, rule or changes.
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            ..Self::default()
        }
    }

    /// Gives no opinion, which does not allow. State updates and a replacement still count.
    pub fn abstain() -> Self {
        Self::new(Outcome::Abstain)
    }

    /// Lets the step go ahead, unless another policy is stricter.
    pub fn allow() -> Self {
        Self::new(Outcome::Allow)
    }

    /// Has a person approve the step first. That person reads the reason.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Ask).reason(reason)
    }

    /// Stops the step, whatever other policies say. The model or a person reads the reason.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Deny).reason(reason)
    }

    /// Sets the reason, and replaces any earlier one.
    ///
    /// Its reader must decide what to do next, so name the part of the call that matched.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// Names the rule that decided. By default there is none.
    ///
    /// A remembered answer covers only that rule, so give different questions different names.
    pub fn rule(mut self, name: impl Into<String>) -> Self {
        self.rule = Some(name.into());
        self
    }

    /// Names one of several rules behind the verdict. A policy that names one must name them all.
    ///
    /// Each then needs an answer of its own, so a remembered yes to one does not cover the others.
    /// [`rule`](Self::rule) and [`reason`](Self::reason) only sum them up for people.
    ///
    /// # Examples
    ///
    /// ```
    /// use callward_policy::Verdict;
    ///
    /// let verdict = Verdict::ask("This is a large payment to a new payee.")
    ///     .name_rule("large", Some("The payment is large.".to_owned()))
    ///     .name_rule("new-payee", Some("The payee is new.".to_owned()));
    /// assert_eq!(verdict.rules.len(), 2);
    /// ```
    pub fn name_rule(mut self, name: impl Into<String>, reason: Option<String>) -> Self {
        self.rules.push((name.into(), reason));
        self
    }

    /// Replaces the whole of the event's `data`, for example to mask part of a result.
    ///
    /// The operator must have set `rewrite = true` for the policy.
    pub fn replace(mut self, data: Value) -> Self {
        self.replacement = Some(data);
        self
    }

    /// Sets a key of the policy's state. Later events read it with
    /// [`Event::state`](crate::Event::state).
    pub fn set(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.update(key.into(), Action::Set, value.into())
    }

    /// Adds to a number in the policy's state. A missing key counts as 0.
    pub fn increment(self, key: impl Into<String>, by: impl Into<Value>) -> Self {
        self.update(key.into(), Action::Increment, by.into())
    }

    /// Appends to a list in the policy's state. A missing key counts as an empty list.
    pub fn append(self, key: impl Into<String>, item: impl Into<Value>) -> Self {
        self.update(key.into(), Action::Append, item.into())
    }

    /// Removes a key of the policy's state.
    pub fn delete(self, key: impl Into<String>) -> Self {
        self.update(key.into(), Action::Delete, Value::Null)
    }

    /// Sets one of the session's labels, which all of its policies can read with
    /// [`Event::label`](crate::Event::label).
    ///
    /// The operator must have listed the name in the policy's `labels`.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((name.into(), value.into()));
        self
    }

    fn update(mut self, key: String, action: Action, value: Value) -> Self {
        self.state_updates.push(StateUpdate { key, action, value });
        self
    }
}
