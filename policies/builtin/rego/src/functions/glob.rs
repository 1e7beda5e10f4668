//! `glob.match`, as OPA has it. In regorus's own, `**` and most delimiters mean something else.

use anyhow::{Result, bail, ensure};
use regorus::Value;

pub(super) fn matches(arguments: &[Value]) -> Result<Value> {
    let [Value::String(glob), delimiters, text @ Value::String(_)] = arguments else {
        bail!("`glob.match` takes a string, the delimiters and a string");
    };
    let pattern = to_regex(glob, &any_but(delimiters)?)?;
    super::call_regorus("regex.match", &[pattern.into(), text.clone()])
}

/// The regex for one character that is no delimiter.
fn any_but(delimiters: &Value) -> Result<String> {
    let listed = match delimiters {
        Value::Null => return Ok(".".to_owned()),
        Value::Array(listed) if listed.is_empty() => return Ok("[^.]".to_owned()),
        other => other.as_array()?,
    };
    let mut class = "[^".to_owned();
    for delimiter in listed.iter() {
        let delimiter = delimiter.as_string()?;
        ensure!(
            delimiter.chars().count() == 1,
            "each delimiter must be one character"
        );
        class += &regex::escape(delimiter);
    }
    Ok(class + "]")
}

fn to_regex(glob: &str, plain: &str) -> Result<String> {
    let mut regex = "(?s)^".to_owned();
    let mut open_braces = 0_usize;
    let mut characters = glob.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '*' if characters.next_if_eq(&'*').is_some() => regex += ".*",
            '*' => regex += &format!("{plain}*"),
            '?' => regex += plain,
            '[' => regex += &class(&mut characters)?,
            '{' => {
                open_braces += 1;
                regex += "(?:";
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            '\\' => regex.extend(characters.next().map(escaped)),
            other => regex += &escaped(other),
        }
    }
    ensure!(open_braces == 0, "the glob has a `{{` that is not closed");
    Ok(regex + "$")
}

/// Reads what follows a `[`.
fn class(characters: &mut impl Iterator<Item = char>) -> Result<String> {
    let mut class = "[".to_owned();
    while let Some(c) = characters.next() {
        match c {
            ']' => return Ok(class + "]"),
            '!' if class == "[" => class.push('^'),
            '-' => class.push('-'),
            '\\' => class.extend(characters.next().map(escaped)),
            other => class += &escaped(other),
        }
    }
    bail!("the glob has a `[` that is not closed")
}

fn escaped(c: char) -> String {
    regex::escape(&c.to_string())
}
