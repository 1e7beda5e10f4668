//! Takes the secrets out of what is shown to people and stored.
//!
//! The detector is the crate `callward-secrets`. Masked text is only ever for people: nothing may
//! be identified or compared by it, since two different texts can look the same once masked.

mod event_secrets;
mod facts;
pub(crate) mod personal;
mod value;

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use callward_secrets::{MASK, credentials, mask};
use serde_json::{Value, json};

use crate::event::json::{self, Data, Node};
use crate::event::{Event, Payload};
use crate::fault::shorten;
use facts::MaskedFacts;
pub(crate) use value::{MaskedValue, distinct_key};

/// The longest name, such as a session's or a tool's, that a record holds.
const MAX_NAME_BYTES: usize = 512;
/// How far past a cut a text is read, so that a secret which straddles the cut is recognised.
const OVERLAP_BYTES: usize = 4 << 10;

/// A text without the credentials that the detector finds in it.
pub(crate) fn masked(text: &str) -> String {
    mask(text, credentials(text)).into_owned()
}

/// A name as the columns of a record hold it: masked and shortened.
pub(crate) fn column(name: &str) -> Cow<'_, str> {
    Masker::without_event().message(name, MAX_NAME_BYTES)
}

impl Event {
    /// Returns the event's `data` with its secrets masked, for showing to a person.
    ///
    /// Returns `None` if the event is malformed.
    pub fn masked_data(&self) -> Option<Value> {
        let payload = self.payload.as_ref().ok()?;
        Some(Masker::new(self).value(&payload.data, EventSecrets::in_data_of(payload)))
    }
}

/// What an operator wrote about one policy. It holds nothing from an event, so it is not masked.
pub(crate) trait OperatorText {
    /// Whether this text is in the policy's configuration, or is part of a rule's name.
    fn has_text(&self, text: &str) -> bool;

    /// Whether the policy declared a rule of this name when it was loaded.
    fn declares(&self, rule: &str) -> bool;
}

/// Whether the secrets that are found in the event are also masked where a text repeats them.
///
/// A reason or a tool's result can repeat a secret without the key that marked it as one, so there
/// they are. In a call's own payload they are not: an agent could otherwise hide its command from
/// the log by also passing it as a password.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EventSecrets {
    Mask,
    Ignore,
}

impl EventSecrets {
    /// The right choice for a payload's `data`. Only a result can repeat the secrets of its call.
    pub(crate) fn in_data_of(payload: &Payload) -> Self {
        match payload.request_data {
            Some(_) => Self::Mask,
            None => Self::Ignore,
        }
    }
}

/// Masks all that is written about one event.
pub(crate) struct Masker<'a> {
    event: Option<&'a Event>,
    /// The payload that a person is being asked about. See [`Masker::asking_about`].
    shown: Option<&'a Payload>,
    /// The secrets in the event, which are looked for only when they are first needed.
    secrets: OnceCell<Vec<String>>,
    has_masked: Cell<bool>,
}

impl<'a> Masker<'a> {
    pub(crate) fn new(event: &'a Event) -> Self {
        Self {
            event: Some(event),
            ..Self::without_event()
        }
    }

    /// A masker that finds only what the detector does.
    pub(crate) fn without_event() -> Self {
        Self {
            event: None,
            shown: None,
            secrets: OnceCell::new(),
            has_masked: Cell::new(false),
        }
    }

    /// Leaves unmasked whatever this payload shows in the clear to the person who is asked.
    ///
    /// An agent could otherwise blank out the question by also passing its words as a password.
    pub(crate) fn asking_about(&self, payload: &'a Payload) -> Self {
        Self {
            event: self.event,
            shown: payload.request_data.is_none().then_some(payload),
            ..Self::without_event()
        }
    }

    /// Whether anything has been masked so far.
    pub(crate) fn has_masked(&self) -> &Cell<bool> {
        &self.has_masked
    }

    /// Masks free text, such as an approver's error, and shortens it to `limit` bytes.
    pub(crate) fn message<'t>(&self, text: &'t str, limit: usize) -> Cow<'t, str> {
        let secrets = self.secrets(EventSecrets::Mask);
        shortened(self.text(text, secrets, limit), limit)
    }

    /// Masks what a policy wrote, and shortens it to `limit` bytes.
    ///
    /// The operator's own words stay, even if the event passes them off as a secret.
    pub(crate) fn policy_text<'t>(
        &self,
        text: &'t str,
        policy: &impl OperatorText,
        limit: usize,
    ) -> Cow<'t, str> {
        let secrets = self.secrets(EventSecrets::Mask).iter();
        let secrets = secrets.filter(|secret| text.contains(*secret) && !policy.has_text(secret));
        shortened(self.text(text, secrets, limit), limit)
    }

    /// Masks a rule's name, unless the policy declared it at load, before it had seen any event.
    pub(crate) fn rule_name<'t>(&self, name: &'t str, policy: &impl OperatorText) -> Cow<'t, str> {
        match self.policy_text(name, policy, usize::MAX) {
            Cow::Owned(_) if policy.declares(name) => Cow::Borrowed(name),
            masked => masked,
        }
    }

    /// A masked copy of a value, as a tree.
    pub(crate) fn value<'v>(&self, value: impl Into<Node<'v>>, secrets: EventSecrets) -> Value {
        json!(self.lazily(value.into(), secrets))
    }

    /// The same data, masked. It is copied only if it has something to mask.
    #[expect(clippy::expect_used, reason = "JSON can be written, and then read")]
    pub(crate) fn data(&self, data: &Data, secrets: EventSecrets) -> Data {
        let had_masked = self.has_masked.replace(false);
        let masked = self.lazily(data.node(), secrets);
        serde_json::to_writer(std::io::sink(), &masked).expect("a sink takes any JSON");
        if !self.has_masked.replace(had_masked) {
            return data.clone();
        }
        let copy = serde_json::to_string(&masked).and_then(|text| json::parse_stored(&text));
        copy.expect("masking leaves JSON of the same shape")
    }

    /// A value that is masked as it is serialised, so that it need not be copied.
    pub(crate) fn lazily<'v>(&'v self, value: Node<'v>, secrets: EventSecrets) -> MaskedValue<'v> {
        MaskedValue::new(self, value, secrets)
    }

    /// A call's facts, which are masked as they are serialised.
    pub(crate) fn facts<'v>(&'v self, facts: &'v Data) -> MaskedFacts<'v> {
        MaskedFacts::new(self, facts.node())
    }

    /// Masks these secrets, and what the detector finds, in about the first `limit` bytes.
    fn text<'t, 's>(
        &self,
        text: &'t str,
        secrets: impl IntoIterator<Item = &'s String>,
        limit: usize,
    ) -> Cow<'t, str> {
        let original = start_of(text, limit);
        let mut text = Cow::Borrowed(original);
        for secret in secrets {
            if original.contains(secret) {
                text = Cow::Owned(text.replace(secret, MASK));
                self.has_masked.set(true);
            }
        }
        let findings = credentials(&text);
        if findings.is_empty() {
            return text;
        }
        self.has_masked.set(true);
        Cow::Owned(mask(&text, findings).into_owned())
    }

    /// The event's secrets that are to be masked, longest first.
    fn secrets(&self, choice: EventSecrets) -> &[String] {
        match (self.event, choice) {
            (Some(event), EventSecrets::Mask) => self
                .secrets
                .get_or_init(|| event_secrets::find(event, self.shown)),
            _ => &[],
        }
    }
}

fn shortened(text: Cow<'_, str>, limit: usize) -> Cow<'_, str> {
    if text.len() > limit {
        Cow::Owned(shorten(text.into_owned(), limit))
    } else {
        text
    }
}

/// A little more than `limit` bytes of a text, ending between words if it can.
fn start_of(text: &str, limit: usize) -> &str {
    let end = text.floor_char_boundary(limit.saturating_add(OVERLAP_BYTES));
    let (start, rest) = text.split_at(end);
    if rest.is_empty() {
        return text;
    }
    match start.rfind(char::is_whitespace) {
        Some(space) if space > limit => start.split_at(space).0,
        _ => start,
    }
}
