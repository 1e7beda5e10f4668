//! Makes `x in data.list` as quick for a long list as for a short one.
//!
//! regorus searches a list item by item. So the list is made a set at load, and the text becomes
//! `x in callward.set(0)`. Everywhere else the module still sees the list.

use std::collections::BTreeSet;
use std::ops::Range;

use regorus::unstable::Expr;
use regorus::{Engine, Value};

use crate::outline::{self, Outline};

/// A module cannot call this itself, since it is no function when the module is checked.
const FUNCTION: &str = "callward.set";

/// A module's text with its lists replaced. Each line stays where it was.
pub(crate) struct Indexed {
    pub(crate) text: String,
    sets: Vec<Value>,
}

/// Returns `None` if there is nothing to replace.
pub(crate) fn index(outline: &Outline, text: &str, data: &Value) -> Option<Indexed> {
    if outline
        .replaced
        .iter()
        .any(|path| path.first() != Some(&"input"))
    {
        // A `with` may put another value in a list's place.
        return None;
    }
    let mut paths = Vec::new();
    let mut sets = Vec::new();
    let mut edits: Vec<(Range<usize>, usize)> = Vec::new();
    for operation in &outline.operations {
        if let Expr::Membership {
            key: None,
            collection,
            ..
        } = operation
            && let Some(path) = outline::path(collection)
            && let Some((&"data", keys)) = path.split_first()
            && let Value::Array(list) = keys.iter().fold(data, |value, key| &value[*key])
            && let span = outline::span(collection)
            && is_written_plainly(text.get(span.clone())?)
        {
            let index = paths
                .iter()
                .position(|known| *known == path)
                .unwrap_or_else(|| {
                    sets.push(Value::from(list.iter().cloned().collect::<BTreeSet<_>>()));
                    paths.push(path);
                    sets.len() - 1
                });
            edits.push((span, index));
        }
    }
    if edits.is_empty() {
        return None;
    }
    edits.sort_unstable_by_key(|(span, _)| span.start);
    let mut text = text.to_owned();
    for (span, index) in edits.into_iter().rev() {
        text.replace_range(span, &format!("{FUNCTION}({index})"));
    }
    Some(Indexed { text, sets })
}

/// Whether a reference can be replaced without moving a line or leaving a bracket behind.
fn is_written_plainly(reference: &str) -> bool {
    reference.starts_with("data") && !reference.contains(['\n', '(', ')'])
}

impl Indexed {
    pub(crate) fn add_to(self, engine: &mut Engine) -> anyhow::Result<()> {
        let sets = self.sets;
        let get = move |arguments: Vec<Value>| {
            let index = arguments.first().map(Value::as_u32).transpose()?;
            let set = index.and_then(|index| sets.get(index as usize));
            set.cloned()
                .ok_or_else(|| anyhow::anyhow!("there is no such set"))
        };
        engine.add_extension(FUNCTION.to_owned(), 1, Box::new(get))
    }
}
