//! Adds the hook to a runtime's settings file, and takes it out.
//!
//! All else in the file keeps its text and its order. Every runtime nests its hooks in this way:
//!
//! ```text
//! {"hooks": {EVENT: [GROUP, ..]}}
//! GROUP = {"matcher": "*", "hooks": [ENTRY, ..]}
//! ```

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::runtime::{EventKind, Runtime};
use crate::io::files;
use crate::io::raw_object::RawObject;

/// How long the runtime is told to wait for the hook. The hook's own timeout is well below this.
pub(super) const RUNTIME_TIMEOUT: Duration = Duration::from_secs(60);
/// The reason that an entry gives when the command is missing or crashes.
pub(super) const DID_NOT_RUN: &str = "callward did not run, so this is blocked.";

const INDENT: &str = "  ";
/// How deeply each part is nested in the file: the object of hooks, an event's list, and a group.
const HOOKS_DEPTH: usize = 1;
const EVENT_DEPTH: usize = 2;
const GROUP_DEPTH: usize = 3;

/// The command that a runtime runs for each event.
pub(crate) struct HookCommand {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
}

impl HookCommand {
    /// The command `PROGRAM hook RUNTIME OPTIONS..`.
    pub(crate) fn new(program: String, runtime: &Runtime, options: Vec<String>) -> Self {
        let mut arguments = vec!["hook".to_owned(), runtime.name.to_owned()];
        arguments.extend(options);
        Self { program, arguments }
    }

    /// The command as one line for a POSIX shell.
    pub(super) fn shell_line(&self) -> String {
        let mut words = vec![shell_quoted(&self.program)];
        words.extend(self.arguments.iter().map(|word| shell_quoted(word)));
        words.join(" ")
    }
}

fn shell_quoted(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The settings file of the project in the current folder.
pub(crate) fn project_path(runtime: &Runtime) -> PathBuf {
    Path::new(runtime.settings.folder).join(runtime.settings.file)
}

/// The user's own settings file.
pub(crate) fn user_path(runtime: &Runtime) -> Result<PathBuf> {
    if let Some(variable) = runtime.settings.folder_variable
        && let Some(folder) = callward_plumbing::folders::from_variable(variable)
    {
        return Ok(folder.join(runtime.settings.file));
    }
    let home =
        std::env::home_dir().context("There is no home folder. Name the file with --settings.")?;
    Ok(home.join(project_path(runtime)))
}

/// A runtime's settings file, which need not exist yet.
pub(crate) struct SettingsFile<'a> {
    runtime: &'a Runtime,
    path: &'a Path,
    settings: RawObject,
    /// The value of `hooks` in the settings, with the edits so far.
    hooks: RawObject,
}

impl<'a> SettingsFile<'a> {
    /// Fails if the file is not plain JSON, since editing it would then lose something.
    pub(crate) fn read(runtime: &'a Runtime, path: &'a Path) -> Result<Self> {
        let mut settings = RawObject::default();
        if path.exists() {
            let text = files::read_text(path)?;
            if !text.trim().is_empty() {
                settings = parse(&text, path)?;
            }
        }
        let hooks = match settings.raw("hooks") {
            Some(hooks) => parse(hooks.get(), path)?,
            None => RawObject::default(),
        };
        Ok(Self {
            runtime,
            path,
            settings,
            hooks,
        })
    }

    /// Whether the file turns every hook off.
    pub(crate) fn disables_hooks(&self) -> bool {
        self.settings.get("disableAllHooks") == Some(true)
    }

    /// Adds the hook for each event, in the place of any earlier callward hook, and saves the file.
    pub(crate) fn install(&mut self, command: &HookCommand) -> Result<()> {
        let entry = (self.runtime.settings.entry)(command);
        for &(event, kind) in self.runtime.input.events {
            let group = match kind {
                EventKind::Prompt => json!({"hooks": [entry]}),
                _ => json!({"matcher": "*", "hooks": [entry]}),
            };
            let mut groups = self.groups(event)?;
            remove_own_entries(self.runtime, &mut groups)?;
            groups.push(indent_fully(&group, GROUP_DEPTH)?);
            self.set_groups(event, &groups)?;
        }
        self.save()
    }

    /// Takes the hook out, and returns whether it was there. The file is saved only if it was.
    pub(crate) fn uninstall(&mut self) -> Result<bool> {
        let mut was_installed = false;
        for &(event, _) in self.runtime.input.events {
            let mut groups = self.groups(event)?;
            if remove_own_entries(self.runtime, &mut groups)? {
                was_installed = true;
                self.set_groups(event, &groups)?;
            }
        }
        if was_installed {
            self.save()?;
        }
        Ok(was_installed)
    }

    fn groups(&self, event: &str) -> Result<Vec<Box<RawValue>>> {
        match self.hooks.raw(event) {
            Some(groups) => parse(groups.get(), self.path),
            None => Ok(Vec::new()),
        }
    }

    fn set_groups(&mut self, event: &str, groups: &[Box<RawValue>]) -> Result<()> {
        if groups.is_empty() {
            self.hooks.remove(event);
        } else {
            let groups = indent_outer_level(&groups, EVENT_DEPTH)?;
            self.hooks.set_raw(event, groups);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        if self.hooks.keys().next().is_none() {
            self.settings.remove("hooks");
        } else {
            let hooks = indent_outer_level(&self.hooks, HOOKS_DEPTH)?;
            self.settings.set_raw("hooks", hooks);
        }
        let text = serde_json::to_string_pretty(&self.settings)? + "\n";
        write_atomically(self.path, &text)
            .with_context(|| format!("Cannot write {}", self.path.display()))
    }
}

/// Parses a part of the settings file at `path`.
fn parse<T: DeserializeOwned>(json: &str, path: &Path) -> Result<T> {
    serde_json::from_str(json).with_context(|| {
        let path = path.display();
        format!("{path} is not plain JSON in the form that is expected, so it was left as it is")
    })
}

/// Removes callward's entries, and groups that held nothing else. Returns whether there were any.
fn remove_own_entries(runtime: &Runtime, groups: &mut Vec<Box<RawValue>>) -> Result<bool> {
    let mut found_any = false;
    for group in std::mem::take(groups) {
        // A group in some other form has no entries of ours, and stays as it is.
        let fields: RawObject = serde_json::from_str(group.get()).unwrap_or_default();
        let mut entries: Vec<Box<RawValue>> = fields.get("hooks").unwrap_or_default();
        let count_before = entries.len();
        entries.retain(|entry| !is_own_entry(runtime, entry));
        if entries.len() == count_before {
            groups.push(group);
            continue;
        }
        found_any = true;
        if !entries.is_empty() {
            let group = fields.with("hooks", &entries);
            groups.push(indent_outer_level(&group, GROUP_DEPTH)?);
        }
    }
    Ok(found_any)
}

/// Whether an entry runs `callward hook RUNTIME`, from any folder and with any options.
fn is_own_entry(runtime: &Runtime, entry: &RawValue) -> bool {
    let Ok(entry) = serde_json::from_str::<RawObject>(entry.get()) else {
        return false;
    };
    let mut words: Vec<String> = vec![entry.get("command").unwrap_or_default()];
    words.extend(entry.get::<Vec<String>>("args").unwrap_or_default());
    let line = words.join(" ");
    let Some((program, _)) = line.split_once(&format!(" hook {} ", runtime.name)) else {
        return false;
    };
    let file_name = program.rsplit(['/', '\\']).next();
    file_name.is_some_and(|name| name.starts_with("callward"))
}

/// Lays out new JSON to stand at this depth.
fn indent_fully(value: &Value, depth: usize) -> Result<Box<RawValue>> {
    let new_line = format!("\n{}", INDENT.repeat(depth));
    let text = format!("{value:#}").replace('\n', &new_line);
    Ok(RawValue::from_string(text)?)
}

/// Lays out a list or an object to stand at this depth. Its parts keep the text that they have.
fn indent_outer_level(parts: &impl Serialize, depth: usize) -> Result<Box<RawValue>> {
    let part_indent = INDENT.repeat(depth + 1);
    let formatter = PrettyFormatter::with_indent(part_indent.as_bytes());
    let mut bytes = Vec::new();
    parts.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;

    // The formatter puts the closing bracket at the margin.
    let mut text = String::from_utf8(bytes)?;
    let closing_bracket = text.pop();
    text.push_str(&INDENT.repeat(depth));
    text.extend(closing_bracket);
    Ok(RawValue::from_string(text)?)
}

/// Replaces the file whole or not at all. It follows a link, and keeps the file's permissions.
fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
