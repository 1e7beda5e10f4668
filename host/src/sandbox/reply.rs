//! Converts to and from the WIT's values. All that comes from a guest is checked and capped here.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Compiled, wit};
use crate::event::Phase;
use crate::event::json::{self, Data};
use crate::fault::{Fault, shorten};
use crate::state::{Action, Update};
use crate::verdict::Verdict;
use crate::view::View;

const MAX_NAME_BYTES: usize = 256;
/// The most state updates and labels in one verdict, together.
const MAX_CHANGES: usize = 256;
const MAX_MESSAGE_BYTES: usize = 2048;
// The limits on the rules that one evaluation names.
const MAX_RULES: usize = 10_000;
const MAX_RULES_BYTES: usize = 8 << 20;

/// What a policy answered.
#[derive(Debug, Default)]
pub(crate) struct Reply {
    /// `None` if it abstains.
    pub(crate) verdict: Option<Verdict>,
    pub(crate) reason: Option<String>,
    pub(crate) rule: Option<String>,
    /// Every rule that the verdict rests on, if the policy named them one by one.
    pub(crate) rules: Vec<NamedRule>,
    pub(crate) replacement: Option<Data>,
    pub(crate) updates: Vec<Update>,
    pub(crate) labels: BTreeMap<String, String>,
}

impl Reply {
    /// Checks what `evaluate` returned, and adds the rules that it named as it ran.
    pub(super) fn new(verdict: wit::Verdict, rules: Vec<NamedRule>) -> Result<Self, Fault> {
        check_sizes(&verdict)?;
        let replacement = match &verdict.replacement {
            Some(text) => Some(parse_json(text, "its replacement")?),
            None => None,
        };
        let mut updates = Vec::new();
        for update in verdict.state_updates {
            updates.push(parse_update(update)?);
        }
        let mut labels = BTreeMap::new();
        for label in verdict.labels {
            labels.insert(label.name, label.value);
        }
        Ok(Self {
            verdict: verdict_of(verdict.outcome),
            reason: unless_blank(verdict.reason),
            rule: verdict.rule.filter(|rule| !rule.is_empty()),
            rules,
            replacement,
            updates,
            labels,
        })
    }
}

fn check_sizes(verdict: &wit::Verdict) -> Result<(), Fault> {
    if verdict.state_updates.len() + verdict.labels.len() > MAX_CHANGES {
        let message = format!("it returned more than {MAX_CHANGES} updates and labels");
        return Err(Fault::policy_error(message));
    }
    let label_names = verdict.labels.iter().map(|label| &label.name);
    let mut names = verdict.rule.iter().chain(label_names);
    if names.any(|name| name.len() > MAX_NAME_BYTES) {
        let message = format!("it returned a name of more than {MAX_NAME_BYTES} bytes");
        return Err(Fault::policy_error(message));
    }
    Ok(())
}

fn verdict_of(outcome: wit::Outcome) -> Option<Verdict> {
    match outcome {
        wit::Outcome::Abstain => None,
        wit::Outcome::Allow => Some(Verdict::Allow),
        wit::Outcome::Ask => Some(Verdict::Ask),
        wit::Outcome::Deny => Some(Verdict::Deny),
    }
}

fn parse_update(update: wit::StateUpdate) -> Result<Update, Fault> {
    let action = match update.action {
        wit::Action::Set => Action::Set,
        wit::Action::Increment => Action::Increment,
        wit::Action::Append => Action::Append,
        wit::Action::Delete => Action::Delete,
    };
    let value = match action {
        // Deleting takes no value, so whatever the guest put there is not read.
        Action::Delete => Value::Null,
        _ => parse_json(&update.value, "an update's value")?
            .node()
            .to_value(),
    };
    Ok(Update {
        key: update.key,
        action,
        value,
    })
}

/// `subject` says what the text is, in the message of a fault.
fn parse_json(text: &str, subject: &str) -> Result<Data, Fault> {
    json::parse(text.as_bytes())
        .map(|parsed| parsed.data)
        .map_err(|fault| Fault::policy_error(format!("{subject} is not valid. {fault}")))
}

fn unless_blank(reason: Option<String>) -> Option<String> {
    reason.filter(|reason| !reason.trim().is_empty())
}

/// One of the rules that a verdict rests on, as the policy wrote it.
#[derive(Clone, Debug)]
pub(crate) struct NamedRule {
    pub(crate) name: String,
    pub(crate) reason: Option<String>,
}

/// The rules that a policy has named so far in one evaluation.
#[derive(Default)]
pub(super) struct NamedRules {
    pub(super) rules: Vec<NamedRule>,
    /// The size of all their names and reasons.
    bytes: usize,
}

impl NamedRules {
    pub(super) fn add(&mut self, name: String, reason: Option<String>) -> Result<(), Fault> {
        self.bytes += name.len() + reason.as_ref().map_or(0, String::len);
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            let message =
                format!("it gave a rule a name that is not 1 to {MAX_NAME_BYTES} bytes long");
            return Err(Fault::policy_error(message));
        }
        if self.rules.len() >= MAX_RULES || self.bytes > MAX_RULES_BYTES {
            let message = "it named more than 10,000 rules, or 8 MiB of them";
            return Err(Fault::policy_error(message));
        }
        self.rules.push(NamedRule {
            name,
            reason: unless_blank(reason),
        });
        Ok(())
    }
}

/// What a component says of itself, and what its file shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub(crate) name: String,
    pub(crate) version: String,
    /// In the order of [`Phase::ALL`], and each once.
    pub(crate) phases: Vec<Phase>,
    /// The SHA-256 of its file.
    pub(crate) digest: String,
    /// The size of its file, in bytes.
    pub(crate) size: usize,
    pub(crate) imports: Vec<String>,
}

impl Description {
    pub(super) fn new(description: wit::Description, compiled: &Compiled) -> Self {
        let phases = Phase::ALL
            .into_iter()
            .filter(|&phase| description.phases.contains(&phase.into()))
            .collect();
        Self {
            name: shorten(description.name, MAX_NAME_BYTES),
            version: shorten(description.version, MAX_NAME_BYTES),
            phases,
            digest: compiled.digest.clone(),
            size: compiled.size,
            imports: compiled.imports(),
        }
    }
}

/// A mistake that a policy found in its configuration.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ConfigProblem {
    pub(crate) message: String,
    /// The JSON pointer of the value that is wrong.
    pub(crate) pointer: String,
    /// The bytes that are wrong, if that value is a string. They may be out of its bounds.
    pub(crate) span: Option<Range<usize>>,
    pub(crate) help: Option<String>,
}

impl From<wit::Problem> for ConfigProblem {
    fn from(problem: wit::Problem) -> Self {
        let to_range = |span: wit::Span| span.start as usize..span.end as usize;
        Self {
            message: shorten(problem.message, MAX_MESSAGE_BYTES),
            pointer: shorten(problem.pointer, MAX_MESSAGE_BYTES),
            span: problem.span.map(to_range),
            help: problem.help.map(|help| shorten(help, MAX_MESSAGE_BYTES)),
        }
    }
}

/// The argument of `evaluate`. It is the small part of an event: a guest reads the rest as needed.
pub(super) fn wit_event<'a>(view: &'a View, agents: &'a [&'a str]) -> wit::Event<'a> {
    let turn = wit::Turn {
        session: view.turn.session(),
        id: view.turn.id(),
        agents,
        interactive: view.turn.is_interactive(),
        background: view.turn.is_background(),
    };
    let tool = view.payload.tool.as_ref().map(|tool| wit::Tool {
        name: tool.name(),
        server: tool.server(),
    });
    wit::Event {
        phase: view.payload.phase.into(),
        turn,
        tool,
    }
}

impl From<Phase> for wit::Phase {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Request => Self::Request,
            Phase::LlmRequest => Self::LlmRequest,
            Phase::ToolCall => Self::ToolCall,
            Phase::ToolResult => Self::ToolResult,
            Phase::LlmResponse => Self::LlmResponse,
            Phase::Response => Self::Response,
        }
    }
}
