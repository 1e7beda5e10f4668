//! Follows a simple command, such as `NAME=value program arg >file`, up to the point where it runs.

use brush_parser::ast::{
    self, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, IoRedirect,
};

use super::scan::Context;
use super::{Shell, Word, redirects};

/// The word that bash passes instead of `<(command)` or `>(command)`.
const PROCESS_SUBSTITUTION_PATH: &str = "/dev/fd/63";

/// What the items of a simple command have expanded to so far.
#[derive(Default)]
struct Expanded<'a> {
    /// The program and its arguments.
    words: Vec<Word>,
    /// The text of standard input, if the script holds it.
    input: Option<Word>,
    redirects: Vec<&'a IoRedirect>,
}

impl Shell<'_> {
    pub(super) fn simple_command(&mut self, command: &ast::SimpleCommand) {
        let expanded = self.expand_items(command);
        if !expanded.redirects.is_empty() {
            self.assign_descriptor_variables(&expanded.words);
        }

        let before = self.cwd.clone();
        self.run(&expanded.words, expanded.input.as_ref());

        // A command does not run if one of its redirections fails, not even a `cd`.
        let may_be_skipped = expanded.redirects.into_iter().any(redirects::may_fail);
        if may_be_skipped && self.cwd != before {
            let on_failure = self.cwd_on_failure.get_or_insert_with(|| self.cwd.clone());
            on_failure.merge(before);
        }
    }

    /// Follows the assignments, words and redirections in the order in which they are written.
    fn expand_items<'a>(&mut self, command: &'a ast::SimpleCommand) -> Expanded<'a> {
        let mut expanded = Expanded::default();
        let is_read = matches!(&command.word_or_name, Some(name) if name.value == "read");
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                // `IFS=… read` only says how this one `read` splits its line, which is harmless.
                Item::AssignmentWord(_, word) if is_read && word.value.starts_with("IFS=") => {
                    self.value(&word.value, Context::Word);
                }
                Item::AssignmentWord(assignment, _) => self.assignment(assignment),
                _ => self.expand_item(item, &mut expanded),
            }
        }
        if let Some(name) = &command.word_or_name {
            expanded.words.extend(self.expand(&name.value));
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.expand_item(item, &mut expanded);
        }
        expanded
    }

    fn expand_item<'a>(&mut self, item: &'a Item, expanded: &mut Expanded<'a>) {
        match item {
            Item::IoRedirect(redirect) => {
                self.redirect(redirect, &mut expanded.input);
                expanded.redirects.push(redirect);
            }
            // An array, as in `declare NAME=(a b)`, is no word. Any other assignment after the
            // program's name is an ordinary argument.
            Item::AssignmentWord(assignment, _)
                if matches!(assignment.value, AssignmentValue::Array(_)) =>
            {
                self.assignment(assignment);
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                expanded.words.extend(self.expand(&word.value));
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.subshell(subshell);
                let path = Word::literal(PROCESS_SUBSTITUTION_PATH);
                expanded.words.push(path);
            }
        }
    }

    /// `{NAME}>file` stores a file descriptor in the variable `NAME`. The parser takes `{NAME}` for
    /// an argument.
    fn assign_descriptor_variables(&mut self, words: &[Word]) {
        for word in words {
            if let Some(rest) = word.text.strip_prefix('{')
                && let Some(name) = rest.strip_suffix('}')
            {
                self.assign(name, None);
            }
        }
    }

    /// Follows `NAME=value`, `NAME[index]=value` or `NAME=(values)`.
    fn assignment(&mut self, assignment: &ast::Assignment) {
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => {
                self.arithmetic_source(index);
                name
            }
        };
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                let value = self.value(&word.value, Context::Word);
                self.assign(name, Some(&value));
            }
            AssignmentValue::Array(elements) => {
                for (index, word) in elements {
                    if let Some(index) = index {
                        self.arithmetic_source(&index.value);
                    }
                    self.value(&word.value, Context::Word);
                }
                self.assign(name, None);
            }
        }
    }
}
