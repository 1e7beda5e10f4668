//! Gives arguments the catalogue's spellings and types, so that a policy and a tool cannot read one
//! call in two ways.
//!
//! For example, a lenient tool takes `{"Force": "true"}` for `{"force": true}`, while a policy that
//! checks `force` would find nothing.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Entry;
use super::kind::Kind;
use crate::event::json::{Data, Node, Object};
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

/// The length to which a caller's key is shortened in a message.
const MAX_SHOWN_KEY_BYTES: usize = 64;

/// Whether two names are the same except for letter case and punctuation.
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    // Nearly all names are ASCII, and Unicode's case mapping is many times slower.
    if a.is_ascii() && b.is_ascii() {
        ascii_letters(a).eq(ascii_letters(b))
    } else {
        letters(a).eq(letters(b))
    }
}

fn ascii_letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    // Going through upper case makes letters such as `ſ` and `ı` equal to `s` and `i`.
    name.chars()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .filter(|c| c.is_alphanumeric())
}

/// The arguments that the entries of one tool name. Where two entries disagree on a spelling or a
/// type, the first counts.
pub(super) struct DeclaredArguments<'a> {
    names: Vec<&'a str>,
    kinds: Vec<(&'a str, Kind)>,
}

impl<'a> DeclaredArguments<'a> {
    /// Collects the arguments of entries, of which the most exact comes first.
    pub(super) fn new(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let mut names = Vec::new();
        let mut kinds = Vec::new();
        for entry in entries.filter(|entry| !entry.quirks.is_shared) {
            names.extend(entry.roles().map(|name| name.key.as_str()));
            for (name, kind) in &entry.arguments {
                kinds.push((name.as_str(), *kind));
            }
        }
        names.extend(kinds.iter().map(|(name, _)| *name));
        Self { names, kinds }
    }

    /// The canonical form of these arguments, or `None` if they have it.
    ///
    /// A declared argument that is null is removed, and undeclared arguments are left alone. Fails
    /// if an argument is given in two spellings, or cannot be converted to its type.
    pub(super) fn canonical(&self, arguments: Object) -> Result<Option<Data>, Fault> {
        let mut has_changed = false;
        // For each declared name, the key under which it has been found.
        let mut seen = BTreeMap::new();
        let mut converted = BTreeMap::new();
        for (key, value) in arguments.iter() {
            let Some(name) = self.spelling(key) else {
                continue;
            };
            has_changed |= key != name || value.is_null();
            if value.is_null() {
                continue;
            }
            if let Some(other) = seen.insert(name, key) {
                return Err(two_spellings(name, [other, key]));
            }
            if let Some(value) = self.convert(name, value)? {
                converted.insert(name, value);
            }
        }
        if !has_changed && converted.is_empty() {
            return Ok(None);
        }
        let entries = arguments.as_written();
        let canonical = entries.filter_map(|(key, value)| match self.spelling(key) {
            None => Some((key, value)),
            Some(_) if value.is_null() => None,
            Some(name) => Some((name, converted.get(name).map_or(value, Node::from))),
        });
        Ok(Some(Data::object(canonical)))
    }

    /// The same arguments under the catalogue's spellings, or `None` if they already have those.
    pub(super) fn respell(&self, arguments: Object) -> Option<Data> {
        let mut declared = BTreeMap::new();
        let mut differs = false;
        for (key, value) in arguments.iter() {
            if let Some(name) = self.spelling(key) {
                differs |= name != key;
                declared.insert(name, value);
            }
        }
        let others = arguments.iter();
        let others = others.filter(|(key, _)| self.spelling(key).is_none());
        differs.then(|| Data::object(others.chain(declared)))
    }

    /// The catalogue's spelling of a key, if it is declared.
    fn spelling(&self, key: &str) -> Option<&'a str> {
        let mut names = self.names.iter().copied();
        names.find(|name| is_same_name(name, key))
    }

    /// Converts a value to the declared type of `name`. Returns `None` if there is no need to.
    fn convert(&self, name: &str, value: Node) -> Result<Option<Value>, Fault> {
        let mut kinds = self.kinds.iter();
        let Some((_, kind)) = kinds.find(|(typed, _)| is_same_name(typed, name)) else {
            return Ok(None);
        };
        if kind.fits(value) {
            return Ok(None);
        }
        let Some(converted) = kind.convert(value) else {
            let message = format!("The argument `{name}` must be {}.", kind.description());
            return Err(Fault::new(Cause::InvalidArguments, message));
        };
        Ok(Some(converted))
    }
}

fn two_spellings(name: &str, keys: [&str; 2]) -> Fault {
    let [first, second] = keys.map(|key| shorten(key.to_owned(), MAX_SHOWN_KEY_BYTES));
    let message = format!("`{first}` and `{second}` are two spellings of `{name}`. Give only one.");
    Fault::new(Cause::InvalidArguments, message)
}
