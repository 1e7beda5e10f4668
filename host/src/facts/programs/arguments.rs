//! Sorts a command's words into options and operands, as `getopt` would.

use super::{Program, Role, Words};
use crate::facts::shell::Word;

pub(in crate::facts) struct Argument {
    pub(in crate::facts) role: Role,
    pub(in crate::facts) word: Word,
}

#[derive(Default)]
pub(in crate::facts) struct Arguments {
    /// The name of each option that was given.
    given: Vec<String>,
    /// The options' values.
    pub(in crate::facts) values: Vec<Argument>,
    /// For a wrapper, all from its first operand on.
    pub(in crate::facts) operands: Vec<Word>,
    /// An option that the table does not list, which may or may not take a value.
    pub(in crate::facts) unlisted: Option<String>,
    /// Whether an option changes folder after an operand.
    pub(in crate::facts) moves_midway: bool,
}

impl Arguments {
    /// Options stop at the first operand if the rest is a command, or belongs to a subcommand.
    pub(in crate::facts) fn of(program: &Program, words: &[Word]) -> Self {
        let has_subcommands = program.modes.keys().any(|names| !names.starts_with('-'));
        let is_in_order = program.is_wrapper() || has_subcommands;
        let (mut sorted, mut words) = (Self::default(), words.iter());
        if program.bundled
            && let Some(letters) = words
                .as_slice()
                .first()
                .filter(|first| !first.text.starts_with('-'))
        {
            words.next();
            letters
                .text
                .chars()
                .for_each(|letter| sorted.option(program, format!("-{letter}"), None, &mut words));
        }
        while let Some(word) = words.next() {
            let name = word.known().split('=').next().unwrap_or_default();
            if word.text == "--" {
                break;
            } else if matches!(name.as_bytes(), [b'-', b'a'..=b'z', _, ..])
                && program.names().any(|known| known == name)
            {
                sorted.option(program, name.to_owned(), None, &mut words);
            } else if name.starts_with("--") || program.role_of(&format!("{name}=")).is_some() {
                let (name, value) = (name.to_owned(), word.after(name.len() + 1));
                let name = if name.starts_with("--") {
                    name
                } else {
                    name + "="
                };
                sorted.option(program, name, value, &mut words);
            } else if name.starts_with('-') && (name.len() > 1 || program.flags.has("-")) {
                sorted.group(program, word, &mut words);
            } else {
                sorted.operands.push(word.clone());
                if is_in_order {
                    break;
                }
            }
        }
        sorted.operands.extend(words.cloned());
        sorted
    }

    fn group<'a>(
        &mut self,
        program: &Program,
        word: &Word,
        rest: &mut impl Iterator<Item = &'a Word>,
    ) {
        for (place, letter) in word.known().char_indices().skip(1).filter(|(_, letter)| {
            !letter.is_ascii_digit() || program.role_of(&format!("-{letter}")).is_some()
        }) {
            let name = format!("-{letter}");
            let takes_value = program.role_of(&name).is_some();
            let attached = word
                .after(place + letter.len_utf8())
                .filter(|value| takes_value && !value.text.is_empty());
            self.option(program, name, attached, rest);
            // What follows `-i` is the ending of a backup's name.
            if takes_value || (letter == 'i' && program.in_place.has("-i")) {
                return;
            }
        }
        if word.is_computed() {
            self.unlisted = Some(word.text.clone());
        }
    }

    fn option<'a>(
        &mut self,
        program: &Program,
        name: String,
        value: Option<Word>,
        rest: &mut impl Iterator<Item = &'a Word>,
    ) {
        let name = program.spelt_out(name);
        match program.role_of(&name) {
            Some(Role::Pair) => _ = rest.nth(1),
            Some(role) => {
                self.moves_midway |= role == Role::Cwd && !self.operands.is_empty();
                self.values.extend(
                    value
                        .or_else(|| rest.next().cloned())
                        .map(|word| Argument { role, word }),
                )
            }
            None if !program.names().any(|known| known == name) => {
                self.unlisted = Some(name.clone())
            }
            None => {}
        }
        self.given.push(name);
    }

    /// The first of these options that was given. `*` always is.
    pub(in crate::facts) fn any<'a>(&self, options: &'a Words) -> Option<&'a str> {
        options.iter().find(|option| self.has(option))
    }

    pub(in crate::facts) fn has(&self, option: &str) -> bool {
        option == "*" || self.given.iter().any(|given| given == option)
    }

    pub(in crate::facts) fn value(&self, role: Role) -> Option<&Word> {
        self.values
            .iter()
            .rev()
            .find(|value| value.role == role)
            .map(|value| &value.word)
    }
}

impl Program {
    fn role_of(&self, option: &str) -> Option<Role> {
        self.options
            .iter()
            .find(|(_, names)| names.has(option))
            .map(|(role, _)| *role)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let Self {
            flags,
            recursive,
            in_place,
            saves,
            saves_not,
            links,
            follows,
            unknown,
            inert,
            ..
        } = self;
        let lists = [
            flags, recursive, in_place, saves, saves_not, links, follows, unknown, inert,
        ];
        let modes = self.modes.keys().flat_map(|names| names.split(' '));
        lists
            .into_iter()
            .chain(self.options.values())
            .flat_map(Words::iter)
            .chain(modes)
    }

    /// Most programs take any start of a long option for the whole.
    fn spelt_out(&self, option: String) -> String {
        if option.len() < 3 || !option.starts_with("--") || self.names().any(|name| name == option)
        {
            return option;
        }
        self.names()
            .find(|name| name.starts_with(&option))
            .map_or(option, str::to_owned)
    }
}
