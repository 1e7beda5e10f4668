//! Reads the quotes and expansions of one word, in one pass.
//!
//! The tokenizer has decided where the word ends. If this finds a blank or an operator in it, the two
//! disagree, and the word is refused.

use super::parse::{self, Dialect, Why, Work};

const MAX_NESTING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Piece<'a> {
    /// It may be a wildcard, a brace or a tilde.
    Bare(char),
    Quoted(char),
    /// Its value is not in the text.
    Expansion {
        source: &'a str,
        is_quoted: bool,
    },
}

#[derive(Default)]
pub(super) struct Scanned<'a> {
    pub(super) pieces: Vec<Piece<'a>>,
    /// The commands that expanding it runs.
    pub(super) scripts: Vec<String>,
    /// The arithmetic that expanding it does.
    pub(super) sums: Vec<&'a str>,
    /// The variables that expanding it may set.
    pub(super) assigned: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Word,
    /// Where blanks and operators are plain text: in `[[ ]]`.
    Loose,
    DoubleQuotes,
    HereDocument,
    /// Inside `${ }` or arithmetic, where a single quote may or may not quote.
    Inner,
}

pub(super) fn scan<'a>(text: &'a str, place: Place, work: &mut Work) -> Result<Scanned<'a>, Why> {
    work.spend(text.len() + 16)?;
    let mut scanner = Scanner {
        rest: text,
        work,
        nesting: 0,
        scanned: Scanned::default(),
    };
    scanner.until(place, None)?;
    Ok(scanner.scanned)
}

struct Scanner<'a, 'w> {
    rest: &'a str,
    work: &'w mut Work,
    nesting: usize,
    scanned: Scanned<'a>,
}

impl<'a> Scanner<'a, '_> {
    fn until(&mut self, place: Place, end: Option<char>) -> Result<(), Why> {
        self.nesting += 1;
        let is_bare = matches!(place, Place::Word | Place::Loose);
        loop {
            let start = self.rest;
            match self.next() {
                _ if self.nesting > MAX_NESTING => return Err(Why::TooDeep),
                found if found == end => break,
                None => return Err(Why::Unparsed),
                Some('\\') => self.escape(place),
                Some('\'') if is_bare => self
                    .through('\'')?
                    .chars()
                    .for_each(|c| self.push(Piece::Quoted(c))),
                Some('\'') if place == Place::Inner => return Err(Why::Unparsed),
                Some('"') if place != Place::HereDocument => {
                    self.until(Place::DoubleQuotes, Some('"'))?
                }
                Some('(') if end == Some(')') => self.until(place, end)?,
                Some('[') if end == Some(']') => self.until(place, end)?,
                Some('`') => {
                    self.expansion(start, !is_bare, |scanner| scanner.backquotes(place))?
                }
                Some('$') => self.dollar(start, is_bare)?,
                Some(' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
                    if place == Place::Word =>
                {
                    return Err(Why::Unparsed);
                }
                Some(c) => self.push(if is_bare {
                    Piece::Bare(c)
                } else {
                    Piece::Quoted(c)
                }),
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn escape(&mut self, place: Place) {
        let escapes = |c| {
            matches!(place, Place::Word | Place::Loose | Place::Inner)
                || "$`\\".contains(c)
                || (c == '"' && place == Place::DoubleQuotes)
        };
        match self.next() {
            Some('\n') => {}
            Some(c) if escapes(c) => self.push(Piece::Quoted(c)),
            other => ['\\']
                .into_iter()
                .chain(other)
                .for_each(|c| self.push(Piece::Quoted(c))),
        }
    }

    fn dollar(&mut self, start: &'a str, is_bare: bool) -> Result<(), Why> {
        while self.skip("\\\n") {}
        let name_length = self.rest.len() - self.rest.trim_start_matches(is_name).len();
        if is_bare && self.skip("'") {
            self.ansi_quotes()
        } else if is_bare && self.skip("\"") {
            self.until(Place::DoubleQuotes, Some('"'))
        } else if self.skip("((") {
            self.expansion(start, true, |scanner| {
                scanner
                    .sum(')')
                    .and_then(|()| scanner.skip(")").then_some(()).ok_or(Why::Unparsed))
            })
        } else if self.skip("[") {
            self.expansion(start, true, |scanner| scanner.sum(']'))
        } else if self.skip("(") {
            self.expansion(start, !is_bare, Self::substitution)
        } else if self.skip("{") {
            self.expansion(start, !is_bare, Self::parameter)
        } else if name_length > 0 || self.rest.starts_with(['@', '*', '#', '?', '$', '!', '-']) {
            self.rest = self.rest.get(name_length.max(1)..).unwrap_or_default();
            self.expansion(start, !is_bare, |_| Ok(()))
        } else {
            self.push(Piece::Quoted('$'));
            Ok(())
        }
    }

    /// Reads an expansion, and leaves one piece for the whole of it.
    fn expansion(
        &mut self,
        start: &'a str,
        is_quoted: bool,
        read: impl FnOnce(&mut Self) -> Result<(), Why>,
    ) -> Result<(), Why> {
        let count = self.scanned.pieces.len();
        read(self)?;
        self.scanned.pieces.truncate(count);
        let source = self.since(start);
        // `"$@"` and `"${list[@]}"` give several words even in quotes.
        let is_list = source == "$@" || (source.starts_with("${") && source.contains('@'));
        self.push(Piece::Expansion {
            source,
            is_quoted: is_quoted && !is_list,
        });
        Ok(())
    }

    /// It ends at the first `)` that closes a whole script, which only the parser can tell.
    fn substitution(&mut self) -> Result<(), Why> {
        for (end, _) in self.rest.match_indices(')') {
            let (script, after) = self.rest.split_at(end);
            match parse::parse(&format!("( {script} )"), Dialect::Bash, self.work) {
                Ok(_) => {
                    self.scanned.scripts.push(script.to_owned());
                    self.rest = after.get(1..).unwrap_or_default();
                    return Ok(());
                }
                Err(why) if why != Why::Unparsed => return Err(why),
                // The tokenizer empties a substitution that shares its line with a here-document.
                Err(_) if script.trim().is_empty() => break,
                Err(_) => {}
            }
        }
        Err(Why::Unparsed)
    }

    fn backquotes(&mut self, place: Place) -> Result<(), Why> {
        let mut script = String::new();
        loop {
            match self.next().ok_or(Why::Unparsed)? {
                '`' => break,
                '\\' => match self.next().ok_or(Why::Unparsed)? {
                    '"' if place == Place::DoubleQuotes => script.push('"'),
                    c @ ('$' | '`' | '\\') => script.push(c),
                    c => script.extend(['\\', c]),
                },
                c => script.push(c),
            }
        }
        self.scanned.scripts.push(script);
        Ok(())
    }

    fn sum(&mut self, end: char) -> Result<(), Why> {
        let start = self.rest;
        self.until(Place::Inner, Some(end))?;
        let sum = self.since(start);
        self.scanned.sums.push(sum);
        if sum.len() > 1 {
            Ok(())
        } else {
            Err(Why::Unparsed)
        }
    }

    fn parameter(&mut self) -> Result<(), Why> {
        let start = self.rest;
        self.until(Place::Inner, Some('}'))?;
        let whole = self.since(start);
        let named = whole
            .strip_prefix('#')
            .filter(|rest| rest.starts_with(is_name))
            .unwrap_or(whole);
        let operation = named
            .strip_prefix(['@', '*', '#', '?', '$', '-'])
            .unwrap_or(named.trim_start_matches(is_name));
        let name = named
            .get(..named.len() - operation.len())
            .unwrap_or_default();
        // These take a variable's value for a name or for code.
        if name.is_empty()
            || operation.ends_with("@P}")
            || whole.contains("<(")
            || whole.contains(">(")
        {
            return Err(Why::RunsCode);
        }
        let is_default = operation
            .trim_start_matches(':')
            .starts_with(['-', '=', '?', '+']);
        if operation.starts_with(['[', ':']) && !is_default {
            self.scanned.sums.push(operation);
        }
        if operation.contains('=') {
            self.scanned.assigned.push(name);
        }
        Ok(())
    }

    /// `$'…'`
    fn ansi_quotes(&mut self) -> Result<(), Why> {
        loop {
            let c = match self.next().ok_or(Why::Unparsed)? {
                '\'' => return Ok(()),
                '\\' => self.ansi_escape().ok_or(Why::BinaryEscape)?,
                c => c,
            };
            self.push(Piece::Quoted(c));
        }
    }

    fn ansi_escape(&mut self) -> Option<char> {
        let (radix, most, limit) = match self.rest.chars().next()? {
            '0'..='7' => (8, 3, 0x7f),
            _ => match self.next()? {
                'x' => (16, 2, 0x7f),
                'u' => (16, 4, u32::MAX),
                'U' => (16, 8, u32::MAX),
                c => {
                    return "\\'\"?abeEfnrtv"
                        .chars()
                        .zip("\\'\"?\x07\x08\x1b\x1b\x0c\n\r\t\x0b".chars())
                        .find(|pair| pair.0 == c)
                        .map(|pair| pair.1);
                }
            },
        };
        let (digits, rest) = self.rest.split_at(
            self.rest
                .chars()
                .take(most)
                .take_while(|c| c.is_digit(radix))
                .count(),
        );
        self.rest = rest;
        u32::from_str_radix(digits, radix)
            .ok()
            .filter(|code| (1..=limit).contains(code))
            .and_then(char::from_u32)
    }

    fn through(&mut self, end: char) -> Result<&'a str, Why> {
        let (inside, rest) = self.rest.split_once(end).ok_or(Why::Unparsed)?;
        self.rest = rest;
        Ok(inside)
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest
            .strip_prefix(start)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn since(&self, start: &'a str) -> &'a str {
        start
            .get(..start.len() - self.rest.len())
            .unwrap_or_default()
    }

    fn push(&mut self, piece: Piece<'a>) {
        self.scanned.pieces.push(piece);
    }
}

pub(super) fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
