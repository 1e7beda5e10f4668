//! Judges the files that a prompt attaches, as in `@notes.md`.
//!
//! The runtime reads those with no event. So each is judged here as the call that would read it,
//! and as that call's result. Nothing can be masked or asked about, so all but a plain ALLOW
//! blocks.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use callward::{Decision, Event};
use serde_json::json;

use super::input::Input;
use super::runtime::{Attaching, EventKind};
use super::{Setup, messages};

const MAX_ATTACHMENTS: usize = 64;
/// The runtimes attach less of a file than this.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// One event about an attached file.
pub(super) struct Attachment {
    path: PathBuf,
    pub(super) event: Event,
}

impl Attachment {
    /// The message to block the prompt with, unless this decision lets the file through as it is.
    pub(super) fn objection(&self, decision: &Decision) -> Option<String> {
        let is_plain_allow = decision.is_allowed() && decision.data().is_none();
        (!is_plain_allow).then(|| messages::attachment(&self.path.to_string_lossy(), decision))
    }
}

/// The events about all that an input attaches.
pub(super) fn of(input: &Input, setup: &Setup) -> Result<Vec<Attachment>> {
    let (EventKind::Prompt, Some(tools)) = (input.kind, &input.runtime.input.attaching) else {
        return Ok(Vec::new());
    };
    let paths = paths(input);
    ensure!(
        paths.len() <= MAX_ATTACHMENTS,
        "the prompt attaches more than {MAX_ATTACHMENTS} files"
    );
    let mut attachments = Vec::new();
    for path in paths {
        let call = reading(input, setup, tools, &path);
        let result = contents(&path).map(|text| call.result(text.into(), false));
        for event in std::iter::once(call).chain(result) {
            let path = path.clone();
            attachments.push(Attachment { path, event });
        }
    }
    Ok(attachments)
}

/// The files and folders that are attached, each once. Only those that exist count.
fn paths(input: &Input) -> Vec<PathBuf> {
    let names: Vec<String> = match input.fields.get("attached_files") {
        Some(listed) => listed,
        None => mentions(&input.text("prompt").unwrap_or_default()),
    };
    let cwd = PathBuf::from(input.text("cwd").unwrap_or_default());
    let mut paths = Vec::new();
    for name in names.iter().filter(|name| !name.is_empty()) {
        let path = match (name.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => cwd.join(name),
        };
        if paths.len() <= MAX_ATTACHMENTS && !paths.contains(&path) && path.exists() {
            paths.push(path);
        }
    }
    paths
}

/// Each way to read each word that starts with `@`.
fn mentions(prompt: &str) -> Vec<String> {
    /// No path is longer, so a prompt of many `@` takes no quadratic time.
    const MAX_NAME_CHARS: usize = 4096;

    let mut names = Vec::new();
    for (at, _) in prompt.match_indices('@') {
        let (before, rest) = prompt.split_at(at);
        if before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '@') {
            continue;
        }
        let text: String = rest.chars().skip(1).take(MAX_NAME_CHARS).collect();
        names.extend(names_in(&first_word(text.chars())));
        // Gemini CLI heads what it has attached with `Content from @my notes:`.
        let heading = text.lines().next().and_then(|line| line.strip_suffix(':'));
        names.extend(heading.map(str::to_owned));
    }
    names.dedup();
    names
}

/// A name may be followed by lines, as in `#L10`, by punctuation, or by a language with no spaces.
fn names_in(word: &str) -> Vec<String> {
    let is_punctuation =
        |c: char| "#,;:!?()[]{}'`".contains(c) || (!c.is_ascii() && !c.is_alphanumeric());
    let bare = word.split(is_punctuation).next().unwrap_or(word);
    let mut names = Vec::new();
    for name in [bare, word] {
        names.extend([
            name.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_'),
            name.trim_end_matches(|c: char| !c.is_alphanumeric()),
            name.trim_end_matches('.'),
        ]);
    }
    names.push(word);
    names.into_iter().map(str::to_owned).collect()
}

/// The text in double quotes, or else up to the first space that has no backslash before it.
fn first_word(chars: impl Iterator<Item = char>) -> String {
    let mut chars = chars.peekable();
    if chars.next_if_eq(&'"').is_some() {
        return chars.take_while(|&c| c != '"').collect();
    }
    let mut word = String::new();
    while let Some(c) = chars.next_if(|c| !c.is_whitespace()) {
        word.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    word
}

fn reading(input: &Input, setup: &Setup, tools: &Attaching, path: &Path) -> Event {
    let (name, argument) = if path.is_dir() {
        tools.folder
    } else {
        tools.file
    };
    Event::from_value(json!({
        "type": "tool_call",
        "data": {"name": name, "arguments": {argument: path.to_string_lossy()}},
        "context": input.context(setup),
    }))
}

/// The start of a plain file. One that cannot be read is not attached either.
fn contents(path: &Path) -> Option<String> {
    // Opening a pipe would wait for a writer.
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    let mut start = File::open(path).ok()?.take(MAX_FILE_BYTES);
    start.read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
