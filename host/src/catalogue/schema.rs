//! Makes arguments canonical by the tool's own JSON Schema, so that the tool has nothing left to coerce.
//!
//! This is no validator: it looks at names and types alone, which are what a tool and a policy could read
//! differently. It follows `$ref` within the schema only, and so never fetches anything.

use serde_json::{Map, Value};

use super::Kind;
use super::canonical::{convert, fits, is_same_name};
use crate::event::json::Stored;
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

const MAX_REFERENCES: usize = 32;
const MAX_STEPS: usize = 20_000_000;

const KINDS: [(&str, Kind); 6] = [
    ("string", Kind::String),
    ("boolean", Kind::Bool),
    ("integer", Kind::Int),
    ("number", Kind::Number),
    ("array", Kind::List),
    ("object", Kind::Object),
];

struct Walk<'a> {
    root: &'a Value,
    steps: usize,
}

/// What is wrong, and the keys that lead there, innermost first.
struct Mismatch(&'static str, Vec<String>);

pub(super) fn canonical(
    schema: &Value,
    arguments: &Map<String, Value>,
) -> Result<Map<String, Value>, Fault> {
    let mut value = Value::Object(arguments.clone());
    match (
        Walk {
            root: schema,
            steps: 0,
        }
        .conform(schema, &mut value, 0),
        value,
    ) {
        (Ok(()), Value::Object(arguments)) => Ok(arguments),
        (outcome, _) => {
            let Mismatch(what, keys) = outcome
                .err()
                .unwrap_or(Mismatch("is not an object", Vec::new()));
            let place = shorten(
                keys.into_iter()
                    .chain(["arguments".to_owned()])
                    .rev()
                    .collect::<Vec<_>>()
                    .join("."),
                200,
            );
            Err(Fault::new(
                Cause::InvalidArguments,
                format!("`{place}` {what}."),
            ))
        }
    }
}

impl Walk<'_> {
    /// `hops` counts the references and choices since the last step down into the value.
    fn conform(&mut self, schema: &Value, value: &mut Value, hops: usize) -> Result<(), Mismatch> {
        self.steps += 1;
        if hops > MAX_REFERENCES || self.steps > MAX_STEPS {
            return Err(Mismatch(
                "has a schema that is too complex to check",
                Vec::new(),
            ));
        }
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
            let target = reference
                .strip_prefix('#')
                .and_then(|pointer| self.root.pointer(pointer));
            self.conform(
                target.ok_or(Mismatch("has a schema that refers to another", Vec::new()))?,
                value,
                hops + 1,
            )?;
        }
        list(schema, "allOf")
            .iter()
            .try_for_each(|part| self.conform(part, value, hops + 1))?;
        for choices in [list(schema, "anyOf"), list(schema, "oneOf")]
            .into_iter()
            .filter(|choices| !choices.is_empty())
        {
            self.choose(choices, value, hops + 1)?;
        }
        conform_type(schema, value)?;
        match value {
            Value::Object(entries) => self.object(schema, entries),
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(place, item)| {
                let own = list(schema, "prefixItems")
                    .get(place)
                    .or(list(schema, "items").get(place));
                let Some(schema) = own.or(schema.get("items")) else {
                    return Ok(());
                };
                self.conform(schema, item, 0)
                    .map_err(|mismatch| mismatch.under(&place.to_string()))
            }),
            _ => Ok(()),
        }
    }

    /// Takes the first choice that the value fits as it is, or else the first that it converts to.
    fn choose(
        &mut self,
        choices: &[Value],
        value: &mut Value,
        hops: usize,
    ) -> Result<(), Mismatch> {
        let (mut converted, mut fits_as_it_is, size) = (
            None,
            false,
            crate::event::json::measure(value, 0).unwrap_or(crate::MAX_EVENT_BYTES),
        );
        // Python's MCP servers parse a string as JSON where that would fit too.
        let mut parsed = value
            .as_str()
            .and_then(|text| Some(serde_json::from_str::<Stored>(text).ok()?.0));
        parsed.take_if(|parsed| !(parsed.is_array() || parsed.is_object() || parsed.is_null()));
        for choice in choices {
            self.steps += size / 16;
            if parsed
                .clone()
                .is_some_and(|mut parsed| self.conform(choice, &mut parsed, hops).is_ok())
            {
                return Err(Mismatch(
                    "is JSON within a string, which the tool might read either way",
                    Vec::new(),
                ));
            }
            let mut tried = value.clone();
            if self.conform(choice, &mut tried, hops).is_ok()
                && has_required(self.root, choice, &tried)
            {
                fits_as_it_is |= tried == *value;
                converted = converted.or(Some(tried));
            }
        }
        let converted = converted.ok_or(Mismatch(WRONG_TYPE, Vec::new()))?;
        if !fits_as_it_is {
            *value = converted;
        }
        Ok(())
    }

    fn object(&mut self, schema: &Value, entries: &mut Map<String, Value>) -> Result<(), Mismatch> {
        let none = Map::new();
        let declared = schema
            .get("properties")
            .and_then(Value::as_object)
            .unwrap_or(&none);
        // Some JSON libraries ignore letter case in keys.
        self.steps += entries.len() * declared.len() / 4;
        for given in entries
            .keys()
            .filter(|key| !declared.contains_key(*key) && self.steps <= MAX_STEPS)
            .cloned()
            .collect::<Vec<_>>()
        {
            if let Some(name) = declared.keys().find(|name| is_same_name(name, &given)) {
                let value = entries.remove(&given).unwrap_or_default();
                if entries.insert(name.clone(), value).is_some() {
                    return Err(Mismatch("is given in two spellings", vec![name.clone()]));
                }
            }
        }
        let mut absent = Vec::new();
        for (key, value) in entries.iter_mut() {
            let schema = declared
                .get(key)
                .or(schema.get("additionalProperties"))
                .unwrap_or(&Value::Null);
            match self.conform(schema, value, 0) {
                Err(_) if value.is_null() && self.steps <= MAX_STEPS => absent.push(key.clone()),
                outcome => outcome.map_err(|mismatch| mismatch.under(key))?,
            }
        }
        entries.retain(|key, value| !(value.is_null() && absent.contains(key)));
        Ok(())
    }
}

const WRONG_TYPE: &str = "is not of the type that the tool's schema gives it";

impl Mismatch {
    fn under(mut self, key: &str) -> Self {
        self.1.push(key.to_owned());
        self
    }
}

fn list<'a>(schema: &'a Value, key: &str) -> &'a [Value] {
    schema
        .get(key)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// Tells the choices of a union of objects apart.
fn has_required(root: &Value, choice: &Value, value: &Value) -> bool {
    let target = choice
        .get("$ref")
        .and_then(|reference| root.pointer(reference.as_str()?.strip_prefix('#')?));
    let mut required = list(target.unwrap_or(choice), "required")
        .iter()
        .filter_map(Value::as_str);
    !value.is_object() || required.all(|key| value.get(key).is_some())
}

fn conform_type(schema: &Value, value: &mut Value) -> Result<(), Mismatch> {
    let names: Vec<_> = schema
        .get("type")
        .into_iter()
        .chain(list(schema, "type"))
        .filter_map(Value::as_str)
        .collect();
    let kinds = || {
        KINDS
            .iter()
            .filter(|(name, _)| names.contains(name))
            .map(|(_, kind)| *kind)
    };
    let is_null_allowed =
        names.contains(&"null") || schema.get("nullable") == Some(&Value::Bool(true));
    if !(names.is_empty()
        || (value.is_null() && is_null_allowed)
        || kinds().any(|kind| fits(kind, value)))
    {
        *value = kinds()
            .find_map(|kind| convert(kind, value))
            .ok_or(Mismatch(WRONG_TYPE, Vec::new()))?;
    }
    let listed = schema
        .get("const")
        .map_or(list(schema, "enum"), std::slice::from_ref);
    let is_listed = |listed: &Value| {
        listed == value || (listed.is_number() && listed.as_f64() == value.as_f64())
    };
    if listed.is_empty() || listed.iter().any(is_listed) {
        Ok(())
    } else {
        Err(Mismatch(
            "is not one of the values that the tool's schema lists",
            Vec::new(),
        ))
    }
}
