//! The keys of a rule that narrow what its patterns, verbs and requests match.

use std::slice;

use callward_commands::Operand;
use callward_policy::Error;

use crate::commands::Judged;
use crate::dry_run;
use crate::paths::Places;
use crate::table::{self, Rule};

/// Whether a rule that matches this command also applies to it.
pub(crate) fn hold(rule: &Rule, command: &Judged, places: &Places) -> Result<bool, Error> {
    let is_harmless = dry_run::shows_help(command.prepared, command.arguments)
        || dry_run::rehearses(command.prepared, command.arguments);
    if rule.has_dry_run && is_harmless {
        return Ok(false);
    }
    if rule.is_only_remote && !command.given.remote && !command.origin.is_in_code {
        return Ok(false);
    }
    let mut operands = command.arguments.operands.iter();
    if rule.is_only_written && !operands.any(|operand| places.is_written(operand.word.text)) {
        return Ok(false);
    }
    for exception in rule.except {
        if table::pattern(exception, "")?.matches_narrowly(command.invocation) {
            return Ok(false);
        }
    }
    let words: Vec<_> = command
        .prepared
        .command
        .args
        .iter()
        .map(String::as_str)
        .collect();
    let all = command.arguments.operands.as_slice();
    let last_operand = all.last().map(|it| it.word.text);
    Ok(has_one_of(&words, rule.with, places)?
        && has_one_of(last_operand.as_slice(), rule.ending, places)?
        && !are_spared(all, command, rule.spares, places)?
        && !are_spared(last_sure(all), command, rule.spares_ending, places)?)
}

/// Whether one of the words matches one of these globs or paths, if there are any.
fn has_one_of(words: &[&str], wanted: &[&str], places: &Places) -> Result<bool, Error> {
    for &text in wanted {
        let is_found = if text.starts_with(['/', '~']) {
            let paths = places.patterns(&[text])?;
            // On another host, `~` is left as it is written.
            words
                .iter()
                .any(|&word| word == text || paths.matches(word))
        } else {
            let glob = table::glob(text)?;
            words.iter().any(|word| glob.matches(word))
        };
        if is_found {
            return Ok(true);
        }
    }
    Ok(wanted.is_empty())
}

/// The last operand, or none if that may be an option's value.
fn last_sure<'a>(operands: &'a [Operand<'a>]) -> &'a [Operand<'a>] {
    match operands.last() {
        Some(last) if last.may_be_value_of.is_none() => slice::from_ref(last),
        _ => &[],
    }
}

/// Whether there are such operands of the command, and each surely is one of these paths.
fn are_spared(
    operands: &[Operand],
    command: &Judged,
    spared: &[&str],
    places: &Places,
) -> Result<bool, Error> {
    if spared.is_empty() || operands.is_empty() || !command.given.computed.is_empty() {
        return Ok(false);
    }
    let spared = places.patterns(spared)?;
    let mut paths = operands.iter().map(|operand| operand.word.text);
    Ok(paths.all(|path| spared.matches(path) && !path.contains("..")))
}
