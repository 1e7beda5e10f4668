//! Makes Cedar's `context` of those parts of the event that the file names.
//!
//! It is the event's own `context`, with `arguments` and `facts` added. A part that no policy names
//! costs nothing, and cannot fail to convert.

use std::collections::BTreeMap;

use callward_languages::pointer;
use callward_policy::{ConfigError, Error, Event, JsonKind, Value};
use cedar_policy::Context;
use serde_json::Map;

use crate::rules::Rules;
use crate::values;

/// The keys that callward adds, and where the event has each.
const ADDED: [(&str, &str); 2] = [("arguments", "/data/arguments"), ("facts", "/facts")];

/// The parts of `context`, or of a value in it, that the policies can reach.
#[derive(Default)]
pub(crate) struct Selection {
    /// Whether a policy uses the value itself, and not only keys of it.
    pub(crate) is_whole: bool,
    parts: BTreeMap<String, Selection>,
}

impl Selection {
    pub(crate) fn named_in(rules: &Rules) -> Result<Self, ConfigError> {
        let mut selection = Self::default();
        for rule in rules.each() {
            let tree = rule.policy.to_json();
            selection.add(&tree.map_err(|error| ConfigError::new(error.to_string()))?);
        }
        Ok(selection)
    }

    pub(crate) fn part(&self, key: &str) -> Option<&Self> {
        self.parts.get(key)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.parts.keys()
    }

    /// Walks a policy in Cedar's JSON form.
    fn add(&mut self, node: &Value) {
        match (path(node), node) {
            (Some(keys), _) => {
                let mut part = self;
                for key in keys {
                    part = part.parts.entry(key.to_owned()).or_default();
                }
                // `has` needs only to know that the value is there.
                part.is_whole |= node.get("has").is_none();
            }
            (None, Value::Array(items)) => items.iter().for_each(|item| self.add(item)),
            (None, Value::Object(fields)) => fields.values().for_each(|field| self.add(field)),
            (None, _) => {}
        }
    }

    pub(crate) fn read(&self, event: &Event) -> Result<Context, Error> {
        let mut found: Map<String, Value> = Map::new();
        if self.is_whole {
            found = event.get("/context")?.unwrap_or_default();
            for (key, at) in ADDED {
                found.insert(key.to_owned(), event.get(at)?.unwrap_or_default());
            }
        } else {
            for (key, part) in &self.parts {
                found.insert(key.clone(), part.value_at(event, &pointer_of(key))?);
            }
        }
        let mut fields = Vec::new();
        for (key, value) in found.into_iter().filter(|(_, value)| !value.is_null()) {
            let value = values::convert(value).map_err(|why| format!("`context.{key}` {why}"))?;
            fields.push((key, value));
        }
        Ok(Context::from_pairs(fields)?)
    }

    /// What the event lacks is null, and so is left out.
    fn value_at(&self, event: &Event, at: &str) -> Result<Value, Error> {
        if self.is_whole || event.kind(at) != Some(JsonKind::Object) {
            return Ok(event.get(at)?.unwrap_or_default());
        }
        let mut fields = Map::new();
        for (key, part) in &self.parts {
            let value = part.value_at(event, &format!("{at}{}", pointer(&[key])))?;
            fields.insert(key.clone(), value);
        }
        Ok(fields.into())
    }
}

fn pointer_of(key: &str) -> String {
    match ADDED.iter().find(|(added, _)| *added == key) {
        Some((_, at)) => (*at).to_owned(),
        None => pointer(&["context", key]),
    }
}

/// The keys after `context`, if this node is `context.a.b` or `context.a has b`.
fn path(node: &Value) -> Option<Vec<&str>> {
    if node
        .get("Var")
        .is_some_and(|variable| variable == "context")
    {
        return Some(Vec::new());
    }
    let access = node.get(".").or_else(|| node.get("has"))?;
    let mut keys = path(access.get("left")?)?;
    match access.get("attr")? {
        Value::Array(several) => keys.extend(several.iter().filter_map(Value::as_str)),
        one => keys.push(one.as_str()?),
    }
    Some(keys)
}
