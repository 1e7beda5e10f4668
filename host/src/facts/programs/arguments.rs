//! Sorts a command's words into options and operands, by what is known of its program.

use callward_patterns::options::{self, Arity, Form, Letter, Parser, Syntax, Token, Word as _};

use super::{Program, Role, Words};
use crate::facts::shell::Word;

/// Stands in a list of options for "always", whichever options are given.
const ALWAYS: &str = "*";

/// The value of an option, with what the program does with it.
pub(in crate::facts) struct Argument {
    pub(in crate::facts) role: Role,
    pub(in crate::facts) word: Word,
}

/// The words of one command, after its program's name.
#[derive(Default)]
pub(in crate::facts) struct Arguments {
    /// The name of each option that was given.
    given: Vec<String>,
    /// The options' values.
    pub(in crate::facts) values: Vec<Argument>,
    /// For a wrapper, these are all the words from its first operand on.
    pub(in crate::facts) operands: Vec<Word>,
    /// An option that the table does not list, which may or may not take a value.
    pub(in crate::facts) unlisted: Option<String>,
    /// Whether an option changes the working directory after an operand.
    pub(in crate::facts) moves_midway: bool,
}

impl Arguments {
    pub(in crate::facts) fn of(program: &Program, words: &[Word]) -> Self {
        let (bundle, words) = match words.split_first() {
            Some((first, rest)) if program.bundled && !first.text.starts_with('-') => {
                (first.text.as_str(), rest)
            }
            _ => ("", words),
        };
        let mut arguments = Self::default();
        let mut parser = Parser::new(program, words);

        // In `tar xf archive`, each letter is an option, and takes its value from the next words.
        for letter in bundle.chars() {
            let name = format!("-{letter}");
            let value = parser.take_value(&name, None);
            arguments.add_option(program, name, value);
        }

        // What follows the first operand may be another command, or belong to a subcommand.
        let operand_ends_options = program.is_wrapper() || program.has_subcommands();
        while let Some(token) = parser.next() {
            match token {
                Token::Option { name, value } => arguments.add_option(program, name, value),
                Token::Operand(word) => {
                    arguments.operands.push(word);
                    if operand_ends_options {
                        parser.end_options();
                    }
                }
                Token::DoubleDash => parser.end_options(),
                // The computed end of `-r$MORE` may hold any option.
                Token::EndOfGroup(word) if word.is_computed() => {
                    arguments.unlisted = Some(word.text);
                }
                Token::EndOfGroup(_) => {}
            }
        }
        arguments
    }

    fn add_option(&mut self, program: &Program, name: String, value: Option<Word>) {
        if let Some(role) = program.role_of(&name) {
            if role == Role::Cwd && !self.operands.is_empty() {
                self.moves_midway = true;
            }
            if let Some(word) = value {
                self.values.push(Argument { role, word });
            }
        } else if !program.lists(&name) {
            self.unlisted = Some(name.clone());
        }
        self.given.push(name);
    }

    /// The first of these options that was given. `*` always is.
    pub(in crate::facts) fn any<'a>(&self, options: &'a Words) -> Option<&'a str> {
        options.iter().find(|option| self.has(option))
    }

    /// Whether this option was given. `*` always is.
    pub(in crate::facts) fn has(&self, option: &str) -> bool {
        option == ALWAYS || self.given.iter().any(|given| given == option)
    }

    /// The last value that has this role, since a later option overrides an earlier one.
    pub(in crate::facts) fn value(&self, role: Role) -> Option<&Word> {
        let last = self.values.iter().rfind(|value| value.role == role)?;
        Some(&last.word)
    }
}

impl options::Word for Word {
    fn text(&self) -> &str {
        &self.text
    }

    fn known(&self) -> &str {
        Word::known(self)
    }

    fn after(&self, bytes: usize) -> Option<Self> {
        Word::after(self, bytes)
    }
}

impl Syntax<Word> for Program {
    fn form(&self, word: &Word) -> Form<Word> {
        let name = word.option_name();

        // A long option with one dash, as in `xxd -len 8`.
        if matches!(name.as_bytes(), [b'-', b'a'..=b'z', _, ..]) && self.lists(name) {
            return Form::Single {
                name: name.to_owned(),
                value: None,
            };
        }
        if name.starts_with("--") {
            return Form::Single {
                name: self.unabbreviated(name).to_owned(),
                value: word.option_value(),
            };
        }
        // An option with no dash, as in `dd if=file`. The table lists it with its `=`.
        let assignment = format!("{name}=");
        if self.role_of(&assignment).is_some() {
            return Form::Single {
                name: assignment,
                value: word.option_value(),
            };
        }
        // A lone dash is an operand, except to a program such as `env` that lists it.
        if name.starts_with('-') && (name != "-" || self.flags.has("-")) {
            Form::Group
        } else {
            Form::Operand
        }
    }

    fn letter(&self, option: &str, _rest: &str) -> Letter {
        if self.role_of(option).is_some() {
            Letter::Valued { separator_bytes: 0 }
        } else if option.ends_with(|letter: char| letter.is_ascii_digit()) {
            Letter::Ignored
        } else if option == "-i" && self.in_place.has("-i") {
            // What follows in `sed -i.bak` is the suffix of a backup's name.
            Letter::Last
        } else {
            Letter::Flag
        }
    }

    fn arity(&self, option: &str) -> Arity {
        match self.role_of(option) {
            None => Arity::Zero,
            Some(Role::Pair) => Arity::Two,
            Some(_) => Arity::One,
        }
    }
}
