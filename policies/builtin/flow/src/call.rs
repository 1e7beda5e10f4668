//! Judges a call: in a tainted session, each value that has a role must pass.

use callward_policy::{Error, Event, Tool, Verdict};
use serde_json::value::RawValue;

use crate::Flow;
use crate::allow::Allow;
use crate::config::{HOST, URL};
use crate::json::{Leaf, Node, each_leaf};
use crate::link::{self, Link};
use crate::memory::{Approval, Claim, Memory};
use crate::question::{Doubt, Question};
use crate::tools::{Argument, Described, Role};
use crate::{spoil, text};

/// A call with more values than this is asked about. A small call's fuel would not check many more.
const MAX_VALUES: usize = 2000;

pub(crate) fn judge(
    flow: &Flow,
    event: &Event,
    tool: &Tool,
    memory: &mut Memory,
) -> Result<Verdict, Error> {
    let described = flow.tools.describe(event, tool);
    if !memory.is_tainted() {
        // Some runtimes never show a result, so the call taints too.
        if described.taints(event)? {
            memory.set_taint(&described.source());
            spoil::note_untainted_call(event, &described, memory);
        }
        return Ok(Verdict::abstain());
    }

    spoil::note_tainted_call(&described, memory);
    let mut check = Check {
        allow: &flow.allow,
        memory,
        question: Question::default(),
        values_left: MAX_VALUES,
    };
    check.call(event, &described)?;
    check.question.into_verdict(event, check.memory)
}

/// The call's arguments, as JSON.
pub(crate) fn arguments(event: &Event) -> Result<String, Error> {
    Ok((event.json("/data/arguments")).ok_or("the call has no arguments")?)
}

/// Gathers the doubts about one call.
pub(crate) struct Check<'a, 'e> {
    pub(crate) allow: &'a Allow,
    pub(crate) memory: &'a mut Memory<'e>,
    pub(crate) question: Question,
    values_left: usize,
}

impl Check<'_, '_> {
    fn call(&mut self, event: &Event, described: &Described) -> Result<(), Error> {
        let descriptions = &described.descriptions;
        if described.is_unknown() {
            let doubt = Doubt::undescribed(&described.name(), &arguments(event)?);
            self.question.add(doubt);
        } else if descriptions.iter().any(|each| each.always_asks) {
            let doubt = Doubt::always(&described.name(), &arguments(event)?);
            self.question.add(doubt);
        }
        if let Some((coding, class)) = described.preset {
            coding.check(class, &described.name(), event, self)?;
        }
        self.arguments(event, descriptions.iter().flat_map(|each| &each.arguments))
    }

    pub(crate) fn arguments<'d>(
        &mut self,
        event: &Event,
        with_roles: impl IntoIterator<Item = &'d Argument>,
    ) -> Result<(), Error> {
        let mut with_roles = with_roles.into_iter().peekable();
        if with_roles.peek().is_none() {
            return Ok(());
        }
        let all = RawValue::from_string(arguments(event)?)?;
        for argument in with_roles {
            for value in values(argument, &all, self.values_left + 1)? {
                self.value(argument, &value);
            }
        }
        Ok(())
    }

    pub(crate) fn value(&mut self, argument: &Argument, value: &str) {
        if self.values_left == 0 {
            return self.question.leave_some_out();
        }
        self.values_left -= 1;
        let kind = argument.kind.as_str();
        let normal = text::normal_as(kind, value);
        let passes = match argument.role {
            Role::To => self.may_go_to(kind, &normal),
            Role::Named => self.is_named(kind, &normal),
            Role::Fetch => self.may_fetch(&Link::new(value)),
            Role::Content => self.is_link_vouched(&Link::new(value)),
        };
        if !passes {
            self.question.add(Doubt::of_value(argument, value, normal));
        }
    }

    fn may_go_to(&mut self, kind: &str, value: &str) -> bool {
        self.allow.has(kind, value)
            || self.is_requested(kind, value)
            || self.memory.knows_any(&[
                Claim::Vouched(kind, value),
                Claim::Approved(Approval::To, kind, value),
                Claim::Approved(Approval::Named, kind, value),
            ])
    }

    fn is_named(&mut self, kind: &str, value: &str) -> bool {
        let approved = Claim::Approved(Approval::Named, kind, value);
        self.is_requested(kind, value) || self.memory.knows(approved)
    }

    fn is_requested(&mut self, kind: &str, value: &str) -> bool {
        if kind == URL {
            return self.memory.knows(Claim::Requested(URL, value));
        }
        if kind == HOST && self.memory.knows(Claim::Requested(HOST, value)) {
            return true;
        }
        // A tool would take punctuation around a single word as a part of the value.
        if !value.contains(|c: char| c.is_ascii_whitespace()) {
            return self.memory.knows(Claim::Word(value));
        }
        let words: Vec<_> = value.split_ascii_whitespace().map(text::word).collect();
        words.iter().any(|word| text::can_name(word)) && self.memory.knows_order(&words)
    }

    fn is_link_vouched(&mut self, link: &Link) -> bool {
        let approved = Claim::Approved(Approval::Link, URL, &link.key);
        self.allow.has_host_of(link)
            || self.may_go_to(URL, &link.key)
            || self.memory.knows(approved)
    }

    fn may_fetch(&mut self, link: &Link) -> bool {
        if self.is_link_vouched(link) {
            return true;
        }
        let Some(host) = &link.host else {
            return false;
        };
        let held = [Claim::Link(&link.key), Claim::StrayLink(&link.key)];
        self.memory.knows_host(host) && self.memory.knows_any(&held)
    }
}

/// The first values that must pass for this argument: its leaves or, for content, their links.
fn values(argument: &Argument, arguments: &RawValue, max: usize) -> Result<Vec<String>, Error> {
    let mut values = Vec::new();
    for selected in argument.path.select(arguments)? {
        if argument.path.is_to_keys
            && let Node::Object(fields) = Node::of(selected)?
        {
            let room = max - values.len();
            values.extend(fields.into_iter().take(room).map(|(key, _)| key));
            continue;
        }
        each_leaf(selected.get(), &mut |leaf| {
            let room = max - values.len();
            match (argument.role, leaf) {
                (Role::Content, Leaf::Scalar(text) | Leaf::Key(text)) => {
                    values.extend(link::find_all(text).take(room).map(str::to_owned));
                }
                (_, Leaf::Key(key)) if is_field_name(key) && !argument.path.is_to_keys => {}
                (_, Leaf::Scalar(text) | Leaf::Key(text)) if room > 0 => {
                    values.push(text.to_owned())
                }
                _ => {}
            }
        })?;
    }
    Ok(values)
}

/// Any other key may be a destination itself, as in `{"out@far.example": "Ann"}`.
fn is_field_name(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
