//! Which parts of a JSON value are secrets by their place in it.

use serde_json::{Map, Value};

use crate::is_credential_name;

/// Each item, and whether it is a secret: as it is after `--password`, or in a pair such as `["Cookie", …]`.
pub fn items_of(items: &[Value]) -> impl Iterator<Item = (&Value, bool)> {
    let names_a_secret = move |name: &str| {
        (name.starts_with('-') || items.len() == 2)
            && !name.contains([' ', '=', '/'])
            && is_credential_name(name)
    };
    let before = [None].into_iter().chain(items.iter().map(Value::as_str));
    items.iter().zip(before).map(move |(item, name)| {
        let is_value = item
            .as_str()
            .is_some_and(|text| !text.starts_with(['-', '/', '~', '.']));
        (item, is_value && name.is_some_and(names_a_secret))
    })
}

/// Each entry, and whether its value is a secret: by its key, or as in `{"name": "Cookie", "value": …}`.
pub fn entries_of(map: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value, bool)> {
    let is_named = || {
        ["name", "key"]
            .iter()
            .filter_map(|key| map.get(*key)?.as_str())
            .any(is_credential_name)
    };
    map.iter().map(move |(key, value)| {
        (
            key.as_str(),
            value,
            is_credential_name(key) || (key == "value" && is_named()),
        )
    })
}
