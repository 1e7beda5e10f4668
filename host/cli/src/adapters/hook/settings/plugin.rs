//! Writes and reads a hook that is a module of JavaScript, which holds the command on one line.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Entry, HookCommand, command};
use crate::adapters::hook::Runtime;
use crate::io::files;

/// The start of that line. A list of words in JSON and a semicolon follow.
const COMMAND_LINE: &str = "const COMMAND = ";

/// The text of the module. It fails if the file is there and is not callward's.
pub(super) fn text(path: &Path, template: &str, command: &HookCommand) -> Result<String> {
    ensure!(
        !path.exists() || !entries(path, command.runtime)?.is_empty(),
        "{} is not callward's plugin, so it was left as it is. Move it away.",
        path.display()
    );
    let words: Vec<_> = std::iter::once(&command.program)
        .chain(&command.arguments)
        .collect();
    let mut text = String::new();
    for line in template.lines() {
        if line.starts_with(COMMAND_LINE) {
            text += &format!("{COMMAND_LINE}{};", json!(words));
        } else {
            text += line;
        }
        text.push('\n');
    }
    Ok(text)
}

/// Removes the file if it is callward's, and returns whether it was.
pub(super) fn remove(path: &Path, runtime: &Runtime) -> Result<bool> {
    if entries(path, runtime)?.is_empty() {
        return Ok(false);
    }
    std::fs::remove_file(path).with_context(|| format!("Cannot remove {}", path.display()))?;
    Ok(true)
}

/// One entry for each event, if the file is callward's plugin.
pub(super) fn entries(path: &Path, runtime: &Runtime) -> Result<Vec<Entry>> {
    if matches!(path.try_exists(), Ok(false)) {
        return Ok(Vec::new());
    }
    let words = words(&files::read_text(path)?);
    let Some((program, options)) = words.and_then(|words| command::parse(&words, runtime)) else {
        return Ok(Vec::new());
    };
    let entry = |&(event, _): &(&'static str, _)| Entry {
        event,
        place: (0, 0),
        matcher: None,
        fields: Value::Null,
        program: program.clone(),
        options: options.clone(),
    };
    Ok(runtime.input.events.iter().map(entry).collect())
}

/// The command in a module. A formatter may have spread it over several lines.
fn words(module: &str) -> Option<Vec<String>> {
    let (_, rest) = module.split_once(COMMAND_LINE)?;
    let (list, _) = rest.split_once(";\n")?;
    let list = jsonc_parser::cst::CstRootNode::parse(list, &jsonc_parser::ParseOptions::default());
    serde_json::from_value(list.ok()?.to_serde_value()?).ok()
}
