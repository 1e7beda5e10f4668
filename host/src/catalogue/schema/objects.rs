//! Makes the keys of an object canonical, and finds the schemas of their values.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde_json::{Map, Value};

use super::Conformer;
use super::mismatch::{Mismatch, Problem};
use crate::catalogue::canonical::is_same_name;

/// Comparing this many pairs of names counts as one step.
const COMPARISONS_PER_STEP: usize = 4;
/// The most memory that one of `patternProperties` may compile to.
const MAX_PATTERN_BYTES: usize = 256 << 10;
/// The steps that compiling one counts as.
const STEPS_PER_PATTERN: usize = 20_000;

impl<'a> Conformer<'a> {
    pub(super) fn conform_object(
        &mut self,
        schema: &'a Value,
        entries: &mut Map<String, Value>,
    ) -> Result<(), Mismatch> {
        if let Some(Value::Object(properties)) = schema.get("properties") {
            self.steps += entries.len() * properties.len() / COMPARISONS_PER_STEP;
            self.check_steps()?;
            let is_same = if invites_other_keys(schema) {
                is_same_but_for_case
            } else {
                is_same_name
            };
            respell_keys(properties, entries, is_same)?;
        }

        let mut unwanted_nulls = Vec::new();
        for (key, value) in entries.iter_mut() {
            for value_schema in self.value_schemas(schema, key)? {
                match self.conform(value_schema, value, 0) {
                    Ok(()) => {}
                    // A null that the schema does not allow counts as absent.
                    Err(_) if value.is_null() && self.check_steps().is_ok() => {
                        unwanted_nulls.push(key.clone());
                    }
                    Err(mismatch) => return Err(mismatch.under(key)),
                }
            }
        }
        entries.retain(|key, value| !(value.is_null() && unwanted_nulls.contains(key)));
        Ok(())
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
fn respell_keys(
    properties: &Map<String, Value>,
    entries: &mut Map<String, Value>,
    is_same: fn(&str, &str) -> bool,
) -> Result<(), Mismatch> {
    let undeclared: Vec<_> = entries
        .keys()
        .filter(|key| !properties.contains_key(*key))
        .cloned()
        .collect();
    for key in undeclared {
        if let Some(name) = properties.keys().find(|name| is_same(name, &key))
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
