//! Calls the shell parser, on input that it is known to handle quickly and as a shell would.
//!
//! brush's grammar backtracks, so nesting costs it exponential time, and its tokenizer differs from
//! bash in a few corners. Each check here refuses one such kind of input, which is then `unknown`.
//! Words are not given to brush's word grammar at all: `scan` reads them in one pass.

use std::collections::BTreeSet;

use brush_parser::{ParserOptions, Token, ast};

use super::scan::is_name;

const MAX_SCRIPT_BYTES: usize = 256 << 10;
/// Of the words and expansions that can make the parser recurse.
const MAX_OPENERS: usize = 1000;
/// About a fifth of a second, in bytes tokenised.
const WORK: usize = 8 << 20;
const WORK_PER_TOKEN: usize = 32;

/// A character for private use.
const MARK: char = '\u{f8fe}';

/// Why a script, or a part of one, is not followed.
#[derive(Clone, Copy, PartialEq, thiserror::Error, Debug)]
pub(super) enum Why {
    #[error("it does not parse as a shell command")]
    Unparsed,
    #[error("it uses syntax that shells read in different ways")]
    Unusual,
    #[error("it expands a variable in a way that can run code")]
    RunsCode,
    #[error("it has an escape that is not plain text")]
    BinaryEscape,
    #[error("it is too long or too complex to follow")]
    TooComplex,
    #[error("it nests too deeply")]
    TooDeep,
    #[error("the parser failed on it")]
    ParserFailed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Bash,
    Posix,
}

/// What is left of the work that one call may cost.
pub(super) struct Work(usize);

impl Work {
    pub(super) fn new() -> Self {
        Self(WORK)
    }

    pub(super) fn spend(&mut self, amount: usize) -> Result<(), Why> {
        self.0 = self.0.checked_sub(amount).ok_or(Why::TooComplex)?;
        Ok(())
    }
}

pub(super) fn parse(text: &str, dialect: Dialect, work: &mut Work) -> Result<ast::Program, Why> {
    if text.len() > MAX_SCRIPT_BYTES {
        return Err(Why::TooComplex);
    }
    work.spend(text.len() + 64)?;
    check_text(text, work)?;
    let options = ParserOptions {
        enable_extended_globbing: false,
        sh_mode: dialect == Dialect::Posix,
        ..ParserOptions::default()
    };
    let mut tokens = tokenize(text, &options)?;
    // The tokenizer empties a `${NAME}` that shares its line with a here-document.
    if tokens.iter().any(|token| token.to_str().contains("${}")) {
        work.spend(text.len())?;
        tokens = tokenize(
            &text
                .split_inclusive('\n')
                .map(without_braces)
                .collect::<String>(),
            &options,
        )?;
    }
    check_tokens(&tokens)?;
    work.spend(cost(&tokens))?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|_| Why::Unparsed)
}

fn check_text(text: &str, work: &mut Work) -> Result<(), Why> {
    let joined = text.replace("\\\n", "");
    let expansions: usize = ["$(", "${", "$["]
        .iter()
        .map(|opener| joined.matches(opener).count())
        .sum();
    if expansions > MAX_OPENERS {
        return Err(Why::TooComplex);
    }
    // The tokenizer keeps the tokens around a here-document in lists that it shifts.
    if joined.contains("<<") {
        work.spend(
            joined
                .lines()
                .filter(|line| line.contains("<<"))
                .map(|line| line.len().pow(2) / 64)
                .sum(),
        )?;
    }
    // It copies each expansion once for each one that it stands in.
    work.spend(expansions.pow(2))?;
    if text.contains(['\0', MARK]) || traps(&joined).count() != traps(text).count() {
        Err(Why::Unusual)
    } else {
        Ok(())
    }
}

/// The places that would mislead the tokenizer, unless they are in quotes, a comment or a here-document.
///
/// It never gets past a here-document with an empty tag, and it takes the `#` in `<(a)#` for a comment.
fn traps(text: &str) -> impl Iterator<Item = usize> {
    let empty_tags = text.match_indices('<').filter_map(|(place, _)| {
        let tag = text
            .get(place..)?
            .strip_prefix("<<")?
            .trim_start_matches(['-', ' ', '\t']);
        let is_empty = matches!(tag.as_bytes(), [b'\'' | b'"', b'\'' | b'"', ..]);
        (is_empty && !text.get(..place)?.ends_with('<')).then_some(text.len() - tag.len() + 1)
    });
    let has_list = ["<(", ">(", "=("]
        .iter()
        .any(|opener| text.contains(opener));
    empty_tags.chain(
        text.match_indices(")#")
            .map(|(place, _)| place + 1)
            .filter(move |_| has_list),
    )
}

/// Puts a mark in each trap, and takes it out of the tokens where it turns out to be plain text.
fn tokenize(text: &str, options: &ParserOptions) -> Result<Vec<Token>, Why> {
    let traps: BTreeSet<_> = traps(text).collect();
    let marked = text.char_indices().flat_map(|(place, c)| {
        traps
            .contains(&place)
            .then_some(MARK)
            .into_iter()
            .chain([c])
    });
    let marked: String = marked.chain(['\n']).collect();
    // The tokenizer panics on some here-documents that are cut short inside a substitution.
    let tokenize =
        || brush_parser::uncached_tokenize_str(&marked, &options.tokenizer_options()).ok();
    let mut tokens = std::panic::catch_unwind(tokenize)
        .map_err(|_| Why::ParserFailed)?
        .ok_or(Why::Unparsed)?;
    for token in &mut tokens {
        match token {
            Token::Word(word, _) if word.starts_with(MARK) => return Err(Why::Unusual),
            Token::Word(word, _) if word.contains(MARK) => word.retain(|c| c != MARK),
            _ => {}
        }
    }
    Ok(part_parentheses(tokens))
}

/// Writes `${NAME}` as `$NAME`, on a line that starts a here-document.
fn without_braces(line: &str) -> String {
    if !line.contains("<<") {
        return line.to_owned();
    }
    let mut parts = line.split("${");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |line, part| match part.split_once('}') {
        Some((name, rest))
            if !name.is_empty() && name.chars().all(is_name) && !rest.starts_with(is_name) =>
        {
            format!("{line}${name}{rest}")
        }
        _ => format!("{line}${{{part}"),
    })
}

/// Puts a line break where the grammar would take `( (a) )` for arithmetic, or `esac)` for a pattern.
fn part_parentheses(tokens: Vec<Token>) -> Vec<Token> {
    let mut parted = Vec::<Token>::with_capacity(tokens.len());
    for token in tokens {
        let needs_break = |last: &Token| {
            let is_apart = last.location().end.index != token.location().start.index;
            let is_pair = ["(", ")"]
                .iter()
                .any(|sign| is_operator(last, sign) && is_operator(&token, sign));
            (is_pair && is_apart) || (last.to_str() == "esac" && is_operator(&token, ")"))
        };
        if parted.last().is_some_and(needs_break) {
            parted.push(Token::Operator("\n".to_owned(), token.location().clone()));
        }
        parted.push(token);
    }
    parted
}

fn is_operator(token: &Token, sign: &str) -> bool {
    matches!(token, Token::Operator(text, _) if text == sign)
}

fn check_tokens(tokens: &[Token]) -> Result<(), Why> {
    const OPENERS: [&str; 10] = [
        "(", "{", "[[", "!", "if", "for", "while", "until", "case", "coproc",
    ];
    if tokens
        .iter()
        .filter(|token| OPENERS.contains(&token.to_str()))
        .count()
        > MAX_OPENERS
    {
        return Err(Why::TooComplex);
    }
    let mut rest = tokens;
    while let [token, after @ ..] = rest {
        rest = match (token, after) {
            (Token::Operator(sign, _), _) if sign == "<<" || sign == "<<-" => {
                let [
                    Token::Word(tag, _),
                    Token::Word(body, _),
                    Token::Word(..),
                    after @ ..,
                ] = after
                else {
                    return Err(Why::Unusual);
                };
                check_here_document(tag, body)?;
                after
            }
            // It panics on a descriptor that is too large.
            (Token::Word(word, _), [Token::Operator(sign, _), ..])
                if sign.starts_with(['<', '>'])
                    && word.bytes().all(|byte| byte.is_ascii_digit())
                    && word.parse::<i32>().is_err() =>
            {
                return Err(Why::Unusual);
            }
            (Token::Word(word, _), _) if is_costly_subscript(word) => return Err(Why::TooComplex),
            _ => after,
        };
    }
    Ok(())
}

/// bash also ends one at a tag that is split over lines, or that a `)` follows.
fn check_here_document(tag: &str, body: &str) -> Result<(), Why> {
    let name = brush_parser::unquote_str(tag);
    let joined = if name == tag {
        body.replace("\\\n", "")
    } else {
        body.to_owned()
    };
    let ends_early = |line: &str| {
        line.trim_start_matches('\t')
            .strip_prefix(&name)
            .is_some_and(|rest| rest.starts_with(')') || (rest.is_empty() && line == name))
    };
    let is_whole =
        joined.is_empty() == body.is_empty() && (body.is_empty() || body.ends_with('\n'));
    let runs_on = name == tag && body.ends_with("\\\n");
    if !is_whole || runs_on || tag.contains(['$', '`']) || joined.lines().any(ends_early) {
        Err(Why::Unusual)
    } else {
        Ok(())
    }
}

/// The grammar tries any word that starts with `NAME[` as an assignment to an array.
fn is_costly_subscript(word: &str) -> bool {
    let index = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    index.starts_with('[') && (index.len() > 256 || index.matches(['[', '(', '{', '$']).count() > 4)
}

/// An upper bound on the grammar's work: each open `(` or `case` can double it.
///
/// A `case` is never taken to end, since `esac` can be a plain word, and it hides the `(` before it from its `)`.
fn cost(tokens: &[Token]) -> usize {
    let (mut open, mut cost) = (Vec::new(), 0_usize);
    for (place, token) in tokens.iter().enumerate() {
        let starts_case = || {
            tokens
                .get(place + 2)
                .is_some_and(|next| matches!(next.to_str(), "in" | "\n"))
        };
        match token {
            Token::Operator(sign, _) if sign == "(" => open.push('('),
            Token::Operator(sign, _) if sign == ")" => drop(open.pop_if(|last| *last == '(')),
            Token::Word(word, _) if word == "case" && starts_case() => open.push('c'),
            _ => {}
        }
        cost = cost.saturating_add(
            (WORK_PER_TOKEN + token.to_str().len())
                .saturating_mul(2_usize.saturating_pow(open.len() as u32)),
        );
    }
    cost
}
