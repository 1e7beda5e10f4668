//! Adds the hook to a runtime's settings file, and takes it out. All else in the file keeps its text and its order.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Runtime::{self, ClaudeCode, Codex, Gemini};
use super::input::Moment;
use crate::io::files;
use crate::io::raw_object::RawObject;

/// The runtime's limit. The hook's own is well below it.
const TIMEOUT_SECONDS: u64 = 60;
const CRASHED: &str = "callward did not run, so this is blocked.";

pub(crate) fn path(runtime: Runtime, is_for_project: bool) -> Result<PathBuf> {
    let (folder, variable, file) = match runtime {
        ClaudeCode => (".claude", Some("CLAUDE_CONFIG_DIR"), "settings.json"),
        Codex => (".codex", Some("CODEX_HOME"), "hooks.json"),
        Gemini => (".gemini", None, "settings.json"),
    };
    let moved = variable
        .and_then(std::env::var_os)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from);
    let own = moved.or_else(|| Some(std::env::home_dir()?.join(folder)));
    Ok(if is_for_project {
        folder.into()
    } else {
        own.context("There is no home folder. Name the file with --settings.")?
    }
    .join(file))
}

/// The hook's entry, for the command with these words.
pub(crate) fn entry(runtime: Runtime, program: &str, options: &[String]) -> Value {
    let arguments: Vec<_> = ["hook", runtime.name()]
        .into_iter()
        .chain(options.iter().map(String::as_str))
        .collect();
    let line = [program]
        .iter()
        .chain(&arguments)
        .map(|word| quoted(word))
        .collect::<Vec<_>>()
        .join(" ");
    // The two that have no switch to fail closed run a shell, which can block in the hook's place.
    match runtime {
        ClaudeCode => {
            json!({"type": "command", "command": program, "args": arguments, "timeout": TIMEOUT_SECONDS, "onFailure": "block"})
        }
        Codex => {
            json!({"type": "command", "command": format!("{line} || {{ echo '{CRASHED}' >&2; exit 2; }}"), "timeout": TIMEOUT_SECONDS})
        }
        Gemini => {
            let command = format!(
                "{line} || echo '{}'",
                json!({"decision": "deny", "reason": CRASHED})
            );
            json!({"type": "command", "name": "callward", "command": command, "timeout": TIMEOUT_SECONDS * 1000})
        }
    }
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn is_ours(runtime: Runtime, hook: &RawValue) -> bool {
    let hook: RawObject = serde_json::from_str(hook.get()).unwrap_or_default();
    let line = [hook.get::<String>("command").unwrap_or_default()]
        .into_iter()
        .chain(hook.get::<Vec<String>>("args").unwrap_or_default());
    let line = line.collect::<Vec<_>>().join(" ");
    let program = line
        .split_once(&format!(" hook {} ", runtime.name()))
        .and_then(|(program, _)| program.rsplit(['/', '\\']).next());
    program.is_some_and(|name| name.starts_with("callward"))
}

/// Takes our entries out, and puts this one in. Returns the settings as they now are, and whether there were any.
pub(crate) fn edit(
    runtime: Runtime,
    path: &Path,
    entry: Option<&Value>,
) -> Result<(RawObject, bool)> {
    let text = if path.exists() {
        files::read_text(path)?
    } else {
        String::new()
    };
    let invalid = || {
        format!(
            "{} is not plain JSON in the form that is expected, so it was left as it is",
            path.display()
        )
    };
    let mut settings: RawObject = if text.trim().is_empty() {
        RawObject::default()
    } else {
        serde_json::from_str(&text).with_context(invalid)?
    };
    let mut hooks: RawObject = settings
        .raw("hooks")
        .map(|hooks| serde_json::from_str(hooks.get()))
        .transpose()
        .with_context(invalid)?
        .unwrap_or_default();

    let mut had_any = false;
    for &(event, moment) in runtime.events() {
        let old: Vec<Box<RawValue>> = hooks
            .raw(event)
            .map(|groups| serde_json::from_str(groups.get()))
            .transpose()
            .with_context(invalid)?
            .unwrap_or_default();
        let mut groups: Vec<_> = old
            .iter()
            .filter_map(|group| without_ours(runtime, group))
            .collect();
        let was_there = groups
            .iter()
            .map(|group| group.get())
            .ne(old.iter().map(|group| group.get()));
        had_any |= was_there;
        let group = |entry| {
            if moment == Moment::Prompt {
                json!({"hooks": [entry]})
            } else {
                json!({"matcher": "*", "hooks": [entry]})
            }
        };
        groups.extend(entry.map(|entry| indented(&group(entry), 3)).transpose()?);
        if groups.is_empty() && was_there {
            hooks.remove(event);
        } else if was_there || entry.is_some() {
            hooks.set_raw(event, block(&groups, 2)?);
        }
    }
    if had_any || entry.is_some() {
        if hooks.keys().next().is_some() {
            settings.set_raw("hooks", block(&hooks, 1)?)
        } else {
            settings.remove("hooks")
        }
        write(path, &(serde_json::to_string_pretty(&settings)? + "\n"))
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok((settings, had_any))
}

fn without_ours(runtime: Runtime, group: &RawValue) -> Option<Box<RawValue>> {
    let fields: RawObject = serde_json::from_str(group.get()).unwrap_or_default();
    let mut hooks: Vec<Box<RawValue>> = fields.get("hooks").unwrap_or_default();
    if hooks.extract_if(.., |hook| is_ours(runtime, hook)).count() == 0 {
        return Some(group.to_owned());
    }
    block(&fields.with("hooks", &hooks), 3)
        .ok()
        .filter(|_| !hooks.is_empty())
}

/// New JSON, laid out to stand this many levels in.
fn indented(value: &Value, levels: usize) -> serde_json::Result<Box<RawValue>> {
    RawValue::from_string(format!("{value:#}").replace('\n', &format!("\n{}", "  ".repeat(levels))))
}

/// A list or an object whose parts are laid out already.
fn block(parts: &impl serde::Serialize, levels: usize) -> serde_json::Result<Box<RawValue>> {
    let (indent, mut text) = ("  ".repeat(levels + 1), Vec::new());
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
    parts.serialize(&mut serde_json::Serializer::with_formatter(
        &mut text, formatter,
    ))?;
    let closing = text.pop();
    text.extend("  ".repeat(levels).bytes().chain(closing));
    RawValue::from_string(String::from_utf8_lossy(&text).into_owned())
}

/// Through any link, whole or not at all, and with the file's own permissions.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}
