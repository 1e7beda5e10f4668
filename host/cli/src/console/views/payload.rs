//! A payload as a person reads it: a command as a command, and an edit as a diff.
//!
//! The names of arguments choose only how each is shown. Every argument is shown, whole.

use serde_json::{Map, Number, Value};

use super::diff;
use crate::io::question::{COMMANDS, PATHS};

const PATCHES: [&str; 3] = ["patch", "patchText", "diff"];
/// Each text that this tool takes is a patch, even one named `command`.
const PATCH_TOOL: &str = "apply_patch";
/// The arguments that hold what a file is to contain.
const CONTENTS: [&str; 3] = ["content", "file_text", "new_source"];
/// The pairs of arguments that hold a text and its replacement.
const REPLACEMENTS: [(&str, &str); 5] = [
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
    ("old_text", "new_text"),
];

pub(crate) struct Part {
    /// The argument's name. It is empty for a payload that is not an object.
    pub(crate) name: String,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Command(String),
    Text(String),
    Json(String),
    Diff(Vec<diff::Line>),
}

/// The parts of a payload: its commands, then its plain values, and then its edits.
pub(crate) fn parts(data: &Value) -> Vec<Part> {
    let mut parts = Vec::new();
    match data {
        Value::Null => {}
        Value::Object(fields) => add_fields(&mut parts, fields),
        other => parts.push(Part::plain(String::new(), other)),
    }
    parts.sort_by_key(|part| match part.body {
        // What else an edit says stays beside its diff.
        _ if part.name.starts_with("edits[") => 2,
        Body::Command(_) => 0,
        Body::Text(_) | Body::Json(_) => 1,
        Body::Diff(_) => 2,
    });
    parts
}

fn add_fields(parts: &mut Vec<Part>, fields: &Map<String, Value>) {
    let is_call = fields.contains_key("arguments");
    let tool = fields.get("name").and_then(Value::as_str).unwrap_or("");
    for (name, value) in fields {
        match (name.as_str(), value) {
            // The heading names the tool.
            ("name" | "server", _) if is_call => {}
            ("arguments", Value::Object(arguments)) => add_arguments(parts, tool, "", arguments),
            _ => parts.push(Part::plain(name.clone(), value)),
        }
    }
}

fn add_arguments(parts: &mut Vec<Part>, tool: &str, prefix: &str, arguments: &Map<String, Value>) {
    let text_of = |name: &str| arguments.get(name).and_then(Value::as_str);
    let mut in_diffs = Vec::new();
    for (old_name, new_name) in REPLACEMENTS {
        if let (Some(old), Some(new)) = (text_of(old_name), text_of(new_name)) {
            parts.push(Part {
                name: format!("{prefix}{old_name} → {new_name}"),
                body: Body::Diff(diff::between(old, new)),
            });
            in_diffs.extend([old_name, new_name]);
        }
    }
    let has_path = PATHS.iter().any(|name| arguments.contains_key(*name));
    for (name, value) in arguments {
        if in_diffs.contains(&name.as_str()) {
            continue;
        }
        if name == "edits"
            && prefix.is_empty()
            && let Some(edits) = objects_in(value)
        {
            for (index, edit) in edits.into_iter().enumerate() {
                add_arguments(parts, tool, &format!("edits[{index}]."), edit);
            }
            continue;
        }
        let special = value
            .as_str()
            .and_then(|text| special_body(name, text, has_path, tool == PATCH_TOOL));
        let name = [prefix, name].concat();
        parts.push(match special {
            Some(body) => Part { name, body },
            None => Part::plain(name, value),
        });
    }
}

/// The items of a list, if there are any and each is an object with something in it.
fn objects_in(value: &Value) -> Option<Vec<&Map<String, Value>>> {
    let items = value.as_array().filter(|items| !items.is_empty())?.iter();
    items
        .map(|item| item.as_object().filter(|object| !object.is_empty()))
        .collect()
}

fn special_body(name: &str, text: &str, has_path: bool, is_patch_tool: bool) -> Option<Body> {
    if text.is_empty() {
        None
    } else if PATCHES.contains(&name) || is_patch_tool {
        Some(Body::Diff(diff::of_patch(text)))
    } else if CONTENTS.contains(&name) && has_path {
        Some(Body::Diff(diff::between("", text)))
    } else if COMMANDS.contains(&name) && !has_path {
        Some(Body::Command(text.to_owned()))
    } else {
        None
    }
}

impl Part {
    fn plain(name: String, value: &Value) -> Self {
        let body = match value {
            Value::String(text) if !needs_quotes(text) => Body::Text(text.clone()),
            other => Body::Json(format!("{other:#}")),
        };
        Self { name, body }
    }

    pub(crate) fn line_count(&self) -> usize {
        match &self.body {
            Body::Command(text) | Body::Text(text) | Body::Json(text) => text.split('\n').count(),
            Body::Diff(lines) => lines.len(),
        }
    }
}

/// Whether a text could be taken for no value, or for one of another type, as `"false"` could.
fn needs_quotes(text: &str) -> bool {
    let text = text.trim();
    matches!(text, "" | "true" | "false" | "null") || text.parse::<Number>().is_ok()
}
