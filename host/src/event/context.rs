//! The contents of a turn, and the types that the documented keys of `context` must have.

use serde_json::{Map, Value};

use super::json::{self, must_be};
use crate::fault::Fault;

/// The keys that have a field of their own in [`Context`].
pub(super) const CORE_KEYS: [&str; 5] = ["session", "turn", "agents", "interactive", "background"];
/// The other documented keys whose value is a string.
pub(super) const TEXT_KEYS: [&str; 5] = ["workspace", "cwd", "home", "model", "harness"];
/// The documented keys whose value is an object.
pub(super) const OBJECT_KEYS: [&str; 3] = ["actor", "usage", "labels"];
/// The keys of `actor` that name it, in order of preference.
pub(super) const ACTOR_NAME_KEYS: [&str; 2] = ["run_as", "client_id"];

/// What a [`Turn`](super::Turn) holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Context {
    pub(super) session: String,
    pub(super) id: String,
    pub(super) agents: Vec<String>,
    pub(super) interactive: bool,
    pub(super) background: bool,
    /// The keys that were given, other than the [`CORE_KEYS`].
    pub(super) other: Map<String, Value>,
    /// Set if [`Turn::with`](super::Turn::with) was given a bad value. Every event of the turn is
    /// then denied.
    pub(super) fault: Option<Fault>,
}

impl Context {
    /// Sets one key. Fails if it is a documented key, and the value has the wrong type.
    pub(super) fn set(&mut self, key: &str, value: Value) -> Result<(), Fault> {
        if value.is_null() && is_documented(key) {
            // Null counts as absent. A core key keeps the value that it has.
            self.other.remove(key);
            return Ok(());
        }
        match key {
            "session" => self.session = into_text(key, value)?,
            "turn" => self.id = into_text(key, value)?,
            "agents" => self.agents = into_texts(key, value)?,
            "interactive" => self.interactive = into_flag(key, value)?,
            "background" => self.background = into_flag(key, value)?,
            _ if TEXT_KEYS.contains(&key) => self.insert(key, into_text(key, value)?.into()),
            _ if OBJECT_KEYS.contains(&key) => self.insert(key, into_object(key, value)?.into()),
            _ => self.insert(key, value),
        }
        Ok(())
    }

    fn insert(&mut self, key: &str, value: Value) {
        self.other.insert(key.to_owned(), value);
    }
}

fn is_documented(key: &str) -> bool {
    CORE_KEYS.contains(&key) || TEXT_KEYS.contains(&key) || OBJECT_KEYS.contains(&key)
}

fn into_text(key: &str, value: Value) -> Result<String, Fault> {
    match value {
        Value::String(text) => Ok(text),
        _ => Err(wrong_type(key, "a string")),
    }
}

fn into_texts(key: &str, value: Value) -> Result<Vec<String>, Fault> {
    serde_json::from_value(value).map_err(|_| wrong_type(key, "a list of strings"))
}

fn into_flag(key: &str, value: Value) -> Result<bool, Fault> {
    match value {
        Value::Bool(flag) => Ok(flag),
        _ => Err(wrong_type(key, "true or false")),
    }
}

/// Also removes the object's nulls, and checks the entries that must be strings.
fn into_object(key: &str, value: Value) -> Result<Map<String, Value>, Fault> {
    let Value::Object(mut entries) = value else {
        return Err(wrong_type(key, "an object"));
    };
    entries.retain(|_, entry| !entry.is_null());
    for (inner_key, entry) in &entries {
        let is_actor_name = key == "actor" && ACTOR_NAME_KEYS.contains(&inner_key.as_str());
        if (key == "labels" || is_actor_name) && !entry.is_string() {
            let path = format!("{key}.{}", json::for_message(inner_key));
            return Err(wrong_type(&path, "a string"));
        }
    }
    Ok(entries)
}

fn wrong_type(key: &str, expected: &str) -> Fault {
    must_be(&format!("context.{key}"), expected)
}
