//! Loads a draft's folder and judges commands with it, so that what is written is known to work.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fs;
use std::mem;

use anyhow::{Result, bail};
use callward::{Decision, Event, Host, LoadError, Problem, Turn, Verdict};
use serde_json::json;

use super::draft::{Draft, Part};
use super::folder::{self, Source, Text};
use crate::io::files::NewFile;
use crate::io::terminal::Safe;
use crate::open;

/// How many times a folder is loaded, each time without the rules that stopped it before.
const MAX_LOADS: usize = 8;

/// Part of the warning for an allow rule that a deny rule covers. The runtime denies that too.
const HIDDEN_BY_A_DENIAL: &str = "allows nothing, because";

/// Part of the warning for a rule that an exception covers. The runtime overrules that too.
const CANCELLED: &str = "is cancelled by its exception";

/// The files of a folder that loads with no warning, and whose scenarios pass.
///
/// What stands in the way of that is taken out, and its rule is listed in the draft's `left_out`.
pub(super) fn checked_files(draft: &mut Draft) -> Result<Vec<NewFile>> {
    for _ in 0..MAX_LOADS {
        let texts = folder::policies(draft);
        let scratch = tempfile::tempdir()?;
        for Text { file, .. } in &texts {
            fs::write(scratch.path().join(&file.path), &file.text)?;
        }
        match open::builder_for(scratch.path()).load() {
            Ok(host) => {
                check_samples(draft, &host);
                check_examples(draft, &host);
                let mut files: Vec<_> = texts.into_iter().map(|text| text.file).collect();
                files.extend(folder::scenarios(&draft.examples));
                return Ok(files);
            }
            Err(error) => leave_out_causes(draft, &texts, &error)?,
        }
    }
    bail!("The rules do not make a folder that loads, even after {MAX_LOADS} attempts.")
}

fn leave_out_causes(draft: &mut Draft, texts: &[Text], error: &LoadError) -> Result<()> {
    let mut causes = BTreeMap::new();
    for problem in error.problems() {
        let Some(source) = source_of(problem, texts) else {
            let message = Safe(problem.message());
            let name = Safe(problem.file().file_name().unwrap_or_default().display());
            bail!("The rules make a `{name}` that does not load: {message}.");
        };
        causes.entry(source).or_insert(problem);
    }
    // The last go first, so that the others keep their places.
    for (source, problem) in causes.into_iter().rev() {
        take_out(draft, source, problem);
    }
    Ok(())
}

/// Takes a part that does not load out of its rule, and says so if anything is lost.
fn take_out(draft: &mut Draft, (index, position): Source, problem: &Problem) {
    let Some(rule) = draft.rules.get_mut(index) else {
        return;
    };
    if let Part::Listed(entry) = rule.parts.remove(position)
        && let Some(when) = entry.fallback
    {
        rule.parts.push(Part::When(when));
        return;
    }
    let (Some(origin), verdict) = (rule.origin.clone(), rule.verdict) else {
        return;
    };
    let message = problem.message();
    if message.contains(HIDDEN_BY_A_DENIAL) || message.contains(CANCELLED) {
        draft.note(format!("{}:{}: {message}.", origin.file, origin.line));
    } else if let Some(help) = problem.help() {
        draft.leave_out(origin, Some(verdict), format!("{message} ({help})"));
    } else {
        draft.leave_out(origin, Some(verdict), message);
    }
}

/// The part that a problem lies in.
fn source_of(problem: &Problem, texts: &[Text]) -> Option<Source> {
    let mut texts = texts.iter();
    let text = texts.find(|text| problem.file().ends_with(&text.file.path))?;
    text.source_of(problem.line()?)
}

/// Judges the command that each rule spells out.
fn check_samples(draft: &mut Draft, host: &Host) {
    let mut samples = Vec::new();
    for rule in &draft.rules {
        for part in &rule.parts {
            if let (Some(origin), Part::Sample(command)) = (&rule.origin, part) {
                samples.push((origin.clone(), rule.verdict, command.clone()));
            }
        }
    }
    for (origin, verdict, command) in samples {
        let decision = judge(host, &command);
        let result = decision.result();
        if result < verdict {
            let reason = format!("`{command}` gets {} here", result.as_str());
            draft.leave_out(origin, Some(verdict), reason);
        } else if verdict == Verdict::Allow && result == Verdict::Ask {
            draft.note(stricter(&origin.file, origin.line, &command, &decision));
        }
    }
}

/// Keeps the examples that get the runtime's verdict, and tells of the others.
fn check_examples(draft: &mut Draft, host: &Host) {
    for example in mem::take(&mut draft.examples) {
        let decision = judge(host, &example.command);
        let origin = &example.origin;
        match decision.result().cmp(&example.verdict) {
            Ordering::Equal => draft.examples.push(example),
            Ordering::Greater => {
                let command = &example.command;
                draft.note(stricter(&origin.file, origin.line, command, &decision));
            }
            Ordering::Less => {
                let result = decision.result().as_str();
                let reason = format!("its example `{}` gets {result} here", example.command);
                draft.leave_out(example.origin, Some(example.verdict), reason);
            }
        }
    }
}

fn stricter(file: &str, line: usize, command: &str, decision: &Decision) -> String {
    let result = decision.result().as_str();
    let reason = decision.reason().unwrap_or("No policy speaks of it.");
    format!("{file}:{line}: `{command}` gets {result} here. {reason}")
}

/// Judges a command in the context that a scenario has. Nothing is run.
fn judge(host: &Host, command: &str) -> Decision {
    let turn = Turn::interactive("test")
        .with_workspace("/workspace")
        .with("home", json!("/home/user"));
    let event = Event::tool_call(&turn, "Bash", json!({ "command": command }));
    host.dry_run(&event).decision
}
