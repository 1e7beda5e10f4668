//! Makes arguments canonical by the tool's own JSON Schema, so that the tool has nothing left to
//! coerce.
//!
//! This is not a validator. It looks only at names, types and listed values, which are what a tool
//! and a policy could read differently. It follows a `$ref` only within the schema, and so never
//! fetches anything.

mod mismatch;
mod objects;
mod references;

use std::cell::OnceCell;
use std::collections::HashMap;

use regex_automata::meta::Regex;
use serde_json::{Map, Value};

use super::kind::Kind;
use crate::event::json::Stored;
use crate::event::{MAX_EVENT_BYTES, json};
use crate::fault::Fault;
use mismatch::{Mismatch, Problem};
use references::References;

/// The most references and combinators that may be followed without descending into the value.
/// This is what stops a schema that refers to itself.
const MAX_HOPS: usize = 32;
/// The work that one call may cost. Applying one schema to one value is one step.
const MAX_STEPS: usize = 20_000_000;
/// Copying this many bytes of a value counts as one step.
const BYTES_PER_STEP: usize = 16;
/// The keywords that a condition may have, if it is to be told whether a value meets it.
const CONDITION_KEYWORDS: [&str; 5] = ["properties", "required", "const", "enum", "type"];

/// JSON Schema's name for each type, in the order in which conversions are tried.
const KINDS: [(&str, Kind); 6] = [
    ("string", Kind::String),
    ("boolean", Kind::Bool),
    ("integer", Kind::Int),
    ("number", Kind::Number),
    ("array", Kind::List),
    ("object", Kind::Object),
];

/// Returns the arguments with the schema's spellings and types.
///
/// Fails with the cause `invalid_arguments` if one cannot be made to fit.
pub(super) fn canonical(
    schema: &Value,
    arguments: &Map<String, Value>,
) -> Result<Map<String, Value>, Fault> {
    let mut conformer = Conformer {
        root: schema,
        references: OnceCell::new(),
        patterns: HashMap::new(),
        steps: 0,
    };
    let mut value = Value::Object(arguments.clone());
    let outcome = conformer.conform(schema, &mut value, 0);
    outcome.map_err(Mismatch::into_fault)?;
    match value {
        Value::Object(arguments) => Ok(arguments),
        _ => Err(Mismatch::from(Problem::NotAnObject).into_fault()),
    }
}

/// Walks a schema and a value together, and edits the value until it fits.
struct Conformer<'a> {
    /// The whole schema, which references point into.
    root: &'a Value,
    references: OnceCell<References<'a>>,
    /// The patterns for keys that have been compiled, or that cannot be.
    patterns: HashMap<&'a str, Option<Regex>>,
    /// What has been used of [`MAX_STEPS`].
    steps: usize,
}

impl<'a> Conformer<'a> {
    /// Applies `schema` to `value`. `hops` is what has been used of [`MAX_HOPS`].
    fn conform(
        &mut self,
        schema: &'a Value,
        value: &mut Value,
        hops: usize,
    ) -> Result<(), Mismatch> {
        self.steps += 1;
        self.check_steps()?;
        if hops > MAX_HOPS {
            return Err(Problem::TooComplex.into());
        }
        if schema.get("not").is_some_and(accepts_all) {
            return Err(Problem::Forbidden.into());
        }
        if has_reference(schema) {
            let target = self.resolve(schema).ok_or(Problem::UnresolvedReference)?;
            self.conform(target, value, hops + 1)?;
        }
        for part in list(schema, "allOf") {
            self.conform(part, value, hops + 1)?;
        }
        for keyword in ["anyOf", "oneOf"] {
            let choices = list(schema, keyword);
            if !choices.is_empty() {
                let embedded = embedded_json(value).filter(|parsed| has_type(schema, parsed));
                self.conform_to_any(choices, value, embedded.as_ref(), hops + 1)?;
            }
        }
        conform_type(schema, value)?;
        check_listed(schema, value)?;
        match value {
            Value::Object(entries) => self.conform_object(schema, entries)?,
            Value::Array(items) => self.conform_array(schema, items)?,
            _ => {}
        }
        self.conform_to_branch(schema, value, hops + 1)
    }

    /// Leaves a value alone if it fits any of the choices as it is. Otherwise converts it to the
    /// first that it can be converted to.
    ///
    /// `embedded` is what the value holds as JSON, if it is a string and the tool might parse it.
    fn conform_to_any(
        &mut self,
        choices: &'a [Value],
        value: &mut Value,
        embedded: Option<&Value>,
        hops: usize,
    ) -> Result<(), Mismatch> {
        let size = json::measure(value, 0).unwrap_or(MAX_EVENT_BYTES);
        let mut first_conversion = None;
        let mut fits_as_it_is = false;
        let mut fits_if_parsed = false;
        for choice in choices.iter().filter(|choice| **choice != false) {
            self.steps += size / BYTES_PER_STEP;
            if let Some(mut parsed) = embedded.cloned() {
                fits_if_parsed |= self.conform(choice, &mut parsed, hops).is_ok();
            }
            let mut attempt = value.clone();
            let fits = self.conform(choice, &mut attempt, hops).is_ok();
            if fits && self.has_required_keys(choice, &attempt) {
                fits_as_it_is |= attempt == *value;
                first_conversion.get_or_insert(attempt);
            }
        }
        self.check_steps()?;
        if !fits_as_it_is {
            *value = first_conversion.ok_or(Problem::WrongType)?;
        } else if fits_if_parsed {
            // Python's MCP servers parse a string as JSON if the result would fit too. The policy
            // would then have judged a string, and the tool would get a list or an object.
            return Err(Problem::JsonInString.into());
        }
        Ok(())
    }

    /// Applies `then` or `else`. Neither is applied if the condition is not understood whole.
    fn conform_to_branch(
        &mut self,
        schema: &'a Value,
        value: &mut Value,
        hops: usize,
    ) -> Result<(), Mismatch> {
        let Some(condition) = schema.get("if").filter(|condition| is_plain(condition)) else {
            return Ok(());
        };
        self.steps += json::measure(value, 0).unwrap_or(MAX_EVENT_BYTES) / BYTES_PER_STEP;
        let mut attempt = value.clone();
        let is_met = self.conform(condition, &mut attempt, hops).is_ok()
            && attempt == *value
            && self.has_required_keys(condition, value);
        self.check_steps()?;
        match schema.get(if is_met { "then" } else { "else" }) {
            Some(branch) => self.conform(branch, value, hops),
            None => Ok(()),
        }
    }

    fn conform_array(&mut self, schema: &'a Value, items: &mut [Value]) -> Result<(), Mismatch> {
        for (index, item) in items.iter_mut().enumerate() {
            // Older drafts give the schemas of the first items as a list in `items`.
            let item_schema = list(schema, "prefixItems")
                .get(index)
                .or(list(schema, "items").get(index))
                .or(schema.get("items"));
            if let Some(item_schema) = item_schema {
                self.conform(item_schema, item, 0)
                    .map_err(|mismatch| mismatch.under(index))?;
            }
        }
        Ok(())
    }

    /// Whether an object has the keys that a choice requires. This is checked only to tell the
    /// choices of a union apart.
    fn has_required_keys(&self, choice: &Value, value: &Value) -> bool {
        let Value::Object(entries) = value else {
            return true;
        };
        let target = self.resolve(choice);
        list(target.unwrap_or(choice), "required")
            .iter()
            .filter_map(Value::as_str)
            .all(|key| entries.contains_key(key))
    }

    /// What the `$ref` of a part of the schema refers to, if it has one.
    fn resolve(&self, holder: &Value) -> Option<&'a Value> {
        if !has_reference(holder) {
            return None;
        }
        let references = self.references.get_or_init(|| References::of(self.root));
        references.resolve(holder)
    }

    fn check_steps(&self) -> Result<(), Problem> {
        if self.steps > MAX_STEPS {
            return Err(Problem::TooComplex);
        }
        Ok(())
    }
}

/// Applies the keywords `type` and `nullable`.
fn conform_type(schema: &Value, value: &mut Value) -> Result<(), Problem> {
    if has_type(schema, value) {
        return Ok(());
    }
    let converted = kinds(&type_names(schema)).find_map(|kind| kind.convert(value));
    *value = converted.ok_or(Problem::WrongType)?;
    Ok(())
}

/// Whether a value has one of the schema's types as it is.
fn has_type(schema: &Value, value: &Value) -> bool {
    let names = type_names(schema);
    let allows_null = names.contains(&"null") || schema.get("nullable") == Some(&Value::Bool(true));
    names.is_empty()
        || (value.is_null() && allows_null)
        || (is_rounded(value) && names.contains(&"integer"))
        || kinds(&names).any(|kind| kind.fits(value))
}

fn type_names(schema: &Value) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::String(name)) => vec![name.as_str()],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

fn kinds(names: &[&str]) -> impl Iterator<Item = Kind> {
    let named = KINDS.iter().filter(|(name, _)| names.contains(name));
    named.map(|(_, kind)| *kind)
}

/// Whether a value is an integer that is too long for 64 bits, and so has been read as a float.
fn is_rounded(value: &Value) -> bool {
    value.is_f64()
        && value
            .as_f64()
            .is_some_and(|float| float.abs() >= i64::MAX as f64)
}

/// Applies the keywords `const` and `enum`.
fn check_listed(schema: &Value, value: &Value) -> Result<(), Problem> {
    let listed = match schema.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => list(schema, "enum"),
    };
    // `1` and `1.0` are the same number.
    let is_equal =
        |other: &Value| other == value || (other.is_number() && other.as_f64() == value.as_f64());
    if listed.is_empty() || listed.iter().any(is_equal) {
        Ok(())
    } else {
        Err(Problem::NotListed)
    }
}

/// The list or object that a string holds as JSON.
fn embedded_json(value: &Value) -> Option<Value> {
    let Stored(parsed) = serde_json::from_str(value.as_str()?).ok()?;
    matches!(parsed, Value::Array(_) | Value::Object(_)).then_some(parsed)
}

fn has_reference(schema: &Value) -> bool {
    schema.get("$ref").is_some_and(Value::is_string)
}

fn accepts_all(schema: &Value) -> bool {
    *schema == true || schema.as_object().is_some_and(Map::is_empty)
}

/// Whether a condition has only the [`CONDITION_KEYWORDS`], with `required` only at its top.
fn is_plain(condition: &Value) -> bool {
    let Value::Object(keywords) = condition else {
        return false;
    };
    let properties = keywords.get("properties").and_then(Value::as_object);
    let mut inner = properties.into_iter().flat_map(Map::values);
    keywords
        .keys()
        .all(|key| CONDITION_KEYWORDS.contains(&key.as_str()))
        && inner.all(|inner| is_plain(inner) && inner.get("required").is_none())
}

/// The items of a keyword that takes a list. There are none if it is absent or not a list.
fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    match schema.get(keyword) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}
