//! The values of keys, headers, variables and flags that are named like credentials.

use std::ops::Range;

use crate::quotes::Quotes;
use crate::{Finding, Kind, MASK, is_credential_name, is_word_byte, part, skip, tail};

const SCHEMES: &[&str] = &["basic", "bearer", "bot", "digest", "negotiate", "token"];

/// Adds the credential that this word names, if it names one.
pub(crate) fn after(text: &str, word: Range<usize>, quotes: &mut Quotes, found: &mut Vec<Finding>) {
    let name = part(text, word.clone());
    let mut add = |range| {
        found.push(Finding {
            range,
            kind: Kind::Named,
        })
    };
    if let Some(password) = in_special_flag(text, word.clone()) {
        return add(password);
    }
    let Some(start) = value_start(text, word.clone()).filter(|_| is_credential_name(name)) else {
        return;
    };
    let Some(mut range) = value(text, start, quotes) else {
        return;
    };
    if is_run_as_a_program(text, name) || is_prose(text, start, &range) {
        return;
    }
    // Each cookie after the first: `; name=value`.
    while name.to_ascii_lowercase().ends_with("cookie") && tail(text, range.end).starts_with(b"; ")
    {
        let equals = skip(text, range.end + 2, is_word_byte);
        let Some(next) =
            bare_value(text, equals + 1).filter(|_| tail(text, equals).starts_with(b"="))
        else {
            break;
        };
        add(std::mem::replace(&mut range, next));
    }
    add(range);
}

fn blanks(text: &str, from: usize) -> usize {
    skip(text, from, |byte| byte == b' ' || byte == b'\t')
}

/// Where the value starts in `name=…`, `name = …`, `"name": …` or `--name …`.
fn value_start(text: &str, name: Range<usize>) -> Option<usize> {
    let closed = name.end + usize::from(matches!(tail(text, name.end), [b'"' | b'\'', ..]));
    let sign = blanks(text, closed);
    match tail(text, sign) {
        [b'=', b'=', ..] | [b':', b':', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] if sign > closed => Some(blanks(text, sign + 2)),
        // To a shell, `TOKEN= rm` sets nothing and runs `rm`.
        [b'=', ..] if sign == name.end => Some(sign + 1),
        [b'=' | b':', ..]
            if sign == closed || closed > name.end || !tail(text, sign).starts_with(b":") =>
        {
            Some(blanks(text, sign + 1))
        }
        _ if sign > closed && tail(text, name.start).starts_with(b"-") => Some(sign),
        _ => None,
    }
}

fn value(text: &str, mut start: usize, quotes: &mut Quotes) -> Option<Range<usize>> {
    let mut end = None;
    if matches!(tail(text, start), [b'"' | b'\'', ..]) {
        end = quotes.data_end(text, start);
        start += 1;
    }
    let scheme_end = skip(text, start, |byte| byte.is_ascii_alphabetic());
    let scheme = part(text, start..scheme_end);
    if tail(text, scheme_end).starts_with(b" ")
        && SCHEMES
            .iter()
            .any(|known| known.eq_ignore_ascii_case(scheme))
    {
        start = blanks(text, scheme_end);
    }
    match end {
        Some(end) => is_literal(part(text, start..end)).then_some(start..end),
        None => bare_value(text, start),
    }
}

/// A value that ends where a shell's word would, or sooner.
fn bare_value(text: &str, start: usize) -> Option<Range<usize>> {
    let end = skip(text, start, |byte| {
        !byte.is_ascii_whitespace() && !b"\"'`\\;|&<>(){}".contains(&byte)
    });
    let value = part(text, start..end);
    let value = match tail(text, end) {
        [b'(' | b'{', ..] => value.strip_suffix('$')?,
        _ => value.trim_end_matches(','),
    };
    is_literal(value).then(|| start..start + value.len())
}

/// Whether a value is the secret itself, and not a variable, a flag, a path or a URL.
fn is_literal(value: &str) -> bool {
    let looks_encoded =
        value.len() >= 20 && value.bytes().filter(u8::is_ascii_uppercase).count() >= 5;
    let is_variable = value.starts_with('$') && !value.bytes().skip(1).any(|byte| byte == b'$');
    let is_place = value.starts_with(['/', '~', '.', '-', '*']) && !looks_encoded;
    !(value.is_empty()
        || is_variable
        || is_place
        || value.contains("://")
        || value.starts_with(MASK))
}

/// Whether it is the first word of a sentence after a colon, as in `auth: refresh the session`.
fn is_prose(text: &str, start: usize, value: &Range<usize>) -> bool {
    let is_word = value.len() <= 12
        && part(text, value.clone())
            .bytes()
            .all(|byte| byte.is_ascii_lowercase());
    value.start == start
        && is_word
        && part(text, 0..start).ends_with(": ")
        && matches!(tail(text, value.end), [b' ', b'a'..=b'z', ..])
}

/// Whether a short text, such as a command, has `$name` where a program or a script would stand.
fn is_run_as_a_program(text: &str, name: &str) -> bool {
    text.len() <= 16 * 1024
        && text.match_indices('$').any(|(at, _)| {
            let before = part(text, 0..at).trim_end_matches([' ', '"']);
            part(text, at + 1..text.len())
                .trim_start_matches('{')
                .starts_with(name)
                && [";", "&", "|", "(", "\n", "eval", "exec", " -c"]
                    .iter()
                    .any(|ending| before.ends_with(ending))
        })
}

/// `curl -u user:password`, `mysql -ppassword`, `sshpass -p password`, and `Bearer token` alone.
fn in_special_flag(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let next = || {
        let start = skip(text, word.end, |byte| b" =".contains(&byte));
        (start > word.end).then(|| {
            bare_value(
                text,
                start + usize::from(matches!(tail(text, start), [b'"' | b'\'', ..])),
            )
        })?
    };
    let follows = |programs: &[&str]| {
        let before = part(
            text,
            text.floor_char_boundary(word.start.saturating_sub(256))..word.start,
        );
        let command = before
            .rsplit([';', '|', '&', '\n'])
            .next()
            .unwrap_or_default();
        programs.iter().any(|program| command.contains(program))
    };
    match part(text, word.clone()) {
        "-u" | "--user" | "--proxy-user" if follows(&["curl"]) => {
            let pair = next()?;
            let (user, password) = part(text, pair.clone()).split_once(':')?;
            is_literal(password).then(|| pair.start + user.len() + 1..pair.end)
        }
        "-p" if follows(&["sshpass", " login"]) => next(),
        "Bearer" => next().filter(|token| token.len() >= 16),
        flag if flag.starts_with("-p") && follows(&["mysql", "mariadb"]) => {
            bare_value(text, word.start + 2)
        }
        _ => None,
    }
}
