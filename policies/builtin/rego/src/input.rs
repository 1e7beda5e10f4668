//! Reads only those parts of the event that the module names.
//!
//! A rule about one argument thus costs the same however large the others are, and the host loads
//! state and works out facts only for modules that use them.

use callward_languages::{is_like_an_index, pointer};
use callward_policy::Event;
use regorus::Value;

use crate::outline::Outline;

/// The paths into the event that a module can reach. None of them is within another.
pub(crate) struct Input(Vec<Part>);

struct Part {
    keys: Vec<Value>,
    pointer: String,
}

impl Input {
    pub(crate) fn named_in(outline: &Outline) -> Self {
        let mut paths: Vec<Vec<&str>> = Vec::new();
        for (keys, _) in outline.references_to("input") {
            let keys = keys.iter().copied();
            paths.push(keys.take_while(|key| !is_like_an_index(key)).collect());
        }
        paths.sort_unstable();
        paths.dedup_by(|later, earlier| later.starts_with(earlier));
        let to_part = |keys: Vec<&str>| Part {
            pointer: pointer(&keys),
            keys: keys.into_iter().map(Value::from).collect(),
        };
        Self(paths.into_iter().map(to_part).collect())
    }

    pub(crate) fn read(&self, event: &Event) -> anyhow::Result<Value> {
        let mut input = Value::new_object();
        for part in &self.0 {
            if let Some(json) = event.json(&part.pointer) {
                insert(&mut input, &part.keys, Value::from_json_str(&json)?)?;
            }
        }
        Ok(input)
    }
}

fn insert(target: &mut Value, keys: &[Value], value: Value) -> anyhow::Result<()> {
    let Some((key, rest)) = keys.split_first() else {
        *target = value;
        return Ok(());
    };
    let object = target.as_object_mut()?;
    let mut child = object.remove(key).unwrap_or_else(Value::new_object);
    insert(&mut child, rest, value)?;
    object.insert(key.clone(), child);
    Ok(())
}
