//! Gives a word its value: braces, `~`, `$HOME` and wildcards are expanded, and the rest is marked as computed.

use std::path::Path;

use super::globs::Unexpanded;
use super::scan::{self, Piece, Place};
use super::{Shell, Word, globs};

const MAX_ALTERNATIVES: usize = 256;

/// What it means when a word stands for too many to list.
#[derive(Clone, Copy, PartialEq)]
enum Overflow {
    LosesFacts,
    Harmless,
}

impl Shell<'_> {
    /// The words that one word of a command becomes.
    pub(super) fn expand(&mut self, source: &str) -> Vec<Word> {
        self.words(source, Overflow::LosesFacts)
    }

    /// The same for a word of a `for` loop's list, whose variable counts as computed however many there are.
    pub(super) fn expand_loop_value(&mut self, source: &str) -> Vec<Word> {
        self.words(source, Overflow::Harmless)
    }

    fn words(&mut self, source: &str, overflow: Overflow) -> Vec<Word> {
        let Some(pieces) = self.pieces(source, Place::Word) else {
            return vec![unreadable(source)];
        };
        let (mut words, mut waiting) = (Vec::new(), vec![pieces]);
        while let Some(pieces) = waiting.pop() {
            let braces = pieces
                .iter()
                .filter(|piece| **piece == Piece::Bare('{'))
                .count();
            if words.len() + waiting.len() > MAX_ALTERNATIVES
                || self.work.spend(pieces.len() * (braces + 1)).is_err()
            {
                self.overflowed(overflow);
                return vec![unreadable(source)];
            }
            match alternatives(&pieces) {
                Some(each) => waiting.extend(each.into_iter().rev()),
                None if pieces.is_empty() && source.contains('{') => {}
                None => words.push(pieces),
            }
        }
        words
            .iter()
            .flat_map(|pieces| self.matches(pieces, overflow))
            .collect()
    }

    fn overflowed(&mut self, overflow: Overflow) {
        if overflow == Overflow::LosesFacts {
            self.found.cut_short("a word stands for too many to list");
        }
    }

    /// The value of text that stays one word, such as a here-document.
    pub(super) fn value(&mut self, source: &str, place: Place) -> Word {
        self.pieces(source, place)
            .map_or_else(|| unreadable(source), |pieces| self.join(&pieces).0)
    }

    /// Also follows what expanding it would do.
    fn pieces<'t>(&mut self, source: &'t str, place: Place) -> Option<Vec<Piece<'t>>> {
        let scanned = scan::scan(source, place, &mut self.work)
            .map_err(|why| self.give_up(why))
            .ok()?;
        scanned
            .scripts
            .iter()
            .for_each(|script| self.apart(|shell| shell.script(script)));
        scanned
            .assigned
            .iter()
            .for_each(|name| self.assign(name, None));
        scanned.sums.iter().for_each(|sum| self.arithmetic(sum));
        Some(scanned.pieces)
    }

    fn matches(&mut self, pieces: &[Piece], overflow: Overflow) -> Vec<Word> {
        let (word, pattern) = self.join(pieces);
        let Some(pattern) = pattern else {
            return vec![word];
        };
        // What the call has written by then may match too.
        let folder = if pattern.starts_with('/') {
            Some(Path::new("/"))
        } else {
            self.cwd.only()
        };
        let folder = folder.map(Path::to_owned).filter(|_| !word.is_computed());
        let matches = folder.as_ref().and_then(|folder| {
            let expanded = globs::expand(folder, &pattern, &mut self.work);
            match &expanded {
                Err(Unexpanded::TooMany) => self.overflowed(overflow),
                Err(Unexpanded::Failed(error)) => self.found.fail(error),
                Err(Unexpanded::Ambiguous) | Ok(_) => {}
            }
            expanded.ok()
        });
        let fixed = word
            .text
            .split(['*', '?', '['])
            .next()
            .and_then(|start| start.rsplit_once('/'))
            .unwrap_or_default()
            .0;
        match matches {
            Some(names) if !names.is_empty() => {
                names.iter().map(|name| Word::literal(name)).collect()
            }
            Some(_)
                if folder.is_some_and(|folder| !self.found.writes_near(&folder.join(fixed))) =>
            {
                vec![word]
            }
            _ => {
                let start = word
                    .known()
                    .find(['*', '?', '['])
                    .unwrap_or(word.known().len());
                vec![Word {
                    computed_from: Some(start),
                    splits: word.splits,
                    text: word.text,
                }]
            }
        }
    }

    /// The word, and its pattern if it has a wildcard.
    fn join(&self, pieces: &[Piece]) -> (Word, Option<String>) {
        let (mut word, mut pattern, mut has_wildcard) = (Word::default(), String::new(), false);
        let home = self.found.home.as_deref().and_then(Path::to_str);
        let first_value = pieces
            .iter()
            .position(|piece| *piece == Piece::Bare('='))
            .map(|place| place + 1);
        for (place, piece) in pieces.iter().enumerate() {
            let mut letter = [0; 4];
            let (known, source) = match *piece {
                Piece::Bare('~')
                    if place == 0
                        || (Some(place) == first_value
                            && pieces.first() != Some(&Piece::Bare('-'))) =>
                {
                    (
                        home.filter(|_| {
                            matches!(pieces.get(place + 1), None | Some(Piece::Bare('/')))
                        }),
                        "~",
                    )
                }
                Piece::Bare(c) | Piece::Quoted(c) => (Some(&*c.encode_utf8(&mut letter)), ""),
                Piece::Expansion { source, is_quoted } => {
                    let folder = match source {
                        "$HOME" | "${HOME}" => home,
                        "$PWD" | "${PWD}" => self.cwd.only().and_then(Path::to_str),
                        _ => None,
                    };
                    let folder = folder.filter(|folder| {
                        is_quoted || !folder.contains([' ', '\t', '\n', '*', '?', '['])
                    });
                    word.splits |= folder.is_none() && !is_quoted;
                    (folder, source)
                }
            };
            word.computed_from = word
                .computed_from
                .or(known.is_none().then_some(word.text.len()));
            word.text.push_str(known.unwrap_or(source));
            match *piece {
                Piece::Bare(c @ ('*' | '?' | '[' | ']')) => {
                    has_wildcard |= matches!(c, '*' | '?') || (c == ']' && pattern.contains('['));
                    pattern.push(c);
                }
                _ => pattern.push_str(&glob::Pattern::escape(known.unwrap_or(source))),
            }
        }
        (word, has_wildcard.then_some(pattern))
    }
}

fn unreadable(source: &str) -> Word {
    Word {
        text: source.to_owned(),
        ..Word::more()
    }
}

/// The words that the first `{a,b}` or `{1..3}` makes, if there is one.
fn alternatives<'t>(pieces: &[Piece<'t>]) -> Option<Vec<Vec<Piece<'t>>>> {
    let mut opens = pieces
        .iter()
        .enumerate()
        .filter(|(_, piece)| **piece == Piece::Bare('{'));
    opens.find_map(|(start, _)| {
        let (mut depth, mut choices, mut rest) =
            (0, vec![Vec::new()], pieces.iter().skip(start + 1));
        loop {
            match (*rest.next()?, depth) {
                (Piece::Bare('}'), 0) => break,
                (Piece::Bare(','), 0) => choices.push(Vec::new()),
                (piece, _) => {
                    depth +=
                        i32::from(piece == Piece::Bare('{')) - i32::from(piece == Piece::Bare('}'));
                    choices.last_mut()?.push(piece);
                }
            }
        }
        if let [only] = choices.as_slice() {
            choices = sequence(only)?;
        }
        let whole = |choice: Vec<_>| {
            pieces
                .iter()
                .take(start)
                .chain(&choice)
                .chain(rest.clone())
                .copied()
                .collect()
        };
        Some(
            choices
                .into_iter()
                .take(MAX_ALTERNATIVES + 2)
                .map(whole)
                .collect(),
        )
    })
}

/// Only a plain rising one is spelt out. Any other is computed.
fn sequence<'t>(pieces: &[Piece]) -> Option<Vec<Vec<Piece<'t>>>> {
    let text: String = pieces
        .iter()
        .map(|piece| {
            if let Piece::Bare(c) = piece {
                Some(*c)
            } else {
                None
            }
        })
        .collect::<Option<_>>()?;
    let (first, last) = text
        .split_once("..")
        .filter(|(first, last)| !first.is_empty() && !last.is_empty())?;
    let number = |text: &str| {
        text.parse::<u32>()
            .ok()
            .filter(|number| number.to_string() == text)
    };
    let texts: Vec<String> = match (
        number(first).zip(number(last)),
        first.parse::<char>().ok().zip(last.parse().ok()),
    ) {
        (Some((first, last)), _) => (first..=last)
            .take(MAX_ALTERNATIVES + 2)
            .map(|number| number.to_string())
            .collect(),
        (_, Some((first, last))) => (first..=last)
            .take(MAX_ALTERNATIVES + 2)
            .map(String::from)
            .collect(),
        _ => Vec::new(),
    };
    let computed = vec![vec![Piece::Expansion {
        source: "{..}",
        is_quoted: false,
    }]];
    Some(if texts.is_empty() {
        computed
    } else {
        texts
            .iter()
            .map(|text| text.chars().map(Piece::Bare).collect())
            .collect()
    })
}
