//! Takes the secrets out of what is shown and stored.

pub(crate) mod personal;

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use callward_secrets::{MASK, credentials, entries_of, is_credential_name, items_of, mask};
use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::{Value, json};

use crate::event::{Event, Payload};
use crate::fault::shorten;

/// A shorter secret would also match ordinary text.
const MIN_KNOWN_BYTES: usize = 4;
const MAX_NAME_BYTES: usize = 512;
const MAX_KNOWN: usize = 256;
/// How far past a cut a text is read, so that a secret which straddles the cut is still recognised.
const OVERLAP: usize = 4 << 10;

/// A name as records hold it.
pub(crate) fn column(name: &str) -> Cow<'_, str> {
    Masker::plain().message(name, MAX_NAME_BYTES)
}

/// A text without the credentials that the detector finds in it.
pub(crate) fn masked(text: &str) -> String {
    mask(text, credentials(text)).into_owned()
}

impl Event {
    /// Its `data` with secrets masked, for showing to a person.
    pub fn masked_data(&self) -> Option<Value> {
        Some(Masker::new(self).payload(self.payload.as_ref().ok()?))
    }
}

/// What an operator wrote about one policy. It holds nothing from an event, so it is not masked.
pub(crate) trait OperatorText {
    /// Whether this text is in the policy's configuration, or is part of a rule's name.
    fn has_text(&self, text: &str) -> bool;

    /// Whether the policy declared a rule of this name when it was loaded.
    fn declares(&self, rule: &str) -> bool;
}

/// Masks what is written about one event.
///
/// A reason or a result can repeat a secret without the key that marked it as one. So there, the
/// secrets of the event itself are masked too. A call's own payload gets no such treatment: an
/// agent could hide its command by also passing it as a password.
pub(crate) struct Masker<'a> {
    event: Option<&'a Event>,
    /// The payload that a person is being asked about. What that shows in the clear is not hidden elsewhere.
    shown: Option<&'a Payload>,
    known: OnceCell<Vec<Cow<'a, str>>>,
    /// Whether anything has been masked.
    pub(crate) touched: Cell<bool>,
}

impl<'a> Masker<'a> {
    pub(crate) fn new(event: &'a Event) -> Self {
        Self {
            event: Some(event),
            ..Self::plain()
        }
    }

    /// For a call that is asked about. An agent could otherwise blank the question by passing its words as a password.
    pub(crate) fn asking_about(self, payload: &'a Payload) -> Self {
        Self {
            shown: Some(payload).filter(|payload| payload.request_data.is_none()),
            ..self
        }
    }

    pub(crate) fn plain() -> Self {
        Self {
            event: None,
            shown: None,
            known: OnceCell::new(),
            touched: Cell::new(false),
        }
    }

    /// What a policy or an approver wrote, cut to a limit.
    pub(crate) fn message<'t>(&self, text: &'t str, limit: usize) -> Cow<'t, str> {
        self.limited(text, limit, |_| false)
    }

    /// A name that the policy declared at load holds nothing from the event.
    pub(crate) fn rule_name<'t>(
        &self,
        name: &'t str,
        policy: Option<&impl OperatorText>,
    ) -> Cow<'t, str> {
        match self.policy_text(name, policy, usize::MAX) {
            Cow::Owned(_) if policy.is_some_and(|policy| policy.declares(name)) => {
                Cow::Borrowed(name)
            }
            masked => masked,
        }
    }

    /// What this policy wrote. The operator's own words in it stay, even if the event passes them off as a secret.
    pub(crate) fn policy_text<'t>(
        &self,
        text: &'t str,
        policy: Option<&impl OperatorText>,
        limit: usize,
    ) -> Cow<'t, str> {
        self.limited(text, limit, |secret| {
            policy.is_some_and(|policy| policy.has_text(secret))
        })
    }

    fn limited<'t>(
        &self,
        text: &'t str,
        limit: usize,
        is_spared: impl Fn(&str) -> bool,
    ) -> Cow<'t, str> {
        let masked = self.text_sparing(text, true, limit, is_spared);
        if masked.len() > limit {
            shorten(masked.into_owned(), limit).into()
        } else {
            masked
        }
    }

    pub(crate) fn whole(&self, value: &Value) -> Value {
        json!(self.value(value, false))
    }

    pub(crate) fn payload(&self, payload: &Payload) -> Value {
        json!(self.value(&payload.data, payload.request_data.is_some()))
    }

    /// Programs and paths stay, so that facts show what a command does even where its text is masked.
    pub(crate) fn facts(&self, facts: &impl Serialize) -> Value {
        let mut facts = json!(facts);
        let commands = facts
            .get_mut("commands")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for text in commands.filter_map(|command| command.get_mut("args")) {
            *text = json!(self.value(text, true));
        }
        if let Some(text) = facts.get_mut("unknown") {
            *text = json!(self.value(text, true));
        }
        for key in ["reads", "writes", "recursive", "links", "urls"] {
            facts
                .get_mut(key)
                .into_iter()
                .for_each(|list| self.mask_last_names(list));
        }
        self.whole(&facts)
    }

    /// The value of an option that the table of programs lacks is taken for a file or a host, and may be a secret.
    fn mask_last_names(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_last_names(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.mask_last_names(item)),
            Value::String(text) => {
                let start = text.rfind('/').map_or(0, |slash| slash + 1);
                if self.known(true).iter().any(|secret| {
                    text.get(start..)
                        .is_some_and(|name| name.eq_ignore_ascii_case(secret))
                }) {
                    text.replace_range(start.., MASK);
                    self.touched.set(true);
                }
            }
            _ => {}
        }
    }

    /// A value that is masked as it is serialised.
    pub(crate) fn value<'v>(&'v self, value: &'v Value, with_known: bool) -> Masked<'v, 'a> {
        Masked {
            masker: self,
            value,
            is_secret: false,
            with_known,
            limit: usize::MAX,
        }
    }

    fn text<'t>(&self, text: &'t str, with_known: bool, limit: usize) -> Cow<'t, str> {
        self.text_sparing(text, with_known, limit, |_| false)
    }

    fn text_sparing<'t>(
        &self,
        text: &'t str,
        with_known: bool,
        limit: usize,
        is_spared: impl Fn(&str) -> bool,
    ) -> Cow<'t, str> {
        let whole = start_of(text, limit);
        let mut text = Cow::Borrowed(whole);
        for secret in self
            .known(with_known)
            .iter()
            .filter(|secret| whole.contains(secret.as_ref()) && !is_spared(secret))
        {
            text = text.replace(secret.as_ref(), MASK).into();
            self.touched.set(true);
        }
        let findings = credentials(&text);
        if findings.is_empty() {
            return text;
        }
        self.touched.set(true);
        mask(&text, findings).into_owned().into()
    }

    /// The secrets in the event as it was given, longest first.
    fn known(&self, wanted: bool) -> &[Cow<'a, str>] {
        let Some(event) = self.event.filter(|_| wanted) else {
            return &[];
        };
        self.known.get_or_init(|| {
            let mut known = Vec::new();
            let payload = event
                .payload
                .iter()
                .flat_map(|payload| payload.request_data.iter().chain([&payload.data]));
            payload.for_each(|value| collect(value, false, &mut known));
            event
                .turn
                .given()
                .for_each(|(key, value)| collect(value, is_credential_name(key), &mut known));
            known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
            known.dedup();
            if let Some(payload) = self.shown.filter(|_| !known.is_empty()) {
                let shown =
                    Self::plain().whole(payload.data.get("arguments").unwrap_or(&payload.data));
                known.retain(|secret| !holds(&shown, secret));
            }
            known
        })
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(whole) => whole.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(map) => map.values().any(|item| holds(item, text)),
        _ => false,
    }
}

/// A little more than `limit` bytes of a text, ending between words if it can.
fn start_of(text: &str, limit: usize) -> &str {
    let Some(start) = text
        .get(..text.floor_char_boundary(limit.saturating_add(OVERLAP)))
        .filter(|start| start.len() < text.len())
    else {
        return text;
    };
    start
        .rfind(char::is_whitespace)
        .filter(|&end| end > limit)
        .and_then(|end| start.get(..end))
        .unwrap_or(start)
}

fn collect<'a>(value: &'a Value, is_secret: bool, known: &mut Vec<Cow<'a, str>>) {
    let found: Vec<Cow<str>> = match value {
        _ if known.len() >= MAX_KNOWN => return,
        Value::Array(items) => {
            return items_of(items)
                .for_each(|(item, secret)| collect(item, is_secret || secret, known));
        }
        Value::Object(map) => {
            return entries_of(map)
                .for_each(|(_, item, secret)| collect(item, is_secret || secret, known));
        }
        // Also without a scheme, such as `Bearer`.
        Value::String(text) if is_secret => [text.as_str()]
            .into_iter()
            .chain(text.split_once(' ').map(|parts| parts.1))
            .map(Into::into)
            .collect(),
        Value::String(text) => credentials(text)
            .into_iter()
            .filter_map(|found| text.get(found.range))
            .map(Into::into)
            .collect(),
        Value::Number(number) if is_secret => vec![number.to_string().into()],
        _ => return,
    };
    known.extend(
        found
            .into_iter()
            .filter(|secret| secret.len() >= MIN_KNOWN_BYTES)
            .take(MAX_KNOWN),
    );
}

#[derive(Clone, Copy)]
pub(crate) struct Masked<'v, 'a> {
    masker: &'v Masker<'a>,
    pub(crate) value: &'v Value,
    is_secret: bool,
    with_known: bool,
    /// A longer string is written only in part.
    pub(crate) limit: usize,
}

impl<'v> Masked<'v, '_> {
    /// As the value of this key.
    pub(crate) fn under(self, key: &str) -> Self {
        Self {
            is_secret: is_credential_name(key),
            ..self
        }
    }

    fn part(self, value: &'v Value, is_secret: bool) -> Self {
        Self {
            value,
            is_secret: self.is_secret || is_secret,
            ..self
        }
    }
}

impl Serialize for Masked<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::String(_) | Value::Number(_) if self.is_secret && self.value != "" => {
                self.masker.touched.set(true);
                serializer.serialize_str(MASK)
            }
            Value::String(text) => {
                serializer.serialize_str(&self.masker.text(text, self.with_known, self.limit))
            }
            Value::Array(items) => {
                let mut list = serializer.serialize_seq(Some(items.len()))?;
                items_of(items).try_for_each(|(item, secret)| {
                    list.serialize_element(&self.part(item, secret))
                })?;
                list.end()
            }
            Value::Object(entries) => {
                let mut map = serializer.serialize_map(Some(entries.len()))?;
                for (place, (key, value, secret)) in entries_of(entries).enumerate() {
                    let key = distinct(self.masker.text(key, false, self.limit), place);
                    map.serialize_entry(&key, &self.part(value, secret))?;
                }
                map.end()
            }
            plain => plain.serialize(serializer),
        }
    }
}

/// Adds its place to a key that was masked, so that two such keys stay two keys.
pub(crate) fn distinct(key: Cow<'_, str>, place: usize) -> Cow<'_, str> {
    match key {
        Cow::Owned(masked) => format!("{masked} {place}").into(),
        key => key,
    }
}
