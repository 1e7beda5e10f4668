//! Turns the doubts about a call into an ASK: its reason, its rules, and what a yes vouches for.
//!
//! Values are shown as the call has them and never cut short, since the host could not otherwise
//! mask a secret in one.

use callward_policy::{Error, Event, Verdict};
use callward_secrets::is_credential_name;

use crate::call::arguments;
use crate::config::URL;
use crate::link::Link;
use crate::memory::{Approval, Claim, Memory, lasting_digest};
use crate::secret;
use crate::tools::{Argument, Role};

/// The host shortens a reason at 4 KiB. A yes must not vouch for a value that nobody was shown.
const MAX_SHOWN_BYTES: usize = 3400;
const MAX_VALUE_BYTES: usize = 2000;
/// The host's limit on the name of a rule.
const MAX_RULE_BYTES: usize = 256;

const UNVOUCHED: &str = "came from neither the user nor a trusted field.";

/// One thing that a person must check.
pub(crate) struct Doubt {
    /// What `callward log stats` counts it under, such as `to: email`.
    pub(crate) topic: String,
    /// The name of its rule, which holds the value. So a remembered answer covers no other.
    pub(crate) rule: String,
    pub(crate) wording: Wording,
    /// What a yes vouches for: the role, the kind and the normal value.
    pub(crate) approval: Option<(Approval, String, String)>,
}

/// A sentence. Those that differ only in their value are said as one.
pub(crate) struct Wording {
    /// If there can be several values, it ends in a noun that takes an `s`.
    pub(crate) before: String,
    pub(crate) value: String,
    pub(crate) after: &'static str,
}

impl Doubt {
    pub(crate) fn of_value(argument: &Argument, value: &str, normal: String) -> Self {
        let Argument { path, role, kind } = argument;
        let (noun, approval, after) = match role {
            Role::To => ("destination", Approval::To, UNVOUCHED),
            Role::Fetch => (
                "URL",
                Approval::Link,
                "would be fetched, and came from neither the user nor a trusted field.",
            ),
            Role::Content => ("link", Approval::Link, UNVOUCHED),
            Role::Named => (
                "target",
                Approval::Named,
                "did not come from the user, and for this action no trusted field is enough.",
            ),
        };
        let is_secret = is_credential_name(&path.text) || secret::is_in(value);
        // The host would not know a secret in lower case.
        let has_host = kind == URL && !is_secret;
        let host = has_host.then(|| Link::new(value).host).flatten();
        let can_be_approved = is_shown_whole(value) && !is_secret;
        Self {
            topic: format!("{}: {}", role.name(), host.as_ref().unwrap_or(kind)),
            rule: rule_name(&format!("{} {kind}", role.name()), value),
            wording: Wording {
                before: format!("In `{}`, the {noun}", path.text),
                value: shown(value),
                after,
            },
            approval: can_be_approved.then(|| (approval, kind.clone(), normal)),
        }
    }

    pub(crate) fn undescribed(tool: &str, arguments: &str) -> Self {
        let after = "is not described to this policy, so nothing that it is given can be checked.";
        Self::of_call("undescribed", tool, arguments, after)
    }

    pub(crate) fn nested_agent(tool: &str, arguments: &str) -> Self {
        let after = "is called by a sub-agent, so what it starts may be outside this session.";
        Self::of_call("nested agent", tool, arguments, after)
    }

    pub(crate) fn always(tool: &str, arguments: &str) -> Self {
        Self::of_call(
            "always",
            tool,
            arguments,
            "needs a yes whatever it is given.",
        )
    }

    fn of_call(label: &str, tool: &str, arguments: &str, after: &'static str) -> Self {
        Self {
            topic: format!("{label}: {tool}"),
            rule: rule_of_arguments(label, arguments),
            wording: Wording {
                before: "The tool".to_owned(),
                value: shown(tool),
                after,
            },
            approval: None,
        }
    }
}

fn is_shown_whole(value: &str) -> bool {
    value.len() <= MAX_VALUE_BYTES
}

/// A value in a reason.
pub(crate) fn shown(value: &str) -> String {
    if !is_shown_whole(value) {
        format!("(a value of {} bytes)", value.len())
    } else if value.trim_ascii().is_empty() {
        "(an empty text)".to_owned()
    } else if value.contains('`') {
        format!("(one value, with backticks of its own) `{value}`")
    } else if value.is_ascii() {
        format!("`{value}`")
    } else {
        format!("`{value}` (not plain ASCII)")
    }
}

/// The host masks a secret in a name, but would keep its digest, which can be guessed from. So a
/// digest stands in only where the value does not fit.
pub(crate) fn rule_name(label: &str, value: &str) -> String {
    if label.len() + ": ".len() + value.len() <= MAX_RULE_BYTES {
        format!("{label}: {value}")
    } else {
        rule_with_digest(label, value)
    }
}

fn rule_with_digest(label: &str, value: &str) -> String {
    format!("{label} #{}", lasting_digest(value))
}

/// A secret with an escape in it would not be recognised.
fn rule_of_arguments(label: &str, json: &str) -> String {
    if json.contains('\\') {
        rule_with_digest(label, json)
    } else {
        rule_name(label, json)
    }
}

#[derive(Default)]
pub(crate) struct Question {
    doubts: Vec<Doubt>,
    shown_bytes: usize,
    /// Whether the call has more values than could be shown or checked.
    has_more: bool,
}

impl Question {
    pub(crate) fn add(&mut self, doubt: Doubt) {
        if self.doubts.iter().any(|earlier| earlier.rule == doubt.rule) {
            return;
        }
        let Wording {
            before,
            value,
            after,
        } = &doubt.wording;
        let mut bytes = ", ".len() + value.len();
        if !self
            .doubts
            .last()
            .is_some_and(|last| last.wording.is_like(&doubt.wording))
        {
            bytes += before.len() + after.len();
        }
        if self.shown_bytes + bytes > MAX_SHOWN_BYTES {
            return self.leave_some_out();
        }
        self.shown_bytes += bytes;
        self.doubts.push(doubt);
    }

    pub(crate) fn leave_some_out(&mut self) {
        self.has_more = true;
    }

    /// It abstains if there is no doubt.
    pub(crate) fn into_verdict(
        mut self,
        event: &Event,
        memory: &mut Memory,
    ) -> Result<Verdict, Error> {
        if self.has_more {
            self.doubts.push(Doubt {
                topic: "too many values".to_owned(),
                rule: rule_of_arguments("too many values", &arguments(event)?),
                wording: Wording {
                    before: "The call has".to_owned(),
                    value: "more values".to_owned(),
                    after: "than can be listed here, so check all of its arguments.",
                },
                approval: None,
            });
        }
        let Some(first) = self.doubts.first() else {
            return Ok(Verdict::abstain());
        };
        let (topic, _) = first
            .topic
            .split_at(first.topic.floor_char_boundary(MAX_RULE_BYTES));
        let ending = ending(&self.doubts, memory);
        let mut verdict = Verdict::ask(format!("{} {ending}", sentences(&self.doubts))).rule(topic);
        for doubt in &self.doubts {
            let reason = format!("{} {ending}", sentences(std::slice::from_ref(doubt)));
            verdict = verdict.name_rule(&doubt.rule, Some(reason));
            if let Some((approval, kind, value)) = &doubt.approval {
                memory.learn(Claim::Approved(*approval, kind, value));
            }
        }
        Ok(verdict)
    }
}

impl Wording {
    fn is_like(&self, other: &Self) -> bool {
        self.before == other.before && self.after == other.after
    }
}

fn sentences(doubts: &[Doubt]) -> String {
    let wordings: Vec<_> = doubts.iter().map(|doubt| &doubt.wording).collect();
    let mut sentences = Vec::new();
    for group in wordings.chunk_by(|a, b| a.is_like(b)) {
        let values: Vec<_> = group.iter().map(|each| each.value.as_str()).collect();
        if let Some(Wording { before, after, .. }) = group.first() {
            let plural = if values.len() > 1 { "s" } else { "" };
            sentences.push(format!("{before}{plural} {} {after}", values.join(", ")));
        }
    }
    sentences.join(" ")
}

/// Why the session's calls are checked at all, and how far a yes reaches.
fn ending(doubts: &[Doubt], memory: &Memory) -> String {
    let since = memory.taint().unwrap_or("its start");
    let mut ending = format!("The session has held untrusted content since {since}.");
    if !memory.has_session() {
        ending.push_str(" The turn names no session, so nothing can vouch for a value.");
    } else if doubts.iter().any(|doubt| doubt.approval.is_some()) {
        ending.push_str(" A yes holds for the rest of the session.");
    }
    ending
}
