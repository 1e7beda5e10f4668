//! Finds what a `$ref` refers to within its own schema. Nothing is ever fetched.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

/// The base of a schema that has no `$id`.
const DEFAULT_BASE: &str = "schema:///";

/// What the references in one schema need.
#[derive(Default)]
pub(super) struct References<'a> {
    /// Each part that has an `$id` or an anchor, by its URL.
    named: HashMap<Url, &'a Value>,
    /// The URL that each `$ref` gives, by the address of the part that holds it.
    targets: HashMap<*const Value, Url>,
}

impl<'a> References<'a> {
    pub(super) fn of(schema: &'a Value) -> Self {
        let mut references = Self::default();
        if let Ok(base) = Url::parse(DEFAULT_BASE) {
            references.named.insert(base.clone(), schema);
            references.collect(schema, &base);
        }
        references
    }

    /// What the `$ref` of this part of the schema refers to.
    pub(super) fn resolve(&self, holder: &Value) -> Option<&'a Value> {
        let url = self.targets.get(&std::ptr::from_ref(holder))?;
        if let Some(named) = self.named.get(url) {
            return Some(named);
        }
        let pointer = percent_decode_str(url.fragment()?).decode_utf8().ok()?;
        let mut document = url.clone();
        document.set_fragment(None);
        self.named.get(&document)?.pointer(&pointer)
    }

    /// The recursion is bounded, since a schema is held to the depth of an event.
    fn collect(&mut self, part: &'a Value, outer_base: &Url) {
        let id = url_in(part, "$id", outer_base);
        let base = id.as_ref().unwrap_or(outer_base);
        let anchors = ["$anchor", "$dynamicAnchor"]
            .into_iter()
            .filter_map(|keyword| {
                let name = part.get(keyword)?.as_str()?;
                base.join(&format!("#{name}")).ok()
            });
        for name in id.iter().cloned().chain(anchors) {
            self.named.entry(name).or_insert(part);
        }
        if let Some(target) = url_in(part, "$ref", base) {
            self.targets.insert(part, target);
        }
        match part {
            Value::Object(parts) => parts.values().for_each(|inner| self.collect(inner, base)),
            Value::Array(parts) => parts.iter().for_each(|inner| self.collect(inner, base)),
            _ => {}
        }
    }
}

/// The URL that a keyword gives, without an empty fragment.
fn url_in(part: &Value, keyword: &str, base: &Url) -> Option<Url> {
    let mut url = base.join(part.get(keyword)?.as_str()?).ok()?;
    if url.fragment() == Some("") {
        url.set_fragment(None);
    }
    Some(url)
}
