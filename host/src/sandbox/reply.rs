//! Converts to and from the WIT's values. All that comes from a guest is checked and capped here.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::wit;
use crate::event::{Phase, json};
use crate::fault::{Fault, shorten};
use crate::state::{Action, Update};
use crate::verdict::Verdict;
use crate::view::View;

const MAX_NAME_BYTES: usize = 256;
const MAX_CHANGES: usize = 256;
const MAX_MESSAGE_BYTES: usize = 2048;
const MAX_RULES: usize = 10_000;
const MAX_RULES_BYTES: usize = 8 << 20;

/// A policy's verdict.
#[derive(Debug, Default)]
pub(crate) struct Reply {
    /// `None` abstains.
    pub(crate) verdict: Option<Verdict>,
    pub(crate) reason: Option<String>,
    pub(crate) rule: Option<String>,
    /// Every rule that it rests on, if the policy named them one by one.
    pub(crate) rules: Vec<NamedRule>,
    pub(crate) replacement: Option<Value>,
    pub(crate) updates: Vec<Update>,
    pub(crate) labels: BTreeMap<String, String>,
}

/// One of the rules that a verdict rests on, as the policy wrote it.
#[derive(Clone, Debug)]
pub(crate) struct NamedRule {
    pub(crate) name: String,
    pub(crate) reason: Option<String>,
}

#[derive(Default)]
pub(super) struct NamedRules {
    pub(super) rules: Vec<NamedRule>,
    bytes: usize,
}

impl NamedRules {
    pub(super) fn add(&mut self, name: String, reason: Option<String>) -> Result<(), Fault> {
        self.bytes += name.len() + reason.as_ref().map_or(0, String::len);
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(Fault::policy_error(format!(
                "it gave a rule a name that is not 1 to {MAX_NAME_BYTES} bytes long"
            )));
        }
        if self.rules.len() >= MAX_RULES || self.bytes > MAX_RULES_BYTES {
            return Err(Fault::policy_error(
                "it named more than 10,000 rules, or 8 MiB of them",
            ));
        }
        self.rules.push(NamedRule {
            name,
            reason: reason.filter(|reason| !reason.trim().is_empty()),
        });
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) phases: Vec<Phase>,
}

/// A mistake that a policy found in its configuration.
pub(crate) struct ConfigProblem {
    pub(crate) message: String,
    pub(crate) pointer: String,
    pub(crate) span: Option<Range<usize>>,
    pub(crate) help: Option<String>,
}

pub(super) fn core_of<'a>(view: &'a View, agents: &'a [&'a str]) -> wit::Event<'a> {
    let (turn, payload) = (&view.turn, &view.payload);
    let (interactive, background) = (turn.is_interactive(), turn.is_background());
    wit::Event {
        phase: payload.phase.into(),
        turn: wit::Turn {
            session: turn.session(),
            id: turn.id(),
            agents,
            interactive,
            background,
        },
        tool: payload.tool.as_ref().map(|tool| wit::Tool {
            name: tool.name(),
            server: tool.server(),
        }),
    }
}

impl TryFrom<wit::Verdict> for Reply {
    type Error = Fault;

    fn try_from(verdict: wit::Verdict) -> Result<Self, Fault> {
        if verdict.state_updates.len() + verdict.labels.len() > MAX_CHANGES {
            return Err(Fault::policy_error(format!(
                "it returned more than {MAX_CHANGES} updates and labels"
            )));
        }
        let mut names = verdict
            .rule
            .iter()
            .chain(verdict.labels.iter().map(|label| &label.name));
        if names.any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Fault::policy_error(format!(
                "it returned a name of more than {MAX_NAME_BYTES} bytes"
            )));
        }
        Ok(Self {
            verdict: match verdict.outcome {
                wit::Outcome::Abstain => None,
                wit::Outcome::Allow => Some(Verdict::Allow),
                wit::Outcome::Ask => Some(Verdict::Ask),
                wit::Outcome::Deny => Some(Verdict::Deny),
            },
            reason: verdict.reason.filter(|reason| !reason.trim().is_empty()),
            rule: verdict.rule.filter(|rule| !rule.is_empty()),
            rules: Vec::new(),
            replacement: verdict
                .replacement
                .map(|text| parse(&text, "its replacement"))
                .transpose()?,
            updates: verdict
                .state_updates
                .into_iter()
                .map(TryInto::try_into)
                .collect::<Result<_, _>>()?,
            labels: verdict
                .labels
                .into_iter()
                .map(|label| (label.name, label.value))
                .collect(),
        })
    }
}

impl TryFrom<wit::StateUpdate> for Update {
    type Error = Fault;

    fn try_from(wit::StateUpdate { key, action, value }: wit::StateUpdate) -> Result<Self, Fault> {
        let action = match action {
            wit::Action::Set => Action::Set,
            wit::Action::Increment => Action::Increment,
            wit::Action::Append => Action::Append,
            wit::Action::Delete => {
                return Ok(Self {
                    key,
                    action: Action::Delete,
                    value: Value::Null,
                });
            }
        };
        Ok(Self {
            key,
            action,
            value: parse(&value, "an update's value")?,
        })
    }
}

fn parse(text: &str, what: &str) -> Result<Value, Fault> {
    json::parse(text.as_bytes())
        .map_err(|fault| Fault::policy_error(format!("{what} is not valid. {fault}")))
}

impl From<wit::Description> for Description {
    fn from(
        wit::Description {
            name,
            version,
            phases,
        }: wit::Description,
    ) -> Self {
        let phases = Phase::ALL
            .into_iter()
            .filter(|&phase| phases.contains(&phase.into()))
            .collect();
        Self {
            name: shorten(name, MAX_NAME_BYTES),
            version: shorten(version, MAX_NAME_BYTES),
            phases,
        }
    }
}

impl From<wit::Problem> for ConfigProblem {
    fn from(
        wit::Problem {
            message,
            pointer,
            span,
            help,
        }: wit::Problem,
    ) -> Self {
        Self {
            message: shorten(message, MAX_MESSAGE_BYTES),
            pointer: shorten(pointer, MAX_MESSAGE_BYTES),
            span: span.map(|span| span.start as usize..span.end as usize),
            help: help.map(|help| shorten(help, MAX_MESSAGE_BYTES)),
        }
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
