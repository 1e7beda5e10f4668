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
use crate::event::MAX_EVENT_BYTES;
use crate::event::json::{self, Builder, Data, Held, Items, Node, Shape};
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
pub(super) fn canonical<'v>(schema: &Value, arguments: Node<'v>) -> Result<Held<'v>, Fault> {
    let mut conformer = Conformer {
        root: schema,
        references: OnceCell::new(),
        patterns: HashMap::new(),
        steps: 0,
    };
    let mut value = Held::Borrowed(arguments);
    let outcome = conformer.conform(schema, &mut value, 0);
    outcome.map_err(Mismatch::into_fault)?;
    match value.node().as_object() {
        Some(_) => Ok(value),
        None => Err(Mismatch::from(Problem::NotAnObject).into_fault()),
    }
}

/// Walks a schema and a value together, and replaces the value until it fits. Only what changes is
/// copied.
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
        value: &mut Held,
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
                let embedded = embedded_json(value.node());
                let embedded = embedded.filter(|parsed| has_type(schema, parsed.node()));
                self.conform_to_any(choices, value, embedded.as_ref(), hops + 1)?;
            }
        }
        conform_type(schema, value)?;
        check_listed(schema, value.node())?;
        self.conform_keys(schema, value)?;
        let changed = match value.node().shape() {
            Shape::Object(entries) => self.conform_values(schema, entries)?,
            Shape::List(items) => self.conform_items(schema, items)?,
            _ => None,
        };
        if let Some(changed) = changed {
            self.replace(value, changed);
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
        value: &mut Held,
        embedded: Option<&Data>,
        hops: usize,
    ) -> Result<(), Mismatch> {
        let steps_to_compare = steps_to_copy(value.node());
        let mut first_conversion = None;
        let mut fits_as_it_is = false;
        let mut fits_if_parsed = false;
        for choice in choices.iter().filter(|choice| **choice != false) {
            self.steps += steps_to_compare;
            if let Some(mut parsed) = embedded.cloned().map(Held::Made) {
                fits_if_parsed |= self.conform(choice, &mut parsed, hops).is_ok();
            }
            let mut attempt = value.clone();
            let fits = self.conform(choice, &mut attempt, hops).is_ok();
            if fits && self.has_required_keys(choice, attempt.node()) {
                fits_as_it_is |= attempt.node() == value.node();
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
        value: &mut Held,
        hops: usize,
    ) -> Result<(), Mismatch> {
        let Some(condition) = schema.get("if").filter(|condition| is_plain(condition)) else {
            return Ok(());
        };
        self.steps += steps_to_copy(value.node());
        let mut attempt = value.clone();
        let is_met = self.conform(condition, &mut attempt, hops).is_ok()
            && attempt.node() == value.node()
            && self.has_required_keys(condition, value.node());
        self.check_steps()?;
        match schema.get(if is_met { "then" } else { "else" }) {
            Some(branch) => self.conform(branch, value, hops),
            None => Ok(()),
        }
    }

    /// The list with each item made to fit, or `None` if they all do.
    fn conform_items(&mut self, schema: &'a Value, items: Items) -> Result<Option<Data>, Mismatch> {
        // Older drafts give the schemas of the first items as a list in `items`.
        let (first, older_first) = (list(schema, "prefixItems"), list(schema, "items"));
        let of_any = schema.get("items");
        let mut changed = None;
        for (index, item) in items.clone().enumerate() {
            let mut item = Held::Borrowed(item);
            if let Some(item_schema) = first.get(index).or(older_first.get(index)).or(of_any) {
                self.conform(item_schema, &mut item, 0)
                    .map_err(|mismatch| mismatch.under(index))?;
            }
            if changed.is_none() && !matches!(item, Held::Borrowed(_)) {
                let copy = changed.insert(Builder::new());
                for earlier in items.clone().take(index) {
                    copy.add_item(earlier);
                }
            }
            if let Some(copy) = &mut changed {
                copy.add_item(item.node());
            }
        }
        Ok(changed.map(Builder::into_list))
    }

    /// Puts a changed copy in the place of a value, and counts the work that it took.
    fn replace(&mut self, value: &mut Held, changed: Data) {
        self.steps += steps_to_copy(changed.node());
        *value = Held::Made(changed);
    }

    /// Whether an object has the keys that a choice requires. This is checked only to tell the
    /// choices of a union apart.
    fn has_required_keys(&self, choice: &Value, value: Node) -> bool {
        let Some(entries) = value.as_object() else {
            return true;
        };
        let target = self.resolve(choice);
        list(target.unwrap_or(choice), "required")
            .iter()
            .filter_map(Value::as_str)
            .all(|key| entries.get(key).is_some())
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
fn conform_type(schema: &Value, value: &mut Held) -> Result<(), Problem> {
    if has_type(schema, value.node()) {
        return Ok(());
    }
    let converted = kinds(&type_names(schema)).find_map(|kind| kind.convert(value.node()));
    *value = Held::Small(converted.ok_or(Problem::WrongType)?);
    Ok(())
}

/// Whether a value has one of the schema's types as it is.
fn has_type(schema: &Value, value: Node) -> bool {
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
fn is_rounded(value: Node) -> bool {
    let is_long = |float: f64| float.abs() >= i64::MAX as f64;
    matches!(value.shape(), Shape::Number(n) if n.is_f64() && n.as_f64().is_some_and(is_long))
}

/// Applies the keywords `const` and `enum`.
fn check_listed(schema: &Value, value: Node) -> Result<(), Problem> {
    let listed = match schema.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => list(schema, "enum"),
    };
    // `1` and `1.0` are the same number.
    let is_equal = |other: &Value| match value.shape() {
        Shape::Number(number) => other.is_number() && other.as_f64() == number.as_f64(),
        _ => Node::from(other) == value,
    };
    if listed.is_empty() || listed.iter().any(is_equal) {
        Ok(())
    } else {
        Err(Problem::NotListed)
    }
}

/// The list or object that a string holds as JSON.
fn embedded_json(value: Node) -> Option<Data> {
    let text = value.as_str()?;
    if !text.trim_start().starts_with(['[', '{']) {
        return None;
    }
    json::parse_stored(text).ok()
}

fn steps_to_copy(value: Node) -> usize {
    json::measure(value, 0).unwrap_or(MAX_EVENT_BYTES) / BYTES_PER_STEP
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
