//! Finds a call's arguments by the catalogue's names, and reports those that it lacks.

use super::Call;
use crate::catalogue::{Entry, Name, Names, is_same_name};
use crate::event::json::{Node, Object, Shape};
use crate::facts::found::Unknown;

/// The arguments that hold what a store of documents is searched for.
const QUERIES: [&str; 2] = ["query", "q"];
/// The endings of the names of arguments that hold ids.
const ID_ENDINGS: [&str; 6] = ["_id", "_ids", "Id", "Ids", "ID", "IDs"];
/// The arguments, besides the queries, whose text is no path whatever it looks like.
const PROSE: [&str; 3] = ["content", "text", "mime_type"];
/// Text with none of these is not taken for a path.
const PATH_CHARACTERS: [char; 4] = ['/', '\\', '.', '~'];

impl<'a> Call<'a, '_> {
    /// The [`texts`](Self::texts) of several arguments, one after another.
    pub(super) fn all_texts(&mut self, names: &Names, kind: Unknown) -> Vec<&'a str> {
        let names = names.iter();
        names.flat_map(|name| self.texts(name, kind)).collect()
    }

    /// The string, or the list of strings, that an argument holds.
    fn texts(&mut self, name: &Name, kind: Unknown) -> Vec<&'a str> {
        let values = self.text_values(name, kind);
        values.into_iter().flat_map(strings).collect()
    }

    /// The values of an argument that are a string, or a list of strings.
    ///
    /// If it holds anything else, or is required and missing, an unknown of `kind` is recorded.
    pub(super) fn text_values(&mut self, name: &Name, kind: Unknown) -> Vec<Node<'a>> {
        let mut values = self.values(&name.key);
        if name.optional {
            values.retain(|value| value.as_str() != Some(""));
        }
        let is_missing = values.is_empty() && !name.optional;
        if is_missing || !values.iter().copied().all(is_text) {
            self.add_lack_of(name, kind);
        }
        values.retain(|value| is_text(*value));
        values
    }

    /// Finds an argument under every spelling that the call has. Another entry of the catalogue
    /// or the tool's schema may have respelt it, or nothing may have.
    pub(super) fn values(&self, name: &str) -> Vec<Node<'a>> {
        self.each_argument()
            .filter(|(key, _)| is_same_name(key, name))
            .map(|(_, value)| value)
            .collect()
    }

    /// Records an unknown if the call has none of the arguments of which it needs one.
    pub(super) fn require_one(&mut self, entry: &Entry) {
        let names = &entry.quirks.one_of;
        let mut values = names.iter().flat_map(|name| self.values(&name.key));
        let has_one = values.any(|value| value.as_str() != Some(""));
        if !has_one && let Some(first) = names.iter().next() {
            self.add_lack_of(first, main_kind(entry));
        }
    }

    /// Whether the call is plainly for another tool of the same name, which has no paths: it has
    /// none of the entry's arguments, it has an id or a query, and nothing else in it is like a
    /// path.
    pub(super) fn is_for_a_namesake(&self, entry: &Entry) -> bool {
        if !entry.quirks.may_use_ids {
            return false;
        }
        let lacks_roles = entry.roles().all(|name| self.values(&name.key).is_empty());
        let has_id = self.each_argument().any(|(key, _)| is_id_or_query(key));
        let has_path = self.each_argument().any(|(key, value)| {
            let is_prose = is_among(key, &QUERIES) || is_among(key, &PROSE);
            !is_prose && may_hold_path(value)
        });
        lacks_roles && has_id && !has_path
    }

    /// The arguments that are not null.
    fn each_argument(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let arguments = self.arguments.into_iter().flat_map(Object::iter);
        arguments.filter(|(_, value)| !value.is_null())
    }

    fn add_lack_of(&mut self, name: &Name, kind: Unknown) {
        let reason = format!("the call has no text in `{}`", name.key);
        self.found.add_unknown(kind, reason);
    }
}

/// A string, or the strings of a list.
pub(super) fn strings(value: Node<'_>) -> Vec<&str> {
    match value.as_list() {
        Some(items) => items.filter_map(Node::as_str).collect(),
        None => value.as_str().into_iter().collect(),
    }
}

fn is_text(value: Node) -> bool {
    match value.as_list() {
        Some(mut items) => items.len() > 0 && items.all(|item| item.as_str().is_some()),
        None => value.as_str().is_some(),
    }
}

/// The kind of effect that a tool is for.
fn main_kind(entry: &Entry) -> Unknown {
    let writing = [&entry.writes, &entry.removes, &entry.patch];
    if writing.iter().any(|names| !names.is_empty()) {
        Unknown::Write
    } else if entry.urls.is_empty() {
        Unknown::Read
    } else {
        Unknown::Url
    }
}

fn is_among(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| is_same_name(name, key))
}

fn is_id_or_query(key: &str) -> bool {
    is_among(key, &QUERIES)
        || is_among(key, &["id", "ids"])
        || ID_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

fn may_hold_path(value: Node) -> bool {
    match value.shape() {
        Shape::Text(text) => text.contains(PATH_CHARACTERS),
        Shape::List(mut items) => items.any(may_hold_path),
        Shape::Object(fields) => fields.iter().any(|(_, field)| may_hold_path(field)),
        _ => false,
    }
}
