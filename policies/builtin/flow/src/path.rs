//! Paths to the values in a call's arguments, and to those in a result.

use serde_json::value::RawValue;

use crate::json::{Node, field};

const ARGUMENT_HELP: &str = "write an argument's name with only its letters, digits, `_` and `-`. \
     Put slashes between names, as in `message/to`. The path passes through lists by itself.";
const PATH_HELP: &str =
    "write fields with slashes, such as `items/email`. The path passes through lists by itself.";
const FILTER_HELP: &str = "write a filter as `[field=value]`, such as `[status=sent]/recipients`";
const KEYS_HELP: &str = "only `@keys` starts with `@`, and it ends the path";
const ACTOR_HELP: &str = "only `$actor` starts with `$`";

/// What belongs to other languages' paths. Here it would be part of a name, and match nothing.
const FOREIGN: [char; 5] = ['*', '[', ']', '=', '~'];

/// Each level of lists is read once more. Past this many, a result vouches for nothing, and all
/// that an argument holds is checked.
const MAX_LIST_DEPTH: usize = 4;

/// Where an argument is. Names are compared as tools may: without letter case and punctuation.
pub(crate) struct ArgumentPath {
    pub(crate) text: String,
    names: Vec<String>,
    /// Whether the values are the keys of the object there.
    pub(crate) is_to_keys: bool,
}

impl ArgumentPath {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let fields = text.strip_suffix("/@keys");
        let written: Vec<_> = fields.unwrap_or(text).split('/').collect();
        // Punctuation is ignored when names are compared, so no name needs any other.
        let is_name = |name: &&str| {
            name.contains(char::is_alphabetic)
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        if !written.iter().all(is_name) {
            return Err(ARGUMENT_HELP.to_owned());
        }
        Ok(Self {
            text: text.to_owned(),
            names: written.into_iter().map(loose).collect(),
            is_to_keys: fields.is_some(),
        })
    }

    /// The values that it leads to. One that is met on the way, and has no fields, counts too: a
    /// tool may parse a string.
    pub(crate) fn select<'a>(
        &self,
        arguments: &'a RawValue,
    ) -> serde_json::Result<Vec<&'a RawValue>> {
        let mut found = Vec::new();
        select_arguments(&self.names, arguments, 0, &mut found)?;
        Ok(found)
    }
}

fn select_arguments<'a>(
    names: &[String],
    value: &'a RawValue,
    depth: usize,
    found: &mut Vec<&'a RawValue>,
) -> serde_json::Result<()> {
    if names.is_empty() || depth > MAX_LIST_DEPTH {
        found.push(value);
        return Ok(());
    }
    match Node::of(value)? {
        Node::Null | Node::Scalar(_) => found.push(value),
        Node::List(items) => {
            for item in items {
                select_arguments(names, item, depth + 1, found)?;
            }
        }
        Node::Object(fields) => {
            for (key, item) in fields {
                if let Some(rest) = names_after(&loose(&key), names) {
                    select_arguments(rest, item, depth, found)?;
                }
            }
        }
    }
    Ok(())
}

/// The names that are left after a key. A tool may take `message.to` for two of them.
fn names_after<'n>(mut key: &str, mut names: &'n [String]) -> Option<&'n [String]> {
    loop {
        let (name, rest) = names.split_first()?;
        key = key.strip_prefix(name.as_str())?;
        names = rest;
        if key.is_empty() {
            return Some(names);
        }
    }
}

/// Going through upper case turns `ſ` into `s`, as some tools' comparisons do.
fn loose(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    let upper = letters.flat_map(char::to_uppercase);
    upper.flat_map(char::to_lowercase).collect()
}

/// Where in a result the values are that it vouches for. Names and filters must match exactly.
pub(crate) struct ResultPath(Vec<Step>);

enum Step {
    Field(String),
    /// Keeps the records whose field has this value, or else the actor's name.
    Filter(String, Option<String>),
    Keys,
}

impl ResultPath {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let mut steps = Vec::new();
        let mut rest = Some(text).filter(|text| !text.is_empty());
        while let Some(segment) = rest {
            if matches!(steps.last(), Some(Step::Keys)) {
                return Err(KEYS_HELP.to_owned());
            }
            rest = read_segment(segment, &mut steps)?;
        }
        Ok(Self(steps))
    }
}

/// Reads a name and its filters. Returns what follows the slash after them, if there is one.
fn read_segment<'a>(text: &'a str, steps: &mut Vec<Step>) -> Result<Option<&'a str>, &'static str> {
    let (name, mut rest) = text.split_at(text.find(['/', '[']).unwrap_or(text.len()));
    match name {
        "" if rest.starts_with('[') => {}
        "@keys" if rest.is_empty() => steps.push(Step::Keys),
        _ if name.starts_with('@') => return Err(KEYS_HELP),
        _ if is_field(name) => steps.push(Step::Field(name.to_owned())),
        _ => return Err(PATH_HELP),
    }
    while let Some(opened) = rest.strip_prefix('[') {
        let (filter, after) = opened.split_once(']').ok_or(FILTER_HELP)?;
        steps.push(read_filter(filter)?);
        rest = after;
    }
    if rest.is_empty() {
        return Ok(None);
    }
    rest.strip_prefix('/').map(Some).ok_or(FILTER_HELP)
}

fn read_filter(text: &str) -> Result<Step, &'static str> {
    let (name, value) = text.split_once('=').ok_or(FILTER_HELP)?;
    let name = name.trim();
    let value = value.trim();
    let is_comparison = name.ends_with(['!', '<', '>']) || value.starts_with(['=', '"', '\'']);
    if !is_field(name) || name.contains('/') || is_comparison || value.is_empty() {
        return Err(FILTER_HELP);
    }
    let value = match value {
        "$actor" => None,
        _ if value.starts_with('$') => return Err(ACTOR_HELP),
        _ => Some(value.to_owned()),
    };
    Ok(Step::Filter(name.to_owned(), value))
}

fn is_field(name: &str) -> bool {
    let is_json_path = name == "$" || name.starts_with("$.") || name.starts_with('.');
    !name.is_empty() && name == name.trim() && !name.contains(FOREIGN) && !is_json_path
}

/// Follows paths through one result, within limits. What it cannot read vouches for nothing.
pub(crate) struct Selection {
    /// The name of the turn's actor.
    pub(crate) actor: Option<String>,
    /// How many more values it may look at.
    pub(crate) visits_left: usize,
}

impl Selection {
    /// Visits the scalars at a path.
    pub(crate) fn each(&mut self, path: &ResultPath, data: &RawValue, visit: &mut dyn FnMut(&str)) {
        self.follow(&path.0, data, 0, visit);
    }

    fn follow(
        &mut self,
        steps: &[Step],
        value: &RawValue,
        depth: usize,
        visit: &mut dyn FnMut(&str),
    ) {
        if self.visits_left == 0 {
            return;
        }
        self.visits_left -= 1;
        match Node::of(value) {
            Ok(Node::List(items)) if depth < MAX_LIST_DEPTH => {
                for item in items {
                    self.follow(steps, item, depth + 1, visit);
                }
            }
            Ok(Node::Scalar(text)) if steps.is_empty() => visit(&text),
            Ok(Node::Object(fields)) => self.follow_record(steps, &fields, depth, visit),
            _ => {}
        }
    }

    fn follow_record(
        &mut self,
        steps: &[Step],
        fields: &[(String, &RawValue)],
        depth: usize,
        visit: &mut dyn FnMut(&str),
    ) {
        match steps.split_first() {
            Some((Step::Field(name), rest)) => {
                if let Some(value) = field(fields, name) {
                    self.follow(rest, value, depth, visit);
                }
            }
            Some((Step::Filter(name, wanted), rest)) => {
                if let Some(wanted) = wanted.as_ref().or(self.actor.as_ref())
                    && let Some(Ok(Node::Scalar(found))) = field(fields, name).map(Node::of)
                    && found == *wanted
                {
                    self.follow_record(rest, fields, depth, visit);
                }
            }
            Some((Step::Keys, _)) => fields.iter().for_each(|(key, _)| visit(key)),
            None => {}
        }
    }
}
