//! Makes the keys of an object canonical, and finds the schemas of their values.

use std::collections::BTreeMap;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde_json::{Map, Value};

use super::Conformer;
use super::mismatch::{Mismatch, Problem};
use crate::catalogue::canonical::is_same_name;
use crate::event::json::{Builder, Data, Held, Object};

/// Comparing this many pairs of names counts as one step.
const COMPARISONS_PER_STEP: usize = 4;
/// The most memory that one of `patternProperties` may compile to.
const MAX_PATTERN_BYTES: usize = 256 << 10;
/// The steps that compiling one counts as.
const STEPS_PER_PATTERN: usize = 20_000;

impl<'a> Conformer<'a> {
    /// Gives the keys of an object the spellings that the schema has for them.
    pub(super) fn conform_keys(
        &mut self,
        schema: &'a Value,
        value: &mut Held,
    ) -> Result<(), Mismatch> {
        let Some(entries) = value.node().as_object() else {
            return Ok(());
        };
        let Some(Value::Object(properties)) = schema.get("properties") else {
            return Ok(());
        };
        self.steps += entries.len() * properties.len() / COMPARISONS_PER_STEP;
        self.check_steps()?;
        let is_same = if invites_other_keys(schema) {
            is_same_but_for_case
        } else {
            is_same_name
        };
        if let Some(respelt) = respell_keys(properties, entries, is_same)? {
            self.replace(value, respelt);
        }
        Ok(())
    }

    /// The object with each value made to fit, or `None` if they all do.
    pub(super) fn conform_values(
        &mut self,
        schema: &'a Value,
        entries: Object,
    ) -> Result<Option<Data>, Mismatch> {
        let mut changed = None;
        for (index, (key, value)) in entries.as_written().enumerate() {
            let mut value = Held::Borrowed(value);
            let mut is_wanted = true;
            for value_schema in self.value_schemas(schema, key)? {
                match self.conform(value_schema, &mut value, 0) {
                    Ok(()) => {}
                    // A null that the schema does not allow counts as absent.
                    Err(_) if value.node().is_null() && self.check_steps().is_ok() => {
                        is_wanted = false;
                    }
                    Err(mismatch) => return Err(mismatch.under(key)),
                }
            }
            if changed.is_none() && !(is_wanted && matches!(value, Held::Borrowed(_))) {
                let copy = changed.insert(Builder::new());
                for (key, earlier) in entries.as_written().take(index) {
                    copy.add_entry(key, earlier);
                }
            }
            if is_wanted && let Some(copy) = &mut changed {
                copy.add_entry(key, value.node());
            }
        }
        Ok(changed.map(Builder::into_object))
    }

    /// The schemas that the value of one key must fit.
    fn value_schemas(&mut self, schema: &'a Value, key: &str) -> Result<Vec<&'a Value>, Problem> {
        let declared = schema.get("properties").and_then(|all| all.get(key));
        let mut schemas = Vec::from_iter(declared);
        if let Some(Value::Object(patterns)) = schema.get("patternProperties") {
            for (pattern, value_schema) in patterns {
                if self.matches(pattern, key)? {
                    schemas.push(value_schema);
                }
            }
        }
        if schemas.is_empty() {
            schemas.extend(schema.get("additionalProperties"));
        }
        Ok(schemas)
    }

    fn matches(&mut self, pattern: &'a str, key: &str) -> Result<bool, Problem> {
        self.steps += 1 + key.len();
        self.check_steps()?;
        let regex = self.patterns.entry(pattern).or_insert_with(|| {
            self.steps += STEPS_PER_PATTERN;
            // As in JavaScript, `\d` and `\w` are ASCII.
            Regex::builder()
                .syntax(syntax::Config::new().unicode(false).utf8(false))
                .configure(Regex::config().nfa_size_limit(Some(MAX_PATTERN_BYTES)))
                .build(pattern)
                .ok()
        });
        Ok(regex.as_ref().ok_or(Problem::TooComplex)?.is_match(key))
    }
}

/// Whether a schema says that there may be other keys. `_id` is then a key of its own, beside `id`.
fn invites_other_keys(schema: &Value) -> bool {
    let additional = schema.get("additionalProperties");
    additional.is_some_and(|additional| *additional != false)
        || schema.get("patternProperties").is_some()
}

fn is_same_but_for_case(a: &str, b: &str) -> bool {
    let punctuation = |name: &str| name.replace(char::is_alphanumeric, "x");
    is_same_name(a, b) && punctuation(a) == punctuation(b)
}

/// Gives each key the spelling that `properties` has for it. Some JSON libraries ignore letter case
/// in keys, so the tool might find an argument that a policy did not.
///
/// Returns `None` if they all have it.
fn respell_keys(
    properties: &Map<String, Value>,
    entries: Object,
    is_same: fn(&str, &str) -> bool,
) -> Result<Option<Data>, Mismatch> {
    let mut names = BTreeMap::new();
    for (key, _) in entries.iter() {
        if !properties.contains_key(key)
            && let Some(name) = properties.keys().find(|name| is_same(name, key))
        {
            if entries.get(name).is_some() || names.values().any(|taken| *taken == name) {
                return Err(Mismatch::from(Problem::TwoSpellings).under(name));
            }
            names.insert(key, name.as_str());
        }
    }
    let spelling = |key| names.get(key).copied().unwrap_or(key);
    let respelt = || {
        entries
            .as_written()
            .map(|(key, value)| (spelling(key), value))
    };
    Ok((!names.is_empty()).then(|| Data::object(respelt())))
}
