//! The files in `groups` and `tables`, as the statics that the build script makes of them.
//!
//! Braces are already expanded. A number is an index into the static of its kind.

use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::rc::Rc;

use callward_commands::CommandPattern;
use callward_policy::Error;
use glob::Pattern;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

pub(crate) type Texts = &'static [&'static str];
pub(crate) type Phrases = &'static [&'static [Piece]];

/// One row of a group. Its `commands` and `verbs` are kept with each [`Program`].
pub(crate) struct Rule {
    pub(crate) group: &'static str,
    pub(crate) name: &'static str,
    pub(crate) would: &'static str,
    pub(crate) safer: Option<&'static str>,
    pub(crate) denies: bool,
    /// Whether it is for more than one program.
    pub(crate) is_shared: bool,
    /// Each is a method, and a glob for a URL.
    pub(crate) requests: &'static [(&'static str, &'static str)],
    pub(crate) tools: Texts,
    pub(crate) has_tool_verbs: bool,
    pub(crate) with: Texts,
    pub(crate) ending: Texts,
    pub(crate) except: Texts,
    pub(crate) is_only_remote: bool,
    pub(crate) is_only_written: bool,
    pub(crate) has_dry_run: bool,
    pub(crate) removes: Texts,
    pub(crate) writes: Texts,
    pub(crate) spares: Texts,
    pub(crate) spares_ending: Texts,
    pub(crate) language: Option<&'static str>,
    pub(crate) phrases: Phrases,
    pub(crate) unless: Phrases,
}

/// A program that some table names.
pub(crate) struct Program {
    pub(crate) name: &'static str,
    /// The number of each pattern's rule, and what follows the program's name in the pattern.
    pub(crate) patterns: &'static [(usize, &'static str)],
    /// The rules that the usual verbs come under, for this program.
    pub(crate) verb_rules: &'static [usize],
    pub(crate) usages: &'static [usize],
}

impl Program {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        let found = PROGRAMS.binary_search_by_key(&name, |program| program.name);
        PROGRAMS.get(found.ok()?)
    }

    /// Whether no rule can match its commands.
    pub(crate) fn is_plain(&self) -> bool {
        self.patterns.is_empty() && self.verb_rules.is_empty() && self.usages.is_empty()
    }
}

/// A `[[program]]` of `tables/programs.toml`.
pub(crate) struct Usage {
    pub(crate) subcommands: Texts,
    pub(crate) valued: Texts,
    pub(crate) dry_run: Texts,
    pub(crate) launches: bool,
    pub(crate) launch_options: Texts,
    pub(crate) notation: Option<Notation>,
    pub(crate) code_options: Texts,
    pub(crate) joins_operands: bool,
    pub(crate) input_is_data: bool,
    pub(crate) is_http: bool,
    pub(crate) method_options: Texts,
    pub(crate) body_options: Texts,
    pub(crate) get_options: Texts,
}

/// A `[[dialect]]` of `tables/languages.toml`.
pub(crate) struct Dialect {
    pub(crate) names: Texts,
    pub(crate) language: &'static str,
    pub(crate) comments: &'static [(&'static str, &'static str)],
    pub(crate) quotes: Texts,
    pub(crate) command_quote: Option<&'static str>,
    pub(crate) has_escapes: bool,
    pub(crate) ends: &'static str,
}

/// A `[[call]]` of `tables/languages.toml`.
pub(crate) struct Call {
    pub(crate) language: &'static str,
    pub(crate) phrases: Phrases,
    pub(crate) runs: Notation,
}

/// A `[[tool]]` of `tables/languages.toml`.
pub(crate) struct CodeTool {
    pub(crate) names: Texts,
    pub(crate) arguments: Texts,
    pub(crate) notations: &'static [Notation],
}

/// What a text is written in.
#[derive(Clone, Copy)]
pub(crate) enum Notation {
    Shell,
    Dialect(usize),
}

impl Notation {
    /// The shell or the dialect that has this name, in lower case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        if SHELL_NAMES.contains(&name) {
            return Some(Self::Shell);
        }
        let mut dialects = DIALECTS.iter();
        let number = dialects.position(|dialect| dialect.names.contains(&name));
        number.map(Self::Dialect)
    }
}

/// One word of a phrase.
pub(crate) enum Piece {
    /// `^`, the start of a statement.
    Start,
    /// `$`, its end.
    End,
    /// `...`, any tokens, within the present brackets.
    Gap,
    /// A word or a sign.
    Bare(Spelling),
    /// A string literal.
    Quoted(Spelling),
}

/// What a token must be, in any letter case.
pub(crate) enum Spelling {
    Is(&'static str),
    Starts(&'static str),
    Ends(&'static str),
}

/// Parses a glob of the tables, which the build script has checked.
pub(crate) fn glob(text: &str) -> Result<Pattern, Error> {
    Pattern::new(text).map_err(|error| format!("the pattern `{text}`: {error}").into())
}

/// A pattern for commands, which the build script has checked: its first words, and the rest.
///
/// Parsing them all would slow each start, so each is parsed when it is first needed.
pub(crate) fn pattern(
    start: &'static str,
    rest: &'static str,
) -> Result<Rc<CommandPattern>, Error> {
    type Parsed = BTreeMap<(&'static str, &'static str), Rc<CommandPattern>>;
    thread_local!(static PARSED: RefCell<Parsed> = const { RefCell::new(Parsed::new()) });
    PARSED.with_borrow_mut(|parsed| match parsed.entry((start, rest)) {
        Entry::Occupied(known) => Ok(Rc::clone(known.get())),
        Entry::Vacant(new) => {
            let text = format!("{start} {rest}");
            let pattern = CommandPattern::parse(text.trim_end())
                .map_err(|help| format!("the pattern `{text}`: {help}"))?;
            Ok(Rc::clone(new.insert(Rc::new(pattern))))
        }
    })
}
