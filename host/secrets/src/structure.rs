//! Which parts of a JSON value are secrets because of the key or the item beside them.

use serde_json::{Map, Value};

use crate::names::is_credential_name;

/// Each item of a list, and whether it is a secret.
///
/// An item is a secret if it follows a flag such as `--password`, or is the second half of a pair
/// such as `["Cookie", …]`. A flag or a path never is.
pub fn items_of(items: &[Value]) -> impl Iterator<Item = (&Value, bool)> {
    let indexed = items.iter().enumerate();
    indexed.map(move |(index, item)| (item, is_secret_item(items, index)))
}

fn is_secret_item(items: &[Value], index: usize) -> bool {
    let Some([.., Value::String(name), Value::String(value)]) = items.get(..=index) else {
        return false;
    };
    let is_pair = items.len() == 2;
    let is_name = (is_pair || name.starts_with('-')) && !name.contains([' ', '=', '/']);
    let is_flag_or_path = value.starts_with(['-', '/', '~', '.']);
    is_name && !is_flag_or_path && is_credential_name(name)
}

/// Each key and value of an object, and whether the value is a secret.
///
/// A value is a secret if its key is named like a credential, or if it is the `value` of an object
/// such as `{"name": "Cookie", "value": …}`.
pub fn entries_of(map: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value, bool)> {
    map.iter().map(move |(key, value)| {
        let is_secret = is_credential_name(key) || (key == "value" && names_a_credential(map));
        (key.as_str(), value, is_secret)
    })
}

/// Whether the object's `name` or `key` is the name of a credential.
fn names_a_credential(map: &Map<String, Value>) -> bool {
    ["name", "key"]
        .iter()
        .filter_map(|key| map.get(*key)?.as_str())
        .any(is_credential_name)
}
