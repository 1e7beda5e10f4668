//! sed's scripts, which can read, write and run more than its operands show.

use std::str::Chars;

use super::{Shell, Word};
use crate::facts::found::Access;

impl Shell<'_> {
    /// A computed script may run anything. The part that is written out is still followed as far as it can be.
    pub(super) fn sed(&mut self, script: &Word) {
        let mut files = Vec::new();
        if commands(&mut script.text.chars(), &mut files).is_none() || script.is_computed() {
            self.unknown(format_args!(
                "what sed does with {script} cannot be followed"
            ));
        }
        for (name, access) in files {
            let computed_from = (script.is_computed() && name.contains(['$', '`'])).then_some(0);
            self.path(
                &Word {
                    computed_from,
                    ..Word::literal(name.trim_start())
                },
                access,
            );
        }
    }
}

/// Adds the files that a script names. `None` if it runs a command, or does not parse.
fn commands<'a>(rest: &mut Chars<'a>, files: &mut Vec<(&'a str, Access)>) -> Option<()> {
    while let Some(letter) = rest.next() {
        match letter {
            '/' => delimited(rest, '/', true)?,
            '\\' => rest.next().and_then(|end| delimited(rest, end, true))?,
            'r' | 'R' => files.push((until(rest, &['\n']), Access::READ)),
            'w' | 'W' => files.push((until(rest, &['\n']), Access::WRITE)),
            'a' | 'i' | 'c' => {
                while until(rest, &['\n'])
                    .bytes()
                    .rev()
                    .take_while(|byte| *byte == b'\\')
                    .count()
                    % 2
                    == 1
                {}
            }
            '#' => _ = until(rest, &['\n']),
            ':' | 'b' | 't' | 'T' => {
                *rest = rest.as_str().trim_start_matches([' ', '\t']).chars();
                until(rest, &['\n', ';', ' ', '\t']);
            }
            's' | 'y' => {
                let end = rest.next()?;
                delimited(rest, end, letter == 's')?;
                delimited(rest, end, false)?;
                // Its flags `w` and `e` mean what the commands do.
                *rest = rest
                    .as_str()
                    .trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM ".contains(c))
                    .chars();
            }
            _ if letter.is_ascii_digit()
                || letter.is_whitespace()
                || "$,~+!;{}IM=dDFgGhHlnNpPqQxz".contains(letter) => {}
            _ => return None,
        }
    }
    Some(())
}

fn until<'a>(rest: &mut Chars<'a>, ends: &[char]) -> &'a str {
    let (text, after) = rest
        .as_str()
        .split_once(ends)
        .unwrap_or((rest.as_str(), ""));
    *rest = after.chars();
    text
}

/// Passes over a regex or a replacement. In a regex, the end does not count inside `[ ]`.
fn delimited(rest: &mut Chars, end: char, is_regex: bool) -> Option<()> {
    loop {
        match rest.next()? {
            c if c == end => return Some(()),
            '\\' => _ = rest.next()?,
            '[' if is_regex => {
                let text = rest.as_str().strip_prefix('^').unwrap_or(rest.as_str());
                *rest = text.strip_prefix(']').unwrap_or(text).chars();
                loop {
                    match rest.next()? {
                        ']' => break,
                        '[' if rest.as_str().starts_with([':', '.', '=']) => {
                            _ = until(rest, &[']'])
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}
