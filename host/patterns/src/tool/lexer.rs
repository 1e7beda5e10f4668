//! Reads the wildcards, classes, escapes and braces of a glob.

use std::fmt;
use std::ops::RangeInclusive;

use super::Dialect;
use crate::braces::Symbol;

/// The matcher recurses once for each level of braces.
const MAX_BRACE_DEPTH: usize = 100;

/// The POSIX classes, which stand inside a class: `[[:digit:]_]`.
const NAMED_CLASSES: &[(&str, &[RangeInclusive<char>])] = &[
    ("[:alnum:]", &['0'..='9', 'A'..='Z', 'a'..='z']),
    ("[:alpha:]", &['A'..='Z', 'a'..='z']),
    ("[:blank:]", &['\t'..='\t', ' '..=' ']),
    ("[:cntrl:]", &['\0'..='\x1f', '\x7f'..='\x7f']),
    ("[:digit:]", &['0'..='9']),
    ("[:graph:]", &['!'..='~']),
    ("[:lower:]", &['a'..='z']),
    ("[:print:]", &[' '..='~']),
    ("[:punct:]", &['!'..='/', ':'..='@', '['..='`', '{'..='~']),
    ("[:space:]", &['\t'..='\r', ' '..=' ']),
    ("[:upper:]", &['A'..='Z']),
    ("[:xdigit:]", &['0'..='9', 'A'..='F', 'a'..='f']),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A character that matches itself.
    Char(char),
    /// The `{`, a `,` or the `}` of a group of choices.
    Brace(char),
    /// `?`
    AnyChar,
    /// `*`, which matches `/` too.
    AnyText,
    /// `**/`: nothing, or any text that ends in `/`.
    AnyFolders,
    Class(Class),
}

impl Symbol for Token {
    fn bare(&self) -> Option<char> {
        match self {
            Self::Brace(sign) => Some(*sign),
            _ => None,
        }
    }
}

/// `[a-z_]`, or `[!a-z_]`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Class {
    is_negated: bool,
    pub(super) ranges: Vec<RangeInclusive<char>>,
}

impl Class {
    pub(super) fn matches(&self, found: char) -> bool {
        let is_listed = self.ranges.iter().any(|range| range.contains(&found));
        is_listed != self.is_negated
    }
}

#[derive(Debug)]
pub(super) enum SyntaxError {
    UnclosedClass,
    BackwardRange(char, char),
    UnopenedBrace,
    UnclosedBrace,
    BracesTooDeep,
    DanglingEscape,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnclosedClass => f.write_str("unclosed character class; missing ']'"),
            Self::BackwardRange(start, end) => write!(f, "invalid range; '{start}' > '{end}'"),
            Self::UnopenedBrace => {
                f.write_str("unopened alternate group; missing '{' (maybe escape '}' with '[}]'?)")
            }
            Self::UnclosedBrace => {
                f.write_str("unclosed alternate group; missing '}' (maybe escape '{' with '[{]'?)")
            }
            Self::BracesTooDeep => f.write_str("alternate groups nested too deeply"),
            Self::DanglingEscape => f.write_str("dangling '\\'"),
        }
    }
}

/// The tokens of a glob, in which every brace has a partner.
pub(super) fn tokens(text: &str, dialect: Dialect) -> Result<Vec<Token>, SyntaxError> {
    let mut lexer = Lexer {
        rest: text,
        dialect,
        brace_depth: 0,
        tokens: Vec::new(),
    };
    while let Some(next) = lexer.next() {
        let token = lexer.token(next)?;
        lexer.tokens.push(token);
    }
    if lexer.brace_depth > 0 {
        return Err(SyntaxError::UnclosedBrace);
    }
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    rest: &'a str,
    dialect: Dialect,
    brace_depth: usize,
    tokens: Vec<Token>,
}

impl Lexer<'_> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    /// Passes over this text if it comes next, and says whether it did.
    fn skip(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Reads the rest of the token that starts with this character.
    fn token(&mut self, first: char) -> Result<Token, SyntaxError> {
        Ok(match first {
            '?' => Token::AnyChar,
            '*' => self.star(),
            '[' => Token::Class(self.class()?),
            _ if self.dialect == Dialect::Limits => Token::Char(first),
            '\\' => Token::Char(self.next().ok_or(SyntaxError::DanglingEscape)?),
            '{' if self.brace_depth == MAX_BRACE_DEPTH => return Err(SyntaxError::BracesTooDeep),
            '{' => {
                self.brace_depth += 1;
                Token::Brace(first)
            }
            '}' if self.brace_depth == 0 => return Err(SyntaxError::UnopenedBrace),
            '}' => {
                self.brace_depth -= 1;
                Token::Brace(first)
            }
            ',' if self.brace_depth > 0 => Token::Brace(first),
            _ => Token::Char(first),
        })
    }

    /// Reads `*`, or `**/` where it stands for whole folders of a name that holds slashes.
    fn star(&mut self) -> Token {
        if self.brace_depth > 0
            && let Some(token) = self.irregular_stars_in_braces()
        {
            return token;
        }
        let starts_a_folder = matches!(
            self.tokens.last(),
            None | Some(Token::Char('/') | Token::Brace('{' | ',') | Token::AnyFolders)
        );
        if !(starts_a_folder && self.skip("*/")) {
            return Token::AnyText;
        }
        // A glob that is only `**/` matches everything. In a limit, so does any final `**/`.
        let matches_the_rest = self.rest.is_empty()
            && (self.dialect == Dialect::Limits
                || self.tokens.iter().all(|token| *token == Token::AnyFolders));
        if matches_the_rest {
            Token::AnyText
        } else {
            Token::AnyFolders
        }
    }

    /// Reads two uses of `**` in braces in the way that they were released, which is not what they
    /// seem to say. Any other reading would change which tools an existing policy applies to.
    fn irregular_stars_in_braces(&mut self) -> Option<Token> {
        let ends_the_choice = self.rest.starts_with("*,") || self.rest.starts_with("*}");
        // In `{a\,**}`, the escaped sign stands for a slash.
        if let Some(Token::Char(sign @ (',' | '{'))) = self.tokens.last_mut()
            && (ends_the_choice || self.rest.starts_with("*/"))
        {
            *sign = '/';
        }
        // `{**/**}` means `{**/}`.
        let mut earlier = self.tokens.iter().rev();
        let follows_only_folders = earlier.next() == Some(&Token::AnyFolders)
            && matches!(
                earlier.find(|token| **token != Token::AnyFolders),
                Some(Token::Brace(_))
            );
        if follows_only_folders && ends_the_choice {
            self.next();
            return Some(Token::AnyFolders);
        }
        None
    }

    /// Reads a class, from after its `[`. A `]` that comes first is a member.
    fn class(&mut self) -> Result<Class, SyntaxError> {
        let is_negated = self.skip("!") || (self.dialect == Dialect::Settings && self.skip("^"));
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.skip("]") {
            match self.dialect {
                Dialect::Settings => self.settings_member(&mut ranges)?,
                Dialect::Limits => {
                    let start = self.next().ok_or(SyntaxError::UnclosedClass)?;
                    let end = self.range_end().unwrap_or(start);
                    ranges.push(start..=end);
                }
            }
        }
        Ok(Class { is_negated, ranges })
    }

    /// Reads a named class, a character, or a `-z` that moves the end of the range before it.
    fn settings_member(
        &mut self,
        ranges: &mut Vec<RangeInclusive<char>>,
    ) -> Result<(), SyntaxError> {
        if let Some((_, named)) = NAMED_CLASSES.iter().find(|(name, _)| self.skip(name)) {
            ranges.extend_from_slice(named);
        } else if let Some(range) = ranges.last_mut()
            && let Some(end) = self.range_end()
        {
            let start = *range.start();
            if start > end {
                return Err(SyntaxError::BackwardRange(start, end));
            }
            *range = start..=end;
        } else {
            let member = self.next().ok_or(SyntaxError::UnclosedClass)?;
            ranges.push(member..=member);
        }
        Ok(())
    }

    /// Reads the `-z` of `a-z`, if one comes next. A dash at the end of a class is a member.
    fn range_end(&mut self) -> Option<char> {
        if self.rest.starts_with("-]") || !self.skip("-") {
            return None;
        }
        self.next()
    }
}
