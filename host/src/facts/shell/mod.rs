//! Follows a shell script without running it, and notes all that any path through it could do.
//!
//! `parse` makes a tree of the text and `walk` follows it. `scan` and `expand` give each word's value,
//! `run` opens wrappers and nested shells, and `operands` applies the table of programs.

mod expand;
mod find;
mod folders;
mod globs;
mod nested;
mod network;
mod operands;
mod parse;
mod run;
mod scan;
mod sed;
mod variables;
mod walk;
mod word;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use brush_parser::ast::FunctionBody;

use super::Wrappers;
use super::found::{About, Found};
use folders::Folders;
use parse::{Dialect, Why, Work};
pub(super) use word::Word;

/// Of scripts within scripts, wrappers within wrappers, and calls of functions.
const MAX_DEPTH: usize = 24;
/// How many times a script that does not parse is tried again, a line shorter.
const MAX_RETRIES: usize = 8;

pub(super) struct Shell<'a> {
    found: &'a mut Found,
    wrappers: &'a Wrappers,
    /// Where the shell may be, if the last command succeeded.
    cwd: Folders,
    /// Where it may be if that was a `cd` that failed.
    cwd_on_failure: Option<Folders>,
    /// The folders that it has left, to which `cd -` and `popd` lead back.
    left: Option<Folders>,
    functions: HashMap<String, Rc<FunctionBody>>,
    /// The variables that the script has set to something other than a number.
    texts: HashSet<String>,
    has_made_links: bool,
    depth: usize,
    work: Work,
}

impl<'a> Shell<'a> {
    pub(super) fn new(found: &'a mut Found, wrappers: &'a Wrappers) -> Self {
        Self {
            cwd: Folders::one(found.cwd.clone()),
            found,
            wrappers,
            cwd_on_failure: None,
            left: None,
            functions: HashMap::new(),
            texts: HashSet::new(),
            has_made_links: false,
            depth: 0,
            work: Work::new(),
        }
    }

    pub(super) fn script(&mut self, text: &str) {
        self.script_in(Dialect::Bash, text);
    }

    /// For a command that is given as a list of words, with no shell.
    pub(super) fn run_words(&mut self, words: &[&str]) {
        self.run(
            &words
                .iter()
                .map(|word| Word::literal(word))
                .collect::<Vec<_>>(),
            None,
        );
    }

    /// A shell runs the lines before one that it cannot parse, so those are followed too.
    fn script_in(&mut self, dialect: Dialect, text: &str) {
        let mut shorter = text
            .rmatch_indices('\n')
            .filter_map(|(end, _)| text.get(..end));
        for text in [text].into_iter().chain(shorter.by_ref().take(MAX_RETRIES)) {
            match parse::parse(text, dialect, &mut self.work) {
                Ok(program) => {
                    return self.deeper(|shell| {
                        program
                            .complete_commands
                            .iter()
                            .for_each(|list| shell.list(list))
                    });
                }
                Err(why) => self.give_up(why),
            }
        }
        if shorter.next().is_some() {
            self.found.cut_short(Why::Unparsed);
        }
    }

    fn deeper(&mut self, follow: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.give_up(Why::TooDeep);
        }
        self.depth += 1;
        follow(self);
        self.depth -= 1;
    }

    /// Follows something that runs in another process, where a `cd` does not last.
    fn apart(&mut self, follow: impl FnOnce(&mut Self)) {
        let before = (
            self.cwd.clone(),
            self.cwd_on_failure.take(),
            self.left.clone(),
        );
        follow(self);
        (self.cwd, self.cwd_on_failure, self.left) = before;
    }

    fn give_up(&mut self, why: Why) {
        match why {
            Why::Unparsed | Why::Unusual | Why::RunsCode | Why::BinaryEscape => self.unknown(why),
            Why::TooComplex | Why::TooDeep | Why::ParserFailed => self.found.cut_short(why),
        }
    }

    fn unknown(&mut self, why: impl std::fmt::Display) {
        self.found.unknown(About::Command, why);
    }
}
