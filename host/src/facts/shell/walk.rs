//! Follows the tree of a script: lists, pipelines, compound commands and redirections.

use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, AssignmentName, AssignmentValue, BinaryPredicate, Command,
    CommandPrefixOrSuffixItem as Item, CompoundCommand, ExtendedTestExpr as Test,
    IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, UnaryPredicate,
};

use super::scan::Place;
use super::{Folders, Shell, Word};
use crate::facts::found::{About, Access};

impl Shell<'_> {
    pub(super) fn list(&mut self, list: &ast::CompoundList) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            match separator {
                ast::SeparatorOperator::Async => self.apart(|shell| shell.chain(chain)),
                ast::SeparatorOperator::Sequence => self.chain(chain),
            }
        }
    }

    fn chain(&mut self, chain: &ast::AndOrList) {
        let mut on_failure = self.pipeline(&chain.first);
        for link in &chain.additional {
            match link {
                AndOr::And(next) => on_failure.add(self.pipeline(next)),
                AndOr::Or(next) => {
                    let on_success = std::mem::replace(&mut self.cwd, on_failure);
                    on_failure = self.pipeline(next);
                    if self.surely_exits(next) {
                        self.cwd = on_success
                    } else {
                        self.cwd.add(on_success)
                    }
                }
            }
        }
        if !matches!(chain.additional.last(), Some(AndOr::Or(last)) if self.surely_exits(last)) {
            self.cwd.add(on_failure);
        }
    }

    /// The shell carries on if `exit` is a function, if a redirection of it fails, or if it has several arguments.
    fn surely_exits(&self, pipeline: &ast::Pipeline) -> bool {
        let [Command::Simple(simple)] = pipeline.seq.as_slice() else {
            return false;
        };
        let is_status = |word: &str| word == "$?" || word.bytes().all(|byte| byte.is_ascii_digit());
        let has_plain_words = match simple.suffix.as_ref().map(|suffix| suffix.0.as_slice()) {
            None => true,
            Some([Item::Word(status)]) => is_status(&status.value),
            Some(_) => false,
        };
        simple
            .word_or_name
            .as_ref()
            .is_some_and(|name| name.value == "exit")
            && simple.prefix.is_none()
            && has_plain_words
            && !self.functions.contains_key("exit")
    }

    /// Returns where the shell may be if it fails.
    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Folders {
        let before = self.cwd.clone();
        if let Some((last, others)) = pipeline.seq.split_last() {
            others
                .iter()
                .for_each(|command| self.apart(|shell| shell.command(command)));
            self.command(last);
        }
        let mut on_failure = self
            .cwd_on_failure
            .take()
            .unwrap_or_else(|| self.cwd.clone());
        // Some shells run the last command of a pipeline in their own process, and some do not.
        if pipeline.bang || pipeline.seq.len() > 1 {
            self.cwd.add(before);
            on_failure.add(self.cwd.clone());
        }
        on_failure
    }

    fn command(&mut self, command: &Command) {
        if let Err(why) = self.work.spend(200) {
            return self.give_up(why);
        }
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => self.compound(compound, redirects.as_ref()),
            Command::Function(ast::FunctionDefinition { fname, body }) => {
                self.apart(|shell| shell.compound(&body.0, body.1.as_ref()));
                self.functions
                    .insert(fname.value.clone(), Rc::new(body.clone()));
            }
            Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref());
                self.test(&test.expr);
            }
        }
    }

    pub(super) fn compound(
        &mut self,
        compound: &CompoundCommand,
        redirects: Option<&ast::RedirectList>,
    ) {
        self.redirects(redirects);
        match compound {
            CompoundCommand::Arithmetic(command) => self.sum(&command.expr.value),
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.apart(|shell| shell.list(&subshell.list)),
            CompoundCommand::Coprocess(coprocess) => {
                self.apart(|shell| shell.command(&coprocess.body))
            }
            CompoundCommand::ArithmeticForClause(clause) => self.repeated(|shell| {
                let sums = [&clause.initializer, &clause.condition, &clause.updater];
                sums.into_iter()
                    .flatten()
                    .for_each(|sum| shell.sum(&sum.value));
                shell.list(&clause.body.list);
            }),
            CompoundCommand::ForClause(clause) => {
                let values: Vec<_> = clause
                    .values
                    .iter()
                    .flatten()
                    .flat_map(|word| self.expand_loop_value(&word.value))
                    .collect();
                let text = values
                    .iter()
                    .find(|value| value.text.parse::<i64>().is_err());
                self.assign(&clause.variable_name, text.or(values.first()));
                self.repeated(|shell| shell.list(&clause.body.list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => self
                .repeated(|shell| {
                    shell.list(&clause.0);
                    shell.perhaps(&clause.1.list);
                }),
            CompoundCommand::CaseClause(clause) => {
                let words = [&clause.value]
                    .into_iter()
                    .chain(clause.cases.iter().flat_map(|case| &case.patterns));
                words.for_each(|word| drop(self.value(&word.value, Place::Word)));
                clause
                    .cases
                    .iter()
                    .flat_map(|case| &case.cmd)
                    .for_each(|list| self.perhaps(list));
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition);
                let others = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.then]
                    .into_iter()
                    .chain(others)
                    .for_each(|list| self.perhaps(list));
            }
        }
    }

    fn perhaps(&mut self, list: &ast::CompoundList) {
        let before = self.cwd.clone();
        self.list(list);
        self.cwd.add(before);
    }

    /// A loop that changes folder, makes a link, or defines a variable or a function meets that on its next round.
    fn repeated(&mut self, body: impl Fn(&mut Self)) {
        let before = (
            self.cwd.clone(),
            self.has_made_links,
            self.texts.len(),
            self.functions.len(),
        );
        body(self);
        if self.cwd != before.0 {
            self.cwd.add(before.0.clone());
            self.cwd.add(Folders::one(None));
        }
        if (
            self.cwd.clone(),
            self.has_made_links,
            self.texts.len(),
            self.functions.len(),
        ) != before
        {
            let entering = self.cwd.clone();
            body(self);
            self.cwd.add(entering);
        }
    }

    fn sum(&mut self, sum: &str) {
        self.value(sum, Place::Inner);
        self.arithmetic(sum);
    }

    fn test(&mut self, test: &Test) {
        use BinaryPredicate::*;
        let (words, is_arithmetic) = match test {
            Test::And(left, right) | Test::Or(left, right) => {
                return [left, right].into_iter().for_each(|test| self.test(test));
            }
            Test::Not(inner) | Test::Parenthesized(inner) => return self.test(inner),
            Test::UnaryTest(predicate, word) => (
                vec![word],
                matches!(predicate, UnaryPredicate::ShellVariableIsSetAndAssigned),
            ),
            Test::BinaryTest(predicate, left, right) => (
                vec![left, right],
                matches!(
                    predicate,
                    ArithmeticEqualTo
                        | ArithmeticNotEqualTo
                        | ArithmeticLessThan
                        | ArithmeticLessThanOrEqualTo
                        | ArithmeticGreaterThan
                        | ArithmeticGreaterThanOrEqualTo
                ),
            ),
        };
        for word in words {
            let value = self.value(&word.value, Place::Loose);
            if is_arithmetic || value.text.contains("<(") || value.text.contains(">(") {
                if is_arithmetic {
                    self.arithmetic(&value.text)
                } else {
                    self.unknown("it tests a process")
                }
            }
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) {
        let (mut words, mut input) = (Vec::new(), None);
        let name = simple
            .word_or_name
            .as_ref()
            .map_or("", |name| name.value.as_str());
        let (prefix, suffix) = (
            simple.prefix.iter().flat_map(|all| &all.0),
            simple.suffix.iter().flat_map(|all| &all.0),
        );
        for item in prefix.clone() {
            match item {
                // It counts for that one `read`, and only says how to split the line.
                Item::AssignmentWord(_, word)
                    if name == "read" && word.value.starts_with("IFS=") =>
                {
                    self.value(&word.value, Place::Word);
                }
                Item::AssignmentWord(assignment, _) => self.assignment(assignment),
                other => self.item(other, &mut words, &mut input),
            }
        }
        words.extend(
            simple
                .word_or_name
                .iter()
                .flat_map(|name| self.expand(&name.value)),
        );
        suffix
            .clone()
            .for_each(|item| self.item(item, &mut words, &mut input));

        let mut redirects = prefix
            .chain(suffix)
            .filter(|item| matches!(item, Item::IoRedirect(_)))
            .peekable();
        if redirects.peek().is_some() {
            // `{NAME}>file` sets a variable.
            let names = words
                .iter()
                .filter_map(|word| word.text.strip_prefix('{')?.strip_suffix('}'));
            names.for_each(|name| self.assign(name, None));
        }
        let before = redirects
            .any(|redirect| !cannot_fail(redirect))
            .then(|| self.cwd.clone());
        self.run(&words, input.as_ref());
        // A command does not run if a redirection fails, not even `cd`.
        if let Some(before) = before.filter(|before| *before != self.cwd) {
            self.cwd_on_failure
                .get_or_insert_with(|| self.cwd.clone())
                .add(before);
        }
    }

    fn item(&mut self, item: &Item, words: &mut Vec<Word>, input: &mut Option<Word>) {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, input),
            Item::AssignmentWord(
                assignment @ ast::Assignment {
                    value: AssignmentValue::Array(_),
                    ..
                },
                _,
            ) => self.assignment(assignment),
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                words.extend(self.expand(&word.value))
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.apart(|shell| shell.list(&subshell.list));
                words.push(Word::literal("/dev/fd/63"));
            }
        }
    }

    fn assignment(&mut self, assignment: &ast::Assignment) {
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => {
                self.sum(index);
                name
            }
        };
        let value = match &assignment.value {
            AssignmentValue::Scalar(word) => Some(self.value(&word.value, Place::Word)),
            AssignmentValue::Array(items) => {
                for (index, word) in items {
                    index.iter().for_each(|index| self.sum(&index.value));
                    self.value(&word.value, Place::Word);
                }
                None
            }
        };
        self.assign(name, value.as_ref());
    }

    fn redirects(&mut self, redirects: Option<&ast::RedirectList>) {
        redirects
            .into_iter()
            .flat_map(|list| &list.0)
            .for_each(|redirect| self.redirect(redirect, &mut None));
    }

    /// `input` becomes the text of standard input, or `None` if that is not in the script.
    fn redirect(&mut self, redirect: &IoRedirect, input: &mut Option<Word>) {
        let (descriptor, text) = match redirect {
            IoRedirect::OutputAndError(word, _) => return self.open(word, &Kind::Write),
            IoRedirect::HereString(descriptor, word) => {
                (*descriptor, Some(self.value(&word.value, Place::Word)))
            }
            IoRedirect::HereDocument(descriptor, here) if here.requires_expansion => (
                *descriptor,
                Some(self.value(&here.doc.value, Place::HereDocument)),
            ),
            IoRedirect::HereDocument(descriptor, here) => {
                (*descriptor, Some(Word::literal(&here.doc.value)))
            }
            IoRedirect::File(descriptor, kind, target) => {
                match target {
                    Target::Duplicate(word)
                        if word
                            .value
                            .trim_end_matches('-')
                            .bytes()
                            .all(|byte| byte.is_ascii_digit()) => {}
                    Target::Filename(word) | Target::Duplicate(word) => self.open(word, kind),
                    Target::ProcessSubstitution(_, subshell) => {
                        self.apart(|shell| shell.list(&subshell.list))
                    }
                    Target::Fd(_) => {}
                }
                let is_input =
                    matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput);
                if is_input && matches!(descriptor, Some(1 | 2 | 63)) {
                    self.found.unknown(
                        About::Write,
                        "a file is opened for reading in the place of an output",
                    );
                }
                (descriptor.or((!is_input).then_some(1)), None)
            }
        };
        if descriptor.unwrap_or(0) == 0 {
            *input = text;
        }
    }

    fn open(&mut self, name: &ast::Word, kind: &Kind) {
        let accesses: &[_] = match kind {
            Kind::Read | Kind::DuplicateInput => &[Access::READ],
            Kind::ReadAndWrite => &[Access::READ, Access::WRITE],
            _ => &[Access::WRITE],
        };
        for word in self.expand(&name.value) {
            let socket = word
                .text
                .strip_prefix("/dev/")
                .and_then(|rest| rest.split_once('/'));
            match socket
                .filter(|(scheme, _)| matches!(*scheme, "tcp" | "udp") && !word.is_computed())
            {
                Some((scheme, address)) => self
                    .found
                    .url(&format!("{scheme}://{}", address.replacen('/', ":", 1))),
                None => accesses.iter().for_each(|access| self.path(&word, *access)),
            }
        }
    }
}

fn cannot_fail(redirect: &Item) -> bool {
    match redirect {
        Item::IoRedirect(
            IoRedirect::File(.., Target::Filename(word)) | IoRedirect::OutputAndError(word, _),
        ) => word.value == "/dev/null",
        Item::IoRedirect(IoRedirect::File(.., Target::Duplicate(word))) => {
            matches!(word.value.as_str(), "1" | "2")
        }
        _ => false,
    }
}
