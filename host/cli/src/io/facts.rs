//! Shows a call's facts to a person: one fact a line, after the name of its list in `event.facts`.

use std::io::{self, Write};

use callward::{Decision, Step};
use serde_json::Value;

use super::terminal::{self, DIM, Safe};

const LABEL_WIDTH: usize = 13;
/// The lists that get lines of their own, in the order in which they are shown.
const LISTS: [&str; 8] = [
    "commands",
    "reads",
    "writes",
    "removes",
    "urls",
    "links",
    "unknown",
    "assumptions",
];
/// The lists that only say more about a path in another list, with the lists that they do so for.
const MARKS: [(&str, &[&str]); 3] = [
    ("recursive", &["reads", "writes", "removes"]),
    ("unshown", &["reads"]),
    ("unpacks", &["writes"]),
];
/// The punctuation that a shell leaves alone, so that a word with no other needs no quotes.
const PLAIN_PUNCTUATION: &str = "%+,-./:=@_";

/// One fact.
pub(crate) struct Line<'a> {
    pub(crate) label: &'a str,
    pub(crate) text: String,
    pub(crate) notes: Vec<String>,
}

/// Writes the facts under a heading, or nothing if there are none. Returns whether there were any.
///
/// They may come from a record that was cut, or that another release wrote. Whatever does not have
/// the expected shape is shown as JSON.
pub(crate) fn write(out: &mut impl Write, facts: &Value) -> io::Result<bool> {
    let lines = lines(facts);
    if !lines.is_empty() {
        terminal::write_heading(out, "Facts")?;
    }
    for line in &lines {
        let label = Safe(line.label);
        write!(
            out,
            "  {DIM}{label:<LABEL_WIDTH$}{DIM:#}{}",
            Safe(&line.text)
        )?;
        if !line.notes.is_empty() {
            write!(out, "  {DIM}({}){DIM:#}", Safe(line.notes.join("; ")))?;
        }
        writeln!(out)?;
    }
    Ok(!lines.is_empty())
}

/// Says so if a policy read the facts of a tool that has none.
pub(crate) fn note_if_lacking(decision: &Decision) -> Option<&'static str> {
    let note = "This tool has no facts, since nothing says what its arguments hold. \
                Describe it under [tools.NAME] in callward.toml.";
    let is_lacking = decision.steps().iter().any(Step::has_lacked_facts);
    is_lacking.then_some(note)
}

/// A word as a shell would need it to be written.
pub(crate) fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || PLAIN_PUNCTUATION.contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The facts, in the order in which they are shown.
pub(crate) fn lines(facts: &Value) -> Vec<Line<'_>> {
    let Value::Object(lists) = facts else {
        return items(facts)
            .iter()
            .map(|rest| line("", rest, facts))
            .collect();
    };
    let is_mark = |label: &str| MARKS.iter().any(|(mark, _)| *mark == label);
    let others = lists.keys().map(String::as_str);
    let others = others.filter(|label| !LISTS.contains(label) && !is_mark(label));

    let mut lines = Vec::new();
    for label in LISTS.into_iter().chain(others) {
        for fact in list(facts, label) {
            // A removal says all that its write would.
            let is_removal = label == "writes" && list(facts, "removes").contains(fact);
            if !is_removal {
                lines.push(line(label, fact, facts));
            }
        }
    }
    lines
}

fn line<'a>(label: &'a str, fact: &Value, facts: &Value) -> Line<'a> {
    let text = match label {
        "commands" => command(fact),
        "reads" | "writes" | "removes" => fact.as_str().map(quote),
        "urls" => url(fact),
        "links" => link(fact),
        "unknown" => fact.as_str().map(str::to_owned),
        "assumptions" => assumption(fact),
        _ => None,
    };
    let mut notes = command_notes(fact);
    for (mark, labels) in MARKS {
        if labels.contains(&label) && list(facts, mark).contains(fact) {
            notes.push(mark.to_owned());
        }
    }
    Line {
        label,
        text: text.unwrap_or_else(|| fact.to_string()),
        notes,
    }
}

fn command(fact: &Value) -> Option<String> {
    let mut words = vec![quote(text(fact, "program")?)];
    for arg in fact.get("args")?.as_array()? {
        words.push(quote(arg.as_str()?));
    }
    Some(words.join(" "))
}

/// Where a command runs, and which of its words are not known. Any other fact has no such notes.
fn command_notes(fact: &Value) -> Vec<String> {
    let mut notes = Vec::new();
    if fact.get("remote") == Some(&Value::Bool(true)) {
        notes.push("remote".to_owned());
    }
    let mut computed = Vec::new();
    for index in list(fact, "computed") {
        let index = index.as_u64().and_then(|index| usize::try_from(index).ok());
        let arg = index.and_then(|index| list(fact, "args").get(index));
        computed.push(arg.and_then(Value::as_str).unwrap_or("further arguments"));
    }
    if !computed.is_empty() {
        notes.push(format!("computed: {}", computed.join(", ")));
    }
    notes
}

fn url(fact: &Value) -> Option<String> {
    let scheme = text(fact, "scheme")?;
    let host = text(fact, "host")?;
    let port = fact.get("port")?;
    let path = text(fact, "path")?;
    Some(format!("{scheme}://{host}:{port}{path}"))
}

fn link(fact: &Value) -> Option<String> {
    let path = quote(text(fact, "path")?);
    let target = quote(text(fact, "target")?);
    Some(format!("{path} -> {target}"))
}

fn assumption(fact: &Value) -> Option<String> {
    let kind = text(fact, "kind")?;
    let path = quote(text(fact, "path")?);
    Some(format!("{kind} {path}"))
}

fn text<'a>(fact: &'a Value, key: &str) -> Option<&'a str> {
    fact.get(key)?.as_str()
}

fn list<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object.get(key).map_or(&[], items)
}

/// The items of a list. Any other value but null is taken for a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        other => std::slice::from_ref(other),
    }
}
