//! Gives a word its value: braces, `~`, `$HOME` and wildcards are expanded, and the rest is marked
//! as computed.

use std::path::Path;

use callward_patterns::braces::{self, Group, MAX_ALTERNATIVES, Symbol};

use super::globs::Unexpanded;
use super::scan::{self, Context, Piece};
use super::{Shell, Word, globs};

/// No more choices are taken from one pair of braces. It is enough to pass the limit, and so to be
/// reported as too many.
const MAX_CHOICES: usize = MAX_ALTERNATIVES + 2;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The shell splits the value of an unquoted variable at these.
const BLANKS: [char; 3] = [' ', '\t', '\n'];

/// What it means when a word stands for too many to list.
#[derive(Clone, Copy, PartialEq)]
enum Overflow {
    LosesFacts,
    Harmless,
}

/// A word before its wildcards are expanded.
struct Joined {
    word: Word,
    /// The word as a glob, if it has a wildcard that is not quoted.
    glob: Option<String>,
}

impl Shell<'_> {
    /// The words that one word of a command becomes.
    pub(super) fn expand(&mut self, source: &str) -> Vec<Word> {
        self.expand_word(source, Overflow::LosesFacts)
    }

    /// The words that one word of a `for` loop's list becomes. The loop's variable counts as
    /// computed however many there are, so nothing is lost if they are too many to list.
    pub(super) fn expand_loop_value(&mut self, source: &str) -> Vec<Word> {
        self.expand_word(source, Overflow::Harmless)
    }

    /// The value of text that stays one word, such as a here-document.
    pub(super) fn value(&mut self, source: &str, context: Context) -> Word {
        match self.scan_pieces(source, context) {
            Some(pieces) => self.join_pieces(&pieces).word,
            None => unreadable(source),
        }
    }

    fn expand_word(&mut self, source: &str, overflow: Overflow) -> Vec<Word> {
        let Some(pieces) = self.scan_pieces(source, Context::Word) else {
            return vec![unreadable(source)];
        };
        let Some(alternatives) = self.expand_braces(source, pieces) else {
            self.report_overflow(overflow);
            return vec![unreadable(source)];
        };
        let mut words = Vec::new();
        for pieces in alternatives {
            words.extend(self.expand_wildcards(&pieces, overflow));
        }
        words
    }

    /// Splits a word into its pieces, and follows the commands, assignments and arithmetic that
    /// expanding it would carry out. It is `None` if the word cannot be read.
    fn scan_pieces<'t>(&mut self, source: &'t str, context: Context) -> Option<Vec<Piece<'t>>> {
        let scanned = match scan::scan(source, context, &mut self.work) {
            Ok(scanned) => scanned,
            Err(why) => {
                self.give_up(why);
                return None;
            }
        };
        for script in &scanned.scripts {
            self.in_subshell(|shell| shell.script(script));
        }
        for name in &scanned.assigned {
            self.assign(name, None);
        }
        for expression in &scanned.arithmetic {
            self.arithmetic(expression);
        }
        Some(scanned.pieces)
    }

    /// The words that a word's braces make, in order. It is `None` if they are too many, or take
    /// too much work.
    fn expand_braces<'t>(
        &mut self,
        source: &str,
        pieces: Vec<Piece<'t>>,
    ) -> Option<Vec<Vec<Piece<'t>>>> {
        let mut expanded = Vec::new();
        let mut pending = vec![pieces];
        while let Some(pieces) = pending.pop() {
            if expanded.len() + pending.len() > MAX_ALTERNATIVES {
                return None;
            }
            // The search for each brace's partner may read the whole word.
            let openings = pieces.iter().filter(|piece| piece.bare() == Some('{'));
            self.work
                .spend(pieces.len() * (openings.count() + 1))
                .ok()?;

            let first = braces::groups(&pieces).find_map(|group| alternatives(&group));
            match first {
                Some(words) => pending.extend(words.into_iter().rev()),
                // The shell drops the empty word that `{a,}` makes.
                None if pieces.is_empty() && source.contains('{') => {}
                None => expanded.push(pieces),
            }
        }
        Some(expanded)
    }

    /// The files that a word's wildcards match now, or the word itself if it has none.
    fn expand_wildcards(&mut self, pieces: &[Piece], overflow: Overflow) -> Vec<Word> {
        let Joined { word, glob } = self.join_pieces(pieces);
        let Some(glob) = glob else {
            return vec![word];
        };
        let folder = if glob.starts_with('/') {
            Some(Path::new("/"))
        } else {
            self.cwd.only()
        };
        let folder = match folder {
            Some(folder) if !word.is_computed() => folder.to_owned(),
            _ => return vec![computed_from_wildcard(word)],
        };
        match globs::expand(&folder, &glob, &mut self.work) {
            Ok(names) if !names.is_empty() => {
                return names.iter().map(|name| Word::literal(name)).collect();
            }
            // With no match the shell keeps the word, unless the call has written a match by then.
            Ok(_) => {
                let searched = folder.join(folder_before_wildcard(&word.text));
                if !self.found.writes_near(&searched) {
                    return vec![word];
                }
            }
            Err(Unexpanded::TooMany) => self.report_overflow(overflow),
            Err(Unexpanded::Failed(error)) => self.found.fail(&error),
            Err(Unexpanded::Ambiguous) => {}
        }
        vec![computed_from_wildcard(word)]
    }

    fn report_overflow(&mut self, overflow: Overflow) {
        if overflow == Overflow::LosesFacts {
            self.found.cut_short("a word stands for too many to list");
        }
    }

    /// Puts the pieces together, with the value of each expansion whose value is known.
    fn join_pieces(&self, pieces: &[Piece]) -> Joined {
        let value_index = assigned_value_index(pieces);
        let mut builder = WordBuilder::default();
        for (index, piece) in pieces.iter().enumerate() {
            match *piece {
                Piece::Bare('~') if index == 0 || Some(index) == value_index => {
                    // `~name` and `~+` are other folders, which are not known.
                    let is_alone = matches!(pieces.get(index + 1), None | Some(Piece::Bare('/')));
                    match self.home_text() {
                        Some(home) if is_alone => builder.push_known(home),
                        _ => builder.push_computed("~"),
                    }
                }
                Piece::Bare(sign @ ('*' | '?' | '[' | ']')) => builder.push_wildcard(sign),
                Piece::Bare(letter) | Piece::Quoted(letter) => {
                    builder.push_known(letter.encode_utf8(&mut [0; 4]));
                }
                Piece::Expansion { source, is_quoted } => match self.known_variable(source) {
                    Some(value) if is_quoted || stays_one_word(value) => builder.push_known(value),
                    _ => {
                        builder.push_computed(source);
                        builder.word.splits |= !is_quoted;
                    }
                },
            }
        }
        builder.finish()
    }

    /// The value of `$HOME` or `$PWD`, where that is known.
    fn known_variable(&self, source: &str) -> Option<&str> {
        match source {
            "$HOME" | "${HOME}" => self.home_text(),
            "$PWD" | "${PWD}" => self.cwd.only()?.to_str(),
            _ => None,
        }
    }

    fn home_text(&self) -> Option<&str> {
        self.found.home.as_deref()?.to_str()
    }
}

/// Builds a word, and beside it the same word as a glob.
#[derive(Default)]
struct WordBuilder {
    word: Word,
    glob: String,
    has_wildcard: bool,
}

impl WordBuilder {
    fn push_known(&mut self, text: &str) {
        self.word.text.push_str(text);
        self.glob.push_str(&glob::Pattern::escape(text));
    }

    /// Adds a part whose value is not known. Its source stands in for it.
    fn push_computed(&mut self, source: &str) {
        self.word.computed_from.get_or_insert(self.word.text.len());
        self.push_known(source);
    }

    fn push_wildcard(&mut self, sign: char) {
        // A bracket is a wildcard only once it is closed.
        let closes_class = sign == ']' && self.glob.contains('[');
        self.has_wildcard |= closes_class || matches!(sign, '*' | '?');
        self.word.text.push(sign);
        self.glob.push(sign);
    }

    fn finish(self) -> Joined {
        Joined {
            word: self.word,
            glob: self.has_wildcard.then_some(self.glob),
        }
    }
}

/// Where the value starts in `name=value`. The shell expands a `~` there, but not in `--name=~`.
fn assigned_value_index(pieces: &[Piece]) -> Option<usize> {
    if pieces.first() == Some(&Piece::Bare('-')) {
        return None;
    }
    let equals = pieces.iter().position(|piece| *piece == Piece::Bare('='))?;
    Some(equals + 1)
}

/// Whether the shell leaves this value of an unquoted variable as it is.
fn stays_one_word(value: &str) -> bool {
    !value.contains(BLANKS) && !value.contains(WILDCARDS)
}

/// The `src/bin` of `src/bin/a*/main.rs`. It is empty if the first name has a wildcard.
fn folder_before_wildcard(text: &str) -> &str {
    let fixed = text.split_once(WILDCARDS).map_or(text, |(fixed, _)| fixed);
    fixed.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Marks a word whose matches are not known as computed from its first wildcard on.
fn computed_from_wildcard(mut word: Word) -> Word {
    let known = word.known();
    word.computed_from = Some(known.find(WILDCARDS).unwrap_or(known.len()));
    word
}

/// A word that may stand for anything, and for any number of words.
fn unreadable(source: &str) -> Word {
    Word {
        text: source.to_owned(),
        ..Word::more()
    }
}

impl Symbol for Piece<'_> {
    fn bare(&self) -> Option<char> {
        match self {
            Self::Bare(sign) => Some(*sign),
            Self::Quoted(_) | Self::Expansion { .. } => None,
        }
    }
}

/// The words that `{a,b}` or `{1..3}` makes. It is `None` for braces that are text, such as `{a}`.
fn alternatives<'t>(group: &Group<Piece<'t>>) -> Option<Vec<Vec<Piece<'t>>>> {
    let [inside] = group.choices.as_slice() else {
        let choices = group.choices.iter().take(MAX_CHOICES);
        return Some(choices.map(|choice| group.with(choice)).collect());
    };
    let inside: String = inside.iter().map(Symbol::bare).collect::<Option<_>>()?;
    let (first, last) = inside.split_once("..")?;
    if first.is_empty() || last.is_empty() {
        return None;
    }
    let members = rising_sequence(first, last);
    if members.is_empty() {
        // The sequence falls, has a step or is padded with zeros, so it is left as computed.
        let computed = Piece::Expansion {
            source: "{..}",
            is_quoted: false,
        };
        return Some(vec![group.with(&[computed])]);
    }
    let mut words = Vec::new();
    for member in members {
        let choice: Vec<_> = member.chars().map(Piece::Bare).collect();
        words.push(group.with(&choice));
    }
    Some(words)
}

/// The members of `{1..3}` or `{a..c}`. It is empty for a sequence of any other kind.
fn rising_sequence(first: &str, last: &str) -> Vec<String> {
    if let (Some(first), Some(last)) = (plain_number(first), plain_number(last)) {
        let numbers = (first..=last).take(MAX_CHOICES);
        numbers.map(|number| number.to_string()).collect()
    } else if let (Ok(first), Ok(last)) = (first.parse::<char>(), last.parse::<char>()) {
        (first..=last).take(MAX_CHOICES).map(String::from).collect()
    } else {
        Vec::new()
    }
}

/// A number that has no sign and no leading zero.
fn plain_number(text: &str) -> Option<u32> {
    let number: u32 = text.parse().ok()?;
    (number.to_string() == text).then_some(number)
}
