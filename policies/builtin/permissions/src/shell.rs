//! Patterns for commands: a program, its leading operands, and flags anywhere.

use callward_braces::{Lone, expand};
use callward_policy::{Command, ConfigError, warn};
use glob::Pattern;

use crate::options::Known;
use crate::rules::Match;

/// A longer word, such as `-auto-approve`, is one option wherever it stands in a pattern.
const MAX_GROUP: usize = 4;

/// A pattern, with its braces spelt out.
pub(crate) struct ShellPattern(Vec<Alternative>);

struct Alternative {
    program: Pattern,
    /// The same without its folder and letter case, for ask and deny.
    any_program: Pattern,
    known: Known,
    operands: Vec<Pattern>,
    flags: Vec<Flag>,
}

struct Flag {
    name: String,
    value: Option<Pattern>,
}

/// One word of a command, or one letter of a group of flags.
enum Item<'a> {
    /// `next` is the following word, if it is not known whether that is the option's value or an operand.
    Option {
        name: String,
        value: Option<Text<'a>>,
        next: Option<Text<'a>>,
    },
    Operand {
        text: Text<'a>,
        may_be_value: bool,
        may_be_option: bool,
    },
}

#[derive(Clone, Copy)]
struct Text<'a> {
    text: &'a str,
    is_computed: bool,
}

impl ShellPattern {
    pub(crate) fn new(text: &str) -> Result<Self, &'static str> {
        let mut alternatives = vec![Alternative::new(text)?];
        // As it is written too, since a command can hold braces in quotes.
        if text.contains('{') {
            let spelt_out = expand(text, Lone::Text).and_then(|all| {
                let others = all
                    .iter()
                    .filter(|spelt| *spelt != text && !spelt.trim().is_empty());
                others
                    .map(|spelt| Alternative::new(spelt))
                    .collect::<Result<Vec<_>, _>>()
            });
            match spelt_out {
                Ok(others) => alternatives.extend(others),
                Err(help) => warn(
                    ConfigError::new(format!("the braces in `{text}` match only themselves"))
                        .at("/shell")
                        .help(help),
                ),
            }
        }
        Ok(Self(alternatives))
    }

    /// Whether it allows this command, and names this operand of it outright.
    pub(crate) fn allows_by_name(&self, command: &Command, operand: &str) -> bool {
        let names = |one: &Alternative| {
            one.operands
                .iter()
                .any(|pattern| pattern.as_str() == operand)
        };
        self.0
            .iter()
            .any(|one| names(one) && one.matches(command, "", false) == Match::Yes)
    }

    /// `base` is the [`base_name`] of the command's program.
    pub(crate) fn matches(&self, command: &Command, base: &str, widely: bool) -> Match {
        self.0
            .iter()
            .map(|one| one.matches(command, base, widely))
            .max()
            .unwrap_or(Match::No)
    }
}

impl Alternative {
    fn new(text: &str) -> Result<Self, &'static str> {
        if text.contains([';', '|', '&', '<', '>', '(', ')', '`', '"', '\'']) {
            return Err(
                "write one command as plain words, without quotes: each part of a command line is judged alone",
            );
        }
        let mut words: Vec<_> = text.split_whitespace().map(str::to_owned).collect();
        if words.len() > 1 {
            words.pop_if(|last| last == "*");
        }
        let (program, words) = words.split_first().ok_or("name a program")?;
        if program.contains('=') || program.starts_with('-') {
            return Err("start with the program's name");
        }
        let glob = |text: &str| {
            Pattern::new(&if text == "[" {
                Pattern::escape(text)
            } else {
                text.replace("**", "*")
            })
            .map_err(|error| error.msg)
        };
        let subcommand = words
            .iter()
            .find(|word| !word.starts_with('-'))
            .map_or("", String::as_str);
        let known = Known::of(&base_name(program), subcommand);
        let (mut operands, mut flags) = (Vec::new(), Vec::new());
        for item in items(words, &[], &known, MAX_GROUP) {
            match item {
                Item::Option { name, value, .. } => flags.push(Flag {
                    name,
                    value: value.map(|value| glob(value.text)).transpose()?,
                }),
                Item::Operand { text, .. } => operands.push(glob(text.text)?),
            }
        }
        let program = glob(program)?;
        let any_program =
            Pattern::new(&base_name(program.as_str())).unwrap_or_else(|_| program.clone());
        Ok(Self {
            program,
            any_program,
            known,
            operands,
            flags,
        })
    }

    fn matches(&self, command: &Command, base: &str, widely: bool) -> Match {
        let is_program =
            self.program.matches(&command.program) || (widely && self.any_program.matches(base));
        if !is_program {
            return Match::No;
        }
        let mut items = items(&command.args, &command.computed, &self.known, usize::MAX);
        if widely {
            items.extend(implied_flags(command));
        }
        let operands = if widely {
            widely_lead(&self.operands, &items)
        } else {
            self.narrowly_leads(&items).into()
        };
        let may_have_more = command.computed.contains(&command.args.len());
        let is_cut_short = may_have_more
            && items
                .iter()
                .filter(|item| matches!(item, Item::Operand { .. }))
                .count()
                < self.operands.len();
        let doubted = |found: Match, is_open: bool| {
            if widely && is_open {
                found.max(Match::Maybe)
            } else {
                found
            }
        };
        let flags = self
            .flags
            .iter()
            .map(|flag| doubted(self.has_flag(flag, command, &items, widely), may_have_more));
        flags.fold(doubted(operands, is_cut_short), Match::min)
    }

    /// An operand counts only if it cannot be the value of an option that the pattern does not name,
    /// or if no other operand could take its place.
    fn narrowly_leads(&self, items: &[Item]) -> bool {
        let is_named = |name: &String| self.flags.iter().any(|flag| flag.name == *name);
        let befores = [None].into_iter().chain(items.iter().map(Some));
        let given: Vec<_> = (items.iter().zip(befores))
            .filter_map(|(item, before)| {
                let Item::Operand {
                    text, may_be_value, ..
                } = item
                else {
                    return None;
                };
                Some((
                    text,
                    *may_be_value
                        && !matches!(before, Some(Item::Option { name, .. }) if is_named(name)),
                ))
            })
            .collect();
        let fits = |(pattern, (text, is_doubtful)): (&Pattern, &(&Text, bool))| {
            text.fits(pattern) == Match::Yes && (!is_doubtful || given.len() == self.operands.len())
        };
        given.len() >= self.operands.len() && self.operands.iter().zip(&given).all(fits)
    }

    fn has_flag(&self, flag: &Flag, command: &Command, items: &[Item], widely: bool) -> Match {
        let spellings = if widely {
            self.known.spellings(&flag.name)
        } else {
            vec![flag.name.clone()]
        };
        // Programs take any start of a long option, and some take it with one dash or two.
        let is_spelling = |name: &str| {
            let is_short_for =
                |full: &String| name.len() > 2 && name.starts_with("--") && full.starts_with(name);
            let is_undashed = |full: &String| {
                full.len() > 3 && full.trim_start_matches('-') == name.trim_start_matches('-')
            };
            spellings
                .iter()
                .any(|full| full == name || (widely && (is_short_for(full) || is_undashed(full))))
        };
        let each = items.iter().map(|item| match (item, &flag.value) {
            (Item::Option { name, .. }, None) if is_spelling(name) => Match::Yes,
            (Item::Option { name, value, next }, Some(wanted)) if is_spelling(name) => value
                .or(*next)
                .map_or(Match::No, |value| value.fits(wanted)),
            (
                Item::Operand {
                    may_be_option: true,
                    ..
                },
                _,
            ) => Match::Maybe,
            _ => Match::No,
        });
        let is_whole_word = flag.name.len() > 2
            && flag.value.is_none()
            && !flag.name.starts_with("--")
            && command
                .args
                .iter()
                .any(|word| word.split('=').next() == Some(&flag.name));
        each.fold(is_whole_word.into(), Match::max)
    }
}

impl Text<'_> {
    fn fits(&self, pattern: &Pattern) -> Match {
        if !self.is_computed {
            return pattern.matches(self.text).into();
        }
        let known = self
            .text
            .split(['$', '`', '{', '~', '<', '>', '*', '?', '['])
            .next()
            .unwrap_or_default();
        let wanted = pattern
            .as_str()
            .split(['*', '?', '['])
            .next()
            .unwrap_or_default();
        if wanted.starts_with(known) || known.starts_with(wanted) {
            Match::Maybe
        } else {
            Match::No
        }
    }
}

/// Whether the operands start so, when each word that may be an option or its value may also be passed over.
fn widely_lead(wanted: &[Pattern], items: &[Item]) -> Match {
    // How surely each number of the wanted operands has been met so far.
    let mut met: Vec<_> = (0..=wanted.len())
        .map(|count| Match::from(count == 0))
        .collect();
    for item in items {
        let Item::Operand {
            text,
            may_be_value,
            may_be_option,
        } = item
        else {
            continue;
        };
        let passed_over = if *may_be_value || text.text.starts_with('+') {
            Match::Yes
        } else if *may_be_option {
            Match::Maybe
        } else {
            Match::No
        };
        let taken = [Match::No].into_iter().chain(
            met.iter()
                .zip(wanted)
                .map(|(&before, pattern)| before.min(text.fits(pattern))),
        );
        let kept = |count, before: Match| {
            if count == wanted.len() {
                before
            } else {
                before.min(passed_over)
            }
        };
        met = met
            .iter()
            .enumerate()
            .zip(taken)
            .map(|((count, &before), taken)| kept(count, before).max(taken))
            .collect();
    }
    met.last().copied().unwrap_or(Match::No)
}

/// `git push` forces with `+branch` and deletes with `:branch`.
fn implied_flags<'a>(command: &Command) -> Vec<Item<'a>> {
    let is_push =
        base_name(&command.program) == "git" && command.args.iter().any(|word| word == "push");
    let signs = [('+', "--force"), (':', "--delete")].into_iter();
    let implied = signs.filter(|(sign, _)| {
        is_push
            && command
                .args
                .iter()
                .any(|word| word.len() > 1 && word.starts_with(*sign))
    });
    implied
        .map(|(_, name)| Item::Option {
            name: name.to_owned(),
            value: None,
            next: None,
        })
        .collect()
}

pub(crate) fn base_name(program: &str) -> String {
    program
        .rsplit('/')
        .next()
        .unwrap_or(program)
        .to_lowercase()
        .trim_end_matches(".exe")
        .to_owned()
}

fn items<'a>(
    words: &'a [String],
    computed: &[usize],
    known: &Known,
    max_group: usize,
) -> Vec<Item<'a>> {
    let texts = words.iter().enumerate().map(|(place, text)| Text {
        text,
        is_computed: computed.contains(&place),
    });
    let (mut texts, mut items, mut has_ended) = (texts.peekable(), Vec::new(), false);
    while let Some(word) = texts.next() {
        let may_be_value = matches!(items.last(), Some(Item::Option { next: Some(_), .. }));
        let name = word.text.split('=').next().unwrap_or_default();
        let is_computed_name = word.is_computed && name.contains(['$', '`', '{', '*', '?']);
        if has_ended || word.text.len() < 2 || !word.text.starts_with('-') || is_computed_name {
            let may_be_option = !has_ended
                && word.is_computed
                && word.text.starts_with(['$', '`', '-', '{', '*', '?']);
            items.push(Item::Operand {
                text: word,
                may_be_value,
                may_be_option,
            });
            continue;
        }
        if word.text == "--" {
            has_ended = !may_be_value;
            continue;
        }
        for (name, attached) in options_in(word.text, known, max_group) {
            let attached = attached.map(|text| Text { text, ..word });
            let takes_value = known.takes_value(&name);
            let value = attached.or_else(|| texts.next_if(|_| takes_value == Some(true)));
            let next = texts
                .peek()
                .copied()
                .filter(|_| value.is_none() && takes_value.is_none());
            items.push(Item::Option { name, value, next });
        }
    }
    items
}

/// The options in one word, each with the value that is attached to it.
fn options_in<'a>(
    word: &'a str,
    known: &Known,
    max_group: usize,
) -> Vec<(String, Option<&'a str>)> {
    let (name, value) = word
        .split_once('=')
        .map_or((word, None), |(name, value)| (name, Some(value)));
    if word.starts_with("--") || !known.has_groups() || name.len() - 1 > max_group {
        return vec![(name.to_owned(), value)];
    }
    let mut options = Vec::new();
    for (place, letter) in word.char_indices().skip(1) {
        let (name, rest) = (
            format!("-{letter}"),
            word.get(place + letter.len_utf8()..).unwrap_or_default(),
        );
        let is_last = known.takes_value(&name) == Some(true)
            || rest.starts_with(|c: char| !c.is_alphanumeric());
        options.push((
            name,
            Some(rest.trim_start_matches('=')).filter(|_| is_last && !rest.is_empty()),
        ));
        if is_last {
            break;
        }
    }
    options
}
