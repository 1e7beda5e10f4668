//! Makes arguments canonical by the tool's own JSON Schema, so that the tool has nothing left to
//! coerce.
//!
//! This is not a validator. It looks only at names, types and listed values, which are what a tool
//! and a policy could read differently. It follows a `$ref` only within the schema, and so never
//! fetches anything.

use serde_json::{Map, Value};

use super::canonical::is_same_name;
use super::kind::Kind;
use crate::event::MAX_EVENT_BYTES;
use crate::event::json::{self, Stored};
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

/// The most references and combinators that may be followed without descending into the value.
/// This is what stops a schema that refers to itself.
const MAX_HOPS: usize = 32;
/// The work that one call may cost. Applying one schema to one value is one step.
const MAX_STEPS: usize = 20_000_000;
/// Copying this many bytes of a value counts as one step.
const BYTES_PER_STEP: usize = 16;
/// Comparing this many pairs of names counts as one step.
const COMPARISONS_PER_STEP: usize = 4;
/// The length to which the location of a mismatch is shortened in a message.
const MAX_LOCATION_BYTES: usize = 200;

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

/// What is wrong with a value. The message follows the value's location in a sentence.
#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("is not an object")]
    NotAnObject,
    #[error("is not of the type that the tool's schema gives it")]
    WrongType,
    #[error("is not one of the values that the tool's schema lists")]
    NotListed,
    #[error("is given in two spellings")]
    TwoSpellings,
    #[error("is JSON within a string, which the tool might read either way")]
    JsonInString,
    #[error("has a schema that refers to another")]
    UnresolvedReference,
    #[error("has a schema that is too complex to check")]
    TooComplex,
}

/// A problem, and where it is.
struct Mismatch {
    problem: Problem,
    /// The keys and indexes that lead to the value, with the innermost first.
    keys: Vec<String>,
}

impl From<Problem> for Mismatch {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            keys: Vec::new(),
        }
    }
}

impl Mismatch {
    /// The same mismatch, as seen from the array or object that holds the value under `key`.
    fn under(mut self, key: impl ToString) -> Self {
        self.keys.push(key.to_string());
        self
    }

    fn into_fault(self) -> Fault {
        let Self { problem, mut keys } = self.under("arguments");
        keys.reverse();
        let location = shorten(keys.join("."), MAX_LOCATION_BYTES);
        Fault::new(Cause::InvalidArguments, format!("`{location}` {problem}."))
    }
}

/// Walks a schema and a value together, and edits the value until it fits.
struct Conformer<'a> {
    /// The whole schema, which references point into.
    root: &'a Value,
    /// What has been used of [`MAX_STEPS`].
    steps: usize,
}

impl<'a> Conformer<'a> {
    /// Applies `schema` to `value`. `hops` is what has been used of [`MAX_HOPS`].
    fn conform(&mut self, schema: &Value, value: &mut Value, hops: usize) -> Result<(), Mismatch> {
        self.steps += 1;
        if hops > MAX_HOPS || self.is_exhausted() {
            return Err(Problem::TooComplex.into());
        }
        if let Some(reference) = reference(schema) {
            let target = self
                .resolve(reference)
                .ok_or(Problem::UnresolvedReference)?;
            self.conform(target, value, hops + 1)?;
        }
        for part in list(schema, "allOf") {
            self.conform(part, value, hops + 1)?;
        }
        for keyword in ["anyOf", "oneOf"] {
            let choices = list(schema, keyword);
            if !choices.is_empty() {
                self.conform_to_any(choices, value, hops + 1)?;
            }
        }
        conform_type(schema, value)?;
        check_listed(schema, value)?;
        match value {
            Value::Object(entries) => self.conform_object(schema, entries),
            Value::Array(items) => self.conform_array(schema, items),
            _ => Ok(()),
        }
    }

    /// Leaves a value alone if it fits any of the choices as it is. Otherwise converts it to the
    /// first that it can be converted to.
    fn conform_to_any(
        &mut self,
        choices: &[Value],
        value: &mut Value,
        hops: usize,
    ) -> Result<(), Mismatch> {
        let size = json::measure(value, 0).unwrap_or(MAX_EVENT_BYTES);
        let embedded = embedded_json(value);
        let mut first_conversion = None;
        let mut fits_as_it_is = false;
        for choice in choices {
            self.steps += size / BYTES_PER_STEP;
            // Python's MCP servers parse a string as JSON if the result would fit too. The policy
            // would then have judged a string, and the tool would get a list or an object.
            if let Some(mut parsed) = embedded.clone()
                && self.conform(choice, &mut parsed, hops).is_ok()
            {
                return Err(Problem::JsonInString.into());
            }
            let mut attempt = value.clone();
            let fits = self.conform(choice, &mut attempt, hops).is_ok();
            if fits && self.has_required_keys(choice, &attempt) {
                fits_as_it_is |= attempt == *value;
                first_conversion.get_or_insert(attempt);
            }
        }
        if !fits_as_it_is {
            *value = first_conversion.ok_or(Problem::WrongType)?;
        }
        Ok(())
    }

    fn conform_array(&mut self, schema: &Value, items: &mut [Value]) -> Result<(), Mismatch> {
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

    fn conform_object(
        &mut self,
        schema: &Value,
        entries: &mut Map<String, Value>,
    ) -> Result<(), Mismatch> {
        let properties = schema.get("properties").and_then(Value::as_object);
        if let Some(properties) = properties {
            self.steps += entries.len() * properties.len() / COMPARISONS_PER_STEP;
            // If that used up the steps, the loop below fails on the first key.
            if !self.is_exhausted() {
                respell_keys(properties, entries)?;
            }
        }

        let mut unwanted_nulls = Vec::new();
        for (key, value) in entries.iter_mut() {
            let declared = properties.and_then(|properties| properties.get(key));
            // Null has no keywords, so as a schema it accepts everything.
            let value_schema = declared
                .or(schema.get("additionalProperties"))
                .unwrap_or(&Value::Null);
            match self.conform(value_schema, value, 0) {
                Ok(()) => {}
                // A null that the schema does not allow counts as absent.
                Err(_) if value.is_null() && !self.is_exhausted() => {
                    unwanted_nulls.push(key.clone());
                }
                Err(mismatch) => return Err(mismatch.under(key)),
            }
        }
        entries.retain(|key, value| !(value.is_null() && unwanted_nulls.contains(key)));
        Ok(())
    }

    /// Whether an object has the keys that a choice requires. This is checked only to tell the
    /// choices of a union apart.
    fn has_required_keys(&self, choice: &Value, value: &Value) -> bool {
        let Value::Object(entries) = value else {
            return true;
        };
        let target = reference(choice).and_then(|reference| self.resolve(reference));
        list(target.unwrap_or(choice), "required")
            .iter()
            .filter_map(Value::as_str)
            .all(|key| entries.contains_key(key))
    }

    /// Finds the target of a reference such as `#/$defs/name`.
    fn resolve(&self, reference: &str) -> Option<&'a Value> {
        self.root.pointer(reference.strip_prefix('#')?)
    }

    fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }
}

/// Gives each key the spelling that `properties` has for it. Some JSON libraries ignore letter case
/// in keys, so the tool might find an argument that a policy did not.
fn respell_keys(
    properties: &Map<String, Value>,
    entries: &mut Map<String, Value>,
) -> Result<(), Mismatch> {
    let undeclared: Vec<_> = entries
        .keys()
        .filter(|key| !properties.contains_key(*key))
        .cloned()
        .collect();
    for key in undeclared {
        if let Some(name) = properties.keys().find(|name| is_same_name(name, &key))
            && let Some(value) = entries.remove(&key)
        {
            if entries.contains_key(name) {
                return Err(Mismatch::from(Problem::TwoSpellings).under(name));
            }
            entries.insert(name.clone(), value);
        }
    }
    Ok(())
}

/// Applies the keywords `type` and `nullable`.
fn conform_type(schema: &Value, value: &mut Value) -> Result<(), Problem> {
    let names: Vec<_> = match schema.get("type") {
        Some(Value::String(name)) => vec![name.as_str()],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    let allows_null = names.contains(&"null") || schema.get("nullable") == Some(&Value::Bool(true));
    if names.is_empty() || (value.is_null() && allows_null) {
        return Ok(());
    }

    let mut kinds = KINDS
        .iter()
        .filter(|(name, _)| names.contains(name))
        .map(|(_, kind)| kind);
    if kinds.clone().any(|kind| kind.fits(value)) {
        return Ok(());
    }
    let converted = kinds.find_map(|kind| kind.convert(value));
    *value = converted.ok_or(Problem::WrongType)?;
    Ok(())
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

/// The list, object or null that a string holds as JSON.
fn embedded_json(value: &Value) -> Option<Value> {
    let Stored(parsed) = serde_json::from_str(value.as_str()?).ok()?;
    matches!(parsed, Value::Array(_) | Value::Object(_) | Value::Null).then_some(parsed)
}

fn reference(schema: &Value) -> Option<&str> {
    schema.get("$ref")?.as_str()
}

/// The items of a keyword that takes a list. There are none if it is absent or not a list.
fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    match schema.get(keyword) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}
