//! Edits settings in JSON. All else in the file keeps its text, its order and its comments.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::saving::{self, Readers};
use super::{Entry, HookCommand, command};
use crate::adapters::hook::Runtime;
use crate::adapters::hook::runtime::{EventKind, JsonForm};
use crate::io::files;

/// A file of JSON, which need not exist yet.
pub(crate) struct Document<'a> {
    path: &'a Path,
    root: CstRootNode,
    pub(crate) top: CstObject,
}

impl<'a> Document<'a> {
    /// Fails unless the file is empty, or is an object that the runtime can read too.
    pub(crate) fn read(path: &'a Path, allows_comments: bool) -> Result<Self> {
        let text = match path.try_exists() {
            Ok(false) => String::new(),
            _ => files::read_text(path)?,
        };
        let options = ParseOptions {
            allow_comments: allows_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(&text, &options).with_context(|| unexpected(path))?;
        let top = root.object_value_or_create();
        let top = top.with_context(|| unexpected(path))?;
        Ok(Self { path, root, top })
    }

    /// Where a key is repeated, the last counts, as it does for the runtimes.
    pub(crate) fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The object under this key of the top one, which is added if it is missing.
    pub(crate) fn object(&self, key: &str) -> Result<CstObject> {
        let object = self.top.object_value_or_create(key);
        object.with_context(|| unexpected(self.path))
    }

    /// The list under this key of an object, which is added if it is missing.
    pub(crate) fn list(&self, object: &CstObject, key: &str) -> Result<CstArray> {
        let list = object.array_value_or_create(key);
        list.with_context(|| unexpected(self.path))
    }

    pub(crate) fn save(&self, readers: Readers) -> Result<()> {
        saving::save(self.path, &self.text(), readers)
    }

    fn text(&self) -> String {
        let text = self.root.to_string();
        if text.ends_with('\n') {
            text
        } else {
            text + "\n"
        }
    }
}

fn unexpected(path: &Path) -> String {
    format!(
        "{} is not JSON in the form that is expected",
        path.display()
    )
}

/// The text of the file with the hook for each event, in the place of any earlier callward hook.
pub(super) fn with_hook(path: &Path, form: &JsonForm, command: &HookCommand) -> Result<String> {
    let runtime = command.runtime;
    let document = Document::read(path, form.allows_comments)?;
    if !form.has_groups && document.top.get("version").is_none() {
        document.top.append("version", node(&json!(1)));
    }
    let hooks = document.object("hooks")?;
    let entry = (form.entry)(command);
    for &(event, kind) in runtime.input.events {
        let item = match kind {
            _ if !form.has_groups => entry.clone(),
            EventKind::Prompt => json!({"hooks": [entry]}),
            _ => json!({"matcher": "*", "hooks": [entry]}),
        };
        let list = document.list(&hooks, event)?;
        // Codex trusts a hook by its place in the list, so the others must keep theirs.
        match remove_own_entries(&list, form, runtime) {
            Some(index) => list.insert(index, node(&item)),
            None => list.append(node(&item)),
        };
    }
    ensure!(
        entries(&document.value(), form, runtime).len() == runtime.input.events.len(),
        "{} repeats a key, so a hook that was added might not be read. Merge the two.",
        path.display()
    );
    Ok(document.text())
}

/// Takes the hook out, with each list that then is empty. Returns whether it was there.
pub(super) fn remove_hook(path: &Path, form: &JsonForm, runtime: &Runtime) -> Result<bool> {
    let document = Document::read(path, form.allows_comments)?;
    if entries(&document.value(), form, runtime).is_empty() {
        return Ok(false);
    }
    let hooks = document.object("hooks")?;
    for property in hooks.properties() {
        if let Some(list) = property.array_value()
            && remove_own_entries(&list, form, runtime).is_some()
            && is_bare(&list.to_string())
        {
            property.remove();
        }
    }
    if let Some(property) = document.top.get("hooks")
        && is_bare(&hooks.to_string())
    {
        property.remove();
    }
    if document.value() == json!({"version": 1}) {
        std::fs::remove_file(path).with_context(|| format!("Cannot remove {}", path.display()))?;
    } else {
        document.save(Readers::AsUsual)?;
    }
    Ok(true)
}

/// Whether the text of a list or an object holds nothing, not even a comment.
fn is_bare(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_whitespace() || "[]{}".contains(c))
}

/// callward's entries in some settings.
pub(super) fn entries(settings: &Value, form: &JsonForm, runtime: &Runtime) -> Vec<Entry> {
    let mut found = Vec::new();
    for &(event, _) in runtime.input.events {
        let list = settings.pointer(&format!("/hooks/{event}"));
        for (group_index, item) in items(list).iter().enumerate() {
            let group = if form.has_groups {
                items(item.get("hooks"))
            } else {
                std::slice::from_ref(item)
            };
            for (index, fields) in group.iter().enumerate() {
                if let Some((program, options)) = own_command(fields, runtime) {
                    found.push(Entry {
                        event,
                        place: (group_index, index),
                        matcher: item
                            .get("matcher")
                            .and_then(Value::as_str)
                            .map(str::to_owned),
                        fields: fields.clone(),
                        program,
                        options,
                    });
                }
            }
        }
    }
    found
}

fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Removes callward's entries from an event's list, and the groups that held nothing else.
///
/// If there were any, it returns where in the list a new one belongs.
fn remove_own_entries(list: &CstArray, form: &JsonForm, runtime: &Runtime) -> Option<usize> {
    let is_own = |entry: &CstNode| {
        let fields = entry.to_serde_value();
        fields.is_some_and(|fields| own_command(&fields, runtime).is_some())
    };
    let mut place = None;
    for (index, item) in list.elements().into_iter().enumerate().rev() {
        let group = match item
            .as_object()
            .and_then(|group| group.array_value("hooks"))
        {
            Some(entries) if form.has_groups => entries.elements(),
            _ => vec![item.clone()],
        };
        let (own, others): (Vec<_>, Vec<_>) = group.into_iter().partition(is_own);
        if own.is_empty() {
            continue;
        }
        if others.is_empty() {
            item.remove();
            place = Some(index);
        } else {
            own.into_iter().for_each(CstNode::remove);
            place = Some(list.elements().len());
        }
    }
    place
}

/// The program and the options of an entry, if it runs `callward hook RUNTIME`.
fn own_command(entry: &Value, runtime: &Runtime) -> Option<(String, Vec<String>)> {
    let keys = ["command", "bash", "exec"];
    let command = keys.iter().find_map(|key| entry.get(key)?.as_str())?;
    let words = match entry.get("args") {
        Some(arguments) => {
            let arguments = items(Some(arguments)).iter().filter_map(Value::as_str);
            let words = std::iter::once(command).chain(arguments);
            words.map(str::to_owned).collect()
        }
        None => shlex::split(command)?,
    };
    command::parse(&words, runtime)
}

/// A value, to be put into a document.
pub(crate) fn node(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(node).collect()),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| (key.clone(), node(value)));
            CstInputValue::Object(fields.collect())
        }
    }
}
